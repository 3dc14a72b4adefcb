"""The queue page and its bulk actions."""

import uuid
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, ClassVar

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import Count, Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext, ngettext
from django.utils.translation import gettext_lazy as _

from common.errors import DeskError
from common.formatting import join_list
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor
from governance.models import User
from governance.roles import Perm
from reviews import actions, queries
from reviews.authority import list_eligible_users
from reviews.models import QueueEntry
from reviews.models.queue import QUEUE_ORDERINGS, QueueQuerySet
from reviews.vocabulary import ASSIGNABLE_STATES, WAITING_STATES, State
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import list_evaluations
from underwriting.rules.decisions import Decision
from workbench.admin.base import CaseAdmin, run_post_action
from workbench.admin.forms import AssignForm, ReasonForm

PAGE_SIZE = 50
ORDER_LABELS = {"age": _("Oldest first"), "inception": _("Earliest inception first"), "risk": _("Highest risk first")}


def get_queue_tabs(actor: User) -> dict[str, tuple[Any, Q]]:
    waiting = Q(state__in=WAITING_STATES)
    return {
        "waiting": (_("All waiting"), waiting),
        "mine": (_("Mine"), Q(assignee=actor)),
        "unassigned": (_("Unassigned"), waiting & Q(assignee=None)),
        "overdue": (_("Overdue"), waiting & Q(due_date__lt=timezone.localdate())),
        "clean": (_("Recommended approvals"), Q(state=State.TO_DECIDE, decision=Decision.APPROVE)),
        "countersign": (_("To countersign"), Q(state=State.TO_COUNTERSIGN)),
        "bind": (_("To bind"), Q(state=State.APPROVED)),
    }


def list_open_cases(actor: User) -> QueueQuerySet:
    return queries.list_cases(actor).live().filter(state__in=ASSIGNABLE_STATES)


def count_cases_by_tab(actor: User, cases: QuerySet[QueueEntry]) -> dict[str, int]:
    return cases.aggregate(
        **{name: Count("state", filter=condition) for name, (_label, condition) in get_queue_tabs(actor).items()}
    )


class FilterForm(forms.Form):
    q = forms.CharField(
        label=_("Search"),
        required=False,
        max_length=200,
        widget=forms.SearchInput({"placeholder": _("Policy number or insured")}),
    )
    decision = forms.ChoiceField(label=_("Recommendation"), required=False, choices=[("", _("Any")), *Decision.choices])
    state = forms.ChoiceField(
        label=_("Status"),
        required=False,
        choices=[("", _("Any")), *((state, State(state).label) for state in WAITING_STATES)],
    )
    order = forms.ChoiceField(label=_("Order"), required=False, choices=ORDER_LABELS)


def _get_selected_evaluations(request: HttpRequest) -> list[Evaluation]:
    """Return the evaluations selected in `request`, even if they have since been superseded."""
    ids = []
    for text in (request.GET.getlist("case") or request.POST.getlist("case"))[:PAGE_SIZE]:
        with suppress(ValueError):
            ids.append(uuid.UUID(text))
    return list(
        list_evaluations(get_request_actor(request)).filter(pk__in=ids).select_related("policy").order_by("sequence")
    )


def _get_return_url(request: HttpRequest) -> str:
    next_url = request.GET.get("next") or request.POST.get("next") or ""
    is_local = next_url.startswith("/") and next_url.isprintable() and url_has_allowed_host_and_scheme(next_url, None)
    return next_url if is_local else build_admin_url(QueueEntry, "changelist")


def _warn_empty_selection(request: HttpRequest) -> HttpResponse:
    messages.warning(request, gettext("Tick at least one case first."))
    return HttpResponseRedirect(_get_return_url(request))


def _warn_skipped_cases(request: HttpRequest, errors: list[tuple[Evaluation, DeskError]]) -> None:
    """Flash one warning for each distinct message in `errors`, listing its policies."""
    policies_by_reason = defaultdict(list)
    for evaluation, error in errors:
        policies_by_reason[error.message].append(evaluation.policy)
    for reason, policies in policies_by_reason.items():
        message = ngettext("%(number)s was left out. %(reason)s", "%(number)s were left out. %(reason)s", len(policies))
        messages.warning(request, message % {"number": join_list(policies), "reason": reason})


def handle_claim(model_admin: DeskAdmin, request: HttpRequest) -> HttpResponse:
    def execute_action() -> None:
        for evaluation in _get_selected_evaluations(request):
            actions.claim_case(actor=get_request_actor(request), policy=evaluation.policy)
            messages.success(request, gettext("%(number)s is yours now.") % {"number": evaluation.policy})

    return run_post_action(request, _get_return_url(request), execute_action)


def handle_release(model_admin: DeskAdmin, request: HttpRequest) -> HttpResponse:
    def execute_action() -> None:
        for evaluation in _get_selected_evaluations(request):
            actions.assign_case(actor=get_request_actor(request), policy=evaluation.policy, assignee=None)

    return run_post_action(request, _get_return_url(request), execute_action)


def _handle_bulk_form(
    model_admin: DeskAdmin,
    request: HttpRequest,
    selected: list[Evaluation],
    title: str,
    execute_action: Any,
    **options: Any,
) -> HttpResponse:
    template = "workbench/queue/chosen.html"
    return model_admin.handle_action_form(
        request, title, execute_action, back=_get_return_url(request), template=template, chosen=selected, **options
    )


def handle_assignment(model_admin: DeskAdmin, request: HttpRequest) -> HttpResponse:
    if not (selected := _get_selected_evaluations(request)):
        return _warn_empty_selection(request)
    eligible_users = User.objects.all()
    for policy in {evaluation.policy.team_id: evaluation.policy for evaluation in selected}.values():
        eligible_users &= list_eligible_users(policy)

    def execute_action(data: dict[str, Any]) -> str:
        errors = []
        for evaluation in selected:
            try:
                actions.assign_case(actor=get_request_actor(request), policy=evaluation.policy, **data)
            except DeskError as error:
                errors.append((evaluation, error))
        if count := len(selected) - len(errors):
            message = ngettext("%(count)d case is assigned.", "%(count)d cases are assigned.", count)
            messages.success(request, message % {"count": count})
        _warn_skipped_cases(request, errors)
        return _get_return_url(request)

    return _handle_bulk_form(
        model_admin,
        request,
        selected,
        gettext("Assign"),
        execute_action,
        form=AssignForm,
        form_options={"people": eligible_users},
    )


def handle_bulk_approval(model_admin: DeskAdmin, request: HttpRequest) -> HttpResponse:
    if not (selected := _get_selected_evaluations(request)):
        return _warn_empty_selection(request)

    def execute_action(data: Mapping[str, str]) -> str:
        results = actions.sign_clean_cases(
            actor=get_request_actor(request), evaluations=selected, comment=data["comment"]
        )
        errors = [(evaluation, result) for evaluation, result in results if isinstance(result, DeskError)]
        if count := len(selected) - len(errors):
            message = ngettext("%(count)d approval is signed.", "%(count)d approvals are signed.", count)
            messages.success(request, message % {"count": count})
        _warn_skipped_cases(request, errors)
        return _get_return_url(request)

    intro = gettext(
        "Each case is approved as quoted, in your name. One that is not recommended for approval, is above your "
        "authority, has open conditions or would need a countersignature is left out, and you are told why."
    )
    return _handle_bulk_form(
        model_admin, request, selected, gettext("Sign clean approvals"), execute_action, form=ReasonForm, intro=intro
    )


@admin.register(QueueEntry)
class QueueAdmin(CaseAdmin):
    list_pages: ClassVar = {
        "claim": (Perm.DECIDE, handle_claim),
        "release": (Perm.DECIDE, handle_release),
        "assign": (Perm.SUPERVISE, handle_assignment),
        "sign": (Perm.DECIDE, handle_bulk_approval),
    }

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        self.require(request, self.view_perm)
        actor, form = get_request_actor(request), FilterForm(request.GET)
        filters = form.cleaned_data if form.is_valid() else {}
        cases = list_open_cases(actor).filter(
            **{name: filters[name] for name in ("decision", "state") if filters.get(name)}
        )
        for word in filters.get("q", "").split():
            cases = cases.filter(Q(policy__policy_no__icontains=word) | Q(policy__insured_name__icontains=word))
        tabs, counts = get_queue_tabs(actor), count_cases_by_tab(actor, cases)
        active_tab = request.GET["show"] if request.GET.get("show") in tabs else "waiting"
        rows = cases.filter(tabs[active_tab][1]).order_by(QUEUE_ORDERINGS[filters.get("order") or "age"], "pk")
        paginator = Paginator(rows, PAGE_SIZE)
        paginator.count = counts[active_tab]
        if not actor.can(Perm.DECIDE):
            del tabs["mine"]
        return self.render_page(
            request,
            "workbench/queue/page.html",
            gettext("Queue"),
            opts=None,
            form=form,
            shelf=active_tab,
            shelves=[(name, label, counts[name]) for name, (label, _rows) in tabs.items()],
            page=paginator.get_page(request.GET.get("page")),
            filtered=any(filters.get(name) for name in ("q", "decision", "state")),
        )
