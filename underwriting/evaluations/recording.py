"""The seventh step: the evaluation, its inputs, the session's messages and the audit row commit together."""

import uuid
from collections.abc import Callable
from uuid import uuid7

import msgspec
from django.conf import settings
from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from common.jsonio import compute_fingerprint, dumps
from common.structs import extend_record
from governance import audit, desk
from governance.db import execute_prepared
from governance.models import User
from underwriting.evaluations.fact_formatting import get_fact_label
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import require_no_approval
from underwriting.evaluations.records import (
    EvaluationRecord,
    Explanation,
    Fingerprint,
    MissingFact,
    ModelResponse,
    PromptUsed,
    RuleHit,
    UndeterminedRule,
)
from underwriting.evaluations.review_backend import get_review_backend
from underwriting.evaluations.spans import export_steps
from underwriting.evaluations.steps import EvaluationRun
from underwriting.evaluations.traces import Step, format_timestamp, record_trace, start_step_trace

_FIELDS = [field for field in Evaluation._meta.concrete_fields if field.name != "sequence"]
# A single statement, because this is most of an evaluation's database work. Reviews lock the same policy row.
_INSERT = f"""
    WITH policy AS (SELECT FROM book_policy WHERE id = %(policy_id)s FOR NO KEY UPDATE),
    session AS (
        INSERT INTO evaluations_session (id, owner_id, created_at)
        VALUES (%(session_id)s, %(created_by_id)s, %(created_at)s) ON CONFLICT DO NOTHING
    ),
    messages AS (
        INSERT INTO evaluations_message (session_id, role, content, evaluation_id, detail, created_at)
        VALUES (%(session_id)s, 'USER', %(question)s, %(id)s, '{{}}', %(created_at)s),
               (%(session_id)s, 'ASSISTANT', %(summary)s, %(id)s, %(detail)s, %(created_at)s)
    )
    INSERT INTO evaluations_evaluation (sequence, {", ".join(field.attname for field in _FIELDS)})
    SELECT nextval('evaluations_order'), {", ".join(f"%({field.attname})s" for field in _FIELDS)} FROM policy
    RETURNING sequence
"""


def store_evaluation(
    run: EvaluationRun,
    *,
    actor: User,
    session_id: uuid.UUID,
    replayed_from: Evaluation | None,
    on_commit: Callable[[Evaluation], object] | None = None,
) -> Evaluation:
    # A row cannot contain its own commit time, so this step's duration excludes the write.
    with translation.override(run.case.language):
        with record_trace(run.step_traces.append, start_step_trace(Step.RESULT_PERSISTENCE)):
            evaluation = _build_evaluation(run, actor, session_id, replayed_from)
            document = _build_evaluation_record(run, evaluation)
        evaluation.record = document = msgspec.structs.replace(document, step_traces=run.step_traces)
    values = {field.attname: getattr(evaluation, field.attname) for field in _FIELDS}
    detail = {"writtenByModel": document.written_by_model}
    for name, value in {"inputs": evaluation.inputs, "document": document, "detail": detail}.items():
        values[name] = dumps(value).decode()
    action = "failed" if evaluation.failed else "replayed" if replayed_from else "recorded"
    with transaction.atomic():
        [(evaluation.sequence,)] = execute_prepared(
            _INSERT, values | {"question": document.question, "summary": document.summary}
        )
        evaluation._state.adding, evaluation._state.db = False, "default"
        audit.record_event(actor, f"evaluation.{action}", evaluation, decision=evaluation.decision)
        if evaluation.is_live:
            if not run.replace_approval:  # Check again, now that the policy is locked.
                require_no_approval(run.policy)
            get_review_backend().enqueue_case(evaluation)
            if settings.EXPORT_SPANS:
                export_steps(evaluation)
        if on_commit:
            on_commit(evaluation)
    return evaluation


def _build_evaluation(
    run: EvaluationRun, actor: User, session_id: uuid.UUID, replayed_from: Evaluation | None
) -> Evaluation:
    case, failed = run.case, run.decision is None
    evaluation = Evaluation(
        id=uuid7(),
        session_id=session_id,
        policy=run.policy,
        created_by=actor,
        created_at=timezone.now(),
        failed=failed,
        decision=str(run.decision or ""),
        risk_level="" if failed else case.rules.level.value,
        risk_score=case.rules.score,
        worst_score=case.rules.worst_score,
        amount=case.facts.get("exposure", {}).get("amount"),
        currency=case.currency or desk.get_currency(),
        degraded=bool(case.degradations),
        rule_set=case.rule_set,
        prompt=run.prompt,
        replayed_from=replayed_from,
        submission_sha256=run.submission_sha256,
        policy_revision=run.revision,
    )
    evaluation.input_record = case.build_inputs()
    return evaluation


def _build_evaluation_record(run: EvaluationRun, evaluation: Evaluation) -> EvaluationRecord:
    case, rules, answer = run.case, run.case.rules, run.model_outcome.answer
    explanation = run.explanation or Explanation(_("The evaluation stopped before it reached a result."), [], [])
    schedule = case.facts.get("locations", {})
    return EvaluationRecord(
        id=evaluation.id,
        session_id=evaluation.session_id,
        policy_no=run.policy.policy_no,
        question=case.question,
        language=case.language,
        status="FAILED" if evaluation.failed else "SUCCEEDED",
        decision=run.decision,
        risk_level=None if evaluation.failed else rules.level,
        risk_score=None if evaluation.failed else rules.score,
        worst_case_score=rules.worst_score,
        summary=explanation.summary,
        reasons=explanation.reasons,
        recommended_actions=explanation.recommended_actions,
        written_by_model=answer is not None,
        concerns=answer.concerns if answer else [],
        amount=evaluation.amount,
        currency=evaluation.currency,
        location_count=schedule.get("count"),
        insured_values=schedule.get("totals", {}),
        missing_facts=list(rules.missing_facts),
        missing_fact_details=[
            MissingFact(path, get_fact_label(path), case.unknown.get(path)) for path in rules.missing_facts
        ],
        rule_set=Fingerprint(case.rule_set.version, case.rule_set.sha256) if case.rule_set else None,
        facts_sha256=compute_fingerprint(case.facts),
        rule_hits=list(map(RuleHit.from_result, rules.hits)),
        undetermined_rules=list(map(UndeterminedRule.from_result, rules.undetermined)),
        floors=run.floors,
        evidence=list(case.evidence),
        checks=list(case.checks),
        degradations=list(case.degradations),
        tool_traces=run.tool_traces,
        step_traces=run.step_traces,
        model_response=_build_model_response(run),
        replayed_from_evaluation_id=evaluation.replayed_from_id,
        created_at=format_timestamp(evaluation.created_at),
    )


def _build_model_response(run: EvaluationRun) -> ModelResponse:
    outcome = run.model_outcome
    return extend_record(
        outcome.cost,
        ModelResponse,
        provider=outcome.provider,
        model=outcome.model,
        fallback_used=outcome.error_code is not None,
        prompt=msgspec.convert(run.prompt.as_reference(), PromptUsed) if run.prompt else None,
        answer=outcome.answer,
    )
