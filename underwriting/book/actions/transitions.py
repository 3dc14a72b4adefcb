"""The transitions of a policy's status, and the one function that writes them."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict
from governance import audit
from governance.models import User
from underwriting.book.actions.edits import insert_audit_events
from underwriting.book.models import Policy
from underwriting.book.vocabulary import Status

NEXT_STATUSES: dict[str, Collection[str]] = {
    Status.OPEN: Status.values,
    Status.DECLINED: (Status.OPEN, Status.NOT_TAKEN_UP),
    Status.NOT_TAKEN_UP: (Status.OPEN, Status.DECLINED),
    Status.BOUND: (Status.CANCELLED,),
    Status.CANCELLED: (),
}


def write_statuses(actor: User, transitions: Sequence[tuple[Policy, str]], action: str, **detail: Any) -> None:
    """Set the new status of each locked policy in `transitions`, and audit it as `action`."""
    for policy, status in transitions:
        if status not in NEXT_STATUSES[policy.status]:
            message = _("Policy %(number)s cannot go from “%(before)s” to “%(after)s”.")
            details = {"number": policy.policy_no, "before": Status(policy.status).label, "after": Status(status).label}
            raise Conflict("POLICY_BOUND" if policy.is_frozen else "INVALID_POLICY_TRANSITION", message % details)
    for status in {status for _policy, status in transitions}:
        Policy.objects.filter(pk__in=[policy.pk for policy, new_status in transitions if new_status == status]).update(
            status=status, transition_count=F("transition_count") + 1, updated_at=timezone.now()
        )
    insert_audit_events(
        [
            audit.build_event(actor, action, policy, before=policy.status, after=new_status, **detail)
            for policy, new_status in transitions
        ]
    )
