"""Counterfactual check of whether the decision would be worse without the signer's own changes."""

from collections.abc import Iterator
from datetime import datetime

from governance.models import User
from reviews.authority import check_authority
from reviews.results import FLOOR, UNDETERMINED, Results, find_worsened, get_code
from reviews.submission_state import SubmissionState
from reviews.terms import TermChanges
from reviews.vocabulary import CountersignReason
from underwriting.book.actions.reverting import Baseline, Reversal, apply_reversal, find_reversals

# The one floor that is raised by a known adverse fact, never by a missing one.
ADVERSE_FACT_FLOOR = "UNCOVERED_RISK"


def find_own_change_reasons(
    signer: User, submission: SubmissionState, changes: TermChanges, accepted: Results, *, since: datetime | None = None
) -> set[CountersignReason]:
    """Return why the changes of `signer` need a countersignature, for an approval that accepts `accepted`.

    With `since`, only changes to the shared tables and to earlier policies' losses after that time are reverted.
    """
    policy = submission.policy
    baselines = [Baseline(policy.revision, since)] if since else _list_baselines(submission)
    reasons: set[CountersignReason] = set()
    reversals = find_reversals(signer, policy, baselines)
    # Read before any reversal is written, because `standing` queries the database lazily.
    backdating_reasons = submission.find_backdating_reasons()
    if reversals:
        submission.get_results(changes)
        submission.get_amount(signer.authority_currency, changes)
        submission.list_rates_used(signer.authority_currency, changes)
    for reversal in reversals:
        with apply_reversal(signer, policy, reversal) as reverted_policy:
            reverted = SubmissionState(
                submission.evaluation, submission.source_calls, reverted_policy, reversal.table_edits
            )
            reasons.update(_compare_states(signer, submission, reverted, reversal, changes, accepted))
            if reverted.find_backdating_reasons() - backdating_reasons:
                reasons.add(CountersignReason.OWN_EDIT)
    return reasons


def _list_baselines(submission: SubmissionState) -> list[Baseline]:
    """Return the state that other sources supplied, and each state that was evaluated."""
    evaluated = submission.policy.evaluations.live().values_list("policy_revision", "created_at")
    return [Baseline(None, None), *(Baseline(*state) for state in evaluated)]


def _compare_states(
    signer: User,
    actual: SubmissionState,
    reverted: SubmissionState,
    reversal: Reversal,
    changes: TermChanges,
    accepted: Results,
) -> Iterator[CountersignReason]:
    currency = signer.authority_currency
    worsened = find_worsened(accepted | actual.get_results(changes), reverted.get_results(changes))
    exceeds_authority = check_authority(signer, reverted, changes) and not check_authority(signer, actual, changes)
    adverse = [key for key, result in worsened.items() if _is_known_adverse(key, result, reverted, changes)]
    if reversal.restores_blanks:  # Supplying a missing fact is a normal underwriting task.
        worsened = {key: worsened[key] for key in adverse}
        exceeds_authority = exceeds_authority and reverted.get_amount(currency, changes) is not None
    if adverse:
        yield CountersignReason.OWN_EDIT
    if not (worsened or exceeds_authority):
        return
    if not reversal.changes and actual.list_rates_used(currency, changes) != reverted.list_rates_used(
        currency, changes
    ):
        yield CountersignReason.OWN_RATE
    else:
        yield CountersignReason.OWN_EDIT if worsened else CountersignReason.OWN_SCHEDULE


def _is_known_adverse(key: str, result: str, submission: SubmissionState, changes: TermChanges) -> bool:
    """Return whether a known fact causes `result`. Accumulation is excluded: a risk with no zone counts in all."""
    if result in (UNDETERMINED, FLOOR):
        return get_code(key) == ADVERSE_FACT_FLOOR
    reads = next(hit.reads for hit in submission.run_decision(changes).rules.hits if hit.code == get_code(key))
    return not any(path.startswith("accumulation.") for path in reads)
