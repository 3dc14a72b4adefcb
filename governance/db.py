"""Postgres features that the ORM does not provide: triggers, advisory locks, deferred commits, prepared statements."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any
from weakref import WeakSet

import pgtrigger
import psycopg
from django.conf import settings
from django.db import Error, connection
from django.db.backends.signals import connection_created
from django.dispatch import receiver

_is_commit_deferred = ContextVar("committing_late", default=False)
_marked_sessions: WeakSet[psycopg.Connection[Any]] = WeakSet()


def build_append_only_triggers() -> list[pgtrigger.Trigger]:
    """Return triggers for `Meta.triggers` that reject UPDATE, DELETE and TRUNCATE."""
    return [
        pgtrigger.Protect(name="append_only", operation=pgtrigger.Update | pgtrigger.Delete),
        build_no_truncate_trigger(),
    ]


def build_no_truncate_trigger() -> pgtrigger.Trigger:
    return pgtrigger.Trigger(
        name="no_truncate",
        when=pgtrigger.Before,
        level=pgtrigger.Statement,
        operation=pgtrigger.Truncate,
        func="RAISE EXCEPTION 'pgtrigger: Cannot truncate %', TG_TABLE_NAME;",
    )


def acquire_advisory_lock(name: str) -> None:
    """Block until the advisory lock `name` is acquired. It is released when the transaction ends."""
    execute_prepared("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [name])


def release_connection() -> None:
    """Release the connection before a slow call to another service. The next query acquires a new one."""
    if not connection.in_atomic_block:
        _finish_deferred_transaction(commit=True)
        connection.close()


@contextmanager
def open_deferred_transaction(*, commit_on: type[Exception]) -> Iterator[None]:
    """Run the block like `atomic`, except that `release_connection` commits and the next query starts a transaction.

    All writes after the last `release_connection` therefore commit together. They also commit if `commit_on` is raised.
    """
    if connection.in_atomic_block:
        yield
        return
    connection.set_autocommit(False)
    reset_token, commit = _is_commit_deferred.set(True), False
    try:
        yield
        commit = True
    except commit_on:
        commit = True
        raise
    finally:
        _is_commit_deferred.reset(reset_token)
        # Without autocommit, an `atomic` block that loses its connection leaves this set, and the thread unusable.
        connection.in_atomic_block = False
        _finish_deferred_transaction(commit=commit and not connection.needs_rollback)


@receiver(connection_created)
def _initialize_connection(connection: Any, **kwargs: Any) -> None:
    _set_writer_mark(connection)
    if _is_commit_deferred.get():
        connection.set_autocommit(False)


def _set_writer_mark(connection: Any) -> None:
    """Set `desk.writer` (see governance.chain.records) by a statement, since a pooler drops startup options."""
    session = connection.connection
    if session not in _marked_sessions:  # The pool signals every checkout as a new connection.
        # psycopg's own cursor binds on the server, which keeps the mark out of pg_stat_activity.
        with connection.wrap_database_errors, psycopg.Cursor(session) as cursor:
            cursor.execute("SELECT set_config('desk.writer', %s, false)", [settings.WRITER_MARKS[0]])
        _marked_sessions.add(session)


def _finish_deferred_transaction(*, commit: bool) -> None:
    if connection.connection is None or connection.autocommit:
        return
    try:
        connection.commit() if commit else connection.rollback()
        connection.set_autocommit(True)
    except Error:
        connection.close()
        raise


def execute_prepared(
    sql: str, params: Sequence[object] | Mapping[str, object] = (), *, binary: bool = False
) -> list[tuple[Any, ...]]:
    """Execute `sql` as a prepared statement, planned once per connection, and return its rows.

    Use it for constant SQL on hot paths. jsonb values are returned as text.
    """
    connection.ensure_connection()
    raw_cursor = _PreparingCursor(connection.connection)
    raw_cursor.format = psycopg.pq.Format(binary)
    wrap_cursor = connection.make_debug_cursor if connection.queries_logged else connection.make_cursor
    with wrap_cursor(raw_cursor) as cursor:  # type: ignore[arg-type]
        cursor.execute(sql, params)  # type: ignore[arg-type]  # psycopg adapts more types than the stubs list.
        return [] if raw_cursor.rownumber is None else raw_cursor.fetchall()


class _PreparingCursor(psycopg.Cursor[tuple[Any, ...]]):
    def execute(self, query: Any, params: Any = None, **options: Any) -> Any:
        return super().execute(query, params, prepare=True)


def format_int_array(numbers: Iterable[int]) -> str:
    """Return `numbers` as a Postgres array literal. This is many times faster than psycopg's list adapter."""
    return "{" + ",".join(map(str, numbers)) + "}"
