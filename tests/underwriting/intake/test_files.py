"""File formats, workbooks with several sheets, and the public sample files."""

import io
import zipfile
from decimal import Decimal

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from common.errors import DeskError, TooLarge
from parsers.encoding import decode_text
from parsers.tables import files
from tests.underwriting.intake.conftest import list_finding_cells, summarize_import
from tests.underwriting.intake.files import (
    EXAMPLES,
    FILE_BUILDERS,
    build_csv,
    build_ods,
    build_xls,
    build_xlsx,
    parse_csv_rows,
)

TWO_LOCATIONS_CSV = "Loc,Address,City,TIV\n1,1 Ash St,Leeds,100000\n2,2 Elm St,York,200000\n"
THREE_LOCATIONS_CSV = TWO_LOCATIONS_CSV + "3,3 Oak St,Hull,300000\n"


@pytest.mark.parametrize("file_format", FILE_BUILDERS)
@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("locations", "schedule-en.csv", "3 USD 14350000"),
        ("locations", "schedule-zh.csv", "3 CNY 65505000"),
        ("losses", "loss-run-en.csv", "3 USD 114750.5"),
        ("losses", "loss-run-zh.csv", "2 CNY 843000"),
    ],
)
def test_a_sample_imports_the_same_in_every_file_format(import_content, kind, name, expected, file_format):
    text = (EXAMPLES / name).read_text(encoding="utf-8")
    assert summarize_import(import_content(kind, text)) == expected
    second_result = import_content(kind, FILE_BUILDERS[file_format](parse_csv_rows(text)))
    assert (summarize_import(second_result), second_result["changed"]) == (expected, False)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("oed/SourceLocOEDPiWind10.csv", "10 GBP 3400000"),
        ("oed/non_utf8_loc.csv", "10 GBP 3400000"),
        ("oed/SourceLocOEDPiWind10Currency.csv", "10 GBP 2150000 USD 400000 EUR 850000"),
        ("oed/SourceLocOEDPiWind.csv", "12598 GBP 2331281250"),
        ("oed/property_location.csv", "500"),
        ("sov/02_cascade_SOV.xlsx", "8 USD 148600000"),
        ("sov/01_acme_SOV.xlsx", "19 USD 330750000 GAP"),
        ("sov/06_coastal_SOV.xlsx", "6 USD 34950000 CAD 6100000"),
        ("sov/ping_parse_sov_testfile.xlsx", "1 USD 30000000"),
    ],
)
def test_public_files_give_their_expected_totals(run_json_command, policy, shared_data, name, expected):
    assert summarize_import(run_json_command("import_locations", shared_data / name, "--policy", "P-1")) == expected


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Loc,TIV (£m)\n1,2\n", "cp1252"),
        ("Name\nO’Brien’s\n", "cp1252"),
        ("Ort;Größe\nMünchen;1\n", "cp1252"),
        ("Address,TIV\n12 Café Row,€100\n", "utf-8"),
        ("Name\nLoë Bölô\n", "utf-8"),
        ("Loc,TIV\n1,500万\n", "gb18030"),
        ("TIV\n" + "100\n" * 60_000 + "合计 600万元\n", "gb18030"),
        ("Loc,TIV\n1,100\n\x1a", "ascii"),
        ("序號,地址,建築物保額\n1,台北市中山路1號,100\n", "big5"),
        ("地址,保额\n甲路1号,100\n", "utf-16-le"),
    ],
)
def test_short_tables_are_decoded_correctly(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_a_number_format_names_the_currency_in_every_kind_of_workbook(import_content):
    def set_currency_formats(sheet):
        sheet["D2"].number_format, sheet["D3"].number_format = '"£"#,##0', "#,##0 [$€-407]"

    rows = parse_csv_rows(TWO_LOCATIONS_CSV)
    for workbook in (
        build_xlsx(rows, set_currency_formats),
        build_xls(rows, {(1, 3): '"£"#,##0', (2, 3): "#,##0 [$€-407]"}),
        build_ods(rows, {(1, 3): "GBP", (2, 3): "EUR"}),
    ):
        assert summarize_import(import_content("locations", workbook)) == "2 GBP 100000 EUR 200000"


def test_a_format_that_shows_thousands_is_not_scaled_again(import_content):
    def set_thousands_format(sheet):
        sheet["D1"] = "TIV ($000)"
        sheet["D2"].number_format = sheet["D3"].number_format = "#,##0,"

    assert (
        summarize_import(import_content("locations", build_xlsx(TWO_LOCATIONS_CSV, set_thousands_format)))
        == "2 USD 300000"
    )


def test_a_total_formula_without_a_cached_value_falls_back_to_the_sum_of_its_components(import_content):
    rows = [["Loc", "Address", "Building", "Contents", "TIV"], [1, "1 Ash St", 1000, 500, "=C2+D2"]]
    result = import_content(
        "locations", build_xlsx([*rows, ["Total", None, "=SUM(C2:C2)", "=SUM(D2:D2)", "=SUM(E2:E2)"]])
    )
    assert summarize_import(result) == "1 USD 1500"
    assert list_finding_cells(result, "TOTAL_NOT_CHECKED") == ["A3"]


def test_a_value_that_was_never_calculated_is_unknown_and_not_zero(import_content, policy):
    with xlsxwriter.Workbook(output := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["Loc", "Address", "Building", "Contents"])
        sheet.write_row(1, 0, [1, "1 Ash St", "=2*500", 500])
        sheet.write_row(2, 0, [2, "2 Elm St", "#REF!", 500])
    assert list_finding_cells(import_content("locations", output.getvalue()), "VALUE_UNKNOWN") == ["C2", "C3"]
    assert [(location.building_value, location.value_incomplete) for location in policy.locations.all()] == [
        (None, True)
    ] * 2


def test_a_merged_address_belongs_to_each_building_and_a_merged_value_counts_once(import_content, policy):
    def merge_cells(sheet):
        sheet.merge_cells("B2:B3")
        sheet.merge_cells("E2:E3")

    rows = "Loc,Address,Bldg no,Building value,BI\n1,1 Ash St,1,1000,300\n1,,2,2000,"
    assert summarize_import(import_content("locations", build_xlsx(rows, merge_cells))) == "2 USD 3300"
    assert {location.address for location in policy.locations.all()} == {"1 Ash St"}


@pytest.mark.parametrize("cell_reference", ["D1048576", "XFD1048576"])
def test_a_distant_blank_cell_changes_nothing(import_content, cell_reference):
    assert (
        summarize_import(
            import_content(
                "locations", build_xlsx(TWO_LOCATIONS_CSV, lambda sheet: sheet.__setitem__(cell_reference, " "))
            )
        )
        == "2 USD 300000"
    )


def test_a_million_empty_lines_are_ignored(import_content):
    assert summarize_import(import_content("locations", TWO_LOCATIONS_CSV + ",,,\n" * 1_000_000)) == "2 USD 300000"


def test_hidden_rows_are_counted_and_named(import_content):
    result = import_content(
        "locations", build_xlsx(TWO_LOCATIONS_CSV, lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True))
    )
    assert (summarize_import(result), list_finding_cells(result, "HIDDEN_ROWS")) == ("2 USD 300000", ["A3"])


def test_instruction_and_hidden_sheets_are_skipped(import_content):
    workbook = build_xlsx(
        edit=lambda sheet: setattr(sheet, "sheet_state", "hidden"),
        Copy=THREE_LOCATIONS_CSV,
        Example=THREE_LOCATIONS_CSV,
        Values=TWO_LOCATIONS_CSV,
    )
    result = import_content("locations", workbook)
    assert (result["sheet"], summarize_import(result)) == ("Values", "2 USD 300000")


def test_of_two_sheets_the_one_that_reconciles_is_selected(import_content):
    result = import_content(
        "locations",
        build_xlsx(Draft=TWO_LOCATIONS_CSV + "Total,,,600000", Final=THREE_LOCATIONS_CSV + "Total,,,600000"),
    )
    assert (result["sheet"], summarize_import(result)) == ("Final", "3 USD 600000")


def test_a_detail_sheet_is_preferred_to_its_summary(import_content):
    result = import_content(
        "locations",
        build_xlsx(Summary="State,TIV\nNorth,300000\nSouth,300000\nTotal,600000", Detail=THREE_LOCATIONS_CSV),
    )
    assert (result["sheet"], summarize_import(result)) == ("Detail", "3 USD 600000")


def test_a_cover_sheet_gives_the_currency_and_the_total_to_check(import_content):
    result = import_content(
        "locations", build_xlsx(Cover="Currency,GBP\nTotal sum insured,450000", Values=TWO_LOCATIONS_CSV)
    )
    assert summarize_import(result) == "2 GBP 300000 GAP"
    assert (result["issues"][0]["sheet"], result["issues"][0]["cell"]) == ("Cover", "B2")


def test_a_workbook_may_contain_both_the_schedule_and_the_loss_run(import_content):
    workbook = build_xlsx(
        Values=TWO_LOCATIONS_CSV, Claims="Claim no,Date of loss,Location,Paid,Reserve,Total\nA,2026-01-05,Leeds,5,2,7"
    )
    assert [summarize_import(import_content(kind, workbook)) for kind in ("locations", "losses")] == [
        "2 USD 300000",
        "1 USD 7",
    ]


def test_locations_on_a_sheet_that_is_not_counted_are_a_gap(import_content):
    result = import_content(
        "locations",
        build_xlsx(England=TWO_LOCATIONS_CSV + "Total,,,300000", Wales="Loc,Address,City,TIV\n1,1 Fir St,Rhyl,5000"),
    )
    assert (summarize_import(result), list_finding_cells(result, "OTHER_SHEET")) == ("2 USD 300000 GAP", ["A1"])


def test_two_equally_likely_sheets_are_never_added_up(import_content):
    workbook = build_xlsx(East=TWO_LOCATIONS_CSV, West="Loc,Address,City,TIV\n7,7 Fir St,Bath,50000")
    with pytest.raises(DeskError, match=r"“East”.*“West”.*--sheet"):
        import_content("locations", workbook)
    assert summarize_import(import_content("locations", workbook, sheet="west")) == "1 USD 50000"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"%PDF-1.7 ...", "not a table"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"\xd0\xcf\x11\xe0 cut short", "damaged"),
        (b"Loc,Address,TIV\n", "no locations"),
        (b"Colour,Shape\nred,round\n", "No table.*Colour"),
        (b"Loc,Address,TIV\n1,1 Ash St,1,250,000\n", "cell E2.*more cells"),
        (b'Loc,Address,TIV\n1,"1 Ash St,1000\n2,2 Elm St,2000\n3,3 Oak St,3000\n', "Line 2.*quotation mark"),
        (b"Loc,Address,TIV\n1,1 Ash St,12O00\n", "cell C2, “12O00”.*number"),
        (b"Loc,Address,TIV\n1,1 Ash St,1e99\n", "too large"),
        (b"Loc,Address,TIV\n1,1 Ash St,(5000)\n", "cell C2.*negative"),
        (b"Loc;Address;TIV\n1;1 Ash St;250.000\n", "cell C2, “250.000”.*--decimal"),
        (b"Loc,Address,Building,Building\n1,1 Ash St,1000,2000\n", "--column D=ignore"),
        ("Loc,Address,Building,Contents\n1,1 Ash St,£1000,€2000\n".encode(), "mixes EUR, GBP"),
        (b"Loc,Address,Ccy,TIV\n1,a,GBP,1000\n2,b,EUR,1000\n3,c,,1000\n", "cell C4.*--currency"),
    ],
)
def test_a_file_that_cannot_be_read_names_the_cause_and_saves_nothing(import_content, policy, content, cause):
    import_content("locations", TWO_LOCATIONS_CSV)
    with pytest.raises(DeskError, match=cause):
        import_content("locations", content)
    assert policy.locations.count() == 2


def test_files_past_the_limits_are_refused(import_content, monkeypatch):
    with zipfile.ZipFile(output := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 3 * 2**20)
    monkeypatch.setattr(files, "MAX_UNPACKED_BYTES", 2 * 2**20)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**20)
    monkeypatch.setattr("parsers.tables.cells.MAX_ROWS", 3)
    for content, cause in (
        (output.getvalue(), "unpacks"),
        (b"x" * 2**21, "larger than 1 MB"),
        (THREE_LOCATIONS_CSV, "3 rows"),
    ):
        with pytest.raises(TooLarge, match=cause):
            import_content("locations", content)


AMOUNT_FORMATTERS = (
    lambda amount: f"{amount:.2f}",
    lambda amount: f"${amount:,.2f}",
    lambda amount: f"USD {amount:,.2f}".translate(str.maketrans(",.", ".,")),
    lambda amount: f"{amount:,.2f}".replace(",", "\u00a0"),
    lambda amount: f"{amount / 10_000:.6f}万",
)


@settings(max_examples=40)
@given(
    groups=st.lists(st.lists(st.integers(10**5, 10**11), min_size=2, max_size=4), min_size=1, max_size=3),
    format_amount=st.sampled_from(AMOUNT_FORMATTERS),
    label=st.sampled_from(["Subtotal", "小计", "Total", ""]),
)
def test_subtotals_and_number_formats_never_change_the_total(import_content, groups, format_amount, label):
    rows = [["Loc", "Address", "City", "TIV"]]
    for group in groups:
        for cents in group:
            rows.append([len(rows), f"{len(rows)} Ash St", "Leeds", format_amount(Decimal(cents) / 100)])
        rows.append([label, "", "", format_amount(Decimal(sum(group)) / 100)])
    result = import_content("locations", build_csv(rows))
    assert result["totals"] == {"USD": Decimal(sum(map(sum, groups))) / 100}
    assert (result["rows"], len(result["skipped"])) == (sum(map(len, groups)), len(groups))


HEADINGS = "Loc,Address,TIV,Building,Currency,Claim,Date,Paid,Reserve,Zone,Flood,Rate,From,To,Policy no,Sq ft,ZIP,"
EDGE_CASE_CELLS = [
    "",
    "1",
    "-1",
    "1.250",
    "1e400",
    "Total",
    "TBD",
    "\0",
    "万",
    "USD",
    "EUR",
    "2026-02-30",
    "2026-01-01",
    "²",
]


@settings(max_examples=150)
@given(
    kind=st.sampled_from(["locations", "losses", "book", "hazards", "rates"]),
    header=st.lists(st.sampled_from(HEADINGS.split(",")), min_size=2, max_size=9),
    rows=st.lists(st.lists(st.sampled_from(EDGE_CASE_CELLS) | st.text(max_size=5), max_size=6), max_size=4),
)
def test_any_table_is_imported_or_refused_with_a_message(import_content, kind, header, rows):
    try:
        assert import_content(kind, build_csv([header, *rows]))["rows"] <= len(rows)
    except DeskError as error:
        assert error.status < 500
        assert error.message
