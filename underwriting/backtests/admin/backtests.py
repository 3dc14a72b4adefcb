"""The list of back-tests, their reports and their rows."""

from typing import Any

from django.contrib import admin
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _

from governance.admin.base import DeskAdmin, get_request_actor, render_badge
from governance.roles import Perm
from underwriting.backtests import csv_export, queries, resources
from underwriting.backtests.admin.report import get_report_context
from underwriting.backtests.filters import RowFilter
from underwriting.evaluations.models import Backtest
from underwriting.rules.decisions import Decision
from underwriting.rules.models import RuleSet

PAGE_SIZE = 100
DECISION_COLUMNS = ("before", "after", "human")
STATUS_BADGES = {
    "RUNNING": (_("Running"), "info"),
    "SUCCEEDED": (_("Finished"), "good"),
    "FAILED": (_("Failed"), "bad"),
}


@admin.register(Backtest)
class BacktestAdmin(DeskAdmin):
    view_perm = Perm.READ_LIBRARY
    list_display = ["title_column", "baseline", "state", "policies", "changed", "requested_by", "created_at"]
    search_fields = ["product_code"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Backtest]:
        self.require(request, self.view_perm)
        return queries.list_backtests(get_request_actor(request))

    @admin.display(description=_("back-test"))
    def title_column(self, backtest: Backtest) -> str:
        return str(backtest)

    @admin.display(description=_("status"))
    def state(self, backtest: Backtest) -> str:
        return render_badge(*STATUS_BADGES[backtest.status])

    @admin.display(description=_("policies"))
    def policies(self, backtest: Backtest) -> int | None:
        return backtest.summary_record.policies if backtest.summary_record else None

    @admin.display(description=_("decisions that change"))
    def changed(self, backtest: Backtest) -> int | None:
        return backtest.summary_record.changed if backtest.summary_record else None

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.rows_view)
        return [path("<int:object_id>/policies/", view, name="evaluations_backtest_policies"), *super().get_urls()]

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        backtest = self.get_object_or_404(request, object_id)
        ruleset = RuleSet.objects.filter(sha256=backtest.sha256).first()
        context = get_report_context(backtest) | {"original": backtest, "ruleset": ruleset}
        return self.render_page(request, "underwriting/backtests/report.html", str(backtest), **context)

    def rows_view(self, request: HttpRequest, object_id: int) -> HttpResponseBase:
        actor, backtest = get_request_actor(request), self.get_object_or_404(request, object_id)
        row_filter = RowFilter(data=request.GET)
        if not row_filter.is_valid():
            raise Http404
        if "csv" in request.GET:
            return csv_export.export_rows(actor, backtest, row_filter.validated_data)
        stored_rows = queries.list_rows(actor, backtest, row_filter.validated_data)
        page = Paginator(stored_rows, PAGE_SIZE).get_page(request.GET.get("page"))
        serialize_row = resources.build_row_serializer(actor, backtest)
        rows = [(row["policy_id"], serialize_row(row)) for row in page]
        return self.render_page(
            request,
            "underwriting/backtests/policies.html",
            str(backtest),
            original=backtest,
            rows=rows,
            page=page,
            wanted=row_filter.validated_data,
            moved=[
                Decision(row_filter.validated_data[column])
                for column in DECISION_COLUMNS
                if column in row_filter.validated_data
            ],
            reads_policies=actor.can(Perm.READ_POLICIES),
        )
