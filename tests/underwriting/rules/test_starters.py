from decimal import Decimal

import pytest

from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date
from underwriting import facts
from underwriting.book import actions
from underwriting.rules.queries import get_published_ruleset


def run_published_rules(policy):
    ruleset = get_published_ruleset(policy.product_code)
    snapshot = gather_facts(policy, ruleset.currency)
    return ruleset.compiled.run(snapshot.facts, lambda: facts.load_locations(snapshot.schedule_sha256))


def list_hit_codes(result):
    return [hit.code for hit in result.hits]


@pytest.mark.parametrize(
    ("changes", "expected", "expected_hits"),
    [
        (
            {
                "quotation__sumInsured": 20_000_000,
                "history": {"claimCountThreeYears": 2, "paidLossThreeYears": 1_200_000},
                "survey": {
                    "fireProtectionStatus": "ADEQUATE",
                    "drainageRemediationCompleted": False,
                    "openIssues": ["Drains are blocked", "Stock is on the floor"],
                },
                "disaster__rainstorm": "RED",
                "disaster__flood": "HIGH",
                "disaster__fire": "MEDIUM",
            },
            ("MANUAL_REVIEW", "HIGH", 70),
            ["RED_RAINSTORM", "REPEATED_CLAIMS", "HIGH_SUM_INSURED", "OPEN_REMEDIATION"],
        ),
        ({"disaster__dataDate": get_relative_date(-200)}, ("APPROVE", "LOW", 10), []),
        (
            {
                "quotation__sumInsured": 12_000_000,
                "history": {"claimCountThreeYears": 1, "paidLossThreeYears": 80_000},
                "survey__fireProtectionStatus": "ADEQUATE",
                "disaster__rainstorm": "RED",
                "disaster__flood": "MEDIUM",
            },
            ("MANUAL_REVIEW", "MEDIUM", 40),
            ["RED_RAINSTORM", "HIGH_SUM_INSURED"],
        ),
        (
            {
                "quotation__sumInsured": 8_000_000,
                "survey__fireProtectionStatus": "CRITICAL_DEFECT",
                "survey__openIssues": ["The fire pump does not start"],
                "disaster__fire": "EXTREME",
            },
            ("REJECT", "HIGH", 60),
            ["CRITICAL_FIRE_DEFECT"],
        ),
    ],
)
def test_the_four_scenarios_have_their_known_results(operator, changes, expected, expected_hits):
    result = run_published_rules(PolicyFactory(**changes))
    assert ((result.decision, result.level, result.score), list_hit_codes(result), result.undetermined) == (
        expected,
        expected_hits,
        (),
    )


@pytest.mark.parametrize(
    ("changes", "expected_hit"),
    [
        ({"survey__fireProtectionStatus": "CRITICAL_DEFECT"}, "WEAK_FIRE_PROTECTION"),
        ({"survey__fireProtectionStatus": "MISSING"}, "WEAK_FIRE_PROTECTION"),
        ({"survey__fireProtectionStatus": "POOR"}, "WEAK_FIRE_PROTECTION"),
        ({"disaster__fire": "RED"}, "SEVERE_FIRE_HAZARD"),
        ({"disaster__fire": "EXTREME"}, "SEVERE_FIRE_HAZARD"),
        ({"disaster__flood": "RED"}, "SEVERE_FLOOD"),
        ({"disaster__flood": "EXTREME"}, "SEVERE_FLOOD"),
        ({"history": {"claimCountThreeYears": 1, "paidLossThreeYears": 4_500_000}}, "LARGE_LOSS"),
        ({"survey__openIssues": ["Roof leaks"]}, "OPEN_SURVEY_ISSUES"),
        ({"policy__startDate": get_relative_date(-400), "policy__endDate": get_relative_date(-35)}, "EXPIRED_PERIOD"),
        ({"disaster__dataDate": get_relative_date(-800)}, "OLD_HAZARD_DATA"),
        ({"disaster__dataDate": get_relative_date(-3000)}, "OLD_HAZARD_DATA"),
        ({"quotation__premium": 0}, "NO_PRICE"),
        ({"locations": [{"number": "1", "buildingValue": 30_000_000}]}, "HIGH_SUM_INSURED"),
    ],
)
def test_an_adverse_fact_on_its_own_is_referred(operator, changes, expected_hit):
    result = run_published_rules(PolicyFactory(**changes))
    assert (result.decision, list_hit_codes(result)) == ("MANUAL_REVIEW", [expected_hit])


@pytest.mark.parametrize(
    ("changes", "missing_fact"),
    [
        ({"quotation__currency": "JPY"}, "exposure.amount"),
        ({"policy__startDate": None}, "policy.startDate"),
        ({"policy__endDate": None}, "policy.endDate"),
        ({"quotation__sumInsured": None}, "quotation.sumInsured"),
        ({"quotation__premium": None}, "quotation.premium"),
        ({"quotation__deductible": None}, "quotation.deductible"),
        ({"history": None}, "history.claimCountThreeYears"),
        ({"survey__fireProtectionStatus": None}, "survey.fireProtectionStatus"),
        ({"survey__openIssues": None}, "survey.openIssues"),
        ({"disaster__fire": "UNKNOWN"}, "disaster.fire"),
        ({"disaster__dataDate": None}, "disaster.ageDays"),
    ],
)
def test_a_missing_fact_is_referred_and_named(operator, changes, missing_fact):
    result = run_published_rules(PolicyFactory(**changes))
    assert (result.decision, result.score) == ("MANUAL_REVIEW", 10)
    assert missing_fact in result.missing_facts


def test_a_second_submission_for_an_address_is_flagged_but_not_referred(operator):
    PolicyFactory(policy__address="1 Mill Lane", status="BOUND")
    result = run_published_rules(PolicyFactory(policy__address="1 Mill Lane", locations=[{"buildingValue": 5_000_000}]))
    assert (result.decision, result.score, list_hit_codes(result)) == ("APPROVE", 10, ["POSSIBLE_DUPLICATE"])


def test_a_risk_that_exceeds_its_zones_accumulation_limit_is_referred(operator):
    PolicyFactory(quotation__sumInsured=499_000_000, status="BOUND")
    assert list_hit_codes(run_published_rules(PolicyFactory())) == ["ZONE_ACCUMULATION"]
    assert list_hit_codes(run_published_rules(PolicyFactory(disaster__riskZone="HILLS"))) == []


@pytest.fixture
def evaluate_small_risk(operator):
    rows = [
        {"kind": "POSTCODE", "code": code, "peril": "composite", "rating": rating, "data_date": get_relative_date(-400)}
        for code, rating in (("10001", "LOW"), ("33101", "RED"))
    ]
    actions.save_hazards(actor=operator, rows=rows)

    def submit_policy(value=800_000, postcode="10001", **changes):
        document = {
            "policy": {"policyNo": "S-1", "productCode": "SMALL_COMMERCIAL"},
            "quotation": {"premium": Decimal(1500)},
            "locations": [{"postcode": postcode, "buildingValue": value}],
            "losses": [],
        }
        return run_published_rules(actions.save_policy(actor=operator, document=document | changes))

    return submit_policy


def test_a_small_clean_risk_needs_only_a_schedule_a_loss_run_a_price_and_a_hazard_table(evaluate_small_risk):
    result = evaluate_small_risk()
    assert (result.decision, result.hits, result.undetermined) == ("APPROVE", (), ())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"value": 6_000_000}, "SURVEY_REQUIRED"),
        ({"postcode": "33101"}, "HIGH_COMPOSITE_HAZARD"),
        ({"postcode": "99999"}, "disaster.composite"),
        ({"quotation": None}, "quotation.premium"),
        ({"losses": None}, "history.claimCountThreeYears"),
        ({"survey": {"fireProtectionStatus": "POOR"}}, "ADVERSE_SURVEY"),
    ],
)
def test_a_small_risk_that_is_not_clean_is_referred(evaluate_small_risk, changes, cause):
    result = evaluate_small_risk(**changes)
    assert result.decision == "MANUAL_REVIEW"
    assert cause in [*list_hit_codes(result), *result.missing_facts]


def test_every_starter_reason_is_in_both_languages_and_no_guideline_is_named(operator):
    for product in ("PROPERTY", "SMALL_COMMERCIAL"):
        compiled = get_published_ruleset(product).compiled
        assert all(set(rule.reasons) == {"en", "zh-hans"} for rule in compiled.rules)
        assert not compiled.guidelines
