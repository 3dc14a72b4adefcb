"""The seven steps from a question to a stored evaluation. Nothing is locked until the last."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from django.utils import timezone, translation
from django.utils.translation import gettext as _

from common.errors import Invalid, Unavailable
from common.formatting import detect_text_language
from knowledge.search import prefetch_query_embedding
from prompts import queries as prompts
from prompts.catalog import ANALYSIS
from prompts.models import PromptVersion
from underwriting.book.models import Policy
from underwriting.evaluations import tools
from underwriting.evaluations.case import Case
from underwriting.evaluations.decision import apply_checks
from underwriting.evaluations.evidence import retrieve_evidence
from underwriting.evaluations.explanation import build_explanation
from underwriting.evaluations.floors import apply_floors, compute_floors
from underwriting.evaluations.llm import ModelOutcome, is_model_enabled, request_explanation
from underwriting.evaluations.records import Degradation, Explanation, Floor, ModelAnswer
from underwriting.evaluations.review_backend import get_review_backend
from underwriting.evaluations.traces import Step, StepTrace, ToolTrace, TraceStatus, record_trace, start_step_trace
from underwriting.rules.decisions import Decision

MAX_QUESTION_LENGTH = 4000
BUILT_IN_OUTCOME = ModelOutcome[ModelAnswer]("builtin", "builtin")


def get_default_question() -> str:
    """Return the default question, which is too generic to be used as a search query."""
    return _("Can we accept this risk, and on what terms?")


def check_question(question: str) -> None:
    if len(question) > MAX_QUESTION_LENGTH or "\0" in question:
        message = _("A question is plain text of at most %(limit)d characters.") % {"limit": MAX_QUESTION_LENGTH}
        raise Invalid.from_field_errors({"question": message})


class EvaluationRun:
    """The state of an evaluation in progress.

    If a step raises, the earlier steps' results remain available to store.
    """

    def __init__(
        self,
        policy: Policy,
        question: str,
        *,
        language: str = "",
        on_step: Callable[[StepTrace], object] | None = None,
        replace_approval: bool = True,
    ) -> None:
        self.policy, self._on_step, self.replace_approval = policy, on_step, replace_approval
        self.case = Case(
            policy.pk, question.strip(), language or detect_text_language(question), str(timezone.localdate())
        )
        self.has_custom_question = False
        self.step_traces: list[StepTrace] = []
        self.tool_traces: list[ToolTrace] = []
        self.submission_sha256, self.revision = "", policy.revision
        self.prompt: PromptVersion | None = None
        self.model_outcome = BUILT_IN_OUTCOME
        self.decision: Decision | None = None
        self.floors: list[Floor] = []
        self.explanation: Explanation | None = None

    def build_case(self) -> Case:
        with translation.override(self.case.language):
            self._prepare_question()
            self._collect_facts()
            self._retrieve_knowledge()
            self._analyse_risk()
        return self.case

    def compute_decision(self) -> None:
        self.build_case()
        with translation.override(self.case.language):
            with self._trace_step(Step.RULE_VALIDATION):
                self.floors = compute_floors(self.case)
            self._generate_recommendation()

    def _prepare_question(self) -> None:
        with self._trace_step(Step.QUESTION_UNDERSTANDING):
            default_question = get_default_question()
            self.has_custom_question = self.case.question not in ("", default_question)
            self.case = replace(self.case, question=self.case.question or default_question)
            if self.has_custom_question:
                prefetch_query_embedding(self.case.question)

    def _collect_facts(self) -> None:
        with self._trace_step(Step.BUSINESS_DATA_COLLECTION) as step:
            self.case, snapshot = tools.call_all_tools(self.case, self.policy, self.tool_traces)
            self.submission_sha256, self.revision = snapshot.submission_sha256, snapshot.revision
            for call in snapshot.calls:
                if call.error_code:
                    message = _("The hazard source failed, so the hazards are not known.")
                    self._record_degradation(step, "HAZARD_SOURCE_UNAVAILABLE", call.tool, call.error_code, message)

    def _retrieve_knowledge(self) -> None:
        with self._trace_step(Step.KNOWLEDGE_RETRIEVAL) as step:
            try:
                evidence, published = retrieve_evidence(
                    self.case, self.policy, has_custom_question=self.has_custom_question
                )
                self.case = replace(self.case, evidence=evidence, published_guidelines=published)
            except Unavailable as error:
                self._record_degradation(
                    step, "KNOWLEDGE_UNAVAILABLE", None, error.code, _("The guidelines could not be searched.")
                )

    def _analyse_risk(self) -> None:
        with self._trace_step(Step.RISK_ANALYSIS) as step:
            self.case = replace(self.case, precedents=get_review_backend().find_precedents(self.case))
            self.case = apply_checks(self.case)
            if any(check.status == "FAILED" for check in self.case.checks):
                step.status, step.error_code = TraceStatus.DEGRADED, "CHECK_FAILED"

    def _generate_recommendation(self) -> None:
        with self._trace_step(Step.RECOMMENDATION_GENERATION) as step:
            self.prompt = prompts.get_active_prompt(ANALYSIS)
            if is_model_enabled():
                self.model_outcome = request_explanation(self.case, self.prompt)
                if self.model_outcome.answer is None:
                    message = _("The language model gave no acceptable answer.")
                    self._record_degradation(step, "MODEL_FALLBACK", None, self.model_outcome.error_code, message)
                self.floors = compute_floors(self.case, self.model_outcome.answer)
            decision = apply_floors(self.case.rules.decision, self.floors)
            explanation = build_explanation(self.case, decision, self.floors)
            if answer := self.model_outcome.answer:
                explanation = Explanation(
                    answer.summary or explanation.summary,
                    [point.text for point in (*answer.reasons, *answer.concerns)] or explanation.reasons,
                    answer.recommended_actions or explanation.recommended_actions,
                )
            self.explanation, self.decision = explanation, decision

    @contextmanager
    def _trace_step(self, step: Step) -> Iterator[StepTrace]:
        with record_trace(self._record_step_trace, start_step_trace(step)) as trace:
            yield trace

    def _record_step_trace(self, trace: StepTrace) -> None:
        self.step_traces.append(trace)
        if self._on_step:
            self._on_step(trace)

    def _record_degradation(
        self, step: StepTrace, code: str, tool: str | None, error_code: str | None, message: str
    ) -> None:
        step.status, step.error_code = TraceStatus.DEGRADED, error_code
        degradation = Degradation(code, tool, error_code, message)
        self.case = replace(self.case, degradations=[*self.case.degradations, degradation])
