import pytest
from django.utils import translation
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import Invalid
from tests.underwriting.rules.helpers import build_rule, drop_facts, get_rule_outcome, run_rules
from underwriting.book.vocabulary import KNOWN_RATINGS
from underwriting.rules.decisions import get_risk_level, get_strictest_decision

OLD_BUILDING_RULE = build_rule("location.yearBuilt < 1950", scope="location")


def test_the_strictest_hit_decides_and_hits_come_in_order_of_priority():
    result = run_rules(
        build_rule("true", "SECOND", decision="REJECT", scoreImpact=50, priority=2),
        build_rule("true", "FIRST", scoreImpact=5, priority=1),
        build_rule("false", "CLEAR", scoreImpact=30),
    )
    assert (result.decision, result.score, result.level) == ("REJECT", 65, "HIGH")
    assert [(hit.code, hit.decision) for hit in result.hits] == [("FIRST", "MANUAL_REVIEW"), ("SECOND", "REJECT")]


@pytest.mark.parametrize("decision", ["APPROVE", "REJECT"])
def test_an_undetermined_rule_refers_and_counts_only_in_the_worst_score(decision):
    result = run_rules(
        build_rule("exposure.amount > 1", decision=decision, scoreImpact=40),
        build_rule("exposure.amount > 2", "CREDIT", decision="APPROVE", scoreImpact=-10),
    )
    assert (result.decision, result.score, result.worst_score) == ("MANUAL_REVIEW", 10, 50)


@pytest.mark.parametrize(("impact", "score"), [(100, 100), (-100, 0)])
def test_the_score_stays_between_0_and_100(impact, score):
    assert run_rules(build_rule("true", scoreImpact=impact)).score == score


def test_risk_levels_change_at_30_60_and_80():
    assert [get_risk_level(score) for score in (29, 30, 59, 60, 79, 80)] == [
        *("LOW", "MEDIUM", "MEDIUM", "HIGH", "HIGH", "CRITICAL")
    ]


def test_a_reason_is_given_in_the_active_language():
    rules = (
        build_rule("true", reason={"en": "Flood", "zh_CN": "洪水"}),
        build_rule("true", "ONE", reason={"en": "Fire"}),
    )
    with translation.override("zh-hans"):
        assert [hit.reason for hit in run_rules(*rules).hits] == ["洪水", "Fire"]
    assert [hit.reason for hit in run_rules(*rules).hits] == ["Flood", "Fire"]


def test_a_location_rule_scores_once_and_names_a_bounded_number_of_locations():
    locations = [{"number": "0"}, *({"number": str(n), "name": "Mill", "yearBuilt": 1900 + n} for n in range(1, 99))]
    result = run_rules(OLD_BUILDING_RULE | {"scoreImpact": 5}, locations=locations)
    (hit,) = result.hits
    assert (hit.locations[:2], len(hit.locations), hit.location_count) == (("1 Mill", "2 Mill"), 20, 49)
    assert (result.score, result.undetermined) == (15, ())


@pytest.mark.parametrize(
    ("when", "locations", "expected", "expected_missing_facts"),
    [
        (OLD_BUILDING_RULE["when"], [{"yearBuilt": 2000}], "clear", ()),
        (OLD_BUILDING_RULE["when"], [{"yearBuilt": 2000}, {}], "undetermined", ("location.yearBuilt",)),
        (OLD_BUILDING_RULE["when"], [], "undetermined", ("locations",)),
        ("has(location.yearBuilt) && location.yearBuilt < 1950", [], "undetermined", ("locations",)),
        ("!has(location.yearBuilt)", [], "undetermined", ("locations",)),
        ('policy.occupancy == "MILL" && location.yearBuilt < 1950', [], "clear", ()),
        ('location.hazard.flood >= "RED"', [{"hazard": {"flood": "EXTREME"}}], "hit", ()),
    ],
)
def test_a_location_rule_is_clear_only_if_no_location_could_hit(when, locations, expected, expected_missing_facts):
    result = run_rules(build_rule(when, scope="location"), locations=locations)
    assert (get_rule_outcome(result), result.missing_facts) == (expected, expected_missing_facts)


NUMBER_PATHS = ["quotation.premium", "quotation.deductible", "history.claimCountThreeYears"]
RATING_PATHS = ["disaster.flood", "disaster.fire"]
PATHS = [*NUMBER_PATHS, *RATING_PATHS, "survey.openIssues", "survey.drainageRemediationCompleted"]


def build_template_strategy(template, *strategies):
    return st.tuples(*strategies).map(lambda values: template.format(*values))


comparison_operators = st.sampled_from(["==", "!=", "<", "<=", ">", ">="])
numbers = st.recursive(
    st.sampled_from([*NUMBER_PATHS, "0", "1", "0.5", "size(survey.openIssues)"]),
    lambda inner: (
        build_template_strategy("({} {} {})", inner, st.sampled_from("+-*/%"), inner)
        | build_template_strategy("max({}, {})", inner, inner)
    ),
    max_leaves=3,
)
ratings = st.sampled_from([*RATING_PATHS, '"LOW"', '"RED"'])
conditions = st.recursive(
    st.just("survey.drainageRemediationCompleted")
    | build_template_strategy("({} {} {})", numbers, comparison_operators, numbers)
    | build_template_strategy("({} {} {})", ratings, comparison_operators, ratings)
    | build_template_strategy("({} in [{}, {}])", ratings, ratings, ratings)
    | build_template_strategy(
        "survey.openIssues.{}(i, size(i) > {})", st.sampled_from(["exists", "all", "exists_one"]), numbers
    )
    | build_template_strategy("(size(survey.openIssues.filter(i, size(i) > {})) == 0)", numbers),
    lambda inner: (
        build_template_strategy("!{}", inner)
        | build_template_strategy("({} {} {})", inner, st.sampled_from(["&&", "||", "==", "!="]), inner)
        | build_template_strategy("({} || {} || {} && {})", inner, inner, inner, inner)
        | build_template_strategy("({} ? {} : {})", inner, inner, inner)
    ),
    max_leaves=6,
)
amounts, levels = st.integers(0, 3), st.sampled_from(KNOWN_RATINGS)
known_facts = st.fixed_dictionaries(
    {
        "quotation": st.fixed_dictionaries({"premium": amounts, "deductible": amounts}),
        "history": st.fixed_dictionaries({"claimCountThreeYears": amounts}),
        "disaster": st.fixed_dictionaries({"flood": levels, "fire": levels}),
        "survey": st.fixed_dictionaries(
            {
                "openIssues": st.lists(st.text("ab", max_size=3), max_size=3),
                "drainageRemediationCompleted": st.booleans(),
            }
        ),
    }
)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(conditions, known_facts, st.sets(st.sampled_from(PATHS), min_size=1))
def test_making_a_fact_unknown_never_clears_a_rule_that_hit(when, facts, removed_paths):
    before, after = (
        run_rules(build_rule(when), facts=facts),
        run_rules(build_rule(when), facts=drop_facts(facts, *removed_paths)),
    )
    assert get_rule_outcome(after) in {get_rule_outcome(before), "undetermined"}
    assert get_strictest_decision(before.decision, after.decision) == after.decision
    assert set(after.missing_facts) <= removed_paths
    assert all(rule.missing_facts or rule.error for rule in after.undetermined)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*PATHS, *'()[],.!-+/?:<"', "&&", "in", "1", "has", "size", "all", "x", "true", '"RED"']))
)
def test_any_text_is_either_refused_or_runs(tokens):
    try:
        result = run_rules(build_rule(" ".join(tokens)))
    except Invalid as error:
        assert error.violations
    else:
        assert result.decision in {"APPROVE", "MANUAL_REVIEW"}
