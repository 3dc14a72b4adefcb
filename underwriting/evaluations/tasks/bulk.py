"""Synchronous evaluation of a list of policies."""

from collections import deque
from collections.abc import Iterator

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import Conflict, Unavailable
from governance import jobs
from governance.models import Job, User
from underwriting.book.models import Policy
from underwriting.evaluations.actions import run_evaluation
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.review_backend import get_review_backend
from underwriting.evaluations.tasks.actions import enqueue_bulk_evaluation
from underwriting.evaluations.tasks.handlers import BATCH_SIZE, format_failure


def evaluate_in_bulk(
    *, actor: User, policy_numbers: list[str], question: str = "", replace_approval: bool = False
) -> Iterator[Evaluation | str]:
    """Yield an evaluation or an error message for each of `policy_numbers`.

    A long list is distributed among the queue's workers, unless `replace_approval` is set.
    """
    if len(policy_numbers) > BATCH_SIZE and not replace_approval and (worker_count := jobs.count_live_workers()):
        yield from _evaluate_on_workers(actor, policy_numbers, question, worker_count)
        return
    for policy_no in policy_numbers:
        try:
            yield run_evaluation(actor=actor, policy_no=policy_no, question=question, replace_approval=replace_approval)
        except (Conflict, Unavailable) as error:
            yield format_failure(policy_no, error)


def exclude_approved(policies: QuerySet[Policy]) -> tuple[QuerySet[Policy], str]:
    """Return `policies` without those whose approval an evaluation would void, and a notice if there are any."""
    approved_ids = get_review_backend().find_approved(list(policies.values_list("pk", flat=True)))
    notice = _(
        "Policies left out because evaluating them would void their approval: %(count)d. Evaluate each by itself."
    )
    return policies.exclude(pk__in=approved_ids), notice % {"count": len(approved_ids)} if approved_ids else ""


def _evaluate_on_workers(
    actor: User, policy_numbers: list[str], question: str, worker_count: int
) -> Iterator[Evaluation | str]:
    # Only a few batches are queued at a time, so that other jobs are not starved and Ctrl+C ends the run.
    queued_jobs: deque[Job] = deque()
    for start in range(0, len(policy_numbers), BATCH_SIZE):
        queued_jobs.append(
            enqueue_bulk_evaluation(
                actor=actor, policy_numbers=policy_numbers[start : start + BATCH_SIZE], question=question
            )
        )
        if len(queued_jobs) > worker_count:
            yield from _wait_for_outcomes(queued_jobs.popleft())
    for batch_job in queued_jobs:
        yield from _wait_for_outcomes(batch_job)


def _wait_for_outcomes(batch_job: Job) -> Iterator[Evaluation | str]:
    [job] = jobs.wait_for_jobs([batch_job])
    result = job.result or {"evaluations": [], "failures": []}
    yield from Evaluation.objects.filter(pk__in=result["evaluations"]).order_by("sequence")
    yield from result["failures"]
    for policy_no in job.payload["numbers"][len(result["evaluations"]) + len(result["failures"]) :]:
        yield f"{policy_no}: {job.error_message} [{job.error_code}]"
