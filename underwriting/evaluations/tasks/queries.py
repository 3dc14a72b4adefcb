from datetime import datetime
from uuid import UUID

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import NotFound
from common.structs import Record
from governance.models import JobStatus, User
from governance.queries import get_first_or_raise
from governance.roles import Perm
from underwriting.evaluations.models import Task


class TaskFailure(Record, frozen=True):
    error_code: str
    message: str


class TaskResource(Record, frozen=True):
    id: UUID
    policy_no: str
    status: JobStatus
    evaluation_id: UUID | None
    failure: TaskFailure | None
    attempts: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


def list_tasks(actor: User) -> QuerySet[Task]:
    actor.require(Perm.READ_POLICIES)
    return Task.objects.visible_to(actor).select_related("job")


def get_task(actor: User, task_id: UUID | str) -> Task:
    not_found_error = NotFound("TASK_NOT_FOUND", _("There is no such task."))
    return get_first_or_raise(not_found_error, list_tasks(actor), job__id=task_id)


def serialize_task(task: Task) -> TaskResource:
    job = task.job
    return TaskResource(
        id=job.pk,
        policy_no=job.payload["policyNo"],
        status=JobStatus(job.status),
        evaluation_id=task.evaluation_id,
        failure=TaskFailure(job.error_code, job.error_message) if job.failure else None,
        attempts=job.attempts,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
    )
