"""Property tests of the design's invariants, on random policies evaluated by the real pipeline."""

from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.underwriting.book.factories import PolicyDocumentFactory, PolicyFactory, get_relative_date
from tests.underwriting.evaluations.helpers import evaluate_policy
from underwriting.book.actions import save_policy
from underwriting.book.vocabulary import FireProtection, Rating
from underwriting.evaluations.case import Case
from underwriting.evaluations.floors import apply_floors, compute_floors
from underwriting.evaluations.records import Check, Degradation, Finding, ModelAnswer
from underwriting.evaluations.reproduction import reproduce_evaluation
from underwriting.rules.decisions import STRICTNESS, Decision

ratings = st.sampled_from(Rating.values)
FIELDS = {
    "policy__endDate": st.integers(15, 400).map(get_relative_date),
    "quotation__sumInsured": st.sampled_from([5_000_000, 9_999_999, 10_000_000]),
    "quotation__currency": st.sampled_from(["USD", "USD", "CHF"]),
    "history__claimCountThreeYears": st.integers(0, 3),
    "history__paidLossThreeYears": st.sampled_from([0, 1000, 4_900_000]),
    "survey__fireProtectionStatus": st.sampled_from(FireProtection.values),
    "survey__drainageRemediationCompleted": st.booleans(),
    "survey__openIssues": st.sampled_from([[], ["Blocked exit"]]),
    "disaster__dataDate": st.integers(-2000, 0).map(get_relative_date),
    "disaster__rainstorm": ratings,
    "disaster__flood": ratings,
    "disaster__fire": ratings,
}
policies = st.fixed_dictionaries({}, optional=FIELDS)
unknown_field_sets = st.sets(
    st.sampled_from([name for name in FIELDS if name != "quotation__currency"]), min_size=1, max_size=3
)


@settings(max_examples=60)
@given(fields=policies, unknown_fields=unknown_field_sets)
def test_making_facts_unknown_never_clears_a_hit_and_every_decision_is_reproduced(
    operator, guideline, fields, unknown_fields
):
    before = evaluate_policy(PolicyFactory(**fields))
    after = evaluate_policy(
        save_policy(actor=operator, document=PolicyDocumentFactory(**fields | dict.fromkeys(unknown_fields)))
    )
    hit_or_undetermined_codes = {
        rule_result["code"] for rule_result in after.document["ruleHits"] + after.document["undeterminedRules"]
    }
    assert {hit["code"] for hit in before.document["ruleHits"]} <= hit_or_undetermined_codes
    assert after.decision != Decision.APPROVE
    for evaluation in (before, after):
        evaluation.refresh_from_db()
        assert reproduce_evaluation(evaluation).reproduced


@settings(max_examples=60)
@given(
    fields=policies,
    without_evidence=st.booleans(),
    degradations=st.lists(st.just(Degradation("DOWN", None, None, "Down.")), max_size=1),
    blocking=st.booleans(),
    answer=st.none() | st.sampled_from([ModelAnswer("Summary.", [], decision, [], []) for decision in Decision]),
)
def test_nothing_lowers_the_rules_decision_and_only_a_rule_rejects(
    guideline, fields, without_evidence, degradations, blocking, answer
):
    case = Case.from_evaluation(evaluate_policy(PolicyFactory(**fields)))
    checks = [
        Check(
            "RISK", "BLOCKED" if blocking else "ADVISORY", [Finding(code="FOUND", message="Found.", blocking=blocking)]
        )
    ]
    case = replace(case, evidence=[] if without_evidence else case.evidence, degradations=degradations, checks=checks)
    decision = apply_floors(case.rules.decision, compute_floors(case, answer))
    assert STRICTNESS[decision] >= STRICTNESS[case.rules.decision]
    assert (decision == Decision.REJECT) == (case.rules.decision == Decision.REJECT)
    if without_evidence or degradations or blocking:
        assert decision != Decision.APPROVE
