"""`/health`, the only unauthenticated endpoint."""

import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Literal, NotRequired, TypedDict

import psycopg
from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse

from governance.jobs.leases import LEASE_SECONDS

PATH = "/health"
# ASGI scope key of the names of this process's pools that cannot serve a request.
EXHAUSTED_POOLS = "desk.exhausted_pools"
# The database is probed at most once per this interval, regardless of the request rate.
CACHE_SECONDS = 1.0
PROBE_TIMEOUT_SECONDS = 5

_QUEUE_STATUS_SQL = f"""
    SELECT coalesce(sum(workers) FILTER (WHERE seen_at > now() - interval '{LEASE_SECONDS} seconds'), 0), max(seen_at)
    FROM governance_heartbeat
"""


class DatabaseHealth(TypedDict):
    status: Literal["UP", "DOWN"]
    # DISK_FULL, READ_ONLY or ERROR.
    reason: NotRequired[str]


class QueueHealth(TypedDict):
    status: Literal["UP", "DOWN", "UNKNOWN"]
    workers: NotRequired[int]
    lastHeartbeatAt: NotRequired[datetime | None]


class ProbeResult(TypedDict):
    database: DatabaseHealth
    queue: QueueHealth


_probe_lock = threading.Lock()
# The last result, and the monotonic time at which it expires.
_cached_result: tuple[ProbeResult, float] | None = None


def build_health_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """Serve `PATH` before the host and TLS checks, since a load balancer requests it by IP address over plain HTTP."""
    return lambda request: _report_health(request) if request.path == PATH else get_response(request)


def _report_health(request: HttpRequest) -> HttpResponse:
    global _cached_result
    with _probe_lock:
        if _cached_result is None or time.monotonic() > _cached_result[1]:
            _cached_result = (_probe_database(), time.monotonic() + CACHE_SECONDS)
        components = _cached_result[0]
    exhausted_pools = request.META.get("asgi.scope", {}).get(EXHAUSTED_POOLS)
    web = {"status": "DOWN", "exhausted": exhausted_pools} if exhausted_pools else {"status": "UP"}
    is_up = components["database"]["status"] == web["status"] == "UP"
    body = {"status": "UP" if is_up else "DOWN", "web": web, **components}
    return JsonResponse(body, status=200 if is_up else 503, headers={"Cache-Control": "no-store"})


def _probe_database() -> ProbeResult:
    """Probe on a separate connection, so that a busy pool is not reported as a database outage."""
    parameters = connection.get_connection_params()
    parameters["connect_timeout"] = 3
    queue: QueueHealth = {"status": "UNKNOWN"}
    try:
        with psycopg.connect(**parameters) as database, _disconnect_after(database, PROBE_TIMEOUT_SECONDS):
            [(workers, last_heartbeat_at)] = database.execute(_QUEUE_STATUS_SQL).fetchall()
            queue = {"status": "UP" if workers else "DOWN", "workers": workers, "lastHeartbeatAt": last_heartbeat_at}
            _probe_write(database)
    except psycopg.Error as error:
        reasons = {"53100": "DISK_FULL", "25006": "READ_ONLY"}
        return {"database": {"status": "DOWN", "reason": reasons.get(error.sqlstate or "", "ERROR")}, "queue": queue}
    return {"database": {"status": "UP"}, "queue": queue}


def _probe_write(database: psycopg.Connection[Any]) -> None:
    """Allocate about 200 KB, and roll back. An UPDATE is insufficient: on a full disk, it still fits in its page."""
    database.execute("UPDATE governance_desk SET currency = currency WHERE false")
    with suppress(psycopg.errors.InsufficientPrivilege):  # A role that may write rows but not create tables.
        database.execute(f"CREATE UNLOGGED TABLE health_{secrets.token_hex(8)} AS SELECT generate_series(1, 5000)")
    database.rollback()


@contextmanager
def _disconnect_after(database: psycopg.Connection[Any], seconds: float) -> Iterator[None]:
    """Shut down the socket of `database` if the block runs longer than `seconds`.

    `statement_timeout` cannot interrupt a wait in a pooler's queue or on an unresponsive server.
    """
    with socket.socket(fileno=os.dup(database.fileno())) as duplicate:

        def disconnect() -> None:
            with suppress(OSError):
                duplicate.shutdown(socket.SHUT_RDWR)

        timer = threading.Timer(seconds, disconnect)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()
