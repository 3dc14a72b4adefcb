"""The connection pool, for web processes only: a forked queue worker would inherit a pool's sockets."""

import time
from typing import Any

import psycopg
from django.conf import settings
from django.db import connection
from psycopg_pool import ConnectionPool

_last_checkout_at = time.monotonic()


def enable_pool() -> None:
    """Make every later database connection of this process come from one pool."""
    connection.close()
    connection.settings_dict["CONN_MAX_AGE"] = 0
    connection.settings_dict["OPTIONS"]["pool"] = {
        "min_size": 2,
        "max_size": settings.WEB_CONNECTIONS,
        "timeout": settings.WEB_POOL_TIMEOUT,
        "check": _check_connection,
        # The pool's reconnection backoff is unbounded. A short timeout, followed by a restart, keeps the delays short.
        "reconnect_timeout": 2,
        "reconnect_failed": ConnectionPool.check,
    }


def is_exhausted() -> bool:
    """Return whether every connection is in use, and none has been checked out for WEB_POOL_TIMEOUT seconds."""
    pool = connection.pool  # type: ignore[attr-defined]
    if pool.closed:  # Django opens it on the first query.
        return False
    statistics = pool.get_stats()
    all_in_use = statistics["pool_available"] == 0 and statistics["pool_size"] >= statistics["pool_max"]
    return all_in_use and time.monotonic() - _last_checkout_at > settings.WEB_POOL_TIMEOUT


def _check_connection(pooled_connection: psycopg.Connection[Any]) -> None:
    """Run the health check on `pooled_connection`, and on every idle connection if it fails.

    The pool backs off after each failed check, so checking a restarted server's broken connections one at a time would
    exceed the request's timeout.
    """
    global _last_checkout_at
    _last_checkout_at = time.monotonic()
    try:
        ConnectionPool.check_connection(pooled_connection)
    except psycopg.Error:
        connection.pool.check()  # type: ignore[attr-defined]
        raise
