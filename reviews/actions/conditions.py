"""Conditions and information requests."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Forbidden, Invalid
from governance import audit
from governance.models import User
from governance.roles import Perm
from reviews.actions.checks import require_eligible_user, validate_text
from reviews.models import Condition, QueueEntry
from reviews.models.review import MAX_COMMENT_LENGTH, MAX_CONDITION_LENGTH
from reviews.queries import get_conditions_in_force
from reviews.vocabulary import ConditionKind, State
from underwriting.book.actions.edits import lock_policy
from underwriting.book.models import Policy

MAX_CONDITIONS = 100


@dataclass(frozen=True)
class NewCondition:
    text: str
    owner: User | None = None
    due_date: date | None = None
    before_binding: bool = False


def get_condition_due_date() -> date:
    return timezone.localdate() + timedelta(days=settings.CONDITION_DUE_DAYS)


def draft_conditions(actor: User, policy: Policy, kind: str, new_conditions: Sequence[NewCondition]) -> list[Condition]:
    """Validate `new_conditions` and return them as unsaved rows. The owner defaults to `actor`."""
    if len(new_conditions) > MAX_CONDITIONS:
        message = _("A decision may have at most %(limit)s conditions.") % {"limit": MAX_CONDITIONS}
        raise Invalid.from_field_errors({"conditions": message})
    for owner in {new_condition.owner for new_condition in new_conditions if new_condition.owner}:
        require_eligible_user("conditions", owner, policy)
    return [
        Condition(
            policy=policy,
            kind=kind,
            text=validate_text(f"conditions[{index}].text", new_condition.text, MAX_CONDITION_LENGTH),
            owner=new_condition.owner or actor,
            due_date=new_condition.due_date or get_condition_due_date(),
            before_binding=new_condition.before_binding,
        )
        for index, new_condition in enumerate(new_conditions)
    ]


def _lock_open_condition(actor: User, condition: Condition) -> Policy:
    policy = lock_policy(actor, condition.policy, Perm.DECIDE)
    condition.refresh_from_db()
    if condition.cleared_at:
        raise Conflict(
            "CONDITION_ALREADY_CLEARED", _("%(name)s has already cleared this.") % {"name": condition.cleared_by}
        )
    return policy


@transaction.atomic
def clear_condition(*, actor: User, condition: Condition, note: str) -> Condition:
    """Record that `condition` has been met."""
    return _close_condition(actor, _lock_open_condition(actor, condition), condition, note)


@transaction.atomic
def withdraw_condition(*, actor: User, condition: Condition, note: str) -> Condition:
    """Withdraw an information request, or a condition of an approval that a later decision has replaced."""
    policy = _lock_open_condition(actor, condition)
    if get_conditions_in_force(policy).contains(condition):
        message = _("This condition is part of the policy's latest approval. Decide again before you withdraw it.")
        raise Conflict("CONDITION_IN_FORCE", message)
    author = condition.reviews.earliest("reviewed_at").reviewer
    if actor != author and not actor.can(Perm.SUPERVISE):
        raise Forbidden("ACCESS_DENIED", _("Only %(name)s or a senior may withdraw this.") % {"name": author})
    condition.withdrawn = True
    return _close_condition(actor, policy, condition, note)


def _close_condition(actor: User, policy: Policy, condition: Condition, note: str) -> Condition:
    condition.cleared_note = validate_text("note", note, MAX_COMMENT_LENGTH)
    condition.cleared_by, condition.cleared_at = actor, timezone.now()
    condition.save()
    if (
        condition.kind == ConditionKind.INFORMATION
        and not policy.conditions.open().filter(kind=condition.kind).exists()
    ):
        QueueEntry.objects.filter(policy=policy, state=State.AWAITING_INFORMATION).update(state=State.TO_DECIDE)
    audit.record_event(actor, "condition.withdrawn" if condition.withdrawn else "condition.cleared", condition)
    return condition


@transaction.atomic
def reassign_condition(
    *, actor: User, condition: Condition, owner: User | None = None, due_date: date | None = None
) -> Condition:
    """Change the `owner` or `due_date` of `condition`. Its text and `before_binding` are immutable."""
    policy = _lock_open_condition(actor, condition)
    if owner:
        require_eligible_user("owner", owner, policy)
    condition.owner, condition.due_date = owner or condition.owner, due_date or condition.due_date
    condition.save()
    audit.record_event(
        actor, "condition.handed_over", condition, owner=condition.owner.username, due=condition.due_date
    )
    return condition
