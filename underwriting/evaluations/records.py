"""The stored form of an evaluation. REST, MCP, the OpenAPI schema and the pages all derive from these classes.

Rows are sealed and never rewritten, so every released format must decode. Give a new field the default `UNSET`, and
never remove or rename a field or an enum member.
"""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Literal, Self
from uuid import UUID

import msgspec
from msgspec import UNSET, Meta, UnsetType

from common.structs import Record, Timestamp
from underwriting.evaluations.traces import StepTrace, ToolTrace
from underwriting.rules.decisions import Decision, RiskLevel, Severity
from underwriting.rules.results import Hit, Undetermined

if TYPE_CHECKING:
    from underwriting.facts.types import PolicyFactGroups

    StoredFacts = PolicyFactGroups
else:
    # Facts are fingerprinted as stored. Decoding them as a TypedDict would drop the keys that it does not declare.
    StoredFacts = dict

type Subject = Annotated[str, Meta(description="With `code`, identifies what was found. Absent from input format 1.")]
type CheckStatus = Literal["PASSED", "ADVISORY", "BLOCKED", "FAILED"]


class Fingerprint(Record, frozen=True):
    version: int
    sha256: str


class RuleOutcome(Record, frozen=True):
    code: str
    reason: str
    decision: Decision
    score_impact: int


class RuleHit(RuleOutcome, frozen=True):
    severity: Severity
    priority: int
    guideline: str | None
    reads: Sequence[str]
    locations: Sequence[str]
    location_count: int

    @classmethod
    def from_result(cls, hit: Hit) -> Self:
        return msgspec.convert(hit.as_json(), cls)


class UndeterminedRule(RuleOutcome, frozen=True):
    """`decision` and `scoreImpact` are what the rule would give if it hit."""

    missing_facts: Sequence[str]
    error: str | None

    @classmethod
    def from_result(cls, rule: Undetermined) -> Self:
        return msgspec.convert(rule.as_json(), cls)


class MissingFact(Record, frozen=True):
    fact: str
    label: str
    why: str | None


class Evidence(Record, frozen=True):
    """A guideline passage, with the codes of the rules that it supports."""

    document_id: str
    chunk_id: str
    title: str
    type: str
    excerpt: str
    section: str
    page: int | None
    knowledge_version: int
    score: float
    vector_score: float
    lexical_score: float
    retrieval_mode: str
    matched_terms: Sequence[str]
    supports: Sequence[str] = ()
    pinned: bool = False


class Floor(Record, frozen=True, kw_only=True):
    """A reason, other than a rule, to raise APPROVE to MANUAL_REVIEW."""

    code: str
    subject: Subject | UnsetType = UNSET
    message: str


class Finding(Floor, frozen=True, kw_only=True):
    """A result of a check. A blocking finding becomes a floor."""

    blocking: bool


class Check(Record, frozen=True):
    name: str
    status: CheckStatus
    findings: Sequence[Finding]


class Degradation(Record, frozen=True):
    code: str
    tool_name: str | None
    error_code: str | None
    message: str
    decision_floor: Decision = Decision.MANUAL_REVIEW


class ModelPoint(Record, frozen=True):
    """A reason or a concern, with the passage or quotation that it cites."""

    text: str
    chunk_id: str | None
    quote: str | None


class ModelReply(Record, frozen=True):
    """A language model's accepted reply to a question."""

    summary: str
    reasons: Sequence[ModelPoint]


class ModelAnswer(ModelReply, frozen=True):
    """A language model's accepted explanation of a case."""

    decision: Decision
    recommended_actions: Sequence[str]
    concerns: Sequence[ModelPoint]


class PromptUsed(Record, frozen=True):
    code: str
    version: int
    template_sha256: str


class ModelCost(Record, frozen=True):
    attempts: int
    tokens: int
    latency_ms: int


class ModelResponse(ModelCost, frozen=True):
    provider: str
    model: str
    fallback_used: bool
    prompt: PromptUsed | None
    answer: ModelAnswer | None


class Precedent(Record, frozen=True):
    """A similar risk that a person decided differently from the rules."""

    evaluation_id: UUID
    outcome: str
    decision: Decision


class StoredPrecedent(Precedent, frozen=True):
    policy_id: int
    team: str | None


class Explanation(Record, frozen=True):
    summary: str
    reasons: Sequence[str]
    recommended_actions: Sequence[str]


class EvaluationInputs(Record, frozen=True):
    """The `inputs` column: what a frozen replay reads, besides the rule set and the `EvaluationRecord`."""

    format: int
    today: str
    facts: StoredFacts
    unknown: Mapping[str, str]
    rates: Sequence[Mapping[str, object]]
    gaps: Sequence[Mapping[str, object]]
    schedule_sha256: str | None
    published_guidelines: Sequence[str] | None
    precedents: Sequence[StoredPrecedent] | None


class EvaluationRecord(Record, frozen=True):
    """The `document` column."""

    id: UUID
    session_id: UUID
    policy_no: str
    question: str
    language: str
    status: Annotated[Literal["SUCCEEDED", "FAILED"], Meta(description="A run that FAILED has no decision.")]
    decision: Decision | None
    risk_level: RiskLevel | None
    risk_score: int | None
    worst_case_score: int
    summary: str
    reasons: Sequence[str]
    recommended_actions: Sequence[str]
    written_by_model: bool
    concerns: Sequence[ModelPoint]
    amount: Decimal | None
    currency: str
    location_count: int | None
    insured_values: Mapping[str, Decimal]
    missing_facts: Sequence[str]
    missing_fact_details: Sequence[MissingFact]
    rule_set: Fingerprint | None
    facts_sha256: str
    rule_hits: Sequence[RuleHit]
    undetermined_rules: Sequence[UndeterminedRule]
    floors: Sequence[Floor]
    evidence: Sequence[Evidence]
    checks: Sequence[Check]
    degradations: Sequence[Degradation]
    tool_traces: Sequence[ToolTrace]
    step_traces: Sequence[StepTrace]
    model_response: ModelResponse
    replayed_from_evaluation_id: UUID | None
    created_at: Timestamp


class EvaluationResource(EvaluationRecord, frozen=True):
    """An evaluation, with the precedents that its reader may see."""

    precedents: Sequence[Precedent]
