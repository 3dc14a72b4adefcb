"""Reconfirmation of a decision against the current facts."""

from django.utils.translation import gettext as _

from common.errors import Conflict
from common.formatting import join_sentences
from governance.models import User
from reviews.actions.checks import lock_case
from reviews.actions.decisions import record_decision
from reviews.actions.proposals import Proposal, check_proposal
from reviews.fact_changes import describe_fact_change, list_fact_changes
from reviews.models import Review
from reviews.preconditions import build_worsened_failure, check_reviewable
from reviews.queries import find_last_approval
from reviews.results import describe_results, find_worsened, get_accepted_results, get_displayed_results
from reviews.submission_state import SubmissionState
from underwriting.evaluations.actions import run_evaluation
from underwriting.evaluations.case import Case
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import find_latest_evaluation

MAX_DESCRIBED_CHANGES = 10  # In the message of FACTS_CHANGED. Its `changes` has them all.


def reconfirm_decision(
    *, actor: User, evaluation: Evaluation, proposal: Proposal | None = None, displayed_sha256: str = ""
) -> Review:
    """Sign a decision on today's facts, under the authority of `actor`, unless a result has worsened.

    The decision is the policy's last approval, with its terms and conditions, or else a `proposal` that was refused as
    stale or superseded. `displayed_sha256` is the fingerprint of the facts that `actor` was shown. Without it, the
    contract must be as `evaluation` showed it.
    """
    with lock_case(actor, evaluation) as submission:
        previous_approval = None
        if proposal is None:
            if (previous_approval := find_last_approval(submission.policy)) is None:
                raise Conflict("NOTHING_TO_RECONFIRM", _("The last decision on this policy is not an approval."))
            terms = previous_approval.changed_terms | {"currency": previous_approval.approved_terms.currency}
            proposal = Proposal(
                previous_approval.outcome, _("Reconfirmed, because no result has worsened."), terms=terms
            )
        elif failure := check_reviewable(evaluation):
            raise failure.build_error()
        check_proposal(proposal)
        current = find_latest_evaluation(submission.policy) or evaluation
        failure = SubmissionState(current, submission.source_calls).check_evaluation_current()
        if failure and failure.code == "POLICY_NOT_OPEN":
            raise failure.build_error()
        is_reviewable = not failure and not check_reviewable(current)
    if not is_reviewable:
        question = (previous_approval.evaluation if previous_approval else evaluation).record.question
        # Retrying a refused proposal must not void an approval that another user has recorded since.
        current = run_evaluation(
            actor=actor,
            policy_no=submission.policy.policy_no,
            question=question,
            replace_approval=previous_approval is not None,
        )
    accepted = get_accepted_results(previous_approval) if previous_approval else get_displayed_results(evaluation)
    if worsened := find_worsened(accepted, get_displayed_results(current)):
        descriptions = describe_results(worsened, Case.from_evaluation(current), current.record.floors)
        raise build_worsened_failure(descriptions).build_error(evaluationId=str(current.pk))
    _require_displayed_facts(actor, evaluation, current, displayed_sha256)
    return record_decision(actor, current, proposal, previous_approval=previous_approval)


def _require_displayed_facts(actor: User, evaluation: Evaluation, current: Evaluation, displayed_sha256: str) -> None:
    if current.submission_sha256 == (displayed_sha256 or evaluation.submission_sha256):
        return
    changes = list_fact_changes(actor, evaluation, current.input_record.facts, current.input_record.schedule_sha256)
    contract_changes = [change for change in changes if change.changes_contract]
    if displayed_sha256 or contract_changes:
        message = _("The facts have changed since you saw them. Check them before you sign.")
        raise Conflict(
            "FACTS_CHANGED",
            join_sentences([message, "; ".join(map(describe_fact_change, contract_changes[:MAX_DESCRIBED_CHANGES]))]),
            evaluationId=str(current.pk),
            changes=[{"fact": change.fact, "before": change.before, "after": change.after} for change in changes],
        )
