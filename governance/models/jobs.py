import time
from contextlib import closing
from typing import Self, TypedDict
from uuid import uuid7

from django.conf import settings
from django.db import connection, connections, models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField, dumps
from governance.db import execute_prepared
from governance.models.users import User
from governance.roles import Perm

REPORT_INTERVAL_SECONDS = 0.5


class JobStatus(models.TextChoices):
    PENDING = "PENDING", _("Waiting")
    RUNNING = "RUNNING", _("Running")
    SUCCEEDED = "SUCCEEDED", _("Succeeded")
    FAILED = "FAILED", _("Failed")


class JobFailure(TypedDict):
    errorCode: str
    message: str


class LeaseLost(BaseException):
    """Another worker has claimed the job. This is a `BaseException` so that `except Exception` does not catch it."""


class JobQuerySet(models.QuerySet["Job"]):
    def visible_to(self, actor: User) -> Self:
        return self if actor.all_teams and actor.can(Perm.READ_AUDIT) else self.filter(actor=actor)

    def unfinished(self) -> Self:
        return self.filter(due_at__isnull=False)


class Job(models.Model):
    """A background job. This row is its only state, so a process crash loses nothing."""

    id = models.UUIDField(primary_key=True, default=uuid7, editable=False)
    actor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("started by"), related_name="+")
    title = models.CharField(_("job"), max_length=200, blank=True)
    link = models.CharField(max_length=500, blank=True)
    handler = models.CharField(max_length=200)
    payload = ExactJSONField(default=dict)
    lane = models.CharField(max_length=5)
    language = models.CharField(max_length=10)
    trace_id = models.CharField(_("trace id"), max_length=128, blank=True)

    status = models.CharField(_("status"), max_length=10, choices=JobStatus, default=JobStatus.PENDING)
    # When a worker may claim the job: its start time while pending, its lease expiry while running, and null once
    # finished.
    due_at = models.DateTimeField(null=True, db_default=Now())
    runner = models.TextField(blank=True)
    pid = models.IntegerField(default=0)
    attempts = models.PositiveIntegerField(_("attempts"), default=0)
    interruptions = models.PositiveIntegerField(default=0)

    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(null=True)
    result = ExactJSONField(null=True)
    error_code = models.CharField(_("error code"), max_length=64, blank=True)
    error_message = models.TextField(_("cause"), blank=True)
    created_at = models.DateTimeField(_("created"), db_default=Now())
    started_at = models.DateTimeField(_("started"), null=True)
    finished_at = models.DateTimeField(_("finished"), null=True)

    objects = JobQuerySet.as_manager()
    _reported_at = 0.0

    class Meta:
        verbose_name = _("background job")
        verbose_name_plural = _("background jobs")
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["lane", "due_at"], condition=models.Q(due_at__isnull=False), name="job_due"),
            models.Index(fields=["runner"], condition=~models.Q(runner=""), name="job_held"),
            models.Index(fields=["finished_at"], condition=models.Q(finished_at__isnull=False), name="job_finished"),
        ]

    def __str__(self) -> str:
        return self.title or self.handler.rpartition(".")[2].replace("_", " ").capitalize()

    @property
    def finished(self) -> bool:
        return self.status in (JobStatus.SUCCEEDED, JobStatus.FAILED)

    @property
    def failure(self) -> JobFailure | None:
        return {"errorCode": self.error_code, "message": self.error_message} if self.status == "FAILED" else None

    def report_progress(self, done: int, total: int | None = None) -> None:
        """Publish progress, even from inside a transaction. Writes are throttled, so it can be called for every row."""
        self.done, self.total = done, self.total if total is None else total
        if time.monotonic() - self._reported_at < REPORT_INTERVAL_SECONDS:
            return
        self._reported_at = time.monotonic()
        sql = """UPDATE governance_job SET done = %s, total = %s WHERE id = (
            SELECT id FROM governance_job WHERE id = %s AND attempts = %s FOR NO KEY UPDATE SKIP LOCKED)"""
        values = [self.done, self.total, self.pk, self.attempts]
        if not connection.in_atomic_block:
            execute_prepared(sql, values)
            return
        with (
            closing(connections.create_connection("default")) as separate_connection,
            separate_connection.cursor() as cursor,
        ):
            cursor.execute(sql, values)

    def checkpoint(self, result: object = None) -> None:
        """Store the partial `result`. Call it in the transaction that stores the partial output.

        If the lease was lost, `LeaseLost` rolls that transaction back. After an interruption, the handler reads
        `result`, `done` and `total` as they were at this call.
        """
        self.result = result
        self.update_if_leased("result = %s::jsonb", dumps(result).decode())

    def succeed(self, result: object = None) -> None:
        """Finish the job with `result`. Call it in the transaction that stores the output, which then commits once."""
        self.result = result
        self.finish(JobStatus.SUCCEEDED)

    def finish(self, status: JobStatus) -> None:
        self.update_if_leased(
            "status = %s, result = %s::jsonb, error_code = %s, error_message = %s,"
            " due_at = NULL, runner = '', finished_at = statement_timestamp()",
            status.value,
            dumps(self.result).decode(),
            self.error_code,
            self.error_message,
        )
        self.status = status

    def update_if_leased(self, assignments: str, *values: object) -> None:
        """Apply the SQL `assignments` to the row. Raise `LeaseLost` if this is no longer the job's running attempt."""
        if not execute_prepared(
            f"UPDATE governance_job SET {assignments}, done = %s, total = %s"
            " WHERE id = %s AND attempts = %s AND status = 'RUNNING' RETURNING 1",
            [*values, self.done, self.total, self.pk, self.attempts],
        ):
            raise LeaseLost


class Heartbeat(models.Model):
    """The latest heartbeat of one queue instance."""

    runner = models.TextField(primary_key=True)
    workers = models.PositiveIntegerField()
    seen_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.runner
