"""The evaluation changelist, and the URLs of the case page and its actions."""

from typing import Any, ClassVar

from django.contrib import admin
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from governance.admin.base import render_badge
from governance.roles import Perm
from underwriting.evaluations.models import Evaluation
from workbench.admin import assistant, decisions, downloads, evaluate_page, replays
from workbench.admin.base import CaseAdmin, build_insured_column
from workbench.admin.case import build_case_context
from workbench.templatetags import desk


class KindFilter(admin.SimpleListFilter):
    title = _("kind")
    parameter_name = "kind"
    kinds: ClassVar = {
        "live": (_("Evaluations"), Q(failed=False, replayed_from=None)),
        "replay": (_("Replays"), Q(replayed_from__isnull=False)),
        "failed": (_("Failed runs"), Q(failed=True)),
        "degraded": (_("Degraded"), Q(degraded=True)),
    }

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [(name, label) for name, (label, _rows) in self.kinds.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Evaluation]) -> QuerySet[Evaluation]:
        return queryset.filter(self.kinds[kind][1]) if (kind := self.value()) in self.kinds else queryset


@admin.register(Evaluation)
class EvaluationAdmin(CaseAdmin):
    list_filter = [KindFilter, "decision", "risk_level", "created_at"]
    search_fields = ["policy__policy_no", "policy__insured_name"]
    list_before_template = "workbench/evaluate/button.html"
    list_pages: ClassVar = {"evaluate": (Perm.EVALUATE, evaluate_page.handle_evaluation)}
    row_pages: ClassVar = {
        "decide": (Perm.DECIDE, decisions.handle_decision),
        "reconfirm": (Perm.DECIDE, decisions.handle_reconfirmation),
        "countersign": (Perm.SUPERVISE, decisions.handle_countersignature),
        "bind": (Perm.DECIDE, decisions.handle_binding),
        "replay": (Perm.REPLAY, replays.handle_replay),
        "reproduce": (Perm.READ_POLICIES, replays.show_reproduction),
        "ask": (Perm.EVALUATE, assistant.handle_assistant_message),
        "paper": (Perm.READ_POLICIES, downloads.download_document),
    }

    def get_queryset(self, request: HttpRequest) -> QuerySet[Evaluation]:
        return super().get_queryset(request).select_related("policy", "created_by").defer("inputs", "document")

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        return [
            "policy",
            build_insured_column(request),
            "result",
            "score",
            "at_risk",
            "kind",
            "created_by",
            "created_at",
        ]

    @admin.display(description=_("recommendation"), ordering="decision")
    def result(self, evaluation: Evaluation) -> str:
        return desk.badge(evaluation.decision or "FAILED")

    @admin.display(description=_("score"), ordering="worst_score")
    def score(self, evaluation: Evaluation) -> str | None:
        return None if evaluation.failed else desk.score(evaluation)

    @admin.display(description=_("amount"))
    def at_risk(self, evaluation: Evaluation) -> str:
        return desk.money(evaluation.amount, evaluation.currency)

    @admin.display(description=_("note"))
    def kind(self, evaluation: Evaluation) -> str | None:
        if evaluation.replayed_from_id:
            return render_badge(gettext("Replay"), "info")
        return desk.badge("DEGRADED") if evaluation.degraded else None

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        evaluation = self.get_object_or_404(request, object_id)
        return self.render_page(
            request, "workbench/case/page.html", evaluation.policy.policy_no, **build_case_context(request, evaluation)
        )
