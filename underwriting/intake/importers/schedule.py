"""The importer that reads a statement of values as locations."""

import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import lru_cache
from statistics import median
from typing import cast

from django.utils.translation import gettext as _

from parsers.numbers import Placeholder
from parsers.tables.cells import Sheet, format_cell, normalize_width
from parsers.tables.headings import normalize_heading
from parsers.tables.line_parsing import WITHDRAWN_PATTERN
from parsers.tables.range_sums import is_within_rounding
from parsers.tables.reader import read_table
from parsers.tables.report import Options, build_unreadable_error, format_amount
from parsers.tables.table import Line, Table
from underwriting.book.documents.schemas import Values
from underwriting.book.summaries import LocationValues
from underwriting.book.vocabulary import AreaUnit
from underwriting.intake.importers.cells import RowReader
from underwriting.intake.importers.parsed_import import ParsedImport, flag_possible_duplicates
from underwriting.intake.importers.schedule_headings import COVERAGES, LOCATION_COLUMNS, SCHEDULE, find_coverage
from underwriting.intake.importers.transpose import normalize_orientation

_FIELD_BY_COVERAGE = {name: LOCATION_COLUMNS.definitions[name].name for name in COVERAGES}
_INSURED_VALUES = frozenset({*COVERAGES, "total_value"})
_SQUARE_FEET = re.compile(r"sq\.? ?f|square f|\bs\.?f\b|ft2|平方英尺|^11$", re.IGNORECASE)
_SQUARE_METRES = re.compile(r"sq\.? ?m|square m|m2|平方?米|面积|fläche|^12$", re.IGNORECASE)
_REMOVAL_NOTE = re.compile(
    r"^\W*(?:(?:location |property )?sold|deleted?|removed?|disposed)\b|(?:please|to be) (?:remove|delete)|"
    r"^(?:已出售|已?删除|已处置|不投保)",
    re.IGNORECASE,
)
_YES = re.compile(r"y|yes|true|1|x|full\w*|100 ?%?|wet|dry|esfr|sprinklered|ja|oui|是|有|[√✓]", re.IGNORECASE)
_NO = re.compile(r"n|no|none|false|0 ?%?|un-?sprinklered|non-?sprinklered|nein|non|否|无|没有|×", re.IGNORECASE)
OUTLIER_FACTOR = 10


def read_schedule(sheets: list[Sheet], options: Options, default_currency: str) -> ParsedImport[Values]:
    table = read_table(normalize_orientation(sheets, options), SCHEDULE, options, default_currency)
    if not table.lines:
        raise build_unreadable_error(
            _("Sheet “%(sheet)s” has headings but no locations.") % {"sheet": table.sheet.name}
        )
    if table.sheet.is_transposed:
        _report_transposition(table)
    locations = read_location_rows(table)
    if len(accounts := {line.get_identifier("account") for line in table.lines} - {""}) > 1:
        message = _(
            "The rows belong to %(count)s accounts, and all are counted. To make a policy of each, import the "
            "file as a book."
        )
        table.add_issue("SEVERAL_ACCOUNTS", table.lines[0], "account", message % {"count": len(accounts)}, gap=True)
    return replace(
        ParsedImport.from_table(table, locations, table.sum_by_currency()),
        stated_total=table.declared_total or (None, ""),
    )


def _report_transposition(table: Table) -> None:
    table.report.add_note(
        _("Each column is read as a location. In the options and the mapping, “row 2” is column B and “B” is row 2.")
    )
    if len(table.lines) > 1 and not table.reconciled and not table.fields & {"address", "city", "postcode"}:
        message = _("The columns have no addresses and no total. Check that they are locations, and not alternatives.")
        table.add_issue("COLUMNS_IN_DOUBT", table.lines[0], "", message, gap=True)


def read_location_rows(table: Table) -> list[Values]:
    decimal_mark = table.infer_decimal_mark("area", *SCHEDULE.money_fields)
    reader = RowReader(table, LOCATION_COLUMNS.cell_fields, decimal_mark)
    locations = []
    for line in table.lines:
        location = _read_insured_values(table, line) | reader.read(line)
        if isinstance(area := location.get("area"), Decimal):
            location |= _apply_area_unit(line, area)
        if sprinkler_text := line.get_text("sprinklered"):
            location["sprinklered"] = (
                True if _YES.fullmatch(sprinkler_text) else False if _NO.fullmatch(sprinkler_text) else None
            )
        if (withdrawal_field := _find_withdrawal_field(line)) and line.total:
            message = _(
                "This location is marked “%(status)s”, and is counted. If it is not to be, leave it out (--skip-rows)."
            )
            table.add_issue(
                "ROW_IN_DOUBT",
                line,
                withdrawal_field,
                message % {"status": line.get_text(withdrawal_field)[:40]},
                gap=True,
            )
        location["source"] = table.format_source_reference(line)
        locations.append(location)
    typed_locations = cast("list[LocationValues]", locations)
    flag_possible_duplicates(table, _iter_duplicate_keys(table, typed_locations), "address")
    _flag_value_outliers(table, typed_locations)
    return locations


def _find_withdrawal_field(line: Line) -> str:
    """Return the name of the field that marks `line` as no longer to be insured, or ""."""
    if WITHDRAWN_PATTERN.search(line.get_text("status")):
        return "status"
    return "notes" if _REMOVAL_NOTE.search(line.get_text("notes")) else ""


def _read_insured_values(table: Table, line: Line) -> Values:
    values = dict(line.values)
    for name in LOCATION_COLUMNS.cell_amounts:
        values.pop(name, None)
    for column in line.block.columns if values and min(line.amounts.values()) < 0 else ():
        if values.get(column.field, 0) < 0:
            problem = _("an insured value cannot be negative. Correct it, or leave the row out (--skip-rows %(row)s).")
            raise table.report.build_cell_error(
                line.row.number, column.index, line.row.get_cell(column.index), problem % {"row": line.row.number}
            )
    stated_total = values.pop("total_value", None)
    coverage_sum = sum(values.values(), Decimal(0))
    is_incomplete = _report_placeholders(table, line, stated_total)
    if (
        stated_total
        and values
        and not is_within_rounding(stated_total, coverage_sum, len(values), line.scale)
        and not (line.placeholders and stated_total > coverage_sum)
    ):
        message = _("The row's total is given as %(stated)s, but its values add up to %(found)s. The greater is used.")
        table.add_issue(
            "ROW_TOTAL_MISMATCH",
            line,
            "total_value",
            message % {"stated": format_amount(stated_total), "found": format_amount(coverage_sum)},
        )
    if line.total is None and not is_incomplete:
        table.add_issue(
            "VALUE_UNKNOWN", line, table.schema.total_field, _("This location has no values, so its value is unknown.")
        )
    if stated_total and not values and (coverage := _parse_coverage(line.get_text("coverage"))):
        values[coverage] = stated_total
    location: Values = {_FIELD_BY_COVERAGE[name]: value for name, value in values.items()}
    location.update(total_value=stated_total, value_incomplete=is_incomplete or None, currency=line.currency)
    return location


@lru_cache(maxsize=256)
def _parse_coverage(text: str) -> str:
    return find_coverage(normalize_heading(text))


def _report_placeholders(table: Table, line: Line, stated_total: Decimal | None) -> bool:
    """Report the non-numeric value cells of `line`, and return whether they leave its value incomplete."""
    is_incomplete = False
    for column, placeholder in line.placeholders:
        if column.field not in _INSURED_VALUES:
            continue
        if placeholder is Placeholder.NIL or (column.field == "total_value" and placeholder is Placeholder.ABSENT):
            continue
        if placeholder is Placeholder.BROKEN:
            message = _(
                "“%(value)s” is an error or a formula without its value. Open the file, recalculate it and save it."
            )
        else:
            message = _("“%(value)s” is not an amount, so this value is unknown.")
        is_total_known = bool(stated_total) or (
            column.field == "total_value" and not _INSURED_VALUES.isdisjoint(line.values)
        )
        is_incomplete |= placeholder is not Placeholder.ABSENT and not is_total_known
        text = format_cell(line.row.get_cell(column.index))[:80]
        code = "VALUE_ABSENT" if placeholder is Placeholder.ABSENT else "VALUE_UNKNOWN"
        table.report.add_issue(code, line.row.number, column.index, message % {"value": text})
    return is_incomplete


def _apply_area_unit(line: Line, area: Decimal) -> Values:
    """Return the unit of `area`, and `area` scaled by the multiplier in its heading."""
    heading, cell = line.columns["area"].heading, line.get_cell("area")
    unit_suffix = cell.lstrip("0123456789., ") if isinstance(cell, str) else ""
    return {
        "area": area * 10_000 if "万" in heading else area,
        "area_unit": _detect_area_unit(line.get_identifier("area_unit"), unit_suffix, heading),
    }


@lru_cache(maxsize=256)
def _detect_area_unit(*texts: str) -> str:
    for text in map(normalize_width, texts):
        if _SQUARE_FEET.search(text):
            return AreaUnit.SQFT.value
        if _SQUARE_METRES.search(text):
            return AreaUnit.SQM.value
    return ""


def _iter_duplicate_keys(table: Table, locations: list[LocationValues]) -> Iterator[tuple[Line, object]]:
    for line, location in zip(table.lines, locations, strict=True):
        account, building = line.get_text("account"), location.get("building_number")
        if location.get("number"):
            yield line, (account, location["number"], building, location.get("name"), line.get_text("coverage"))
        if label := location.get("address") or location.get("name"):
            yield (
                line,
                (account, label.casefold(), location.get("postcode"), location.get("city"), building, line.total),
            )


def _flag_value_outliers(table: Table, locations: list[LocationValues]) -> None:
    """Report buildings whose value per area is far from the median, which often means missing or extra zeros."""
    values_by_unit: dict[tuple[str, str], list[tuple[Line, float]]] = {}
    for line, location in zip(table.lines, locations, strict=True):
        if location.get("area") and location.get("building_value"):
            value_per_area = float(location["building_value"] / location["area"])
            values_by_unit.setdefault((line.currency, location["area_unit"]), []).append((line, value_per_area))
    for group in values_by_unit.values():
        median_value = median(value_per_area for _line, value_per_area in group)
        for line, value_per_area in group if len(group) > 2 else ():
            if not median_value / OUTLIER_FACTOR <= value_per_area <= median_value * OUTLIER_FACTOR:
                message = _(
                    "This building is valued at %(rate)s per unit of area, where the others are near %(usual)s."
                )
                table.add_issue(
                    "VALUE_PER_AREA",
                    line,
                    "building",
                    message % {"rate": f"{value_per_area:,.2f}", "usual": f"{median_value:,.2f}"},
                )
