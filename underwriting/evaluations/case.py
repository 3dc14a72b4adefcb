"""The immutable input of a decision. Checks, floors and explanations read nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Self

from django.utils import translation

from underwriting import facts as book_facts
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import Check, Degradation, EvaluationInputs, Evidence, StoredPrecedent
from underwriting.facts.types import PolicyFactGroups
from underwriting.rules.decisions import MAX_SCORE, Decision
from underwriting.rules.models import RuleSet
from underwriting.rules.results import RuleResult

# Stored with the inputs, so that a release with different checks can identify how an older decision was made.
INPUT_FORMAT = 2
NO_RULE_SET_RESULT = RuleResult(Decision.MANUAL_REVIEW, 0, MAX_SCORE, (), ())


@dataclass(frozen=True)
class Case:
    policy_id: int
    question: str
    language: str
    today: str
    currency: str = ""
    facts: PolicyFactGroups = field(default_factory=PolicyFactGroups)
    unknown: Mapping[str, str] = field(default_factory=dict)  # Specific reasons why facts are unknown, by path.
    rates: Sequence[Mapping[str, object]] = ()
    gaps: Sequence[Mapping[str, object]] = ()
    schedule_sha256: str | None = None
    rule_set: RuleSet | None = None
    rules: RuleResult = NO_RULE_SET_RESULT
    evidence: Sequence[Evidence] = ()
    # These two are None if their lookup failed.
    published_guidelines: Sequence[str] | None = None
    precedents: Sequence[StoredPrecedent] | None = None
    degradations: Sequence[Degradation] = ()
    checks: Sequence[Check] = ()

    @classmethod
    def from_evaluation(cls, evaluation: Evaluation, language: str | None = None) -> Self:
        """Return the stored input of `evaluation`, with its rule set run again in `language`, by default its own."""
        inputs, record = evaluation.input_record, evaluation.record
        with translation.override(language or record.language):
            rules = run_rules(evaluation.rule_set, inputs.facts, inputs.schedule_sha256)
        return cls(
            policy_id=evaluation.policy_id,
            question=record.question,
            language=record.language,
            today=inputs.today,
            currency=evaluation.currency,
            facts=inputs.facts,
            unknown=inputs.unknown,
            rates=inputs.rates,
            gaps=inputs.gaps,
            schedule_sha256=inputs.schedule_sha256,
            rule_set=evaluation.rule_set,
            rules=rules,
            evidence=record.evidence,
            published_guidelines=inputs.published_guidelines,
            precedents=inputs.precedents,
            degradations=record.degradations,
            checks=record.checks,
        )

    def build_inputs(self) -> EvaluationInputs:
        return EvaluationInputs(
            format=INPUT_FORMAT,
            today=self.today,
            facts=self.facts,
            unknown=self.unknown,
            rates=self.rates,
            gaps=self.gaps,
            schedule_sha256=self.schedule_sha256,
            published_guidelines=self.published_guidelines,
            precedents=self.precedents,
        )


def run_rules(rule_set: RuleSet | None, facts: PolicyFactGroups, schedule_sha256: str | None) -> RuleResult:
    if rule_set is None:
        return NO_RULE_SET_RESULT
    return rule_set.compiled.run(
        facts, partial(book_facts.load_locations, schedule_sha256) if schedule_sha256 else tuple
    )
