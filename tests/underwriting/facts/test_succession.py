"""Only a successor replaces its expiring policy, and a cancelled policy counts until its effective date."""

from datetime import date

import pytest

from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date
from tests.underwriting.facts.test_accumulation import LARGE_BOUND_POLICY, build_period, get_bound_accumulation
from underwriting.book.actions.cancellation import cancel_policy
from underwriting.book.queries import find_clearance_matches, list_largest_accumulations

ACME = {"policy__insuredName": "Acme"}


def test_a_concurrent_policy_named_in_renewal_of_still_accumulates(desk_client):
    expiring = desk_client.create(**LARGE_BOUND_POLICY, **ACME)
    result = desk_client.evaluate(renewalOf=expiring, **ACME)
    assert [hit["code"] for hit in result["ruleHits"]] == ["ZONE_ACCUMULATION"]


@pytest.mark.parametrize(
    ("expiring_period", "renewal_period", "is_successor"),
    [
        (build_period(-265, 100), build_period(100, 465), True),
        (build_period(-265, 100), build_period(69, 465), True),
        (build_period(-265, 100), build_period(68, 465), False),
        (build_period(14, 378), build_period(14, 378), False),
        (build_period(14, 378), build_period(15, 379), False),
        (build_period(14, 40), build_period(15, 379), False),
        (build_period(-265, 100), build_period(80, 90), False),
        (build_period(14, 378), build_period(-200, 100), False),
        (build_period(-265, 100) | {"policy__endDate": None}, build_period(100, 465), False),
        (build_period(-265, 100), build_period(100, 465) | {"policy__startDate": None}, False),
    ],
)
def test_every_total_agrees_on_succession(operator, expiring_period, renewal_period, is_successor):
    common = ACME | {"status": "BOUND"}
    expiring = PolicyFactory(**common, **expiring_period, quotation__sumInsured=300)
    renewal = PolicyFactory(**common, **renewal_period, quotation__sumInsured=400, renewalOf=expiring.policy_no)
    facts = gather_facts(renewal).facts
    assert facts["accumulation"]["bound"] == (0 if is_successor else 300)
    assert facts["clearance"]["sameInsured"] is not is_successor
    assert list(find_clearance_matches(operator, expiring)) == ([] if is_successor else [renewal])
    [zone] = list_largest_accumulations(operator, currency="USD")
    assert get_bound_accumulation() == zone["value"] == (400 if is_successor else 700)


def test_a_concurrent_policy_does_not_displace_the_successor(operator):
    common = ACME | {"status": "BOUND", "quotation__sumInsured": 100}
    expiring = PolicyFactory(**common, **build_period(-265, 100))
    PolicyFactory(**common, **build_period(-265, 100), renewalOf=expiring.policy_no)
    PolicyFactory(**common, **build_period(100, 465), renewalOf=expiring.policy_no)
    assert get_bound_accumulation() == 200


@pytest.mark.parametrize(
    ("bound_start", "effective_day", "expected"), [(-9, 15, True), (-9, 14, False), (-9, 0, False), (60, 60, False)]
)
def test_a_cancelled_policy_is_cleared_against_until_its_effective_date(operator, bound_start, effective_day, expected):
    common = ACME | {"policy__address": "1 Mill Lane"}
    cancelled = PolicyFactory(**common, status="BOUND", **build_period(bound_start, 300))
    effective_date = date.fromisoformat(get_relative_date(effective_day))
    cancel_policy(actor=operator, policy=cancelled, effective_date=effective_date, reason="Sold.")
    policy = PolicyFactory(**common)
    assert gather_facts(policy).facts["clearance"] == {"sameInsured": expected, "sameAddress": expected}
    assert find_clearance_matches(operator, policy).exists() is expected
