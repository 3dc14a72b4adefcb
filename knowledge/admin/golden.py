from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.contrib.postgres.fields import ArrayField
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action
from unfold.widgets import UnfoldAdminTextInputWidget

from common.errors import DeskError
from governance.admin.base import DeskAdmin, get_request_actor, record_refusal
from governance.roles import Perm
from knowledge import actions, queries, regression_check
from knowledge.models import GoldenQuestion
from knowledge.search import get_team_scope


@admin.register(GoldenQuestion)
class GoldenQuestionAdmin(DeskAdmin):
    view_perm = Perm.READ_LIBRARY
    change_perm = Perm.CURATE
    list_display = ["query", "expected_document_ids", "product_code", "document_type"]
    list_filter = ["product_code"]
    search_fields = ["query"]
    actions_list = ["score"]
    formfield_overrides = {ArrayField: {"widget": UnfoldAdminTextInputWidget}}

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can(request, Perm.CURATE)

    def save_model(self, request: HttpRequest, obj: GoldenQuestion, form: forms.BaseForm, change: bool) -> None:
        actions.save_question(obj, actor=get_request_actor(request))
        existing_versions = queries.list_versions(get_request_actor(request)).filter(key__in=obj.expected_document_ids)
        if unknown_ids := set(obj.expected_document_ids) - set(existing_versions.values_list("key", flat=True)):
            messages.warning(
                request, gettext("No document has these ids yet: %(ids)s") % {"ids": ", ".join(unknown_ids)}
            )

    def delete_model(self, request: HttpRequest, obj: GoldenQuestion) -> None:
        actions.delete_question(obj, actor=get_request_actor(request))

    @transaction.atomic
    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[GoldenQuestion]) -> None:
        for question in queryset:
            self.delete_model(request, question)

    @action(description=_("Score the questions"), icon="fact_check")
    def score(self, request: HttpRequest) -> HttpResponse:
        self.require(request, Perm.SEARCH)
        try:
            reports = regression_check.measure_by_product(
                regression_check.build_golden_cases(self.get_queryset(request)),
                get_team_scope(get_request_actor(request)),
            )
        except DeskError as error:
            messages.error(request, record_refusal(request, error))
            reports = {}
        return self.render_page(
            request,
            "knowledge/scores.html",
            gettext("Scores of the golden questions"),
            reports=[(product, report, regression_check.is_passing(report)) for product, report in reports.items()],
            top_k=regression_check.TOP_K,
            minimum_recall=settings.GOLDEN_MIN_RECALL,
            minimum_mrr=settings.GOLDEN_MIN_MRR,
        )
