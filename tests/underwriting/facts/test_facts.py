from datetime import date
from decimal import Decimal

import pytest
from django.utils import timezone

from tests.underwriting.book.factories import (
    PolicyFactory,
    capture_sql,
    gather_facts,
    get_relative_date,
    rate_zones,
    set_rate,
)
from tests.underwriting.evaluations.helpers import evaluate_policy, publish_guideline, publish_rules
from underwriting import facts
from underwriting.book import actions, catalog, queries
from underwriting.book.models import Policy, Snapshot
from underwriting.book.queries import find_clearance_matches

pytestmark = pytest.mark.usefixtures("operator")

DOCK_LOCATION = {"address": "9 Dock Road", "city": "Hull"}


def get_fact_group(name, **document):
    return gather_facts(PolicyFactory(**document)).facts[name]


def build_loss(days_ago, paid=100, reserve=0, **fields):
    return {"lossDate": days_ago and get_relative_date(-days_ago), "paid": paid, "reserve": reserve, **fields}


class TestValues:
    def test_the_amount_is_the_greatest_of_quoted_scheduled_and_stated(self, operator):
        policy = PolicyFactory(quotation__sumInsured=50, locations=[{"buildingValue": 40, "contentsValue": 20}])
        assert gather_facts(policy).facts["exposure"] == {"currency": "USD", "amount": 60, "mismatch": True}
        actions.replace_locations(actor=operator, policy=policy, rows=[{"total_value": 60}], stated_value=Decimal(75))
        assert gather_facts(policy).facts["exposure"]["amount"] == 75

    @pytest.mark.parametrize("unvalued", [{"name": "Shed"}, {"buildingValue": 1, "valueIncomplete": True}])
    def test_a_location_without_a_value_makes_totals_unknown(self, unvalued):
        snapshot = gather_facts(PolicyFactory(locations=[{"buildingValue": 40}, unvalued]))
        assert snapshot.facts["locations"] == {"count": 2, "unvaluedCount": 1, "totals": {}} | (
            {"buildingValue": 41} if "buildingValue" in unvalued else {}
        )
        assert "amount" not in snapshot.facts["exposure"]
        assert "1 of 2 locations" in snapshot.get_unknown_reason("exposure.amount")

    def test_currencies_are_totalled_separately_without_a_rate(self):
        snapshot = gather_facts(PolicyFactory(locations=[{"totalValue": 30, "currency": "GBP"}, {"totalValue": 4}]))
        assert snapshot.facts["locations"]["totals"] == {"GBP": 30, "USD": 4}
        assert "totalValue" not in snapshot.facts["locations"]
        assert snapshot.get_unknown_reason("exposure.amount") == "There is no current exchange rate from GBP to USD."

    @pytest.mark.parametrize(("pair", "rate"), [("GBP/USD", "1.25"), ("USD/GBP", "0.8")])
    def test_the_latest_rate_converts_in_either_direction_and_is_recorded(self, pair, rate):
        set_rate("GBP/USD", "9", days_ago=30)
        set_rate(pair, rate, days_ago=2)
        snapshot = gather_facts(PolicyFactory(quotation__currency="GBP"))
        assert snapshot.facts["quotation"]["sumInsured"] == 6_250_000
        assert snapshot.rates == [
            {"from": pair[:3], "to": pair[4:], "rate": Decimal(rate), "date": get_relative_date(-2)}
        ]

    @pytest.mark.parametrize("days_ago", [-1, 91])
    def test_a_rate_from_the_future_or_over_90_days_old_is_ignored(self, days_ago):
        set_rate("GBP/USD", "1.25", days_ago=days_ago)
        assert "amount" not in get_fact_group("exposure", quotation__currency="GBP")

    def test_value_per_area_is_compared_in_one_unit(self):
        rows = [
            {"buildingValue": 2500, "area": 1000, "areaUnit": "SQFT"},
            {"buildingValue": 9000, "area": 1000, "areaUnit": "SQM"},
        ]
        assert get_fact_group("locations", locations=rows)["lowestValuePerSqFt"] == Decimal("0.84")


class TestLosses:
    def test_a_loss_run_gives_three_and_five_year_figures(self):
        history = get_fact_group(
            "history", history=None, losses=[build_loss(10, 1000, 800), build_loss(1300, 600), build_loss(2500, 5000)]
        )
        assert history == {
            "claimCountThreeYears": 1,
            "paidLossThreeYears": 1000,
            "incurredThreeYears": 1800,
            "claimCountFiveYears": 2,
            "paidLossFiveYears": 1600,
            "incurredFiveYears": 2400,
            "lossRatioThreeYears": Decimal("0.1"),
            "lossRatioFiveYears": Decimal("0.08"),
            "largestLoss": 5000,
            "itemised": True,
            "mismatch": False,
        }

    def test_an_empty_loss_run_is_no_losses_and_none_at_all_is_unknown(self):
        assert get_fact_group("history", history=None, losses=[])["claimCountFiveYears"] == 0
        assert get_fact_group("history", history=None) == {}

    def test_a_loss_run_overrides_the_entered_history_and_the_mismatch_is_reported(self):
        history = get_fact_group("history", losses=[build_loss(10), build_loss(20)])
        assert (history["claimCountThreeYears"], history["mismatch"]) == (2, True)
        assert history["typed"] == {"claimCountThreeYears": 0, "paidLossThreeYears": 0}

    def test_an_undated_loss_does_not_fall_back_to_the_entered_history(self):
        assert "claimCountThreeYears" not in get_fact_group("history", losses=[build_loss(None)])

    def test_a_blank_reserve_is_unknown_unless_the_claim_is_closed(self):
        assert "incurredThreeYears" not in get_fact_group("history", losses=[build_loss(5, reserve=None)])
        assert (
            get_fact_group("history", losses=[build_loss(5, reserve=None, status="closed")])["incurredThreeYears"]
            == 100
        )

    def test_a_short_loss_run_leaves_earlier_years_unknown(self, operator):
        policy = PolicyFactory()
        start = timezone.localdate().replace(day=1, year=timezone.localdate().year - 3)
        actions.replace_losses(actor=operator, policy=policy, rows=[], period_start=start)
        history = gather_facts(policy).facts["history"]
        assert (history["claimCountThreeYears"], history.get("claimCountFiveYears")) == (0, None)

    def test_a_stale_loss_run_leaves_the_years_since_its_valuation_unknown(self, operator):
        policy = PolicyFactory()
        actions.replace_losses(
            actor=operator, policy=policy, rows=[], valued_on=date.fromisoformat(get_relative_date(-900))
        )
        snapshot = gather_facts(policy)
        assert snapshot.facts["history"] == {"itemised": True, "lossRunAgeDays": 900, "priorDecisions": []}
        assert get_relative_date(-900) in snapshot.get_unknown_reason("history.claimCountThreeYears")


class TestHazards:
    def get_flood_rating(self, *zones, **document):
        return get_fact_group(
            "disaster", **{"disaster": None} | document, locations=[{"zone": zone} for zone in zones]
        ).get("flood")

    def test_the_worst_location_counts_and_an_unrated_one_makes_only_non_severe_ratings_unknown(self):
        rate_zones(A="LOW", B="HIGH", C="RED", D="UNKNOWN")
        assert [self.get_flood_rating(*zones) for zones in ("AB", "AX", "BD", "CX")] == ["HIGH", None, None, "RED"]

    def test_an_entered_rating_does_not_lower_the_tables_rating(self):
        rate_zones(HARBOUR="HIGH")
        assert get_fact_group("disaster")["flood"] == "HIGH"

    def test_a_rating_of_unknown_is_omitted_from_the_facts(self):
        assert "flood" not in get_fact_group("disaster", disaster__flood="UNKNOWN")

    def test_a_stale_low_rating_is_unknown_and_a_stale_severe_rating_is_kept(self):
        disaster = get_fact_group("disaster", disaster__dataDate=get_relative_date(-2000), disaster__fire="RED")
        assert disaster == {"fire": "RED", "riskZone": "HARBOUR", "dataDate": get_relative_date(-2000), "ageDays": 2000}
        rate_zones(days_ago=2000, A="LOW")
        assert self.get_flood_rating("A") is None

    def test_the_latest_table_that_is_not_in_the_future_counts(self):
        for days_ago, rating in ((300, "RED"), (10, "MEDIUM"), (-30, "LOW")):
            rate_zones(days_ago=days_ago, A=rating)
        assert self.get_flood_rating("A") == "MEDIUM"

    @pytest.mark.parametrize(
        ("location", "rating"),
        [
            ({"county": "01001"}, "HIGH"),
            ({"county": "Autauga County", "state": "al"}, "HIGH"),
            ({"county": "autauga", "state": "Alabama"}, "HIGH"),
            ({"county": "Autaúga Co.", "state": "AL"}, "HIGH"),
            ({"county": "Autauga", "state": "TX"}, None),
            ({"postcode": "36003-1234", "country": "USA"}, "HIGH"),
            ({"postcode": "36003", "country": "DE"}, None),
            ({"postcode": "1001"}, None),
        ],
    )
    def test_a_county_is_found_by_code_name_or_postcode(self, operator, location, rating):
        county = {"kind": "COUNTY", "code": "1001", "name": "Autauga", "state": "AL", "state_name": "Alabama"}
        actions.save_hazards(
            actor=operator, rows=[county | {"peril": "composite", "rating": "HIGH", "data_date": get_relative_date(0)}]
        )
        actions.save_postcode_zones(actor=operator, rows=[{"postcode": "36003", "zone": "01001", "country": "US"}])
        assert get_fact_group("disaster", locations=[location]).get("composite") == rating


class TestAccumulation:
    def test_it_adds_all_teams_bound_business_with_overlapping_periods(self, make_user):
        make_user(teams=["north"])
        PolicyFactory(status="BOUND", quotation__sumInsured=1, team="north")
        PolicyFactory(status="BOUND", quotation__sumInsured=20, policy__startDate=None, policy__endDate=None)
        PolicyFactory(status="BOUND", policy__startDate=get_relative_date(-400), policy__endDate=get_relative_date(-35))
        PolicyFactory(status="BOUND", disaster__riskZone="HILLS")
        PolicyFactory(status="OPEN")
        expected = {"zone": "HARBOUR", "policyCount": 2, "bound": 21, "total": 321}
        assert get_fact_group("accumulation", quotation__sumInsured=300) == expected

    def test_it_leaves_out_the_expiring_policy_the_risk_itself_and_cancellations(self, operator):
        expiring, cancelled = PolicyFactory.create_batch(2, status="BOUND", policy__insuredName="Acme Ltd")
        actions.set_status(actor=operator, policy=cancelled, status="CANCELLED")
        renewal = {"renewalOf": expiring.policy_no, "policy__insuredName": "ACME"}
        renewal |= {"policy__startDate": get_relative_date(378), "policy__endDate": get_relative_date(743)}
        assert get_fact_group("accumulation", **renewal, status="BOUND")["total"] == 5_000_000

    def test_one_unknown_bound_value_makes_the_zone_unknown(self):
        PolicyFactory(status="BOUND", quotation=None)
        assert get_fact_group("accumulation") == {"zone": "HARBOUR", "policyCount": 1}

    def test_a_later_postcode_table_assigns_zones_to_business_that_is_already_bound(self, operator):
        rows = [{"postcode": "LE13 0HL", "totalValue": 7}, {"postcode": "N1 9GU", "totalValue": 900}]
        PolicyFactory(status="BOUND", disaster=None, quotation=None, locations=rows)
        zones = [{"postcode": "LE13", "zone": "Harbour"}, {"postcode": "N1", "zone": "Hills"}]
        actions.save_postcode_zones(actor=operator, rows=zones)
        assert get_fact_group("accumulation")["bound"] == 7


def test_clearance_finds_another_active_submission_regardless_of_spelling(operator):
    other_policy = PolicyFactory(policy__insuredName="ACME Mills, Ltd.", policy__address="4 Long Road")
    policy = PolicyFactory(policy__insuredName="Acme Mills", policy__address="4 long rd.")
    assert gather_facts(policy).facts["clearance"] == {"sameInsured": True, "sameAddress": True}
    actions.set_status(actor=operator, policy=other_policy, status="DECLINED")
    assert gather_facts(policy).facts["clearance"] == {"sameInsured": False, "sameAddress": False}


@pytest.mark.parametrize("own_fields", [{"policy__address": "9 Dock Rd, Hull"}, {"locations": [DOCK_LOCATION]}])
@pytest.mark.parametrize("other_fields", [{"policy__address": "9 DOCK ROAD HULL"}, {"locations": [DOCK_LOCATION]}])
def test_clearance_compares_the_addresses_of_locations_too(operator, own_fields, other_fields):
    policy = PolicyFactory(**own_fields)
    PolicyFactory(locations=[DOCK_LOCATION | {"city": "Leith"}])
    assert gather_facts(policy).facts["clearance"]["sameAddress"] is False
    other_policy = PolicyFactory(**other_fields)
    assert gather_facts(policy).facts["clearance"]["sameAddress"] is True
    assert list(find_clearance_matches(operator, policy)) == [other_policy]


def test_a_red_rating_with_an_unrated_location_refers_a_case_that_the_rules_pass(operator):
    rate_zones("fire", A="RED", B="LOW")
    publish_guideline()
    rule = {"code": "FIRE", "when": "disaster.fire == 'EXTREME'", "decision": "REJECT", "reason": "Extreme fire risk."}
    publish_rules(rules=[rule | {"scoreImpact": 50, "severity": "HIGH", "priority": 1}])
    for zones, expected_floors in (("AB", []), ("AX", ["PARTLY_RATED"])):
        policy = PolicyFactory(disaster=None, locations=[{"zone": zone, "tiv": 2_500_000} for zone in zones])
        document = evaluate_policy(policy).document
        assert [floor["code"] for floor in document["floors"]] == expected_floors
        assert document["decision"] == ("MANUAL_REVIEW" if expected_floors else "APPROVE")


def test_an_evaluations_locations_persist_after_changes_and_are_stored_once(operator):
    set_rate("GBP/USD", "2", days_ago=5)
    rate_zones(A="RED")
    policy = PolicyFactory(locations=[{"zone": "A", "buildingValue": 10, "currency": "GBP", "construction": "5050"}])
    first_snapshot = gather_facts(policy)
    assert (gather_facts(policy).schedule_sha256, Snapshot.objects.count()) == (first_snapshot.schedule_sha256, 2)

    set_rate("GBP/USD", "3")
    later_snapshot = gather_facts(policy)
    assert (later_snapshot.submission_sha256, Snapshot.objects.count()) == (first_snapshot.submission_sha256, 3)
    actions.replace_locations(actor=operator, policy=policy, rows=[])
    assert gather_facts(policy).submission_sha256 != first_snapshot.submission_sha256
    [location] = facts.load_locations(first_snapshot.schedule_sha256)
    assert (location["totalValue"], location["hazard"]["flood"], location["constructionClass"]) == (20, "RED", "WOOD")


def create_varied_policies():
    set_rate("GBP/USD", "1.3")
    rate_zones(A="HIGH")
    rows = [{"zone": "A", "buildingValue": 9, "area": 2, "areaUnit": "SQM", "yearBuilt": 1950, "currency": "GBP"}]
    bound_policy = PolicyFactory(status="BOUND", locations=rows, quotation__currency="GBP")
    return [
        bound_policy,
        PolicyFactory(locations=rows, losses=[build_loss(5)], survey__surveyDate=get_relative_date(-3)),
        PolicyFactory(locations=rows, renewalOf=bound_policy.policy_no),
        PolicyFactory(quotation=None, history=None, survey=None, disaster=None),
    ]


def test_every_fact_is_in_the_catalog():
    for snapshot in map(gather_facts, create_varied_policies()):
        paths = {f"{name}.{key}" for name, values in snapshot.facts.items() for key in values}
        for location in facts.load_locations(snapshot.schedule_sha256):
            paths |= {f"location.{key}" for key in location.keys() - {"hazard"}}
        assert {path for path in paths if not catalog.find_fact(path)} <= catalog.DETAILS.keys()


@pytest.mark.parametrize("path", [*{path.partition(".")[0]: path for path in catalog.FACTS}.values(), "location.zone"])
def test_a_stream_gives_the_facts_that_an_evaluation_gets(path):
    expected = {policy.pk: gather_facts(policy) for policy in create_varied_policies()}
    streamed = list(facts.stream_facts(Policy.objects.all(), currency="USD", today=timezone.localdate(), paths=[path]))
    assert [pk for pk, *_ in streamed] == list(expected)
    for pk, streamed_facts, load_locations in streamed:
        assert streamed_facts and streamed_facts == {name: expected[pk].facts[name] for name in streamed_facts}
        if path == "location.zone":
            assert load_locations() == facts.load_locations(expected[pk].schedule_sha256)


def test_gathering_never_reads_the_locations():
    policy = PolicyFactory(locations=[{"postcode": number, "totalValue": 1} for number in range(1, 300)])
    with capture_sql() as statements:
        assert gather_facts(policy).facts["locations"]["totalValue"] == 299
    assert not any("book_location" in sql for sql in statements)
    assert len(statements) <= 6


def test_figures_at_the_limits_are_computed():
    set_rate("GBP/USD", 10**9)
    max_amount, min_amount = 10**15, Decimal("0.000001")
    location = {"buildingValue": max_amount, "area": min_amount, "areaUnit": "SQFT", "currency": "GBP"}
    snapshot = gather_facts(
        PolicyFactory(
            quotation__premium=min_amount, locations=[location], losses=[build_loss(1, max_amount, currency="GBP")]
        )
    )
    assert snapshot.facts["history"]["lossRatioFiveYears"] == 2 * 10**29
    assert facts.load_locations(snapshot.schedule_sha256)[0]["valuePerSqFt"] == 10**30


def test_the_largest_accumulations_are_those_of_the_readers_teams(make_user, auditor):
    north_user = make_user(teams=["north"])
    PolicyFactory(status="BOUND", team="north", quotation__sumInsured=7)
    PolicyFactory(status="BOUND", disaster=None, quotation=None, locations=[{"postcode": "N1 9GU", "totalValue": 9}])
    harbour = {"name": "HARBOUR", "value": 7, "complete": True}
    assert queries.list_largest_accumulations(north_user, currency="USD") == [harbour]
    names = [accumulation["name"] for accumulation in queries.list_largest_accumulations(auditor, currency="USD")]
    assert names == ["Postcode •••", "HARBOUR"]


def test_accumulations_have_readable_names_and_count_a_renewed_risk_once(operator):
    actions.save_postcode_zones(actor=operator, rows=[{"postcode": "10001", "zone": "36061"}])
    county = {"kind": "COUNTY", "code": "36061", "name": "New York", "peril": "flood", "rating": "LOW"}
    actions.save_hazards(actor=operator, rows=[county | {"data_date": get_relative_date(0)}])
    locations = [{"county": "St. Louis", "state": "MO"}, {"postcode": "02134-1000"}, {"postcode": "10001"}]
    PolicyFactory(
        status="BOUND",
        disaster=None,
        quotation=None,
        locations=[location | {"totalValue": 9} for location in locations],
    )
    common = {"status": "BOUND", "disaster__riskZone": "Foundry Park", "policy__insuredName": "Acme"}
    expiring = PolicyFactory(**common)
    PolicyFactory(
        **common,
        renewalOf=expiring.policy_no,
        policy__startDate=get_relative_date(378),
        policy__endDate=get_relative_date(743),
    )
    assert {
        accumulation["name"]: accumulation["value"]
        for accumulation in queries.list_largest_accumulations(operator, currency="USD")
    } == {
        "Foundry Park": 5_000_000,
        **dict.fromkeys(["St. Louis, MO", "Postcode 02134", "Postcode 10001", "New York (36061)"], 9),
    }
