"""Authority checks and approver selection."""

from django.db.models import Q, QuerySet

from common.formatting import join_sentences
from governance.models import User
from governance.roles import PERMS_BY_ROLE, Perm
from reviews.submission_state import SubmissionState
from reviews.terms import TermChanges
from reviews.vocabulary import PreconditionFailure
from underwriting.book.authority import describe_excess
from underwriting.book.models import Policy


def list_eligible_users(policy: Policy, perm: Perm = Perm.DECIDE) -> QuerySet[User]:
    """Return the active users who can see `policy` and have `perm`."""
    roles = [role for role, perms in PERMS_BY_ROLE.items() if perm in perms]
    team_members = User.teams.through.objects.filter(team=policy.team_id).values("user")
    return User.objects.filter(Q(all_teams=True) | Q(pk__in=team_members), is_active=True, roles__overlap=roles)


def check_authority(user: User, submission: SubmissionState, changes: TermChanges) -> PreconditionFailure | None:
    currency = user.authority_currency
    amount = submission.get_amount(currency, changes)
    if not (message := describe_excess(user, amount)):
        return None
    reason = (
        submission.get_snapshot(changes, currency).get_unknown_reason("exposure.amount") if amount is None else None
    )
    return PreconditionFailure("AUTHORITY_EXCEEDED", join_sentences([message, reason or ""]))


def find_approver(
    submission: SubmissionState,
    changes: TermChanges,
    *,
    perm: Perm,
    excluded_user: User,
    preferred_user: User | None = None,
) -> User | None:
    """Return an eligible user other than `excluded_user` whose limit covers the amount, or None.

    Choose `preferred_user` if they qualify, and otherwise the lowest sufficient limit, so that the most senior user is
    the last resort.
    """
    candidates = [
        user
        for user in list_eligible_users(submission.policy, perm).exclude(pk=excluded_user.pk)
        if not check_authority(user, submission, changes)
    ]
    if preferred_user in candidates:
        return preferred_user
    return min(
        candidates,
        key=lambda user: user.authority_limit / (submission.get_amount(user.authority_currency, changes) or 1),
        default=None,
    )
