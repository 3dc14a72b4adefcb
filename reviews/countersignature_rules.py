"""The rules that determine when an approval needs a countersignature."""

from datetime import datetime

from governance.models import User
from reviews import rejections
from reviews.counterfactual import find_own_change_reasons
from reviews.results import Results, get_strictest_decision
from reviews.submission_state import SubmissionState
from reviews.terms import TermChanges
from reviews.vocabulary import CountersignReason
from underwriting.rules.decisions import Decision


def find_countersign_reasons(
    signer: User, submission: SubmissionState, accepted: Results, changes: TermChanges, *, since: datetime | None = None
) -> list[str]:
    """Return why an approval by `signer` needs a countersignature. Binding passes the approval's time as `since`.

    A policy is one period: a renewal is another policy, and changing the dates is only an edit.
    """
    policy = submission.policy
    reasons = submission.find_backdating_reasons() | find_own_change_reasons(
        signer, submission, changes, accepted, since=since
    )
    if get_strictest_decision(accepted) == Decision.REJECT or rejections.is_rejected_by_rule(policy):
        reasons.add(CountersignReason.REJECTED_BY_RULE)
    if rejections.is_rejected_by_user(policy):
        reasons.add(CountersignReason.REJECTED_BY_PERSON)
    if rejections.find_related_rejections(policy).exists():
        reasons.add(CountersignReason.RESUBMITTED)
    return [reason.value for reason in CountersignReason if reason in reasons]
