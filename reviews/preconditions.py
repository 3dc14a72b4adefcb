"""Preconditions of deciding, countersigning and binding. Actions enforce them, and pages display the failures."""

from collections.abc import Iterable, Iterator

from django.utils.translation import gettext as _

from common.formatting import join_sentences
from governance.models import User
from governance.roles import Perm
from reviews import rejections
from reviews.authority import check_authority
from reviews.countersignature_rules import find_countersign_reasons
from reviews.models import Review
from reviews.results import find_worsened, get_accepted_results
from reviews.submission_state import SubmissionState
from reviews.vocabulary import APPROVAL_OUTCOMES, FINAL_OUTCOMES, CountersignReason, PreconditionFailure
from underwriting.evaluations.models import Evaluation


def find_approval(evaluation: Evaluation) -> Review | None:
    reviews = evaluation.reviews.select_related("reviewer", "countersignature__signer")
    return reviews.filter(outcome__in=APPROVAL_OUTCOMES).first()


def check_reviewable(evaluation: Evaluation) -> PreconditionFailure | None:
    """Return a failure if `evaluation` is a replay, has failed or already has a final review."""
    if not evaluation.is_live:
        return PreconditionFailure("EVALUATION_NOT_REVIEWABLE", _("A replay or a failed run takes no review."))
    if final_review := evaluation.reviews.filter(outcome__in=FINAL_OUTCOMES).select_related("reviewer").first():
        message = _("%(name)s has already made the final decision on this evaluation.") % {
            "name": final_review.reviewer
        }
        return PreconditionFailure("HUMAN_REVIEW_ALREADY_EXISTS", message)
    return None


def check_decision_preconditions(submission: SubmissionState) -> PreconditionFailure | None:
    return check_reviewable(submission.evaluation) or submission.check_evaluation_current()


def check_countersign_preconditions(
    actor: User, submission: SubmissionState, review: Review | None
) -> PreconditionFailure | None:
    if not actor.can(Perm.SUPERVISE) or (review and review.reviewer == actor):
        return PreconditionFailure("FOUR_EYES_REQUIRED", _("Only a senior who is not the signer can countersign."))
    if review is None or not review.needs_countersignature:
        return PreconditionFailure(
            "NOTHING_TO_COUNTERSIGN", _("This evaluation has no approval that needs a countersignature.")
        )
    if hasattr(review, "countersignature"):
        message = _("%(name)s has already countersigned this approval.") % {"name": review.countersignature.signer}
        return PreconditionFailure("ALREADY_COUNTERSIGNED", message)
    return submission.check_evaluation_current() or check_authority(actor, submission, review.changed_terms)


def build_worsened_failure(descriptions: Iterable[str]) -> PreconditionFailure:
    message = _("The result is worse now, so the case needs a new decision.")
    return PreconditionFailure("RESULT_WORSENED", join_sentences([message, *descriptions]))


def check_binding_preconditions(
    binder: User, submission: SubmissionState, review: Review | None
) -> list[PreconditionFailure]:
    if submission.policy.is_frozen:
        return [PreconditionFailure("ALREADY_BOUND", _("This policy has already been bound."))]
    if review is None:
        return [PreconditionFailure("NOT_APPROVED", _("Nobody has approved this evaluation."))]
    if failure := submission.check_evaluation_current():
        return [failure]
    if rejections.is_rejected_by_user(
        submission.policy, since=review.reviewed_at
    ):  # Reopening does not undo a decline.
        return [PreconditionFailure("DECLINED_SINCE", _("This policy has been declined since it was approved."))]
    if (
        review.terms_sha256 != review.compute_terms_fingerprint()
        or submission.get_terms(review.changed_terms) != review.approved_terms
    ):
        return [PreconditionFailure("TERMS_ALTERED", _("The terms are not those that were approved."))]
    return [
        *_check_signatures(binder, submission, review),
        *_check_contract(submission, review),
        *_check_current_decision(submission, review),
    ]


def _check_signatures(binder: User, submission: SubmissionState, review: Review) -> Iterator[PreconditionFailure]:
    if review.has_expired:
        yield PreconditionFailure(
            "APPROVAL_EXPIRED", _("The approval was valid until %(date)s.") % {"date": review.valid_until}
        )
    required_perms = {review.reviewer: Perm.DECIDE, binder: Perm.DECIDE}
    if hasattr(review, "countersignature"):
        required_perms[review.countersignature.signer] = Perm.SUPERVISE
    elif review.needs_countersignature:
        yield PreconditionFailure("COUNTERSIGNATURE_REQUIRED", _("A senior must countersign the approval first."))
    for user, perm in required_perms.items():
        if not user.can(perm):
            yield PreconditionFailure("AUTHORITY_WITHDRAWN", _("%(name)s may no longer sign.") % {"name": user})
        elif failure := check_authority(user, submission, review.changed_terms):
            yield failure


def _check_contract(submission: SubmissionState, review: Review) -> Iterator[PreconditionFailure]:
    for condition in submission.policy.conditions.open().filter(before_binding=True):
        yield PreconditionFailure(
            "CONDITION_OPEN", _("This must be cleared first: %(text)s") % {"text": condition.text}
        )
    if not review.approved_terms.premium:
        yield PreconditionFailure("PREMIUM_MISSING", _("The approved terms have no premium."))
    if review.approved_terms.deductible is None:
        yield PreconditionFailure("DEDUCTIBLE_MISSING", _("The approved terms have no deductible."))
    row = submission.get_snapshot().row
    if not (row.start_date and row.end_date):
        yield PreconditionFailure("PERIOD_MISSING", _("The policy needs a start date and an end date."))
    elif row.end_date < submission.today:
        yield PreconditionFailure(
            "PERIOD_ENDED", _("The period of insurance ended on %(date)s.") % {"date": row.end_date}
        )


def _check_current_decision(submission: SubmissionState, review: Review) -> Iterator[PreconditionFailure]:
    accepted, changes = get_accepted_results(review), review.changed_terms
    if worsened := find_worsened(accepted, submission.get_results(changes)):
        yield build_worsened_failure(submission.describe_results(worsened, changes))
    reasons = find_countersign_reasons(review.reviewer, submission, accepted, changes, since=review.reviewed_at)
    if new_reasons := [
        CountersignReason(reason).label for reason in reasons if reason not in review.countersign_reasons
    ]:
        message = _("There is a new reason for a countersignature, so the approval must be reconfirmed.")
        yield PreconditionFailure("COUNTERSIGNATURE_REQUIRED_SINCE", join_sentences([message, *new_reasons]))
