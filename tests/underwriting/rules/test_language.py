import pytest

from tests.underwriting.rules.helpers import FACTS, build_rule, drop_facts, get_rule_outcome, run_rules
from underwriting.rules.language.compiler import compile_condition
from underwriting.rules.language.program import Program
from underwriting.rules.language.syntax import ExpressionError

TRUE_CONDITIONS = [
    "quotation.sumInsured >= 10000000",
    "quotation.sumInsured == 1e7 && quotation.sumInsured == 10_000_000.0",
    "history.paidLossThreeYears / quotation.premium > 0.6",
    "0.1 + 0.2 == 0.3",
    "quotation.sumInsured * quotation.rate == 12000",
    "2 + 3 * 4 - -1 == 15 && 7 % 4 == 3 && 10 -4-3 == 3",
    "true || false && false",
    "disaster.flood in ['RED', \"EXTREME\",]",
    'disaster.flood > "HIGH" && disaster.flood < "EXTREME" && "MEDIUM" > disaster.fire',
    "disaster.flood > disaster.sinkhole",
    '"RED" in [disaster.fire, disaster.flood]',
    '[disaster.fire, disaster.flood].exists(peril, peril >= "RED")',
    "has(disaster.flood) && !has(disaster.wind)",
    "size(survey.openIssues) == 2 && survey.openIssues.size() == 2",
    '"Roof leaks" in survey.openIssues',
    'survey.openIssues.exists(issue, issue.lowerAscii().contains("roof"))',
    "survey.openIssues.all(issue, size(issue) > 3)",
    'survey.openIssues.exists_one(issue, issue.endsWith("exit"))',
    'size(survey.openIssues.filter(issue, issue.startsWith("B"))) == 1',
    r'policy.insuredName.matches(r"(?i)\bltd$")',
    r'"\u4e2d\"" == ' + "'中\"'",
    'quotation.premium > (policy.occupancy == "OFFICE" ? 5000 : 9000)',
    'policy.startDate < "2027-06-30" && policy.startDate in ["2027-01-01"]',
    "policy.endDate - policy.startDate == 365 && policy.endDate - 365 == policy.startDate",
    'policy.startDate + duration("48h") == timestamp("2027-01-03T00:00:00Z")',
    "policy.endDate.getFullYear() == 2028 && policy.endDate.getMonth() == 0",
    "max(abs(-3), min(1, 2)) == 3 && int(double(7) / 2) == 3",
    "survey.drainageRemediationCompleted // a comment\n && true",
    " || ".join(["quotation.premium == 1"] * 100 + ["true"]),
    "(true && " * 31 + "true" + ")" * 31,
]


@pytest.mark.parametrize("when", TRUE_CONDITIONS, ids=range(len(TRUE_CONDITIONS)))
def test_a_condition_means_what_an_underwriter_expects(when):
    assert get_rule_outcome(run_rules(build_rule(when))) == "hit"
    if not when.startswith("(true"):
        assert get_rule_outcome(run_rules(build_rule(f"!({when})"))) == "clear"


@pytest.mark.parametrize(
    ("when", "position", "message"),
    [
        ("true and false", 6, "Write && instead of and."),
        ("true OR false", 6, "Write || instead of OR."),
        ("not true", 1, "instead of not"),
        ('disaster.flood = "RED"', 16, "Write == instead of =."),
        ("quotation.premium => 1", 19, "Write >= instead of =>."),
        ("quotation.premium \uff1e 1", 19, "Write > instead"),
        ("policy.occupancy == “OFFICE”", 21, 'Write " instead'),
        ('policy.occupancy == "OFFICE', 21, "never closed"),
        ("quotation.premium > 10,000", 23, "plain digits"),
        ("quotation.premium in [1,000]", 25, "without commas"),
        ("quotation.premium > 5M", 22, "plain digits"),
        ("quotation.rate > 60%", 21, "fraction"),
        ("(true", 6, "ends too soon"),
        ("1 < quotation.sumInsurd", 5, "Did you mean quotation.sumInsured?"),
        ("sumInsured > 1", 1, "Did you mean quotation.sumInsured?"),
        ('disaster.rainstrom == "RED"', 1, "Did you mean disaster.rainstorm?"),
        ("has(survey.conclusoin)", 5, "Did you mean survey.conclusion?"),
        ("has(survey)", 5, "is a group"),
        ("disaster.flood == RED", 19, 'Did you mean "RED"?'),
        ('disaster.flood in ["RED", "SEVERE"]', 27, "LOW, MEDIUM, HIGH, RED, EXTREME"),
        ('[disaster.flood].exists(peril, peril == "red")', 41, "not a value"),
        ('disaster.flood >= "UNKNOWN"', 19, "!has("),
        ("quotation.premium > null", 21, "!has("),
        ('survey.fireProtectionStatus >= "POOR"', 1, "Only hazard ratings have an order"),
        ("quotation.premium * 2", 1, "must be true or false"),
        ('quotation.premium > "1"', 21, "This is text, where a number is needed."),
        ("quotation.premium && true", 1, "where true or false is needed"),
        ('policy.startDate > "31/01/2027"', 20, "year-month-day"),
        ("survey.openIssues == []", 22, "size("),
        ("location.yearBuilt < 1950", 1, "scope is location"),
        ('policy.address.contain("x")', 16, "Did you mean contains?"),
        ('policy.address.matches("(")', 24, "cannot read"),
        ("policy.address.matches(policy.occupancy)", 24, "quotation marks"),
        ("quotation.premium > = 1", 19, "Write >= instead of > =."),
        ("true 且 true", 6, "Write && instead of 且."),
        ("quotation.premium is null", 19, "Write == instead of is."),
        ("quotation.premium between 1 and 5", 19, "instead of between"),
        ("1 < quotation.premium < 5", 1, "each comparison in full"),
        ('disaster.flood in ("RED", "HIGH")', 25, "square brackets"),
        ('disaster.flood IN ["RED"]', 16, "square brackets"),
        ('disaster.flood == "RED" || "HIGH"', 1, "square brackets"),
        ('policy.address contains "Quay"', 16, 'Write .contains("…")'),
        ('quotation["premium"] > 1', 10, "with dots"),
        ("保额 > 1", 1, "list of facts"),
        ("policy.endDate < today", 18, "policy.daysToEnd"),
        ("policy.endDate < now()", 18, "policy.daysToEnd"),
        ("quotation.premium == None", 22, "!has("),
        ("survey.openIssues.length > 0", 1, "size("),
        ("len(survey.openIssues) > 0", 1, "Did you mean size?"),
        ('survey.openIssues.contains("x")', 19, "with in"),
        ("round(quotation.premium) > 1", 1, "Choose from: size, contains"),
        ("locations.exists(each, true)", 1, "scope to location"),
        ("size() > 1", 1, "wrong number"),
        ("quotation.premium > 1e999999999", 21, "too many digits"),
        ("[1].all(a, [1].all(b, [1].all(c, true)))", 27, "nested at most"),
        ("!" * 500 + "true", 33, "nested at most"),
        ("true || " * 600 + "true", 4001, "at most 4000 characters"),
        ("().__class__", 2, "not expected"),
        ("policy.occupancy.__class__ == 1", 1, "There is no fact"),
        ('__import__("os") == 1', 1, "There is no function"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_invalid_expression_is_refused_with_its_position(when, position, message):
    with pytest.raises(ExpressionError) as exc_info:
        compile_condition(Program(), when, "policy")
    assert message in exc_info.value.message
    assert exc_info.value.position == position


def test_text_and_names_in_a_condition_never_reach_the_compiled_source():
    when = 'survey.openIssues.exists(marker, marker == "\') or marker #") || has(disaster.markerPeril)'
    source, _ = compile_condition(Program(), when, "policy")
    assert "marker" not in source
    assert get_rule_outcome(run_rules(build_rule(when), facts={"survey": {"openIssues": ["') or marker #"]}})) == "hit"


@pytest.mark.parametrize(
    ("when", "expected", "expected_missing_facts"),
    [
        ("quotation.premium > 1 && false", "clear", ()),
        ("quotation.premium > 1 || true", "hit", ()),
        ("!(quotation.premium > 1)", "undetermined", ("quotation.premium",)),
        ('disaster.fire != "RED"', "undetermined", ("disaster.fire",)),
        ('!(disaster.fire in ["RED"])', "undetermined", ("disaster.fire",)),
        ('(false && disaster.fire == "RED") || quotation.premium > 1', "undetermined", ("quotation.premium",)),
        ('disaster.fire > "LOW" && quotation.premium > 1', "undetermined", ("disaster.fire", "quotation.premium")),
        ('true ? quotation.premium > 1 : disaster.fire == "RED"', "undetermined", ("quotation.premium",)),
        ('"RED" in [disaster.fire, disaster.flood]', "hit", ()),
        ('"HIGH" in [disaster.fire, disaster.flood]', "undetermined", ("disaster.fire",)),
        ("survey.openIssues.all(issue, size(issue) < quotation.premium)", "undetermined", ("quotation.premium",)),
        ("has(quotation.premium) && quotation.premium > 1", "clear", ()),
    ],
)
def test_an_undetermined_rule_names_only_the_facts_it_needed(when, expected, expected_missing_facts):
    result = run_rules(build_rule(when), facts=drop_facts(FACTS, "quotation.premium", "disaster.fire"))
    assert (get_rule_outcome(result), result.missing_facts) == (expected, expected_missing_facts)


@pytest.mark.parametrize(
    ("when", "expected_if_red", "expected_if_unknown"),
    [
        ('disaster.flood == "UNKNOWN"', "clear", "hit"),
        ('"UNKNOWN" != disaster.flood', "hit", "clear"),
        ("disaster.flood == null", "clear", "hit"),
        ('disaster.flood != null && disaster.flood > "LOW"', "hit", "clear"),
        ('disaster.flood in ["RED", "UNKNOWN"]', "hit", "hit"),
        ('disaster.flood in ["LOW", "UNKNOWN"]', "clear", "hit"),
        ('!(disaster.flood in ["UNKNOWN"])', "hit", "clear"),
        ('disaster.riskZone == "UNKNOWN"', "undetermined", "undetermined"),
    ],
)
def test_comparing_with_null_or_the_unknown_rating_tests_whether_the_fact_is_known(
    when, expected_if_red, expected_if_unknown
):
    assert get_rule_outcome(run_rules(build_rule(when))) == expected_if_red
    assert (
        get_rule_outcome(run_rules(build_rule(when), facts=drop_facts(FACTS, "disaster.flood"))) == expected_if_unknown
    )


@pytest.mark.parametrize("disaster", [{"flood": None}, {"flood": "UNKNOWN"}, {}, None])
def test_null_and_unknown_are_missing_facts(disaster):
    assert run_rules(build_rule('disaster.flood == "RED"'), facts={"disaster": disaster}).missing_facts == (
        "disaster.flood",
    )


@pytest.mark.parametrize(
    ("when", "error"),
    [
        ("quotation.premium / quotation.deductible > 1", "divides by zero"),
        ("quotation.premium % quotation.deductible > 1", "divides by zero"),
        ("policy.startDate + 1e20 > policy.endDate", "out of range"),
    ],
)
def test_an_error_at_run_time_makes_the_rule_undetermined_and_says_why(when, error):
    result = run_rules(build_rule(when, decision="REJECT"), build_rule("true", "OTHER", decision="APPROVE"))
    assert result.decision == "MANUAL_REVIEW"
    assert error in result.undetermined[0].error
    assert [hit.code for hit in result.hits] == ["OTHER"]


def test_a_division_by_zero_that_cannot_matter_is_ignored():
    assert get_rule_outcome(run_rules(build_rule("quotation.premium / quotation.deductible > 1 || true"))) == "hit"
