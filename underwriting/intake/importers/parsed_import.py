"""The output of an importer, and helpers that the importers share."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING, cast

from django.utils.translation import gettext as _

from parsers.tables.report import IGNORE, Finding
from parsers.tables.report import format_amount as shown
from underwriting.book.documents.schemas import Values
from underwriting.book.summaries import LossRunDates
from underwriting.intake.importers.options_form import replace_option_flags
from underwriting.intake.importers.results import GapValues, ImportResult, ReportedFinding, Sample

if TYPE_CHECKING:
    from parsers.tables.table import Line, Table

SAMPLE_ROWS = 5


@dataclass
class ParsedImport[Record]:
    """The records parsed from a file.

    It keeps only what is displayed or saved, because a large table uses much memory.
    """

    records: list[Record]
    result: ImportResult  # Reported to the user
    gaps: list[GapValues] = field(default_factory=list)
    sample: Sample = field(default_factory=Sample)
    layout: str = ""  # "" if the file is not a table
    column_overrides: dict[str, str] = field(default_factory=dict)  # Column letter → the field that the user chose
    stated_total: tuple[Decimal | None, str] = (None, "")  # Of a schedule, with its currency
    dates: LossRunDates = field(default_factory=LossRunDates)  # Of a loss run
    zones: list[Values] = field(default_factory=list)  # Of a hazard table: the zone of each postcode

    @classmethod
    def from_table(
        cls, table: Table, records: list[Record], totals: dict[str, Decimal] | None = None
    ) -> ParsedImport[Record]:
        if any(table.options.layouts.get(block.layout) for block in table.blocks):
            table.report.add_note(_("The column mapping that was corrected for these headings before is used."))
        totals = {currency: normalize_amount(total) for currency, total in (totals or {}).items()}
        result: ImportResult = {"rows": len(table.lines), "totals": totals, **describe_table(table)}
        parsed = cls(records, result, list(map(_build_gap_values, table.report.gaps)), _build_sample(table))
        for block in table.blocks[:1]:
            parsed.layout = block.layout
            parsed.column_overrides = {
                column.letter: column.field or IGNORE for column in block.columns if column.is_user_mapped
            }
        return parsed


def _build_gap_values(finding: Finding) -> GapValues:
    return {
        "message": replace_option_flags(finding.message),
        "cell": f"{finding.sheet}!{finding.cell}",
        "stated_value": finding.figures.get("statedValue"),
        "currency": finding.figures.get("currency", ""),
        "stated_count": finding.figures.get("statedCount"),
    }


def _build_sample(table: Table) -> Sample:
    """Return the first `SAMPLE_ROWS` parsed rows of `table`, for a preview."""
    schema = table.schema
    names = [name for name in schema.labels if name in table.fields - {"currency", "notes", *schema.repeatable_fields}]
    text_fields = [name for name in names if name not in schema.money_fields][:5]
    money_fields = [name for name in names if name in schema.money_fields]

    def format_amount(line: Line, name: str) -> str:
        return f"{line.currency}\N{NO-BREAK SPACE}{shown(line.values[name])}" if name in line.values else "—"

    rows: list[list[int | str]] = [
        [
            line.row.number,
            *(line.get_text(name)[:60] for name in text_fields),
            *(format_amount(line, name) for name in money_fields),
        ]
        for line in table.lines[:SAMPLE_ROWS]
    ]
    return {"headings": [str(schema.labels[name]) for name in text_fields + money_fields], "rows": rows} if rows else {}


def normalize_amount(amount: Decimal) -> Decimal:
    """Return `amount` as the book stores it: rounded to six decimals, with no trailing zeros and no exponent."""
    return Decimal(int(amount)) if amount == int(amount) else Decimal(f"{round(amount, 6).normalize():f}")


def describe_table(table: Table | None) -> ImportResult:
    if table is None:
        return {"skipped": [], "issues": [], "notes": []}
    return {
        "skipped": [cast("ReportedFinding", finding.to_json()) for finding in table.report.skipped],
        "issues": [cast("ReportedFinding", finding.to_json()) for finding in table.report.issues],
        "notes": table.report.notes,
        "sheet": table.sheet.name,
        "sheets": table.sheet_names,
        "readAs": table.schema.name,
        "columns": [
            {
                "column": column.letter,
                "heading": column.heading,
                "field": column.field or None,
                "examples": block.list_examples(column),
            }
            for block in table.blocks[:1]
            for column in block.columns
            if column.heading or block.list_examples(column)
        ],
    }


def flag_possible_duplicates(table: Table, keys: Iterable[tuple[Line, object]], name: str) -> None:
    """Report, on the field `name`, each line that shares a key with an earlier one. A line may have several `keys`."""
    first_row_numbers: dict[int, int] = {}  # By hash: a large table's keys would use much memory
    flagged_row_numbers = set()
    message = _("This row looks like row %(row)s. Both are counted; check that it is not a duplicate.")
    for line, key in keys:
        first_row_number = first_row_numbers.setdefault(hash(key), line.row.number)
        if first_row_number != line.row.number and line.row.number not in flagged_row_numbers:
            flagged_row_numbers.add(line.row.number)
            table.add_issue("LOOKS_ALIKE", line, name, message % {"row": first_row_number})


def resolve_effective_date(table: Table, line: Line) -> date:
    """Return the date of a rating or rate: from `line`, the options or the sheet's metadata.

    It never defaults to today.
    """
    effective_date = table.parse_line_date(line, "date") or table.options.as_of
    if not effective_date and (len(set(table.metadata.dates)) == 1 or table.metadata.valuation_date):
        effective_date = table.parse_metadata_date(table.metadata.valuation_date or table.metadata.dates[0], "date")
    if not effective_date:
        raise table.build_cell_error(
            line, "date", _("this row has no date. Give the date that the table is as of (--date 2026-03-31).")
        )
    return effective_date
