"""Frozen replay: recomputes a decision from its stored inputs alone."""

from collections.abc import Mapping
from functools import lru_cache
from uuid import UUID

from django.utils import translation

from common.jsonio import compute_fingerprint, dumps, loads
from common.structs import Record
from underwriting.evaluations.case import INPUT_FORMAT, Case
from underwriting.evaluations.decision import apply_checks
from underwriting.evaluations.floors import apply_floors, compute_floors
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import check_finished
from underwriting.rules.decisions import Decision


class ReproductionDifference(Record, frozen=True):
    stored: object
    recomputed: object


class Reproduction(Record, frozen=True):
    evaluation_id: UUID
    policy_no: str
    decision: Decision
    reproduced: bool
    differences: Mapping[str, ReproductionDifference]


def reproduce_evaluation(evaluation: Evaluation) -> Reproduction:
    check_finished(evaluation)
    stored = evaluation.record
    with translation.override(stored.language):
        case = Case.from_evaluation(evaluation)
        if evaluation.input_record.format == INPUT_FORMAT:  # Older formats reuse their stored findings.
            case = apply_checks(case)
        decision = apply_floors(case.rules.decision, compute_floors(case, stored.model_response.answer))
    comparisons: list[tuple[str, object, object]] = [
        ("decision", stored.decision, decision.value),
        ("decision", evaluation.decision, decision.value),
        ("riskScore", stored.risk_score, case.rules.score),
        ("riskScore", evaluation.risk_score, case.rules.score),
        ("ruleHits", [hit.code for hit in stored.rule_hits], [hit.code for hit in case.rules.hits]),
        ("missingFacts", stored.missing_facts, list(case.rules.missing_facts)),
        ("checks", [check.status for check in stored.checks], [check.status for check in case.checks]),
        ("factsSha256", stored.facts_sha256, compute_fingerprint(case.facts)),
        (
            "ruleSet",
            stored.rule_set and stored.rule_set.sha256,
            case.rule_set and _hash_definition(dumps(case.rule_set.definition)),
        ),
    ]
    differences = {
        name: ReproductionDifference(stored_value, recomputed_value)
        for name, stored_value, recomputed_value in comparisons
        if stored_value != recomputed_value
    }
    return Reproduction(stored.id, stored.policy_no, decision, not differences, differences)


@lru_cache(maxsize=64)
def _hash_definition(definition: bytes) -> str:
    """Return the fingerprint of `definition`.

    The result is cached because thousands of evaluations share a rule set. The cache key is the content, so an altered
    rule set is hashed again.
    """
    return compute_fingerprint(loads(definition))
