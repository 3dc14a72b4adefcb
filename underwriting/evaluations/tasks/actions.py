import uuid

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import Unavailable
from governance import audit, jobs
from governance.db import acquire_advisory_lock, execute_prepared
from governance.jobs.handlers import get_handler_name
from governance.models import Job, User
from governance.roles import Perm
from underwriting.book.models import Policy
from underwriting.evaluations.actions import check_request
from underwriting.evaluations.models import Task
from underwriting.evaluations.steps import check_question
from underwriting.evaluations.tasks.handlers import evaluate_policies, evaluate_policy

# Exceeds the number of concurrent requests, so the lock is needed only within this margin of MAX_WAITING_TASKS.
CAPACITY_LOCK_MARGIN = 500


@transaction.atomic
def submit_task(*, actor: User, policy_no: str, question: str = "", session_id: uuid.UUID | None = None) -> Task:
    policy = check_request(actor=actor, policy_no=policy_no, question=question, session_id=session_id)
    _check_queue_capacity()
    job = jobs.submit_job(
        actor=actor,
        handler=evaluate_policy,
        payload={"policyNo": policy.policy_no, "question": question, "sessionId": session_id},
        lane="quick",
        title=_("Evaluation of %(policy)s") % {"policy": policy.policy_no},
    )
    task = Task.objects.create(job=job, policy=policy)
    audit.record_event(actor, "task.submitted", task)
    return task


def _check_queue_capacity() -> None:
    if _count_pending_tasks() + CAPACITY_LOCK_MARGIN < settings.MAX_WAITING_TASKS:
        return
    acquire_advisory_lock("room for tasks")
    if _count_pending_tasks() >= settings.MAX_WAITING_TASKS:
        message = _("%(count)d tasks are waiting already. Try again later.") % {"count": settings.MAX_WAITING_TASKS}
        raise Unavailable("TASK_CAPACITY_EXCEEDED", message, headers={"Retry-After": "30"})


def _count_pending_tasks() -> int:
    sql = "SELECT count(*) FROM governance_job WHERE lane = 'quick' AND due_at IS NOT NULL AND handler = %s"
    return int(execute_prepared(f"{sql} AND status = 'PENDING'", [get_handler_name(evaluate_policy)])[0][0])


def enqueue_queryset_evaluation(*, actor: User, policies: QuerySet[Policy], question: str = "", link: str = "") -> Job:
    policy_numbers = policies.order_by("pk").values_list("policy_no", flat=True)
    return enqueue_bulk_evaluation(actor=actor, policy_numbers=list(policy_numbers), question=question, link=link)


@transaction.atomic
def enqueue_bulk_evaluation(*, actor: User, policy_numbers: list[str], question: str = "", link: str = "") -> Job:
    """Queue one job for all `policy_numbers`, which neither counts towards MAX_WAITING_TASKS nor delays tasks."""
    actor.require(Perm.EVALUATE)
    check_question(question)
    job = jobs.submit_job(
        actor=actor,
        handler=evaluate_policies,
        payload={"numbers": policy_numbers, "question": question},
        title=_("Evaluation of %(count)d policies") % {"count": len(policy_numbers)},
        link=link,
    )
    audit.record_event(actor, "evaluations.queued", job, count=len(policy_numbers))
    return job
