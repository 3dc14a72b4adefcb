"""Accumulation is the peak in-force value on one day. Value without a zone counts in every zone that may contain it."""

import random

import pytest
from django.utils import timezone

from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date, set_rate
from tests.underwriting.evaluations.helpers import publish_rules
from tests.underwriting.rules.helpers import build_rule
from underwriting import facts
from underwriting.book import actions
from underwriting.book.models import Policy

pytestmark = pytest.mark.usefixtures("operator")

NO_ZONE = {"disaster__riskZone": None}
LARGE_BOUND_POLICY = {"status": "BOUND", "quotation__sumInsured": 499_000_000}


def build_schedule(value, **location):
    return NO_ZONE | {"locations": [{"totalValue": value, **location}]}


def build_period(start, end):
    return {"policy__startDate": get_relative_date(start), "policy__endDate": get_relative_date(end)}


def get_bound_accumulation(**document):
    return gather_facts(PolicyFactory(**document)).facts["accumulation"].get("bound")


TWO_ZONES = {"locations": [{"zone": zone, "totalValue": 1_000_000} for zone in ("HARBOUR", "HILLS")]}


@pytest.mark.parametrize(
    ("bound", "risk", "expected"),
    [
        ({}, NO_ZONE, "MANUAL_REVIEW"),
        (NO_ZONE, {}, "MANUAL_REVIEW"),
        (NO_ZONE, NO_ZONE, "MANUAL_REVIEW"),
        (TWO_ZONES, {}, "MANUAL_REVIEW"),
        (TWO_ZONES, {"disaster__riskZone": "DOCKS"}, "MANUAL_REVIEW"),
        ({"disaster__riskZone": "DOCKS"}, TWO_ZONES, "MANUAL_REVIEW"),
        ({}, build_schedule(5_000_000, address="1 Quay Street"), "MANUAL_REVIEW"),
        ({}, build_schedule(5_000_000, postcode="70112"), "MANUAL_REVIEW"),
        ({"disaster__riskZone": "Old-Town"}, {"disaster__riskZone": "old town"}, "MANUAL_REVIEW"),
        (
            build_schedule(499_000_000, postcode="701121234"),
            build_schedule(5_000_000, postcode="70112"),
            "MANUAL_REVIEW",
        ),
        (
            build_schedule(499_000_000, county="Monroe", state="FL"),
            build_schedule(5_000_000, county="Monroe"),
            "MANUAL_REVIEW",
        ),
        (
            build_schedule(499_000_000, county="Monroe", state="FL"),
            build_schedule(5_000_000, county="Monroe", state="Florida"),
            "MANUAL_REVIEW",
        ),
        (
            build_schedule(499_000_000, county="Monroe", state="FL"),
            build_schedule(5_000_000, county="Monroe", state="NY"),
            "APPROVE",
        ),
        (build_schedule(499_000_000, postcode="10001"), build_schedule(5_000_000, postcode="70112"), "APPROVE"),
        (NO_ZONE | {"quotation__sumInsured": None}, {}, "MANUAL_REVIEW"),
        (NO_ZONE | {"quotation__sumInsured": 5_000_000}, {}, "APPROVE"),
        (NO_ZONE | {"quotation__sumInsured": 5_000_000}, NO_ZONE, "APPROVE"),
        ({"disaster__riskZone": "HILLS"}, {}, "APPROVE"),
        (build_period(-400, -1), NO_ZONE, "APPROVE"),
    ],
)
def test_value_counts_in_every_zone_that_may_contain_it(desk_client, bound, risk, expected):
    desk_client.create(**LARGE_BOUND_POLICY | bound)
    assert desk_client.get_decision(**risk) == expected


def test_a_risk_without_a_zone_counts_only_in_the_zone_with_the_largest_total(desk_client):
    for zone in "ABC":
        desk_client.create(status="BOUND", quotation__sumInsured=300_000_000, disaster__riskZone=zone)
    assert desk_client.get_decision(**NO_ZONE) == "APPROVE"


def test_unscheduled_value_is_compared_across_currencies():
    set_rate("GBP/USD", 2)
    locations = [{"zone": zone, "totalValue": 10, "currency": "GBP"} for zone in "AB"]
    PolicyFactory(status="BOUND", quotation__sumInsured=100, locations=locations)
    assert [get_bound_accumulation(disaster__riskZone=zone) for zone in "AC"] == [80, 60]


@pytest.mark.parametrize(("insured_name", "expected"), [("ACME", "APPROVE"), ("Another firm", "MANUAL_REVIEW")])
def test_only_the_same_insureds_expiring_policy_is_left_out(desk_client, insured_name, expected):
    expiring = desk_client.create(**LARGE_BOUND_POLICY, **build_period(-351, 14), policy__insuredName="Acme Ltd")
    result = desk_client.evaluate(renewalOf=expiring, policy__insuredName=insured_name)
    hit_codes = [hit["code"] for hit in result["ruleHits"]]
    assert (result["decision"], "ZONE_ACCUMULATION" in hit_codes) == (expected, expected != "APPROVE")


@pytest.mark.parametrize("renewal_start", [101, 100, 70])
@pytest.mark.parametrize("renewal_value", [200, 400])
def test_a_policy_and_its_bound_renewal_count_once(operator, renewal_start, renewal_value):
    common_fields = {"status": "BOUND", "policy__insuredName": "Acme"}
    expiring = PolicyFactory(**common_fields, quotation__sumInsured=300, **build_period(-265, 100))
    period = build_period(renewal_start, 465)
    renewal = PolicyFactory(
        **common_fields, quotation__sumInsured=renewal_value, renewalOf=expiring.policy_no, **period
    )
    assert get_bound_accumulation() == get_bound_accumulation(**NO_ZONE) == max(300, renewal_value)
    assert gather_facts(renewal).facts["accumulation"]["bound"] == 0
    actions.set_status(actor=operator, policy=expiring, status="CANCELLED")
    assert get_bound_accumulation(**build_period(14, 101)) == renewal_value


@pytest.mark.parametrize(
    ("condition", "bound", "risk"),
    [
        ("has(accumulation.total) && accumulation.total > 500000000", {"quotation": None}, {}),
        ("accumulation.zone == 'HARBOUR' && accumulation.total > 100", {}, NO_ZONE),
    ],
)
def test_a_rule_cannot_pass_an_unknown_accumulation(desk_client, condition, bound, risk):
    publish_rules(rules=[build_rule(condition)])
    desk_client.create(status="BOUND", **bound)
    assert desk_client.list_blocking(**risk) == {"ACCUMULATION_UNKNOWN"}


def test_the_peak_equals_a_day_by_day_sum_in_evaluations_and_in_streams():
    rng, book = random.Random(13), {}
    for _ in range(30):
        start = rng.randrange(60)
        end, zone, value = start + rng.randrange(30), rng.choice("AB"), rng.randrange(1, 1000)
        status = rng.choice(["BOUND", "BOUND", "OPEN"])
        document = {"status": status, "disaster__riskZone": zone, "quotation__sumInsured": value}
        book[PolicyFactory(**document, **build_period(start, end))] = status, zone, value, range(start, end + 1)
    stream = facts.stream_facts(
        Policy.objects.all(), currency="USD", today=timezone.localdate(), paths=["accumulation.total"]
    )
    streamed_accumulations = {policy_id: policy_facts["accumulation"] for policy_id, policy_facts, _ in stream}
    for policy, (_, zone, value, period) in book.items():
        other_exposures = [
            entry[2:] for other, entry in book.items() if other != policy and entry[:2] == ("BOUND", zone)
        ]
        peak = max(sum(amount for amount, in_force in other_exposures if day in in_force) for day in period)
        assert streamed_accumulations[policy.pk] == gather_facts(policy).facts["accumulation"]
        assert streamed_accumulations[policy.pk]["total"] == peak + value
