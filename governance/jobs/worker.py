"""The broker and task that run inside django-q2.

The broker's queue is the job table. Its messages carry no job: each makes a worker poll, and the worker claims a job
only when it can start it. A message that is lost, duplicated or prefetched by a busy instance is therefore harmless.
"""

import logging
import time
from contextlib import suppress
from multiprocessing.sharedctypes import RawValue

from django.conf import settings
from django.db import connection, transaction
from django_q.brokers import Broker
from django_q.conf import Conf
from django_q.signing import SignedPackage

from governance.db import acquire_advisory_lock
from governance.jobs import execution, leases, periodic_tasks
from governance.models import Job

logger = logging.getLogger(__name__)

IDLE_POLL_SECONDS = 1
TIME_SLICE_SECONDS = 1

# Created before the workers are forked, and therefore shared by all processes of one instance.
RUNNER_ID = leases.generate_runner_id()
last_poll_at = RawValue("d", 0.0)
_last_periodic_run_at = RawValue("d", 0.0)


class JobBroker(Broker):
    _last_message_at = 0.0

    def dequeue(self) -> list[tuple[None, str]]:
        time.sleep(Conf.POLL)
        try:
            if not leases.has_due_jobs() and time.monotonic() - self._last_message_at < IDLE_POLL_SECONDS:
                return []
        except execution.DATABASE_ERRORS:
            connection.close()
            time.sleep(1)
            return []
        self._last_message_at = time.monotonic()
        message = {"id": "turn", "name": "turn", "func": f"{__name__}.process_due_jobs", "args": (), "kwargs": {}}
        return [(None, SignedPackage.dumps(message))]


def process_due_jobs() -> None:
    started_at = last_poll_at.value = time.monotonic()
    try:
        _close_broken_connection()
        if started_at - _last_periodic_run_at.value > periodic_tasks.CHECK_INTERVAL_SECONDS:
            _last_periodic_run_at.value = started_at
            periodic_tasks.run_due_tasks()
        job = _claim_long_job() or leases.claim_job(RUNNER_ID, "quick")
        while job:
            execution.run_job(job)
            now = last_poll_at.value = time.monotonic()
            job = leases.claim_job(RUNNER_ID, "quick") if now - started_at < TIME_SLICE_SECONDS else None
    except execution.DATABASE_ERRORS:
        # This process may hold a lease that it can no longer release. Exiting makes the supervisor release it.
        logger.warning("A worker lost its database connection, and is being restarted", exc_info=True)
        raise SystemExit(1) from None


def _close_broken_connection() -> None:
    if connection.connection and not connection.is_usable():
        with suppress(*execution.DATABASE_ERRORS):
            connection.close()


@transaction.atomic
def _claim_long_job() -> Job | None:
    acquire_advisory_lock(RUNNER_ID)
    long_job_count = sum(lane == "long" for _pid, lane in leases.list_leases(RUNNER_ID))
    return leases.claim_job(RUNNER_ID, "long") if long_job_count < settings.QUEUE_WORKERS - 1 else None
