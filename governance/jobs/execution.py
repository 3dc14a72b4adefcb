"""Execute jobs, either in a queue worker or in the process that waits for them."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta

from django.db import InterfaceError, OperationalError, connection, transaction
from django.utils import translation
from django.utils.translation import gettext as _
from django_q.exceptions import TimeoutException

from common.errors import DeskError
from governance import telemetry
from governance.heartbeat import run_heartbeat
from governance.jobs import leases
from governance.jobs.enqueue import count_live_workers
from governance.jobs.handlers import load_handler, run_failure_handler
from governance.models import Job, JobStatus
from governance.models.jobs import LeaseLost
from governance.tracing import start_trace

logger = logging.getLogger(__name__)

MAX_INTERRUPTIONS = 5
DATABASE_ERRORS = (OperationalError, InterfaceError)


class RetryLater(Exception):
    """Raised by a handler to retry after `delay`, or by default with exponential backoff from 5 seconds to an hour."""

    def __init__(self, delay: timedelta | None = None) -> None:
        self.delay = delay


def run_job(job: Job) -> None:
    """Run the claimed `job` and record its outcome. A database error propagates, and the job's lease then expires."""
    start_trace(job.trace_id)
    with translation.override(job.language), telemetry.start_span(job.handler), suppress(LeaseLost):
        try:
            if job.interruptions >= MAX_INTERRUPTIONS:
                message = _("The work was interrupted %(count)d times, and has been given up.")
                raise DeskError("TASK_ATTEMPTS_EXHAUSTED", message % {"count": MAX_INTERRUPTIONS})
            result = load_handler(job.handler)(job)
            if not job.finished:
                job.succeed(result)
        except RetryLater as retry:
            delay = timedelta(seconds=min(5 * 2 ** (job.attempts - 1), 3600)) if retry.delay is None else retry.delay
            job.update_if_leased("status = 'PENDING', runner = '', due_at = statement_timestamp() + %s", delay)
        except TimeoutException:
            connection.close()  # SIGALRM may have interrupted a query.
            _fail_job(job, DeskError("TASK_TIMED_OUT", _("The work took too long, and has been stopped.")))
            raise
        except DATABASE_ERRORS:
            raise
        except Exception as error:
            if isinstance(error.__cause__, DATABASE_ERRORS):
                raise error.__cause__ from None
            _fail_job(job, error)


def _fail_job(job: Job, error: Exception) -> None:
    from governance.api.problems import convert_to_desk_error

    desk_error = convert_to_desk_error(error)
    job.error_code, job.error_message = desk_error.code, desk_error.message
    with transaction.atomic():
        job.finish(JobStatus.FAILED)
        run_failure_handler(job)
    logger.warning("Job failed", extra={"job": str(job.pk), "handler": job.handler, "errorCode": desk_error.code})


def run_due_jobs() -> int:
    """Run every due job in this process, and return the number of jobs run."""
    job_count = 0
    with _start_local_runner() as runner:
        while job := leases.claim_job(runner, "quick") or leases.claim_job(runner, "long"):
            run_job(job)
            job_count += 1
    return job_count


def wait_for_jobs(jobs: Sequence[Job]) -> Iterator[Job]:
    """Yield each of `jobs`, in order, once it has finished. If no queue worker is running, run them in this process."""
    with _start_local_runner() as runner:
        for job in jobs:
            while not (current := Job.objects.get(pk=job.pk)).finished:
                if not count_live_workers() and (claimed := leases.claim_job_by_ids(runner, [job.pk])):
                    run_job(claimed)
                else:
                    time.sleep(0.1)
            yield current


@contextmanager
def _start_local_runner() -> Iterator[str]:
    runner = leases.generate_runner_id()
    with run_heartbeat(leases.LEASE_SECONDS / 4, lambda: leases.renew_leases(runner, [os.getpid()])):
        yield runner
