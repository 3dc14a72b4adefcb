"""Books of policies, hazard tables and exchange rates."""

import json
from datetime import date
from decimal import Decimal

import pytest

from common.errors import DeskError
from common.jsonio import dumps
from tests.underwriting.book.factories import PolicyDocumentFactory, gather_facts, get_relative_date
from tests.underwriting.intake.conftest import summarize_import
from tests.underwriting.intake.files import EXAMPLES
from underwriting.book.models import ExchangeRate, HazardRating, Policy, PostcodeZone

DATA_DATE = "2026-06-30"


def build_json_documents(*policy_numbers):
    return [dumps(PolicyDocumentFactory(policy__policyNo=policy_no)).decode() for policy_no in policy_numbers]


@pytest.mark.parametrize(
    "encode_documents",
    [
        lambda docs: "\r\n".join(docs).encode("utf-8-sig"),
        lambda docs: f"[{','.join(docs)}]".encode("utf-16"),
        lambda docs: json.dumps({"policies": list(map(json.loads, docs))}, indent=2).encode(),
    ],
)
def test_policy_documents_load_from_json_and_json_lines(import_content, encode_documents):
    content = encode_documents(build_json_documents("A", "B"))
    assert import_content("book", content, team="south")["policies"] == {"created": 2, "updated": 0, "unchanged": 0}
    assert import_content("book", content, team="south")["policies"]["unchanged"] == 2
    assert Policy.objects.get(policy_no="B").team_id == "south"


def test_one_bad_document_stops_the_whole_book(import_content):
    with pytest.raises(DeskError, match="Line 2"):
        import_content("book", "\n".join([*build_json_documents("A"), '{"policy": ']))
    with pytest.raises(DeskError, match="Document 2"):
        import_content(
            "book",
            "\n".join([*build_json_documents("A"), '{"policy": {"policyNo": "B"}, "quotation": {"premium": "much"}}']),
        )
    assert not Policy.objects.filter(policy_no="A").exists()


def test_a_table_makes_a_policy_of_each_row(run_json_command):
    assert (
        summarize_import(run_json_command("import_book", EXAMPLES / "book.csv", "--product", "SME"))
        == "2 USD 14350000 CNY 65505000"
    )
    policy = Policy.objects.get(policy_no="S-200")
    assert (policy.product_code, policy.start_date) == ("SME", date(2027, 4, 1))
    assert (policy.quotation.rate, policy.quotation.currency) == (Decimal("0.0012"), "CNY")


def test_a_table_of_the_documents_fields_gives_the_same_facts_as_a_document(import_content):
    document = PolicyDocumentFactory(policy__policyNo="A")
    row = {name: "" if value == [] else str(value) for part in document.values() for name, value in part.items()}
    import_content("book", ",".join(row) + "\n" + ",".join(f'"{value}"' for value in row.values()))
    assert import_content("book", dumps(document))["policies"]["unchanged"] == 1


def test_a_table_keeps_the_facts_that_it_does_not_give(import_content, policy):
    import_content("book", "保单号,保费\nP-1,7000", product="OTHER")
    facts = gather_facts(policy).facts
    assert (facts["policy"]["productCode"], facts["quotation"]["premium"]) == ("PROPERTY", 7000)
    assert facts["quotation"]["sumInsured"] == 5_000_000


@pytest.mark.parametrize(
    ("heading", "cell"), [("Rate", "0.12%"), ("费率（‰）", "1.2"), ("Rate %", "0.12"), ("Rate", "0.0012")]
)
def test_a_rate_is_kept_as_a_fraction(import_content, heading, cell):
    import_content("book", f"Policy no,{heading}\nA,{cell}")
    assert Policy.objects.get(policy_no="A").quotation.rate == Decimal("0.0012")


def test_an_oed_file_makes_a_policy_of_each_account(import_content):
    result = import_content(
        "book", "AccNumber,LocNumber,BuildingTIV,LocCurrency\nA,1,1000,GBP\nB,1,2000,GBP\nA,2,500,GBP"
    )
    assert (summarize_import(result), result["policies"]["created"]) == ("3 GBP 3500", 2)
    assert Policy.objects.get(policy_no="A").locations.count() == 2


def get_stored_ratings():
    return set(HazardRating.objects.values_list("kind", "code", "peril", "rating"))


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("Zone,Flood,Sink hole risk\nZ1,High,Very low", {"date": DATA_DATE}),
        (f"Risk zone,Peril,Rating,As of\nZ1,flood,HIGH,{DATA_DATE}\nZ1,Sink hole,LOW,{DATA_DATE}", {}),
        ("数据日期：2026年6月30日\n风险区域,洪水风险等级,sinkHole\nZ1,高风险,低", {}),
        ("Zone,Hazard,Level\nZ1,Flood,4\nZ1,sink_hole,1", {"date": DATA_DATE, "rating": ["4=high", "1=LOW"]}),
    ],
)
def test_hazard_tables_load_wide_or_long(import_content, text, choices):
    import_content("hazards", text, **choices)
    assert get_stored_ratings() == {("ZONE", "Z1", "flood", "HIGH"), ("ZONE", "Z1", "sinkHole", "LOW")}
    assert str(HazardRating.objects.first().data_date) == DATA_DATE


@pytest.mark.parametrize(
    ("text", "choices", "expected_hint"),
    [
        ("Zone,Flood\nZ1,High", {}, "--date"),
        ("Zone,Rating\nZ1,High", {"date": DATA_DATE}, "--peril"),
        ("Zone,Flood\nZ1,4", {"date": DATA_DATE}, "cell B2, “4”.*--rating"),
    ],
)
def test_a_hazard_table_that_lacks_something_says_how_to_supply_it(import_content, text, choices, expected_hint):
    with pytest.raises(DeskError, match=expected_hint):
        import_content("hazards", text, **choices)


def test_a_column_may_say_what_kind_of_area_each_code_is(import_content):
    import_content("hazards", "Area type,Code,Flood\npostcode,LE13,High\ncounty,25027,Low\nzone,Z1,Red", date=DATA_DATE)
    assert {rating[:2] for rating in get_stored_ratings()} == {
        ("POSTCODE", "LE13"),
        ("COUNTY", "25027"),
        ("ZONE", "Z1"),
    }


def test_a_location_finds_its_county_in_the_national_risk_index(run_json_command, import_content, policy, shared_data):
    assert (
        run_json_command(
            "import_hazards", shared_data / "hazard/NRI_Table_Counties.csv", "--date", get_relative_date(-30)
        )["rows"]
        == 3142
    )
    import_content("hazards", "ZIP,County FIPS\n90001,6037")
    import_content("locations", "Loc,ZIP,TIV\n1,90001,1000")
    assert PostcodeZone.objects.get().zone == "06037"
    assert set(HazardRating.objects.values_list("peril", flat=True)) == {"composite"}
    assert gather_facts(policy).facts["disaster"]["composite"] == "EXTREME"


@pytest.mark.parametrize(
    ("text", "choices"),
    [
        ("cur_from,cur_to,roe\nEUR,USD,1.085", {"date": DATA_DATE}),
        (f"Pair;Date;Mid\nEUR/USD;{DATA_DATE};1,0850", {}),
        (f"Currency,Rate to USD,Date\nEUR,1.085,{DATA_DATE}", {}),
        (f"Currency,Units per EUR,Date\nUSD,1.085,{DATA_DATE}", {}),
        (f"Currency,Rate,Date\nEUR,1.085,{DATA_DATE}\nUSD,1,{DATA_DATE}", {"to": "USD"}),
        (f"Date,USD,CYP\n{DATA_DATE},1.085,N/A", {"from": "EUR"}),
        (f"日期,100欧元/美元\n{DATA_DATE},108.5", {}),
        (f"原币种,目标币种,汇率,日期\n欧元,美元,108.5,{DATA_DATE}", {"unit": "100"}),
    ],
)
def test_rate_tables_load_in_their_usual_layouts(import_content, text, choices):
    for _repeat in range(2):
        import_content("rates", text, **choices)
    rate = ExchangeRate.objects.get()
    assert (str(rate), rate.rate) == (f"EUR/USD {DATA_DATE}", Decimal("1.085"))


@pytest.mark.parametrize(
    ("text", "expected_hint"),
    [
        ("Currency,Rate\nEUR,1.1", "which way.*--to"),
        ("From,To,Rate\nUSD,CNY,710.5", "--unit 100"),
        ("From,To,Rate\nEUR,USD,0", "cannot be an exchange rate"),
        ("From,To,Rate\nEUR,USD,1.1\nEUR,USD,1.2", "another rate"),
    ],
)
def test_an_ambiguous_or_invalid_rate_stops_the_import(import_content, text, expected_hint):
    with pytest.raises(DeskError, match=expected_hint):
        import_content("rates", text, date=DATA_DATE)
    assert not ExchangeRate.objects.exists()


def test_a_register_gives_its_period_and_rate_and_its_cover_flags_are_not_hazard_ratings(import_content):
    import_content(
        "book",
        "Policy No,Period of Insurance,TIV,Rate per $100,Flood,Status\nD1,01/04/2025 to 31/03/2026,1000,0.15,Y,Expired",
    )
    policy = Policy.objects.get(policy_no="D1")
    facts = gather_facts(policy).facts
    assert (policy.status, policy.start_date.isoformat(), policy.end_date.isoformat()) == (
        "BOUND",
        "2025-04-01",
        "2026-03-31",
    )
    assert (facts["quotation"]["rate"], facts["disaster"]) == (Decimal("0.0015"), {})


def test_a_crosswalk_links_postcodes_to_numbered_counties(import_content):
    import_content("hazards", "ZIP,COUNTY,RES_RATIO\n501,36103,1")
    assert list(PostcodeZone.objects.values_list("postcode", "zone")) == [("00501", "36103")]


def test_a_rate_may_be_headed_as_units_per_pound(import_content, operator):
    import_content("rates", "Country,Currency Code,Currency Units per £1,Start date\nCanada,CAD,1.8,2026-12-01")
    rate = ExchangeRate.objects.get()
    assert (rate.from_currency, rate.to_currency, rate.rate) == ("GBP", "CAD", Decimal("1.8"))
