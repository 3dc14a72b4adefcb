"""The actions available to a user on a case page."""

from dataclasses import dataclass

from governance.models import User
from governance.roles import Perm
from reviews import preconditions
from reviews.authority import check_authority
from reviews.queries import find_last_approval
from reviews.submission_state import SubmissionState
from reviews.vocabulary import PreconditionFailure
from underwriting.evaluations.models import Evaluation
from underwriting.facts.connectors import call_connectors

_RECONFIRMABLE_CODES = {
    "EVALUATION_STALE",
    "EVALUATION_SUPERSEDED",
    "APPROVAL_EXPIRED",
    "AUTHORITY_WITHDRAWN",
    "DECLINED_SINCE",
    "COUNTERSIGNATURE_REQUIRED_SINCE",
}


@dataclass(frozen=True)
class CaseOptions:
    """The precondition failures of each action on a case. None, or an empty list, means that the action is allowed."""

    decision_failure: PreconditionFailure | None
    approval_failure: PreconditionFailure | None  # On the terms as quoted.
    countersign_failure: PreconditionFailure | None
    binding: list[PreconditionFailure]
    can_reconfirm: bool


def get_case_options(actor: User, evaluation: Evaluation) -> CaseOptions | None:
    """Return the options of `actor` on `evaluation`, or None without `Perm.DECIDE`.

    This calls the connectors, so call it outside a transaction.
    """
    if not actor.can(Perm.DECIDE):
        return None
    submission = SubmissionState(evaluation, {} if evaluation.policy.is_frozen else call_connectors(evaluation.policy))
    approval, decision_failure = (
        preconditions.find_approval(evaluation),
        preconditions.check_decision_preconditions(submission),
    )
    binding_failures = preconditions.check_binding_preconditions(actor, submission, approval)
    previous_approval = find_last_approval(submission.policy)
    if approval:
        can_reconfirm = approval == previous_approval and any(
            failure.code in _RECONFIRMABLE_CODES for failure in binding_failures
        )
    else:
        can_reconfirm = previous_approval is not None and (
            decision_failure is None or decision_failure.code == "EVALUATION_STALE"
        )
    return CaseOptions(
        decision_failure=decision_failure,
        approval_failure=decision_failure or check_authority(actor, submission, {}),
        countersign_failure=preconditions.check_countersign_preconditions(actor, submission, approval),
        binding=binding_failures,
        can_reconfirm=can_reconfirm,
    )
