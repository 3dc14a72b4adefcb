"""A hazard rating is unknown if the lookup cannot compare its keys, regardless of the manually entered rating."""

import pytest

from governance.admin.base import build_admin_url
from tests.underwriting.book.factories import PolicyFactory, gather_facts, get_relative_date, rate_zones
from underwriting import facts
from underwriting.book import actions
from underwriting.book.models import PostcodeZone

MONROE = {"kind": "COUNTY", "name": "Monroe", "state": "FL"}


@pytest.fixture
def rate_area(operator):
    def save_area_rating(**area):
        row = {"kind": "POSTCODE", "peril": "flood", "rating": "EXTREME", "data_date": get_relative_date(-5)} | area
        actions.save_hazards(actor=operator, rows=[row])

    return save_area_rating


def build_schedule(**location):
    return [{"totalValue": 5_000_000, **location}]


@pytest.mark.parametrize("location", [{"address": "1 Quay Street"}, {"postcode": "99999"}, {"zone": "HILLS"}])
def test_the_entered_zone_is_looked_up_in_addition_to_locations(desk_client, location):
    rate_zones(HARBOUR="EXTREME")
    result = desk_client.evaluate(locations=build_schedule(**location))
    assert [hit["code"] for hit in result["ruleHits"]] == ["SEVERE_FLOOD"]


def test_a_location_without_a_zone_takes_the_rating_of_the_entered_zone(operator):
    rate_zones(HARBOUR="EXTREME")
    policy = PolicyFactory(locations=build_schedule(address="1 Quay Street"))
    assert facts.load_locations(gather_facts(policy).schedule_sha256)[0]["hazard"]["flood"] == "EXTREME"


@pytest.mark.parametrize(
    ("area", "location", "expected"),
    [
        ({"code": "LE13"}, {"postcode": "LE130HL"}, "EXTREME"),
        ({"code": "LE13 0"}, {"postcode": "le130hl"}, "EXTREME"),
        ({"code": "LE1"}, {"postcode": "LE130HL"}, "LOW"),
        ({"code": "N19"}, {"postcode": "N1 9GU"}, "LOW"),
        ({"code": "70112"}, {"postcode": "701121234"}, "EXTREME"),
        ({"code": "70112"}, {"postcode": "LA 70112"}, "EXTREME"),
        ({"code": "70112"}, {"postcode": "70112–1234"}, "EXTREME"),
        ({"code": "02134"}, {"postcode": "021341000"}, "EXTREME"),
        ({"code": "02134-1000"}, {"postcode": "021341000"}, "EXTREME"),
        ({"code": "701121234"}, {"postcode": "70112-1234"}, "EXTREME"),
        ({"code": "K1A"}, {"postcode": "K1A0B1"}, "EXTREME"),
        ({"code": "1012"}, {"postcode": "1012AB"}, "EXTREME"),
        ({"code": "LE13 0HL"}, {"postcode": "LE13"}, None),
        ({"code": "70112"}, {"zone": "70112"}, None),
        ({"code": "LE13", "country": "GB"}, {"postcode": "LE13 0HL", "country": "EN"}, "EXTREME"),
        ({"kind": "ZONE", "code": "Foundry Park"}, {"zone": "foundry-park"}, "EXTREME"),
        ({"kind": "ZONE", "code": "1.1"}, {"zone": "11"}, "LOW"),
        (MONROE, {"county": "Monroe", "state": "Florida"}, "EXTREME"),
        (MONROE, {"county": "Monroe", "state": "US-FL"}, "EXTREME"),
        (MONROE | {"state": "Florida"}, {"county": "Monroe County", "state": "fl"}, "EXTREME"),
        (MONROE | {"name": "宝安区", "state": "广东省"}, {"county": "宝安区", "state": "Guangdong"}, "EXTREME"),
        (MONROE, {"county": "Monroe"}, None),
        (MONROE, {"county": "Monroe", "state": "Fla."}, None),
        (MONROE, {"county": "Monroe", "state": "New York"}, "LOW"),
        (MONROE | {"rating": "LOW"}, {"county": "Monroe"}, "LOW"),
    ],
)
def test_keys_are_compared_across_spellings(rate_area, area, location, expected):
    rate_area(**area)
    snapshot = gather_facts(PolicyFactory(locations=build_schedule(**location)))
    assert snapshot.facts["disaster"].get("flood") == expected
    assert facts.load_locations(snapshot.schedule_sha256)[0]["hazard"].get("flood") == expected


def test_an_unconfirmed_severe_rating_refers_although_no_rule_reads_the_peril(desk_client, rate_area):
    rate_area(**MONROE, peril="hurricane")
    assert desk_client.list_blocking(locations=build_schedule(county="Monroe")) == {"HAZARD_UNCONFIRMED"}
    assert desk_client.get_decision(locations=build_schedule(county="Monroe", state="NY")) == "APPROVE"


def test_a_location_without_any_key_may_lie_in_any_severe_area(desk_client, rate_area):
    risk = {"disaster__riskZone": None, "locations": build_schedule(address="1 Canal Street")}
    assert desk_client.get_decision(**risk) == "APPROVE"
    rate_area(code="70112")
    assert desk_client.get_decision(**risk) == "MANUAL_REVIEW"


def test_saving_one_postcode_zone_keeps_the_others_and_an_import_replaces_them(web, senior, command, tmp_path):
    client = web(senior)
    for zone in "AB":
        assert client.post(build_admin_url(PostcodeZone, "add"), {"postcode": "10001", "zone": zone}).status_code == 302
    client.post(build_admin_url(PostcodeZone.objects.get(zone="B")), {"postcode": "10001", "zone": "C"})
    assert set(PostcodeZone.objects.values_list("zone", flat=True)) == {"A", "C"}
    (path := tmp_path / "zones.csv").write_text("Postcode,Zone,Flood\n10001,D,Low\n")
    command("import_hazards", path, "--date", get_relative_date(0))
    assert PostcodeZone.objects.get().zone == "D"
