from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, render_badge
from governance.roles import Perm
from reviews import actions
from reviews.authority import list_eligible_users
from reviews.models import Condition
from reviews.models.review import ConditionQuerySet
from underwriting.evaluations.models import Evaluation
from workbench.admin.base import CaseAdmin, build_masked_column
from workbench.admin.forms import NoteForm, ReassignConditionForm, WithdrawalForm


def _handle_condition_form(
    model_admin: DeskAdmin,
    request: HttpRequest,
    condition: Condition,
    title: str,
    action: Callable[..., Condition],
    **options: Any,
) -> HttpResponse:
    def execute_action(data: Mapping[str, object]) -> str:
        action(actor=get_request_actor(request), condition=condition, **data)
        messages.success(request, gettext("Saved."))
        return build_admin_url(condition)

    return model_admin.handle_action_form(
        request, title, execute_action, back=build_admin_url(condition), intro=condition.text, **options
    )


def handle_clearance(model_admin: DeskAdmin, request: HttpRequest, condition: Condition) -> HttpResponse:
    return _handle_condition_form(
        model_admin, request, condition, gettext("Mark as met"), actions.clear_condition, form=NoteForm
    )


def handle_withdrawal(model_admin: DeskAdmin, request: HttpRequest, condition: Condition) -> HttpResponse:
    title = gettext("Withdraw")
    return _handle_condition_form(
        model_admin, request, condition, title, actions.withdraw_condition, form=WithdrawalForm, submit=title
    )


def handle_reassignment(model_admin: DeskAdmin, request: HttpRequest, condition: Condition) -> HttpResponse:
    options = {
        "people": list_eligible_users(condition.policy),
        "initial": {"owner": condition.owner, "due_date": condition.due_date},
    }
    title = gettext("Change the owner or the date")
    action = actions.reassign_condition
    return _handle_condition_form(
        model_admin,
        request,
        condition,
        title,
        action,
        form=ReassignConditionForm,
        form_options=options,
        submit=gettext("Save"),
    )


class ProgressFilter(admin.SimpleListFilter):
    title = _("status")
    parameter_name = "show"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("open", _("Outstanding")), ("mine", _("Mine")), ("overdue", _("Overdue"))]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Condition]) -> QuerySet[Condition]:
        assert isinstance(queryset, ConditionQuerySet)
        own_conditions = queryset.outstanding().filter(owner=get_request_actor(request))
        return {"open": queryset.outstanding(), "mine": own_conditions, "overdue": queryset.overdue()}.get(
            self.value() or "", queryset
        )


@admin.register(Condition)
class ConditionAdmin(CaseAdmin):
    list_filter = [ProgressFilter, "kind", "before_binding"]
    list_select_related = ["policy", "owner"]
    search_fields = ["policy__policy_no", "policy__insured_name"]
    ordering = ["-cleared_at", "due_date"]
    row_pages: ClassVar = {
        "clear": (Perm.DECIDE, handle_clearance),
        "withdraw": (Perm.DECIDE, handle_withdrawal),
        "hand_over": (Perm.DECIDE, handle_reassignment),
    }

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        text = build_masked_column(request, _("wording"), lambda condition: condition.text)
        return ["policy", text, "kind", "owner", "due_date", "progress"]

    @admin.display(description=_("status"))
    def progress(self, condition: Condition) -> str:
        if condition.withdrawn:
            return render_badge(gettext("Withdrawn"))
        if condition.cleared_at:
            return render_badge(gettext("Met"), "good")
        if condition.due_date < timezone.localdate():
            return render_badge(gettext("Overdue"), "bad")
        return (
            render_badge(gettext("Before binding"), "warn")
            if condition.before_binding
            else render_badge(gettext("Outstanding"))
        )

    def get_evaluation(self, row: Condition) -> Evaluation:
        return row.policy.queue_entry.evaluation
