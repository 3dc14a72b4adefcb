"""Locking and validation shared by the actions on a case."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Invalid
from governance.models import User
from governance.roles import Perm
from reviews.authority import list_eligible_users
from reviews.submission_state import SubmissionState
from underwriting.book.actions import lock_zones
from underwriting.book.actions.edits import lock_policy
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation
from underwriting.facts.connectors import call_connectors


@contextmanager
def lock_case(actor: User, evaluation: Evaluation, *, zones: bool = False) -> Iterator[SubmissionState]:
    """Open a transaction, lock the policy of `evaluation` and yield its `SubmissionState`.

    The lock blocks concurrent edits, evaluations and decisions. With `zones`, also lock the policy's accumulation
    zones.
    """
    actor.require(Perm.DECIDE)
    source_calls = call_connectors(evaluation.policy)
    with transaction.atomic():
        evaluation.policy = lock_policy(actor, evaluation.policy, Perm.DECIDE)
        if zones:
            lock_zones(evaluation.policy)
        yield SubmissionState(evaluation, source_calls)


def validate_text(field: str, text: str, max_length: int) -> str:
    if not text.strip():
        raise Invalid.from_field_errors({field: _("This field is required.")})
    if len(text) > max_length:
        raise Invalid.from_field_errors(
            {field: _("This may have at most %(limit)s characters.") % {"limit": max_length}}
        )
    return text.strip()


def require_eligible_user(field: str, user: User, policy: Policy, perm: Perm = Perm.DECIDE) -> None:
    if not list_eligible_users(policy, perm).filter(pk=user.pk).exists():
        raise Invalid.from_field_errors({field: _("%(name)s cannot take this on for this policy.") % {"name": user}})
