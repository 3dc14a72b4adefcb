"""Run a request once per key. REST's `Idempotency-Key` and admin's form tokens are both built on this.

The key is leased first, in a separate transaction. The lease is renewed while the request runs, so that of a crashed
request expires in seconds. A duplicate request waits for the stored response without holding a database connection.
"""

import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import Any, NamedTuple, TypedDict

import msgspec
from django.apps import apps
from django.db import Error, models
from django.utils.translation import gettext as _

from common.errors import Conflict, DeskError, Forbidden, NotFound
from common.jsonio import dumps
from governance import audit
from governance.db import execute_prepared, open_deferred_transaction, release_connection
from governance.heartbeat import run_heartbeat
from governance.models import User
from governance.roles import Perm

LEASE_SECONDS = 8
WAIT_SECONDS = 30
RETENTION_HOURS = 24

_LEASE_EXPIRY_SQL = f"statement_timestamp() + interval '{LEASE_SECONDS} seconds'"
_HOLDER_CONDITION = "user_id = %(user)s AND key = %(key)s AND holder = %(holder)s AND answer IS NULL"
_CLAIM_SQL = f"""
    INSERT INTO governance_idempotencykey AS k (user_id, key, request_sha256, holder, expires_at)
    VALUES (%(user)s, %(key)s, %(request)s, %(holder)s, {_LEASE_EXPIRY_SQL})
    ON CONFLICT (user_id, key) DO UPDATE SET request_sha256 = excluded.request_sha256, holder = excluded.holder,
        expires_at = excluded.expires_at, answer = NULL, context = NULL
    WHERE k.expires_at < statement_timestamp() RETURNING 1
"""
_READ_SQL = (
    "SELECT request_sha256, answer, context FROM governance_idempotencykey WHERE user_id = %(user)s AND key = %(key)s"
)
_RENEW_SQL = f"UPDATE governance_idempotencykey SET expires_at = {_LEASE_EXPIRY_SQL} WHERE {_HOLDER_CONDITION}"
_RELEASE_SQL = f"DELETE FROM governance_idempotencykey WHERE {_HOLDER_CONDITION}"
_STORE_SQL = f"""
    UPDATE governance_idempotencykey SET answer = %(answer)s, context = %(context)s::jsonb,
        expires_at = statement_timestamp() + interval '{RETENTION_HOURS} hours'
    WHERE {_HOLDER_CONDITION} RETURNING 1
"""


class _Claim(TypedDict):
    """The named parameters of the statements above."""

    user: int
    key: str
    request: str
    holder: str


class _ResponseContext(msgspec.Struct, frozen=True):
    """The `context` column: the response headers, and the access that a replay requires."""

    headers: dict[str, str]
    perms: list[str]
    # The model label and primary key of each audited row that has a team.
    targets: list[tuple[str, str]]


class StoredResponse(NamedTuple):
    body: bytes
    headers: dict[str, str]


class RequestInProgress(Conflict):
    """The first request with the key did not finish within `WAIT_SECONDS`."""


class ReplayRefused(DeskError):
    """The caller is no longer authorized to read the stored response."""


class _PermissionLost(ReplayRefused, Forbidden):
    pass


class _TeamLost(ReplayRefused, NotFound):
    pass


class _LeaseLost(Exception):
    """The lease expired, and a duplicate of this request has claimed the key."""


def run_idempotently[R](
    *,
    actor: User,
    key: str,
    fingerprint: str,
    view: Callable[[], R],
    serialize: Callable[[R, Sequence[models.Model]], StoredResponse | None],
    replay: Callable[[StoredResponse], R],
    atomic: bool,
) -> R:
    """Return the response of `view`, or `replay` of its stored response if `actor` has already used `key`.

    `serialize` takes the response and the audited objects. If it returns None, or `view` raises, the key is released.
    If `atomic` is true, the writes after the view's last network call commit together with the stored response.
    """
    claim = _Claim(user=actor.pk, key=key, request=fingerprint, holder=secrets.token_hex(16))
    deadline, delay = time.monotonic() + WAIT_SECONDS, 0.01
    while time.monotonic() < deadline:
        if execute_prepared(_CLAIM_SQL, claim):
            with suppress(_LeaseLost):
                transaction = open_deferred_transaction(commit_on=DeskError) if atomic else nullcontext()
                return _run_and_store(actor, claim, view, serialize, transaction)
        for stored_fingerprint, body, encoded_context in execute_prepared(_READ_SQL, claim):
            if stored_fingerprint != fingerprint:
                raise Conflict("IDEMPOTENCY_KEY_CONFLICT", _("This Idempotency-Key was used for another request."))
            if body is not None:
                context = msgspec.json.decode(encoded_context, type=_ResponseContext)
                _check_access(actor, context)
                return replay(StoredResponse(bytes(body), context.headers))
        release_connection()
        time.sleep(delay := min(delay * 1.5, 0.25))
    message = _("The first request with this Idempotency-Key is still running. Send it again shortly.")
    raise RequestInProgress("IDEMPOTENCY_KEY_IN_PROGRESS", message, headers={"Retry-After": "5"})


def _run_and_store[R](
    actor: User,
    claim: _Claim,
    view: Callable[[], R],
    serialize: Callable[[R, Sequence[models.Model]], StoredResponse | None],
    transaction: AbstractContextManager[None],
) -> R:
    is_stored = False
    try:
        with (
            run_heartbeat(LEASE_SECONDS / 4, lambda: execute_prepared(_RENEW_SQL, claim)),
            transaction,
            audit.capture_targets() as targets,
        ):
            response = view()
            serialized = serialize(response, targets)
            if serialized is None:
                return response
            context = _ResponseContext(
                headers=serialized.headers,
                perms=_list_permissions(actor),
                targets=[(row._meta.label, str(row.pk)) for row in targets if _is_team_scoped(row)][:10],
            )
            if not execute_prepared(
                _STORE_SQL, {**claim, "answer": serialized.body, "context": dumps(context).decode()}
            ):
                raise _LeaseLost
        is_stored = True
        return response
    finally:
        if not is_stored:
            with suppress(Error):
                execute_prepared(_RELEASE_SQL, claim)


def _list_permissions(actor: User) -> list[str]:
    return [perm.value for perm in Perm if actor.can(perm)]


def _is_team_scoped(row: models.Model) -> bool:
    # A deleted row has no primary key.
    return hasattr(row, "team_path") and row.pk is not None


def _check_access(actor: User, context: _ResponseContext) -> None:
    """Raise `ReplayRefused` if `actor` has lost a permission or a team since the response was stored."""
    if not set(context.perms).issubset(_list_permissions(actor)):
        raise _PermissionLost("ACCESS_DENIED", _("This request was carried out, but your roles have changed since."))
    for label, pk in context.targets:
        queryset: Any = apps.get_model(label)._default_manager.filter(pk=pk)
        if not actor.all_teams and queryset.exists() and not queryset.visible_to(actor).exists():
            raise _TeamLost("NOT_FOUND", _("This request was carried out, but its record is no longer in your teams."))
