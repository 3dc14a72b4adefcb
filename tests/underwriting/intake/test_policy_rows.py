"""The locations, losses and gaps that importing a schedule or loss run creates on a policy."""

from datetime import date
from decimal import Decimal

import pytest
from django.db import DatabaseError, connection, transaction
from django.test.utils import CaptureQueriesContext

from common.errors import DeskError
from governance.models import AuditEvent
from tests.underwriting.book.factories import gather_facts
from tests.underwriting.intake.conftest import list_finding_cells, summarize_import
from tests.underwriting.intake.files import EXAMPLES
from underwriting.book.models import ImportBatch

INCOMPLETE_SCHEDULE = (
    "Total insured value,450000\nNumber of locations,3\n\nLoc,Address,TIV\n1,1 Ash St,100000\n2,2 Elm St,200000"
)


def test_a_location_keeps_its_details(run_json_command, policy):
    run_json_command("import_locations", EXAMPLES / "schedule-zh.csv", "--policy", "P-1")
    location = policy.locations.get(number="2")
    assert (location.postcode, location.construction, location.year_built) == ("050000", "钢结构", 2018)
    assert (location.area, location.area_unit, location.source) == (6500, "SQM", "schedule-zh!5")
    assert (location.building_value, location.contents_value) == (11_000_000, 8_000_000)
    assert location.business_interruption_value is None


def test_a_dry_run_saves_nothing(run_json_command, policy):
    result = run_json_command("import_locations", EXAMPLES / "schedule-en.csv", "--policy", "P-1", "--dry-run")
    assert summarize_import(result) == "3 USD 14350000"
    assert not policy.locations.exists()
    assert not ImportBatch.objects.exists()


def test_a_repeated_import_is_idempotent_and_the_original_cannot_be_deleted(import_content, policy):
    first_result, second_result = (
        import_content("locations", INCOMPLETE_SCHEDULE),
        import_content("locations", INCOMPLETE_SCHEDULE),
    )
    assert (second_result["id"], second_result["changed"], policy.locations.count(), policy.gaps.count()) == (
        first_result["id"],
        False,
        2,
        2,
    )
    assert ImportBatch.objects.get().content == INCOMPLETE_SCHEDULE.encode()
    assert AuditEvent.objects.filter(action="import.completed").count() == 1
    with pytest.raises(DatabaseError), transaction.atomic():
        ImportBatch.objects.all().delete()


def test_a_gap_stays_open_until_the_missing_locations_are_added(import_content, policy):
    assert [(issue["cell"], issue["gap"]) for issue in import_content("locations", INCOMPLETE_SCHEDULE)["issues"]] == [
        ("B1", True),
        ("B2", True),
    ]
    assert len(gather_facts(policy).gaps) == 2
    for _repeat in range(2):
        import_content("locations", "Loc,Address,TIV\n3,3 Oak St,150000", add=True)
    assert (policy.locations.count(), gather_facts(policy).gaps) == (3, [])


def test_adding_a_file_that_partly_repeats_the_schedule_is_refused(import_content):
    import_content("locations", INCOMPLETE_SCHEDULE)
    with pytest.raises(DeskError, match="already has the row at file!2"):
        import_content("locations", "Loc,Address,TIV\n2,2 Elm St,200000\n3,3 Oak St,150000", add=True)


def test_a_placeholder_value_leaves_the_amount_unknown(import_content, policy):
    result = import_content("locations", "Loc,Address,Building,Contents\n1,1 Ash St,100000,TBD")
    assert list_finding_cells(result, "VALUE_UNKNOWN") == ["D2"]
    assert "totalValue" not in gather_facts(policy).facts["locations"]


def test_possible_duplicate_rows_are_flagged_and_kept(import_content):
    result = import_content("locations", "Loc,Address,TIV\n1,1 Ash St,1000\n2,1 Ash St,1000\n3,1 Ash St,5000")
    assert (summarize_import(result), list_finding_cells(result, "LOOKS_ALIKE")) == ("3 USD 7000", ["B3"])


def test_a_value_far_from_the_others_for_its_area_is_flagged(import_content):
    result = import_content("locations", "Loc,Sq ft,Building value\n1,1000,150000\n2,1000,160000\n3,1000,1500")
    assert list_finding_cells(result, "VALUE_PER_AREA") == ["C4"]


def test_command_options_resolve_what_the_file_does_not_specify(run_json_command, policy, tmp_path):
    file = tmp_path / "odd.csv"
    file.write_text("Where,Widgets,Gadgets\nA,10,5\nB,20,5\nC,99,99")
    options = ["--column", "A=name", "--column", "Widgets=building", "--skip-rows", "4", "--unit", "1000"]
    result = run_json_command("import_locations", file, "--policy", "P-1", "--currency", "gbp", *options)
    assert (summarize_import(result), list_finding_cells(result, "LEFT_OUT")) == ("2 GBP 30000", ["A4"])


def test_queries_do_not_grow_with_rows(import_content):
    query_counts = []
    for row_count in (3, 5, 500):
        with CaptureQueriesContext(connection) as queries:
            import_content(
                "locations", "Loc,Address,TIV\n" + "\n".join(f"{n},{n} Ash St,{1000 + n}" for n in range(row_count))
            )
        query_counts.append(len(queries))
    assert query_counts[1] == query_counts[2]


def test_a_claim_keeps_its_details(import_content, policy):
    import_content("losses", (EXAMPLES / "loss-run-en.csv").read_bytes())
    claims = list(policy.losses.order_by("pk").values_list("claim_number", "loss_date", "status", "paid", "reserve"))
    assert claims[1:] == [
        ("C-2231", date(2024, 3, 18), "CLOSED", Decimal("7250.5"), 0),
        ("C-3107", date(2026, 8, 2), "OPEN", 10_000, 55_000),
    ]


def test_an_empty_loss_run_means_no_losses_and_none_at_all_means_unknown(import_content, policy):
    assert "claimCountThreeYears" not in gather_facts(policy).facts.get("history", {})
    import_content("losses", "Claim no,Date of loss,Paid,Reserve")
    assert gather_facts(policy).facts["history"]["claimCountThreeYears"] == 0


def test_day_and_month_are_never_guessed(import_content, policy):
    ambiguous_csv = "Claim,Date of loss,Paid\nA,01/02/2025,100"
    with pytest.raises(DeskError, match=r"cell B2, “01/02/2025”.*--date-order"):
        import_content("losses", ambiguous_csv)
    for text, choices, expected in (
        ("赔案号,出险日期,赔款\nA,24/07/15,100", {}, date(2024, 7, 15)),
        ("賠案號,出險日期,賠款\nA,113/07/15,100", {}, date(2024, 7, 15)),
        (ambiguous_csv.replace("01/02/2025", "02/11/2025 - 02/17/2025"), {}, date(2025, 2, 11)),
        (ambiguous_csv.replace("01/02/2025", "Q3 2024"), {}, date(2024, 9, 30)),
        (ambiguous_csv.replace("01/02/2025", "2023/24"), {}, date(2024, 12, 31)),
        (ambiguous_csv.replace("01/02/2025", "Mar-25"), {}, date(2025, 3, 31)),
        (ambiguous_csv, {"date_order": "mdy"}, date(2025, 1, 2)),
        (ambiguous_csv + "\nB,25/02/2025,100", {}, date(2025, 2, 1)),
        (ambiguous_csv.replace("of loss", "of loss (DD/MM/YYYY)"), {}, date(2025, 2, 1)),
    ):
        import_content("losses", text, **choices)
        assert policy.losses.get(claim_number="A").loss_date == expected


def test_a_summary_by_year_is_not_imported_as_claims(import_content):
    with pytest.raises(DeskError, match="sums several claims"):
        import_content("losses", "Year,Number of claims,Paid\n2024,3,9000\n2025,0,0")


def test_a_placeholder_reserve_is_unknown(import_content, policy):
    import_content("losses", "Claim,Date of loss,Status,Paid,Reserve\nA,2026-01-05,Open,100,TBD")
    assert policy.losses.get().reserve is None


def test_a_transposed_schedule_is_read_and_keeps_its_original_cell_references(import_content, policy):
    transposed_csv = (
        "Values\n,Mill,Depot\nAddress,1 Ash St,2 Elm St\nYear built,1990,1985\nBuilding,9000,7000\nStock,500,TBD"
    )
    assert list_finding_cells(import_content("locations", transposed_csv), "VALUE_UNKNOWN") == ["C6"]
    assert list(policy.locations.order_by("pk").values_list("name", "address", "year_built", "building_value")) == [
        ("Mill", "1 Ash St", 1990, 9000),
        ("Depot", "2 Elm St", 1985, 7000),
    ]


def test_year_columns_are_not_imported_as_locations(import_content):
    with pytest.raises(DeskError, match="No table"):
        import_content("locations", "Item,2025,2026\nBuildings,9000,9500\nStock,500,600")


def test_a_claims_several_lines_give_one_claim_with_its_paid_and_reserve(import_content, policy):
    for text in (
        "Claim no,Loss date,Status,,Total\nA1,2026-01-05,O,Inc:,900\n,,,Pd:,300\n,,,O/S:,600",
        "Claim no,Loss date,Status,Coverage,Paid,Reserve\nA1,2026-01-05,O,Building,200,600\n,,,Stock,100,0",
    ):
        import_content("losses", text)
        assert list(policy.losses.values_list("claim_number", "paid", "reserve")) == [("A1", 300, 600)]
