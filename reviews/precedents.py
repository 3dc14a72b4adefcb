"""Queries of past human decisions, for the evaluation's consistency check and for back-tests."""

import hashlib
from collections.abc import Sequence

from common.jsonio import dumps
from governance.db import execute_prepared, format_int_array
from reviews.results import UNDETERMINED, Results, get_rule_results, get_stored_rule_results, get_strictest_decision
from reviews.vocabulary import FINAL_OUTCOMES, Relationship, get_relationship
from underwriting.evaluations.case import Case
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import StoredPrecedent
from underwriting.facts.types import PolicyFactGroups
from underwriting.rules.decisions import Decision

_PRECEDENTS_SQL = """
    SELECT r.evaluation_id, r.outcome, r.decision, r.policy_id,
        (SELECT team_id FROM book_policy WHERE id = r.policy_id)
    FROM reviews_review r
    WHERE r.precedent_key = %s AND r.precedent_key <> '' AND r.policy_id <> %s
    ORDER BY r.reviewed_at DESC LIMIT 5"""
_LAST_FINAL_OUTCOME_SQL = f"""
    SELECT DISTINCT ON (policy_id) policy_id, outcome FROM reviews_review
    WHERE policy_id = ANY(%s::bigint[]) AND outcome IN {FINAL_OUTCOMES} ORDER BY policy_id, reviewed_at DESC"""


def _compute_similarity_key(facts: PolicyFactGroups, results: Results) -> str:
    """Hash the product, the occupancy, the codes of the rules that hit and the rules' decision."""
    policy_facts = facts.get("policy", {})
    hits = sorted(code for code, result in results.items() if result != UNDETERMINED)
    key_parts = [
        policy_facts.get("productCode"),
        policy_facts.get("occupancy", "").casefold(),
        hits,
        str(get_strictest_decision(results)),
    ]
    return hashlib.sha256(dumps(key_parts)).hexdigest()


def compute_precedent_key(evaluation: Evaluation, outcome: str) -> str:
    results = get_stored_rule_results(evaluation.record)
    if (
        outcome not in FINAL_OUTCOMES
        or get_relationship(outcome, get_strictest_decision(results)) == Relationship.CONFIRMED
    ):
        return ""
    return _compute_similarity_key(evaluation.input_record.facts, results)


def find_precedents(case: Case) -> list[StoredPrecedent]:
    key = _compute_similarity_key(case.facts, get_rule_results(case.rules.hits, case.rules.undetermined))
    return [
        StoredPrecedent(evaluation_id, outcome, Decision(decision), policy_id, team)
        for evaluation_id, outcome, decision, policy_id, team in execute_prepared(
            _PRECEDENTS_SQL, [key, case.policy_id]
        )
    ]


def get_human_decisions(policy_ids: Sequence[int]) -> dict[int, str]:
    return dict(execute_prepared(_LAST_FINAL_OUTCOME_SQL, [format_int_array(policy_ids)]))
