"""Job leases. A job whose lease is not renewed becomes due again, and any worker may claim it."""

import os
import secrets
import socket
from collections.abc import Sequence
from uuid import UUID

from common.jsonio import loads
from governance.db import execute_prepared
from governance.models import Job

LEASE_SECONDS = 30
_LEASE_EXPIRY_SQL = f"statement_timestamp() + interval '{LEASE_SECONDS} seconds'"
_FIELDS = [field.attname for field in Job._meta.concrete_fields]
_CLAIM_SQL = f"""
    UPDATE governance_job SET status = 'RUNNING', due_at = {_LEASE_EXPIRY_SQL}, runner = %s, pid = %s,
        attempts = attempts + 1, interruptions = interruptions + (status = 'RUNNING')::int,
        started_at = coalesce(started_at, statement_timestamp())
    WHERE id = (
        SELECT id FROM governance_job WHERE due_at <= statement_timestamp() AND {{}}
        ORDER BY due_at LIMIT 1 FOR NO KEY UPDATE SKIP LOCKED)
    RETURNING {", ".join(_FIELDS)}
"""
# Locked rows are skipped: their worker is finishing them, and no other worker can claim them meanwhile.
_LEASED_IDS_SQL = (
    "SELECT id FROM governance_job WHERE runner = %s AND runner <> '' AND pid = ANY(%s) FOR NO KEY UPDATE SKIP LOCKED"
)


def generate_runner_id() -> str:
    return f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(3)}"


def claim_job(runner: str, lane: str) -> Job | None:
    return _claim_matching_job(runner, "lane = %s", lane)


def claim_job_by_ids(runner: str, ids: Sequence[UUID]) -> Job | None:
    return _claim_matching_job(runner, "id = ANY(%s)", list(ids))


def _claim_matching_job(runner: str, condition: str, value: object) -> Job | None:
    for row in execute_prepared(_CLAIM_SQL.format(condition), [runner, os.getpid(), value]):
        job = Job.from_db("default", _FIELDS, row)
        job.payload, job.result = loads(job.payload), loads(job.result or "null")
        return job
    return None


def has_due_jobs() -> bool:
    return bool(execute_prepared("SELECT 1 FROM governance_job WHERE due_at <= statement_timestamp() LIMIT 1"))


def list_leases(runner: str) -> list[tuple[int, str]]:
    """Return the PID and lane of each job leased by `runner`."""
    return execute_prepared("SELECT pid, lane FROM governance_job WHERE runner = %s AND runner <> ''", [runner])


def renew_leases(runner: str, pids: Sequence[int]) -> None:
    execute_prepared(
        f"UPDATE governance_job SET due_at = {_LEASE_EXPIRY_SQL} WHERE id IN ({_LEASED_IDS_SQL})", [runner, list(pids)]
    )


def release_leases(runner: str, pids: Sequence[int]) -> None:
    """Release the leases of the dead processes `pids`, and move their jobs to the front of the queue."""
    execute_prepared(
        f"UPDATE governance_job SET due_at = created_at, runner = '' WHERE id IN ({_LEASED_IDS_SQL})",
        [runner, list(pids)],
    )
