"""A policy's status, and the bound values that follow from it."""

from collections.abc import Collection, Mapping
from typing import Any, Protocol

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict, Forbidden
from governance.models import User
from governance.roles import Perm, Role
from underwriting.book import bulk
from underwriting.book.actions.bound_values import rebuild_bound_values
from underwriting.book.actions.cancellation import record_cancellation
from underwriting.book.actions.edits import commit_edits, start_edit
from underwriting.book.actions.transitions import write_statuses
from underwriting.book.authority import require_authority
from underwriting.book.documents.parts import get_part
from underwriting.book.documents.schemas import PARTS
from underwriting.book.models import Policy
from underwriting.book.rows import Row
from underwriting.book.vocabulary import Status


class CheckedFacts(Protocol):
    """The facts that the binding step checked. `facts.FactSnapshot` implements it."""

    @property
    def row(self) -> Row: ...


@transaction.atomic
def set_status(
    *, actor: User, policy: Policy, status: str, checked_facts: CheckedFacts | None = None, reason: str = ""
) -> Policy:
    """Set the status of `policy`. Only the binding step, which has checked the approval, may pass BOUND.

    It also passes `checked_facts`, so that the approved terms and the connectors' responses are what is frozen.
    """
    edit = start_edit(actor, policy, Perm.DECIDE if status == Status.BOUND else Perm.WRITE_POLICIES)
    if checked_facts:
        for name in PARTS:
            edit.set_part(name, get_part(checked_facts.row, name))
        commit_edits(actor, [edit])
    _apply_transitions(actor, [edit.policy], {policy.pk: status}, "policy.status_changed", reason=reason)
    policy.refresh_from_db()
    return policy


def import_statuses(actor: User, statuses: Mapping[int, str]) -> None:
    """Apply `statuses`, by policy id, from saved documents. BOUND records business that was bound outside the desk."""
    for ids in bulk.iter_batches(list(statuses)):
        policies = list(Policy.objects.filter(pk__in=ids))
        if bound_policies := {policy.pk: policy for policy in policies if statuses[policy.pk] == Status.BOUND}:
            _check_external_binding(actor, bound_policies)
        _apply_transitions(actor, policies, statuses, "policy.status_imported")


def _find_evaluated_id(policy_ids: Collection[int]) -> int | None:
    """Return one of `policy_ids` that has an evaluation, or None."""
    return Policy.objects.filter(pk__in=policy_ids, evaluations__isnull=False).values_list("pk", flat=True).first()


def _check_external_binding(actor: User, policies: Mapping[int, Policy]) -> None:
    if pk := _find_evaluated_id(policies.keys()):
        message = _("The desk has evaluated policy %(number)s, so it can only be bound by approving and binding it.")
        raise Conflict("NOT_BINDABLE", message % {"number": policies[pk].policy_no})
    if not actor.can(Perm.SUPERVISE) and Role.INTEGRATION not in actor.roles:
        raise Forbidden(
            "ACCESS_DENIED", _("Only a senior or an integration may import business that is already bound.")
        )


def _apply_transitions(
    actor: User, policies: list[Policy], statuses: Mapping[int, str], action: str, **detail: Any
) -> None:
    transitions = []
    for policy in policies:
        status = statuses[policy.pk]
        if status == policy.status:
            continue
        # Cancellation is final, so it requires authority for any policy that is bound or has been evaluated.
        if status == Status.CANCELLED and (policy.is_frozen or _find_evaluated_id([policy.pk])):
            require_authority(actor, policy)
        if status == Status.CANCELLED and policy.status == Status.BOUND:
            record_cancellation(actor, policy, None, detail.get("reason", ""))
        else:
            transitions.append((policy, status))
    write_statuses(actor, transitions, action, **detail)
    if bound_ids := [policy.pk for policy, status in transitions if status == Status.BOUND]:
        rebuild_bound_values(bound_ids)
