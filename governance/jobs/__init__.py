"""Background jobs that survive process crashes.

A handler is a module-level function that takes a `Job`. Its return value is the job's result; a `DeskError` fails the
job with that message. A handler is run again after a crash, so it must store its output in the same transaction as
`job.succeed` or `job.checkpoint`.
"""

from governance.jobs.enqueue import count_live_workers, is_stalled, submit_job, submit_jobs
from governance.jobs.execution import RetryLater, run_due_jobs, wait_for_jobs

__all__ = [
    "RetryLater",
    "count_live_workers",
    "is_stalled",
    "run_due_jobs",
    "submit_job",
    "submit_jobs",
    "wait_for_jobs",
]
