"""Periodic maintenance tasks, which queue workers run between jobs."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.contrib.sessions.backends.db import SessionStore
from django.db.models.functions import Now
from django.utils.module_loading import import_string

from governance.jobs.execution import DATABASE_ERRORS
from governance.models import Heartbeat, Job

logger = logging.getLogger(__name__)

CHECK_INTERVAL_SECONDS = 2
# Minimum seconds between runs, by dotted path. Each task does a bounded amount of work, and is safe to run on several
# hosts concurrently.
TASK_INTERVALS = {
    "governance.chain.sealing.seal_with_time_limit": 0,
    f"{__name__}.prune_jobs": 60,
    f"{__name__}.prune_logins": 3600,
    "governance.api.idempotency.prune_expired_keys": 600,
}
_last_run_at: dict[str, float] = {}


def run_due_tasks() -> None:
    for task_path, interval_seconds in TASK_INTERVALS.items():
        if task_path in _last_run_at and time.monotonic() - _last_run_at[task_path] < interval_seconds:
            continue
        _last_run_at[task_path] = time.monotonic()
        run_task: Callable[[], object] = import_string(task_path)
        try:
            run_task()
        except DATABASE_ERRORS:
            raise
        except Exception:
            logger.exception("A periodic task failed", extra={"chore": task_path})


def prune_logins() -> None:
    SessionStore.clear_expired()


def prune_jobs() -> None:
    expired_jobs = Job.objects.filter(finished_at__lt=Now() - timedelta(days=settings.KEEP_FINISHED_JOBS_DAYS))
    Job.objects.filter(pk__in=list(expired_jobs.order_by().values_list("pk", flat=True)[:5000])).only("pk").delete()
    Heartbeat.objects.filter(seen_at__lt=Now() - timedelta(days=1)).delete()
