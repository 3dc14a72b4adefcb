"""One queue instance: a django-q2 cluster, and a supervisor that renews its leases and restarts it if it hangs."""

import logging
import multiprocessing
import os
import signal
import threading
import time
import uuid
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import cast

from django.conf import settings
from django.db import connection
from django.db.models.functions import Now
from django_q.cluster import Sentinel

from config.server.child import GRACE_SECONDS
from config.server.signals import StopSignal
from governance.jobs import leases, worker
from governance.jobs.execution import DATABASE_ERRORS
from governance.models import Heartbeat

logger = logging.getLogger(__name__)

# Killing an idle worker can leave the cluster's internal queue permanently locked.
HANG_TIMEOUT_SECONDS = 15

_fork_context = multiprocessing.get_context("fork")


class WorkerCluster:
    def __init__(self) -> None:
        connection.close()
        worker.last_poll_at.value = time.monotonic()
        command_reader, self.command_writer = _fork_context.Pipe(duplex=False)
        self.process = _fork_context.Process(target=self._run_sentinel, args=[command_reader])
        self.process.start()
        command_reader.close()

    def _run_sentinel(self, command_reader: Connection) -> None:
        os.setsid()
        self.command_writer.close()
        stop_event = _fork_context.Event()

        def receive_commands() -> None:
            with suppress(EOFError):
                while command_reader.recv():
                    stop_event.set()
            os.killpg(0, signal.SIGKILL)  # The supervisor has exited, so the leases are no longer renewed.

        threading.Thread(target=receive_commands, daemon=True).start()
        Sentinel(stop_event, _fork_context.Event(), uuid.uuid4())

    def stop(self, grace_seconds: float = 0) -> None:
        with suppress(BrokenPipeError):
            self.command_writer.send("stop")
        self.process.join(grace_seconds)
        with suppress(ProcessLookupError):
            os.killpg(cast(int, self.process.pid), signal.SIGKILL)
        self.command_writer.close()
        self.process.join()


def run_queue() -> None:
    stop_signal, cluster = StopSignal(), WorkerCluster()
    logger.info("The queue is running", extra={"workers": settings.QUEUE_WORKERS})
    while not stop_signal.received:
        try:
            busy_count = _send_heartbeat()
        except DATABASE_ERRORS:
            logger.warning("The queue cannot reach the database", exc_info=True)
            connection.close()
            busy_count = settings.QUEUE_WORKERS
        if busy_count >= settings.QUEUE_WORKERS:
            worker.last_poll_at.value = time.monotonic()  # Every worker is busy, so none is expected to poll.
        if not cluster.process.is_alive() or time.monotonic() - worker.last_poll_at.value > HANG_TIMEOUT_SECONDS:
            logger.error("The queue's workers are unresponsive, and are being restarted")
            cluster.stop()
            _release_all_leases()
            cluster = WorkerCluster()
        stop_signal.wait(1)
    cluster.stop(GRACE_SECONDS)
    _release_all_leases()
    with suppress(*DATABASE_ERRORS):
        Heartbeat.objects.filter(runner=worker.RUNNER_ID).delete()


def _send_heartbeat() -> int:
    """Renew live workers' leases, release dead workers' leases, and record a heartbeat.

    Return the number of busy workers.
    """
    lease_holder_pids = {pid for pid, _lane in leases.list_leases(worker.RUNNER_ID)}
    live_pids = set(filter(_is_alive, lease_holder_pids))
    if live_pids:
        leases.renew_leases(worker.RUNNER_ID, list(live_pids))
    if dead_pids := lease_holder_pids - live_pids:
        leases.release_leases(worker.RUNNER_ID, list(dead_pids))
    Heartbeat.objects.bulk_create(
        [Heartbeat(runner=worker.RUNNER_ID, workers=settings.QUEUE_WORKERS, seen_at=Now())],
        update_conflicts=True,
        unique_fields=["runner"],
        update_fields=["seen_at"],
    )
    return len(live_pids)


def _release_all_leases() -> None:
    with suppress(*DATABASE_ERRORS):
        leases.release_leases(worker.RUNNER_ID, [pid for pid, _lane in leases.list_leases(worker.RUNNER_ID)])


def _is_alive(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
