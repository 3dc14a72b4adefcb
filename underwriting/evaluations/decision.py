"""The decision function: rules, checks and floors on one fact snapshot.

An evaluation calls `apply_rules`, searches for evidence on the hits, then calls `apply_checks`. Changing terms,
countersigning and binding call `recompute_decision`, which runs the same two functions.
"""

from dataclasses import replace

from underwriting.evaluations.case import Case, run_rules
from underwriting.evaluations.checks import run_checks
from underwriting.evaluations.evidence import filter_published_evidence
from underwriting.evaluations.models import Evaluation
from underwriting.facts import FactSnapshot
from underwriting.rules.models import RuleSet


def apply_rules(case: Case, snapshot: FactSnapshot, rule_set: RuleSet | None) -> Case:
    """Return `case` with the facts of `snapshot` and the result of `rule_set` on them."""
    rules = run_rules(rule_set, snapshot.facts, snapshot.schedule_sha256)
    reasons = {path: reason for path in rules.missing_facts if (reason := snapshot.get_unknown_reason(path))}
    return replace(
        case,
        currency=snapshot.facts["exposure"]["currency"],
        facts=snapshot.facts,
        unknown=snapshot.unknown_reasons | reasons,
        rates=snapshot.rates,
        gaps=snapshot.gaps,
        schedule_sha256=snapshot.schedule_sha256,
        rule_set=rule_set,
        rules=rules,
    )


def apply_checks(case: Case) -> Case:
    """Return `case` with the findings of every check. The floors and the decision follow from them."""
    return replace(case, checks=run_checks(case))


def recompute_decision(evaluation: Evaluation, snapshot: FactSnapshot, rule_set: RuleSet | None, today: str) -> Case:
    """Decide on the facts of `snapshot`, with the evidence of `evaluation` that is still published.

    No search or model is called, so this can run while the policy is locked.
    """
    record = evaluation.record
    case = Case(
        evaluation.policy_id,
        record.question,
        record.language,
        today,
        precedents=evaluation.input_record.precedents,
        degradations=record.degradations,
    )
    case = apply_rules(case, snapshot, rule_set)
    evidence, published = filter_published_evidence(case, evaluation)
    return apply_checks(replace(case, evidence=evidence, published_guidelines=published))
