"""Job handlers. `run_evaluation` checks the owner's permissions at the time that the job runs."""

import time
import uuid
from datetime import timedelta

from django.utils.translation import gettext as _

from common.errors import Conflict, DeskError, Forbidden
from common.jsonio import dumps
from governance.db import execute_prepared
from governance.jobs import RetryLater
from governance.models import Job
from underwriting.evaluations.actions import run_evaluation
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.traces import StepTrace

# A job of at most this many policies lists every evaluation and failure in its result.
BATCH_SIZE = 200
# After this time a job is requeued, so that other jobs can run and its owner's permissions are reloaded.
TIME_SLICE_SECONDS = 20

# Step updates use asynchronous commit, because the evaluation's own commit stores all steps again.
_UPDATE_STEP_SQL = """
    UPDATE evaluations_task SET steps = jsonb_set(steps, ARRAY[%s::text], %s::jsonb)
    WHERE job_id = %s AND evaluation_id IS NULL RETURNING set_config('synchronous_commit', 'off', true)
"""


def evaluate_policy(job: Job) -> None:
    steps: list[StepTrace] = []

    def store_step(trace: StepTrace) -> None:
        if not job.finished:
            execute_prepared(_UPDATE_STEP_SQL, [str(len(steps)), dumps(trace).decode(), job.pk])
            steps.append(trace)

    def complete_task(evaluation: Evaluation) -> None:
        job.succeed()
        execute_prepared(
            "UPDATE evaluations_task SET evaluation_id = %s, steps = %s::jsonb WHERE job_id = %s",
            [evaluation.pk, dumps(evaluation.record.step_traces).decode(), job.pk],
        )

    session_id = job.payload["sessionId"]
    run_evaluation(
        actor=job.actor,
        policy_no=job.payload["policyNo"],
        question=job.payload["question"],
        session_id=session_id and uuid.UUID(session_id),
        on_step=store_step,
        on_commit=complete_task,
    )


def evaluate_policies(job: Job) -> dict[str, object]:
    policy_numbers, started_at = job.payload["numbers"], time.monotonic()
    result = job.result or {"evaluations": [], "failures": [], "failed": 0}
    job.total = len(policy_numbers)

    def record_progress(result_key: str, entry: object) -> None:
        if len(result[result_key]) < BATCH_SIZE:
            result[result_key].append(entry)
        job.done += 1
        job.checkpoint(result)

    for policy_no in policy_numbers[job.done :]:
        if time.monotonic() - started_at > TIME_SLICE_SECONDS:
            raise RetryLater(timedelta(0))
        try:
            run_evaluation(
                actor=job.actor,
                policy_no=policy_no,
                question=job.payload["question"],
                replace_approval=False,
                on_commit=lambda evaluation: record_progress("evaluations", evaluation.pk),
            )
        except Forbidden:
            raise
        except DeskError as error:
            result["failed"] += 1
            record_progress("failures", format_failure(policy_no, error))
    if result["failed"]:
        summary = _("%(failed)d of %(count)d could not be evaluated.") % {
            "failed": result["failed"],
            "count": job.total,
        }
        raise Conflict("NOT_ALL_EVALUATED", " ".join([summary, *result["failures"][:10]]))
    return result


def format_failure(policy_no: str, error: DeskError) -> str:
    return f"{policy_no}: {error.message_with_code}"
