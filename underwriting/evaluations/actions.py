import uuid
from collections.abc import Callable
from uuid import uuid7

from django.db import DatabaseError

from common.errors import DeskError
from governance.models import User
from governance.roles import Perm
from underwriting.book.models import Policy
from underwriting.book.queries import get_policy
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import check_finished, get_session, require_no_approval
from underwriting.evaluations.recording import store_evaluation
from underwriting.evaluations.steps import EvaluationRun, check_question
from underwriting.evaluations.traces import StepTrace, TraceStatus

OnCommit = Callable[[Evaluation], object]


def check_request(*, actor: User, policy_no: str, question: str = "", session_id: uuid.UUID | None = None) -> Policy:
    actor.require(Perm.EVALUATE)
    check_question(question)
    policy = get_policy(actor, policy_no)
    if session_id:
        get_session(actor, session_id)
    return policy


def run_evaluation(
    *,
    actor: User,
    policy_no: str,
    question: str = "",
    session_id: uuid.UUID | None = None,
    replace_approval: bool = True,
    on_step: Callable[[StepTrace], object] | None = None,
    on_commit: OnCommit | None = None,
) -> Evaluation:
    """Evaluate policy `policy_no` and store the result.

    `on_commit` runs in the transaction that stores the result; if it raises, nothing is stored. A failed run is stored
    too, and its error is then re-raised. If `replace_approval` is false, raise `Conflict` instead of voiding an
    approval.
    """
    policy = check_request(actor=actor, policy_no=policy_no, question=question, session_id=session_id)
    if not replace_approval:
        require_no_approval(policy)
    run = EvaluationRun(policy, question, on_step=on_step, replace_approval=replace_approval)
    evaluation = _execute_and_store(run, actor, session_id or uuid7(), None, on_commit)
    if on_step:
        on_step(run.step_traces[-1])
    return evaluation


def replay_evaluation(*, actor: User, evaluation: Evaluation, on_commit: OnCommit | None = None) -> Evaluation:
    """Evaluate the question of `evaluation` again with the current facts, rules, guidelines and model."""
    actor.require(Perm.REPLAY)
    policy = get_policy(actor, evaluation.policy.policy_no)
    check_finished(evaluation)
    run = EvaluationRun(policy, evaluation.record.question, language=evaluation.record.language)
    return _execute_and_store(run, actor, uuid7(), evaluation, on_commit)


def _execute_and_store(
    run: EvaluationRun, actor: User, session_id: uuid.UUID, replayed_from: Evaluation | None, on_commit: OnCommit | None
) -> Evaluation:
    try:
        run.compute_decision()
    except DatabaseError:
        raise
    except Exception as error:
        # An error between steps comes from the caller's `on_step`, so it is not stored as a failed run.
        if run.step_traces and run.step_traces[-1].status == TraceStatus.FAILED:
            failed_evaluation = store_evaluation(run, actor=actor, session_id=session_id, replayed_from=replayed_from)
            if isinstance(error, DeskError):
                error.extra["evaluationId"] = str(failed_evaluation.id)
        raise
    return store_evaluation(run, actor=actor, session_id=session_id, replayed_from=replayed_from, on_commit=on_commit)
