from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import Literal, TypedDict, Unpack

from django.conf import settings
from django.db.models import Sum
from django.db.models.functions import Now
from django.utils import translation

from governance.jobs.handlers import Handler, get_handler_name
from governance.jobs.leases import LEASE_SECONDS
from governance.models import Heartbeat, Job, User
from governance.tracing import trace_id

# Jobs in the long lane never occupy all of an instance's workers.
Lane = Literal["quick", "long"]


class JobOptions(TypedDict, total=False):
    lane: Lane
    title: object
    link: str


def submit_job(*, actor: User, handler: Handler, payload: Mapping[str, object], **options: Unpack[JobOptions]) -> Job:
    """Enqueue a job, with the `options` of `submit_jobs`. It commits or rolls back with the caller's transaction."""
    return submit_jobs(actor=actor, handler=handler, payloads=[payload], **options)[0]


def submit_jobs(
    *,
    actor: User,
    handler: Handler,
    payloads: Iterable[Mapping[str, object]],
    lane: Lane = "long",
    title: object = "",
    link: str = "",
) -> list[Job]:
    """Enqueue one job per item of `payloads`. The job's admin page displays `title` and `link`, the result's URL."""
    common_fields = {
        "actor": actor,
        "handler": get_handler_name(handler),
        "lane": lane,
        "title": str(title)[:200],
        "link": link,
        "language": translation.get_language() or settings.LANGUAGE_CODE,
        "trace_id": trace_id.get(),
    }
    return Job.objects.bulk_create((Job(payload=payload, **common_fields) for payload in payloads), batch_size=500)


def count_live_workers(host: str = "") -> int:
    """Return the number of running queue workers on `host`, or on all hosts if it is empty."""
    heartbeats = Heartbeat.objects.filter(seen_at__gt=Now() - timedelta(seconds=LEASE_SECONDS))
    if host:
        heartbeats = heartbeats.filter(runner__startswith=f"{host}:")
    return int(heartbeats.aggregate(workers=Sum("workers", default=0))["workers"])


def is_stalled(job: Job) -> bool:
    return not job.finished and not count_live_workers()
