"""Placeholders, incomparable keys and unscheduled value never read as a safe location."""

import pytest
from django.db import connection

from tests.underwriting.book.factories import PolicyFactory, capture_sql, gather_facts, get_relative_date
from tests.underwriting.facts.test_accumulation import (
    LARGE_BOUND_POLICY,
    NO_ZONE,
    build_schedule,
    get_bound_accumulation,
)
from underwriting import facts
from underwriting.book import actions
from underwriting.geo.placeholders import is_placeholder

pytestmark = pytest.mark.usefixtures("operator")

MONROE = {"kind": "COUNTY", "name": "Monroe", "state": "FL"}
POSTCODE = {"kind": "POSTCODE", "code": "70112"}


@pytest.fixture
def rate_areas(operator):
    def save_ratings(*areas):
        rows = [{"peril": "flood", "rating": "EXTREME", "data_date": get_relative_date(-5)} | area for area in areas]
        actions.save_hazards(actor=operator, rows=rows)

    return save_ratings


def build_risk(**location):
    return build_schedule(5_000_000, **location)


def test_a_risk_without_a_zone_or_schedule_is_referred_and_a_typed_zone_is_not(desk_client, rate_areas):
    assert desk_client.get_decision(**NO_ZONE) == "APPROVE"
    rate_areas(MONROE, POSTCODE)
    assert desk_client.list_blocking(**NO_ZONE) == {"HAZARD_UNCONFIRMED"}
    assert desk_client.list_blocking(disaster__riskZone="TBC") == {"HAZARD_UNCONFIRMED"}
    assert desk_client.get_decision() == "APPROVE"


@pytest.mark.parametrize(
    ("areas", "risk", "expected"),
    [
        ([MONROE], build_risk(county="Monroe County, FL"), "EXTREME"),
        ([MONROE], build_risk(county="Monroe, FL", state="FL"), "EXTREME"),
        ([MONROE], build_risk(county="Monroe (Florida)"), "EXTREME"),
        ([MONROE], build_risk(county="County of Monroe", state="FL"), "EXTREME"),
        ([MONROE], build_risk(county="FL Monroe"), None),
        ([MONROE], build_risk(county="Monroe County, Florida, USA"), None),
        ([MONROE], build_risk(county="Monroe, Fla."), None),
        ([MONROE], {"disaster__riskZone": "Monroe County, FL"}, None),
        ([MONROE], build_risk(county="Monroe, NY"), "LOW"),
        ([{"kind": "COUNTY", "name": "Monroe County, FL"}], build_risk(county="Monroe", state="Florida"), "EXTREME"),
        ([{"kind": "COUNTY", "name": "Bristol, City of"}], build_risk(county="Bristol, City of"), "EXTREME"),
        ([MONROE | {"name": "County of Monroe"}], build_risk(county="County of Monroe", state="FL"), "EXTREME"),
        ([MONROE | {"name": "Wayne", "state": "NE"}], build_risk(county="Wayne", state="NE"), "EXTREME"),
        ([MONROE | {"name": "Harris", "state": "TX"}], build_risk(county="Harrison", state="TX"), "LOW"),
        ([MONROE, POSTCODE], build_risk(postcode="33040"), None),
        ([MONROE], build_risk(county="12087"), None),
        ([MONROE | {"code": "12087"}], build_risk(county="36055"), "LOW"),
        ([POSTCODE], build_risk(county="Orleans", state="LA"), None),
        ([POSTCODE], build_risk(postcode="10001"), "LOW"),
        ([POSTCODE], build_risk(postcode="00000"), None),
        ([MONROE], build_risk(postcode="10001", state="NY"), "LOW"),
        ([MONROE | {"country": "US"}], build_risk(postcode="LE13 0HL", country="GB"), "LOW"),
        ([MONROE, POSTCODE | {"rating": "LOW"}], build_risk(postcode="70112"), "LOW"),
        ([MONROE], build_risk(postcode="10001", zone="HILLS"), "LOW"),
        ([MONROE], build_risk(postcode="10001") | {"disaster__riskZone": "HILLS"}, "LOW"),
        ([MONROE], build_risk(zone="Unknown"), None),
        ([MONROE], build_risk(county="N/A", state="FL"), None),
    ],
)
def test_a_lookup_is_unknown_unless_its_keys_were_compared(rate_areas, areas, risk, expected):
    rate_areas(*areas)
    assert gather_facts(PolicyFactory(**risk)).facts["disaster"].get("flood") == expected


def test_a_released_county_key_with_a_state_is_unconfirmed(rate_areas):
    rate_areas(MONROE)
    policy = PolicyFactory(**build_risk(county="Monroe County, FL"))
    with connection.cursor() as cursor:
        cursor.execute("UPDATE book_schedule SET places = replace(places::text, ',FL', 'FL')::jsonb")
    assert gather_facts(policy).facts["disaster"]["unconfirmedRatings"] == "flood=EXTREME"


def test_equivalent_spellings_keep_each_location_aligned_with_its_rating(rate_areas):
    rate_areas(MONROE)
    counties = ["Monroe, FL", "Monroe County, FL", "Monroe FL", "TBC", "N/A", "Kings, NY"]
    policy = PolicyFactory(locations=[{"county": county, "totalValue": 1} for county in counties])
    locations = facts.load_locations(gather_facts(policy).schedule_sha256)
    assert [location["hazard"]["flood"] for location in locations] == ["EXTREME"] * 3 + ["LOW"] * 3


def test_severe_rows_are_read_in_the_same_statement_as_the_ratings(rate_areas):
    rate_areas(MONROE)
    policy = PolicyFactory(**build_risk(postcode="33040"))
    with capture_sql() as sent:
        gather_facts(policy)
    assert sum("book_hazardrating" in sql for sql in sent) == 1


@pytest.mark.parametrize("placeholder", ["TBC", "Unknown", "n/a", "待定", "-", "Zone to be advised"])
def test_a_placeholder_is_no_zone_in_accumulation(placeholder):
    PolicyFactory(status="BOUND", quotation__sumInsured=100)
    risks = [{"disaster__riskZone": placeholder}, build_risk(zone=placeholder), build_risk(county=placeholder)]
    assert [get_bound_accumulation(**risk) for risk in risks] == [100] * 3
    PolicyFactory(status="BOUND", quotation__sumInsured=20, disaster__riskZone=placeholder)
    assert get_bound_accumulation() == 120


def test_a_county_with_its_state_accumulates_with_other_spellings():
    PolicyFactory(status="BOUND", **build_risk(county="Monroe", state="FL"))
    counties = ["Monroe, FL", "Monroe County, Florida", "Kings"]
    assert [get_bound_accumulation(**build_risk(county=county, state="FL")) for county in counties] == [
        5_000_000,
        5_000_000,
        0,
    ]


def test_a_placeholder_is_not_an_insured(desk_client):
    for name in ("To be confirmed", "Name TBC", "TBA Ltd", "Not yet known", "被保险人待确认", "ＴＢＣ", "???"):
        assert desk_client.list_blocking(policy__insuredName=name) == {"INSURED_UNKNOWN"}, name


@pytest.mark.parametrize("name", ["TBC Bank", "Nana", "Unknown Worlds", "X", "0", "Nile", "无锡", "Napa"])
def test_a_real_name_is_not_a_placeholder(name):
    assert not is_placeholder(name)


def test_value_beyond_a_single_location_is_unplaced(desk_client):
    desk_client.create(**LARGE_BOUND_POLICY | build_schedule(2_000_000, zone="HILLS"))
    assert desk_client.get_decision() == "MANUAL_REVIEW"


@pytest.mark.parametrize(
    ("risk_zone", "scheduled_value", "expected"),
    [(None, 2, 98), (None, 89, 11), (None, 90, 0), ("hills", 2, 0), ("DOCKS", 2, 98), ("TBC", 2, 98)],
)
def test_an_excess_is_placed_only_if_modest_or_in_the_typed_zone(risk_zone, scheduled_value, expected):
    locations = [{"zone": "HILLS", "totalValue": scheduled_value}]
    PolicyFactory(status="BOUND", quotation__sumInsured=100, disaster__riskZone=risk_zone, locations=locations)
    assert (get_bound_accumulation(), get_bound_accumulation(disaster__riskZone="HILLS")) == (expected, 100)
