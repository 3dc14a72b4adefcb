from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db.models import F, Prefetch, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.models import User
from governance.queries import get_first_or_raise
from governance.roles import Perm
from governance.scope import ScopedQuerySet
from reviews.models import Binding, Condition, QueueEntry, Review
from reviews.models.queue import QueueQuerySet
from reviews.models.review import ConditionQuerySet
from reviews.vocabulary import FINAL_OUTCOMES, Outcome
from underwriting.book.models import Policy
from underwriting.book.vocabulary import Status
from underwriting.evaluations.models import Evaluation


def _filter_visible[Rows: ScopedQuerySet[Any]](actor: User, rows: Rows) -> Rows:
    actor.require(Perm.READ_POLICIES)
    return rows.visible_to(actor)


def list_cases(actor: User) -> QueueQuerySet:
    """Return the queue entries that `actor` may see, one per evaluated policy. `.waiting()` selects the queue."""
    return _filter_visible(actor, QueueEntry.objects.all()).select_related("policy", "assignee")


def list_conditions(actor: User) -> ConditionQuerySet:
    return _filter_visible(actor, Condition.objects.all()).select_related("policy", "owner", "cleared_by")


def list_reviews(actor: User) -> QuerySet[Review]:
    """Return the reviews that `actor` may see, newest first."""
    rows = _filter_visible(actor, Review.objects.all()).select_related("policy", "reviewer", "countersignature__signer")
    return rows.prefetch_related(Prefetch("conditions", list_conditions(actor))).order_by("-reviewed_at")


def list_bindings(actor: User) -> QuerySet[Binding]:
    return (
        _filter_visible(actor, Binding.objects.all())
        .select_related("policy", "delivery")
        .defer("recheck")
        .order_by("-bound_at")
    )


def get_latest_review(actor: User, evaluation: Evaluation) -> Review:
    not_found_error = NotFound("HUMAN_REVIEW_NOT_FOUND", _("Nobody has reviewed this evaluation."))
    return get_first_or_raise(not_found_error, list_reviews(actor), evaluation=evaluation)


def get_binding(actor: User, evaluation: Evaluation) -> Binding:
    not_found_error = NotFound("BINDING_NOT_FOUND", _("The policy has not been bound on this evaluation."))
    return get_first_or_raise(not_found_error, list_bindings(actor), review__evaluation=evaluation)


def get_condition(actor: User, condition_id: UUID | str) -> Condition:
    not_found_error = NotFound("CONDITION_NOT_FOUND", _("There is no such condition."))
    return get_first_or_raise(not_found_error, list_conditions(actor), pk=condition_id)


def find_approved(policy_ids: Sequence[int]) -> set[int]:
    """Return those of `policy_ids` that have an unexpired approval of their current facts."""
    approvals = Review.objects.filter(
        policy__in=policy_ids,
        policy__status=Status.OPEN,
        evaluation=F("policy__queue_entry__evaluation"),
        evaluation__policy_revision=F("policy__revision"),
        valid_until__gte=timezone.localdate(),
    )
    return set(approvals.values_list("policy", flat=True))


def get_conditions_in_force(policy: Policy) -> QuerySet[Condition]:
    """Return the conditions of the last final decision on `policy`."""
    last_decision = policy.reviews.filter(outcome__in=FINAL_OUTCOMES).order_by("-reviewed_at").values("pk")[:1]
    return policy.conditions.filter(reviews=last_decision)


def find_last_approval(policy: Policy) -> Review | None:
    """Return the last final decision on `policy` if it is an approval, otherwise None."""
    review = policy.reviews.filter(outcome__in=FINAL_OUTCOMES).order_by("reviewed_at").last()
    return review if review and review.outcome != Outcome.REJECTED else None
