"""Actions that record a decision with one of the five outcomes."""

from collections.abc import Iterable, Iterator
from datetime import date, timedelta

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, DeskError, Forbidden, Invalid
from common.formatting import join_sentences
from governance import audit
from governance.models import User
from governance.roles import Perm
from reviews.actions.approval import Approval, build_approval
from reviews.actions.checks import lock_case, require_eligible_user, validate_text
from reviews.actions.conditions import draft_conditions, get_condition_due_date
from reviews.actions.proposals import Proposal, check_proposal, encode_proposal
from reviews.actions.queue import get_decision_due_date, require_not_assigned_to_other, set_case_state
from reviews.authority import find_approver
from reviews.models import Condition, QueueEntry, Review
from reviews.models.review import MAX_COMMENT_LENGTH
from reviews.precedents import compute_precedent_key
from reviews.preconditions import check_decision_preconditions
from reviews.results import SEPARATOR, UNDETERMINED
from reviews.submission_state import SubmissionState
from reviews.vocabulary import APPROVAL_OUTCOMES, FINAL_OUTCOMES, ConditionKind, Outcome, State, get_relationship
from underwriting.book.actions import set_status
from underwriting.book.vocabulary import Status
from underwriting.evaluations.models import Evaluation
from underwriting.rules.decisions import Decision


def get_approval_expiry_date() -> date:
    return timezone.localdate() + timedelta(days=settings.APPROVAL_VALID_DAYS)


def submit_decision(*, actor: User, evaluation: Evaluation, proposal: Proposal) -> Review:
    """Record `proposal` as the decision of `actor` on `evaluation`.

    If an approval exceeds the authority of `actor`, escalate the case to a user with sufficient authority and raise
    `Forbidden`.
    """
    return record_decision(actor, evaluation, proposal)


def preview_approval(*, actor: User, evaluation: Evaluation, proposal: Proposal, allow_stale: bool = False) -> Approval:
    """What approving on these terms would mean. Nothing is recorded.

    With `allow_stale`, a stale or superseded `evaluation` is previewed on the current facts.
    """
    with lock_case(actor, evaluation) as submission:
        if not allow_stale:
            _require_undecided(submission)
        return build_approval(actor, submission, proposal.outcome, proposal.terms)


def escalate_case(*, actor: User, evaluation: Evaluation, comment: str) -> Review:
    return record_decision(actor, evaluation, Proposal(Outcome.ESCALATED, comment))


def sign_clean_cases(
    *, actor: User, evaluations: Iterable[Evaluation], comment: str
) -> Iterator[tuple[Evaluation, Review | DeskError]]:
    """Approve each clean case in its own transaction.

    Yield each evaluation with its review, or with the error that excluded it.
    """
    actor.require(Perm.DECIDE)
    proposal = Proposal(Outcome.APPROVED, validate_text("comment", comment, MAX_COMMENT_LENGTH))
    for evaluation in evaluations:
        try:
            yield evaluation, record_decision(actor, evaluation, proposal, clean_only=True)
        except DeskError as error:
            yield evaluation, error


def record_decision(
    actor: User,
    evaluation: Evaluation,
    proposal: Proposal,
    *,
    previous_approval: Review | None = None,
    clean_only: bool = False,
) -> Review:
    with lock_case(actor, evaluation) as submission:
        check_proposal(proposal)
        _require_undecided(submission)
        entry = QueueEntry.objects.get(policy=submission.policy)
        if proposal.assignee:
            _check_escalation(actor, entry, proposal.assignee)
        requests_information = proposal.outcome == Outcome.MORE_INFORMATION_REQUIRED
        kind = ConditionKind.INFORMATION if requests_information else ConditionKind.CONDITION
        conditions = draft_conditions(actor, submission.policy, kind, proposal.conditions)
        approval = (
            build_approval(actor, submission, proposal.outcome, proposal.terms)
            if proposal.outcome in APPROVAL_OUTCOMES
            else None
        )
        if clean_only and approval:
            _require_clean(actor, entry, approval)
        if approval is None or approval.authority_failure is None:
            review = _create_review(actor, evaluation, proposal, entry, approval, previous_approval)
            Condition.objects.bulk_create(conditions)
            review.conditions.add(
                *(previous_approval.conditions.filter(withdrawn=False) if previous_approval else ()), *conditions
            )
            _apply_outcome(review, submission, proposal, entry, conditions)
            return review
        error = _escalate_excess_approval(actor, submission, entry, proposal, approval)
    raise error  # Raised after the transaction, so that the escalation is committed.


def _require_undecided(submission: SubmissionState) -> None:
    if failure := check_decision_preconditions(submission):
        raise failure.build_error()


def _check_escalation(actor: User, entry: QueueEntry, assignee: User) -> None:
    """Reject an escalation to `actor`, or one that reassigns another user's case without `Perm.SUPERVISE`."""
    require_eligible_user("assignee", assignee, entry.policy)
    if assignee == actor:
        raise Invalid.from_field_errors({"assignee": _("You cannot escalate a case to yourself.")})
    if assignee != entry.assignee and not actor.can(Perm.SUPERVISE):
        require_not_assigned_to_other(actor, entry)


def _require_clean(actor: User, entry: QueueEntry, approval: Approval) -> None:
    require_not_assigned_to_other(actor, entry)
    if entry.decision != Decision.APPROVE:
        raise Conflict("NOT_CLEAN", _("The recommendation is not to approve."))
    if approval.countersign_reasons:
        raise Conflict("NOT_CLEAN", _("This approval would need a countersignature."))
    if entry.state != State.TO_DECIDE or entry.policy.conditions.open().exists():
        raise Conflict("NOT_CLEAN", _("The case has been escalated, or waits for information or a condition."))


def _escalate_excess_approval(
    actor: User, submission: SubmissionState, entry: QueueEntry, proposal: Proposal, approval: Approval
) -> Forbidden:
    assert approval.authority_failure
    code, message = approval.authority_failure
    approver = find_approver(
        submission, approval.changes, perm=Perm.DECIDE, excluded_user=actor, preferred_user=entry.assignee
    )
    entry.proposed_approval = encode_proposal(proposal, actor, approval.changes, approval.after.currency)
    entry.save(update_fields=["proposal"])
    if approver or approval.amount is not None:  # An unknown amount stays with `actor` to resolve.
        set_case_state(submission.policy, State.ESCALATED, assignee=approver)
        routing_message = (
            _("The case has gone to %(name)s.") if approver else _("Nobody in this team has enough authority.")
        )
        message = join_sentences([message, routing_message % {"name": approver}])
    approver_name = approver and approver.username
    audit.record_event(
        actor, "review.beyond_authority", submission.evaluation, amount=approval.amount, assignee=approver_name
    )
    return Forbidden(code, message, assignedTo=approver_name)


def _create_review(
    actor: User,
    evaluation: Evaluation,
    proposal: Proposal,
    entry: QueueEntry,
    approval: Approval | None,
    previous_approval: Review | None,
) -> Review:
    review = Review(
        evaluation=evaluation,
        policy=evaluation.policy,
        reviewer=actor,
        outcome=proposal.outcome,
        decision=evaluation.decision,
        relationship=get_relationship(proposal.outcome, evaluation.decision),
        comment=proposal.comment.strip(),
        waited=timezone.now() - entry.opened_at,
        precedent_key=compute_precedent_key(evaluation, proposal.outcome),
        reconfirms=previous_approval,
    )
    if approval:
        review.quoted_terms, review.approved_terms = approval.before, approval.after
        review.valid_until = proposal.valid_until or get_approval_expiry_date()
        review.terms_sha256 = review.compute_terms_fingerprint()
        assert approval.amount is not None
        review.amount, review.authority_limit = approval.amount, actor.authority_limit
        review.currency = actor.authority_currency
        review.accepted_results = approval.accepted
        review.overridden_rules = [
            key
            for key, result in approval.accepted.items()
            if SEPARATOR not in key and result not in (UNDETERMINED, Decision.APPROVE)
        ]
        review.countersign_reasons = approval.countersign_reasons
    review.save(force_insert=True)
    audit.record_event(actor, "review.recorded", review, evaluation=evaluation.pk, outcome=review.outcome)
    return review


def _apply_outcome(
    review: Review, submission: SubmissionState, proposal: Proposal, entry: QueueEntry, conditions: list[Condition]
) -> None:
    actor, policy = review.reviewer, submission.policy
    status = Status.DECLINED if review.outcome == Outcome.REJECTED else Status.OPEN
    if policy.status != status:
        set_status(actor=actor, policy=policy, status=status)
    if entry.proposal and review.outcome in FINAL_OUTCOMES:
        QueueEntry.objects.filter(pk=entry.pk).update(proposal=None)
    if review.outcome == Outcome.MORE_INFORMATION_REQUIRED:
        due_date = max((request.due_date for request in conditions), default=get_condition_due_date())
        set_case_state(policy, State.AWAITING_INFORMATION, assignee=entry.assignee or actor, due_date=due_date)
    elif review.outcome == Outcome.ESCALATED:
        senior = proposal.assignee or find_approver(
            submission, {}, perm=Perm.SUPERVISE, excluded_user=actor, preferred_user=entry.assignee
        )
        set_case_state(policy, State.ESCALATED, assignee=senior, due_date=get_decision_due_date())
    elif review.needs_countersignature:
        senior = find_approver(submission, review.changed_terms, perm=Perm.SUPERVISE, excluded_user=actor)
        set_case_state(policy, State.TO_COUNTERSIGN, assignee=senior, due_date=get_decision_due_date())
    elif review.is_approval:
        set_case_state(policy, State.APPROVED, assignee=actor, due_date=review.last_day_to_bind)
    else:
        set_case_state(policy, State.REJECTED, assignee=actor)
