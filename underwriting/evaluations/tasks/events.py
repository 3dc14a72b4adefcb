"""A task as server-sent events: one `step` for each of the seven steps, then one `task` with the outcome."""

import asyncio
import time
from collections.abc import AsyncIterator
from functools import partial

from django.db import Error

from common.errors import NotFound
from common.jsonio import dumps
from governance.api.delegation import run_in_thread
from governance.models import User
from underwriting.evaluations.models import Task
from underwriting.evaluations.tasks.queries import get_task, serialize_task
from underwriting.evaluations.traces import Step

OUTCOME_EVENT_ID = len(Step) + 1
KEEP_ALIVE_SECONDS = 10
# After this, the client reconnects with Last-Event-ID, and its token is authenticated again.
MAX_STREAM_SECONDS = 900


def encode_events_after(task: Task, last_event_id: int) -> bytes:
    events = [(event_id, b"step", trace) for event_id, trace in enumerate(task.steps, 1)]
    if task.job.finished:
        events.append((OUTCOME_EVENT_ID, b"task", serialize_task(task)))
    return b"".join(
        b"id: %d\nevent: %b\ndata: %b\n\n" % (event_id, name, dumps(data))
        for event_id, name, data in events
        if event_id > last_event_id
    )


async def stream_events(actor: User, task: Task, last_event_id: int) -> AsyncIterator[bytes]:
    started_at, last_sent_at, poll_interval = time.monotonic(), 0.0, 0.05
    while time.monotonic() - started_at < MAX_STREAM_SECONDS:
        new_events = encode_events_after(task, last_event_id)
        if new_events or time.monotonic() - last_sent_at > KEEP_ALIVE_SECONDS:
            yield new_events or b": waiting\n\n"
            last_event_id, last_sent_at, poll_interval = max(last_event_id, len(task.steps)), time.monotonic(), 0.05
        if task.job.finished:
            return
        await asyncio.sleep(poll_interval := min(poll_interval * 1.3, 1))
        try:
            task = await run_in_thread(partial(get_task, actor, task.pk))
        except NotFound:
            return
        except Error:
            continue  # The database may be restarting; the task survives a restart.
