"""The audit log. Call `record_event` inside the transaction that makes the change."""

import os
import pwd
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

from django.db import models

from common.jsonio import dumps
from governance.db import execute_prepared
from governance.models import AuditEvent, User
from governance.models.users import SYSTEM_USERNAME
from governance.tracing import trace_id

_captured_targets: ContextVar[list[models.Model] | None] = ContextVar("watched", default=None)


def record_event(actor: User | str, action: str, target: models.Model | None = None, /, **detail: object) -> None:
    """Insert an audit event. `actor` is a string only for an unauthenticated request.

    `detail` must not contain users' questions or insureds' details.
    """
    row = build_event(actor, action, target, **detail)
    if target is not None and (captured_targets := _captured_targets.get()) is not None:
        captured_targets.append(target)
    execute_prepared(
        "INSERT INTO governance_auditevent (actor, action, target_type, target_id, target, team, detail, trace_id)"
        " VALUES (%s, %s, %s, %s, %s, %s, %s::jsonb, %s)",
        [row.actor, action, row.target_type, row.target_id, row.target, row.team, dumps(detail).decode(), row.trace_id],
    )


def build_event(actor: User | str, action: str, target: models.Model | None = None, /, **detail: object) -> AuditEvent:
    """Return an unsaved `AuditEvent`, such as for `bulk_create`."""
    name = _get_operator_name() if isinstance(actor, User) and actor.username == SYSTEM_USERNAME else str(actor)
    row = AuditEvent(actor=name[:150], action=action, detail=detail, trace_id=trace_id.get())
    if target is not None:
        row.target_type, row.target_id, row.target = target._meta.label_lower, str(target.pk), str(target)[:200]
        row.team = _get_team_code(target)
    return row


@contextmanager
def capture_targets() -> Iterator[list[models.Model]]:
    """Yield a list that collects the target of each `record_event` call inside the block."""
    targets: list[models.Model] = []
    reset_token = _captured_targets.set(targets)
    try:
        yield targets
    finally:
        _captured_targets.reset(reset_token)


def list_events(target: models.Model) -> models.QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(target_type=target._meta.label_lower, target_id=str(target.pk))


@cache
def _get_operator_name() -> str:
    """Return the system username with the OS account appended, since every command acts as the same system user."""
    try:
        account = pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # A container may run under a UID that has no passwd entry.
        account = str(os.getuid())
    return f"{SYSTEM_USERNAME} ({account})"


def _get_team_code(target: object) -> str | None:
    team_path: str | None = getattr(target, "team_path", None)
    if team_path is None:
        return None
    default_code = None if getattr(target, "shared_without_team", False) else ""
    *relation_names, team_field = team_path.split("__")
    for relation_name in relation_names:
        target = getattr(target, relation_name, None)
    return getattr(target, f"{team_field}_id", None) or default_code
