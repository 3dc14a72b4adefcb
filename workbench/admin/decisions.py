"""The views for deciding, reconfirming, countersigning and binding."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, TypedDict

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import reverse
from django.utils.translation import gettext as _

from common.errors import DeskError
from common.jsonio import compute_fingerprint
from common.structs import encode_builtins
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, record_refusal
from reviews import actions, preconditions
from reviews.actions.decisions import get_approval_expiry_date
from reviews.authority import list_eligible_users
from reviews.fact_changes import list_fact_changes
from reviews.models import QueueEntry, Review
from reviews.queries import find_last_approval
from reviews.submission_state import SubmissionState
from reviews.vocabulary import APPROVAL_OUTCOMES, Outcome
from underwriting.book.admin.fields import add_form_errors
from underwriting.book.documents.schemas import drop_blank_values
from underwriting.evaluations.localization import translate_evaluation
from underwriting.evaluations.models import Evaluation
from underwriting.facts.connectors import call_connectors
from workbench.admin.forms import DecisionForm, ReasonForm

STALE_ERROR_CODES = ("EVALUATION_STALE", "EVALUATION_SUPERSEDED", "FACTS_CHANGED")


def _report_recorded_decision(request: HttpRequest, review: Review) -> str:
    message = _("Your decision is recorded: %(outcome)s.") % {"outcome": review.get_outcome_display()}
    messages.success(request, message)
    return build_admin_url(review.evaluation)


def _report_error(request: HttpRequest, evaluation: Evaluation, error: DeskError) -> str:
    """Flash `error` and return the URL of the case page, or of the new evaluation if a reconfirmation created one."""
    messages.error(request, record_refusal(request, error))
    return reverse("admin:evaluations_evaluation_change", args=[error.extra.get("evaluationId", evaluation.pk)])


def _list_default_requests(evaluation: Evaluation) -> list[str]:
    """Return the default information requests to the broker for the missing facts of `evaluation`."""
    schedule_request = _("Please send a statement of values, with the address and the values of each location.")
    requests_by_group = {
        "history": _("Please send a current loss run that covers at least three years."),
        "survey": _("Please send a recent survey report."),
        **dict.fromkeys(("exposure", "locations", "location"), schedule_request),
    }
    groups = {path.partition(".")[0] for path in evaluation.record.missing_facts}
    return list(dict.fromkeys(text for group, text in requests_by_group.items() if group in groups))


class InitialValues(TypedDict, total=False):
    initial: dict[str, object]
    conditions: Sequence[Mapping[str, object]]


def _get_initial_values(request: HttpRequest, evaluation: Evaluation) -> InitialValues:
    """Return the decision form's options: a colleague's proposal, or the requests for the missing facts."""
    initial: dict[str, object] = {"outcome": request.GET.get("outcome"), "valid_until": get_approval_expiry_date()}
    entry = QueueEntry.objects.filter(policy=evaluation.policy).first()
    proposal = entry.proposed_approval if entry else None
    if initial["outcome"] == Outcome.MORE_INFORMATION_REQUIRED:
        return {"initial": initial, "conditions": [{"text": text} for text in _list_default_requests(evaluation)]}
    if not proposal or initial["outcome"] not in APPROVAL_OUTCOMES:
        return {"initial": initial}
    owner_ids = dict(list_eligible_users(evaluation.policy).values_list("username", "pk"))
    conditions = [
        {"text": row.text, "owner": owner_ids.get(row.owner), "before_binding": row.before_binding}
        | drop_blank_values({"due_date": row.due_date})
        for row in proposal.conditions
    ]
    terms = encode_builtins(proposal.terms) if proposal.terms else {}
    proposed = drop_blank_values({"comment": proposal.comment, "valid_until": proposal.valid_until, **terms})
    return {"initial": initial | proposed, "conditions": conditions}


def _get_fact_changes(request: HttpRequest, submission_state: SubmissionState) -> dict[str, object]:
    """Return the context that shows what changed after the evaluation, with the fingerprint of what it shows."""
    snapshot = submission_state.get_snapshot()
    changes = list_fact_changes(
        get_request_actor(request), submission_state.evaluation, snapshot.facts, snapshot.schedule_sha256
    )
    return {"fact_changes": changes, "displayed_sha256": snapshot.submission_sha256}


def _preview_current_terms(
    request: HttpRequest, evaluation: Evaluation, proposal: actions.Proposal | None
) -> dict[str, object]:
    """Return the context for the terms and the authority on the current facts, with `proposal` if it is valid."""
    candidates = [proposal] if proposal and proposal.terms else []
    for candidate in (*candidates, actions.Proposal(Outcome.APPROVED, "")):
        with suppress(DeskError):  # The form already shows the refusal.
            actor = get_request_actor(request)
            return {
                "approval": actions.preview_approval(
                    actor=actor, evaluation=evaluation, proposal=candidate, allow_stale=True
                )
            }
    return {}


def handle_decision(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    actor, eligible_users = get_request_actor(request), list_eligible_users(evaluation.policy)
    is_post = request.method == "POST"
    if is_post:
        form = DecisionForm(request.POST, people=eligible_users)
    else:
        form = DecisionForm(people=eligible_users, **_get_initial_values(request, evaluation))
    context: dict[str, object] = {"evaluation": evaluation, "form": form}
    proposal = form.build_proposal()
    try:
        if proposal and "reconfirm" in request.POST:
            review = actions.reconfirm_decision(
                actor=actor, evaluation=evaluation, proposal=proposal, displayed_sha256=request.POST["reconfirm"]
            )
            return HttpResponseRedirect(_report_recorded_decision(request, review))
        as_quoted = actions.Proposal(Outcome.APPROVED, "")
        context["approval"] = approval = actions.preview_approval(
            actor=actor, evaluation=evaluation, proposal=as_quoted
        )
        form.initial["currency"] = approval.before.currency
        context["unpriced"] = all(amount is None for amount in approval.before.amounts.values())
        if proposal and proposal.terms:
            # Changed terms are signed only after their effect on the rules and on authority has been displayed.
            context["approval"] = approval = actions.preview_approval(
                actor=actor, evaluation=evaluation, proposal=proposal
            )
            context["checked"] = compute_fingerprint([proposal.outcome, approval.after])
        if proposal and context.get("checked") in (None, request.POST.get("checked")):
            review = actions.submit_decision(actor=actor, evaluation=evaluation, proposal=proposal)
            return HttpResponseRedirect(_report_recorded_decision(request, review))
    except DeskError as error:
        if not is_post or error.code in ("AUTHORITY_EXCEEDED", "RESULT_WORSENED", "HUMAN_REVIEW_ALREADY_EXISTS"):
            return HttpResponseRedirect(_report_error(request, evaluation, error))
        record_refusal(request, error)
        add_form_errors(form, error)
        if error.code in STALE_ERROR_CODES:
            submission_state = SubmissionState(evaluation, call_connectors(evaluation.policy))
            context |= {"out_of_date": True, **_get_fact_changes(request, submission_state)}
        if error.code in STALE_ERROR_CODES or "approval" not in context:
            context |= _preview_current_terms(request, evaluation, proposal)
        context["unseen_terms"] = proposal and proposal.terms and "checked" not in request.POST
    title = _("Decide %(number)s") % {"number": evaluation.policy}
    return model_admin.render_page(request, "workbench/case/decide.html", title, **context)


def handle_reconfirmation(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    """Show the last approval and the facts that changed after it, and sign exactly those."""
    error_message = None
    if request.method == "POST":
        try:
            displayed_sha256 = request.POST.get("displayed_sha256", "")
            review = actions.reconfirm_decision(
                actor=get_request_actor(request), evaluation=evaluation, displayed_sha256=displayed_sha256
            )
            return HttpResponseRedirect(_report_recorded_decision(request, review))
        except DeskError as error:
            if error.code != "FACTS_CHANGED":
                return HttpResponseRedirect(_report_error(request, evaluation, error))
            error_message = record_refusal(request, error)
    if not (approval := find_last_approval(evaluation.policy)):
        return HttpResponseRedirect(build_admin_url(evaluation))
    submission_state = SubmissionState(approval.evaluation, call_connectors(evaluation.policy))
    return model_admin.render_page(
        request,
        "workbench/case/reconfirm.html",
        _("Reconfirm %(number)s") % {"number": evaluation.policy},
        evaluation=evaluation,
        review=approval,
        problem=error_message,
        **_get_fact_changes(request, submission_state),
        quoted_terms=submission_state.get_terms(),
        signed_terms=submission_state.get_terms(approval.changed_terms),
    )


def _build_confirmation_context(evaluation: Evaluation, review: Review | None) -> dict[str, Any]:
    """Return the template options that display `review` on the countersigning and binding pages."""
    reasons = {hit.code: hit.reason for hit in translate_evaluation(evaluation).record.rule_hits}
    return {
        "template": "workbench/case/confirm.html",
        "back": build_admin_url(evaluation),
        "evaluation": evaluation,
        "review": review,
        "overridden": review and [reasons.get(code, code) for code in review.overridden_rules],
    }


def handle_countersignature(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    def execute_action(data: Mapping[str, str]) -> str:
        actions.countersign_approval(actor=get_request_actor(request), evaluation=evaluation, comment=data["comment"])
        messages.success(request, _("The approval is countersigned."))
        return build_admin_url(evaluation)

    return model_admin.handle_action_form(
        request,
        _("Countersign %(number)s") % {"number": evaluation.policy},
        execute_action,
        form=ReasonForm,
        submit=_("Countersign"),
        **_build_confirmation_context(evaluation, preconditions.find_approval(evaluation)),
    )


def handle_binding(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponse:
    actor = get_request_actor(request)
    submission = SubmissionState(evaluation, call_connectors(evaluation.policy))
    review = preconditions.find_approval(evaluation)

    def execute_action(data: object) -> str:
        actions.bind_policy(actor=actor, evaluation=evaluation)
        messages.success(request, _("Policy %(number)s is bound.") % {"number": evaluation.policy})
        return build_admin_url(evaluation)

    return model_admin.handle_action_form(
        request,
        _("Bind %(number)s") % {"number": evaluation.policy},
        execute_action,
        intro=_("Binding puts the insurer on risk on these terms, and freezes the policy. It cannot be undone."),
        submit=_("Bind on these terms"),
        obstacles=lambda: preconditions.check_binding_preconditions(actor, submission, review),
        **_build_confirmation_context(evaluation, review),
    )
