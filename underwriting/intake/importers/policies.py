"""The importer for a book of policies: a table with one policy per row, or an OED location file."""

import re
from collections.abc import Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial

from django.utils.translation import gettext as _

from parsers.dates import DATE_PATTERN, infer_date_orders, parse_date
from parsers.numbers import Number, parse_number, parse_placeholder
from parsers.tables.cells import Sheet, format_cell, normalize_width
from parsers.tables.header import find_blocks
from parsers.tables.headings import build_heading_key
from parsers.tables.reader import read_table
from parsers.tables.report import InvalidCellValue, Options, build_unreadable_error
from parsers.tables.table import Line, Table
from underwriting.book.documents.schemas import Values
from underwriting.book.registry import PART_MODELS
from underwriting.intake.importers.cells import CellReader, build_cell_reader, read_choice
from underwriting.intake.importers.parsed_import import ParsedImport
from underwriting.intake.importers.policy_headings import MONEY_FIELDS, POLICIES, POLICY_COLUMNS, STATUS_MATCHER
from underwriting.intake.importers.ratings import find_known_peril, parse_rating
from underwriting.intake.importers.schedule import read_location_rows
from underwriting.intake.importers.schedule_headings import SCHEDULE


def read_policies(sheets: list[Sheet], options: Options, default_currency: str) -> ParsedImport[dict[str, object]]:
    if _is_location_file(sheets, options):
        return _read_accounts(read_table(sheets, SCHEDULE, options, default_currency))
    table = read_table(sheets, POLICIES, options)
    if not table.lines:
        raise build_unreadable_error(_("Sheet “%(sheet)s” has headings but no policies.") % {"sheet": table.sheet.name})
    decimal_mark = table.infer_decimal_mark("rate", *MONEY_FIELDS) or "point"
    first_row_numbers: dict[str, int] = {}
    for line in table.lines:
        if (
            first_row_number := first_row_numbers.setdefault(_read_policy_no(table, line, "policy_no"), line.row.number)
        ) != line.row.number:
            problem = _("row %(row)s has this policy number too. Leave one of them out (--skip-rows).")
            raise table.build_cell_error(line, "policy_no", problem % {"row": first_row_number})
    _drop_cover_flags(table)
    readers = _build_readers(table, decimal_mark)
    documents = [_build_document(table, line, readers) for line in table.lines]
    if unmapped_titles := [column.title for column in table.blocks[0].columns if column.heading and not column.field]:
        table.report.add_note(_("These columns are not read: %(columns)s.") % {"columns": ", ".join(unmapped_titles)})
    for issue in table.report.issues:
        issue.gap = False  # Gaps belong to one policy's schedule or loss run.
    totals: dict[str, Decimal] = {}
    for currency, total in table.sum_by_currency().items():
        totals[currency or default_currency] = totals.get(currency or default_currency, 0) + total
    return ParsedImport.from_table(table, documents, totals)


def _read_policy_no(table: Table, line: Line, name: str) -> str:
    if not (number := line.get_identifier(name)):
        raise table.build_cell_error(
            line, name, _("this row has no policy number. Fill it in, or leave the row out (--skip-rows).")
        )
    return number


def _drop_cover_flags(table: Table) -> None:
    """Unmap peril columns that hold only Y and N, which state whether the peril is covered and are not ratings."""
    for block in table.blocks:
        for column in block.list_columns("peril_rating"):
            texts = {format_cell(row.get_cell(column.index)).lower() for row in block.rows} - {""}
            if texts and texts <= {"y", "n", "yes", "no", "true", "false", "是", "否"} and not column.is_user_mapped:
                column.field = ""


def _is_location_file(sheets: list[Sheet], options: Options) -> bool:
    if "account" in options.columns.values():
        return True
    truncated_sheets = [
        replace(sheet, rows=sheet.rows[:50]) for sheet in sheets if options.sheet in ("", sheet.name) or sheet.delimited
    ]
    for block in (block for sheet in truncated_sheets for block in find_blocks(sheet, SCHEDULE, Options())):
        has_location_number = any(build_heading_key(column.heading) in ("locno", "locid") for column in block.columns)
        if "account" in block.fields and (
            has_location_number or any(build_heading_key(column.heading) == "bldgtiv" for column in block.columns)
        ):
            return True
    return False


def _read_accounts(table: Table) -> ParsedImport[dict[str, object]]:
    """Return one policy document per account. It has no quotation, since a schedule contains no pricing."""
    schedules: dict[str, list[Values]] = {}
    for line, location in zip(table.lines, read_location_rows(table), strict=True):
        schedules.setdefault(_read_policy_no(table, line, "account"), []).append(location)
    if not schedules:
        raise build_unreadable_error(
            _("Sheet “%(sheet)s” has headings but no locations.") % {"sheet": table.sheet.name}
        )
    documents: list[dict[str, object]] = [
        {"policy": {"policyNo": number}, "locations": locations} for number, locations in schedules.items()
    ]
    return ParsedImport.from_table(table, documents, table.sum_by_currency())


def _build_readers(table: Table, decimal_mark: str) -> dict[str, CellReader]:
    """Return the reader of each column that holds one value."""
    return {
        **{
            name: build_cell_reader(table, name, definition, decimal_mark)
            for name, definition in POLICY_COLUMNS.cell_fields.items()
        },
        "currency": lambda line: line.currency or None,
        "rate": lambda line: _read_premium_rate(line, decimal_mark) if line.get_text("rate") else None,
        "team": lambda line: line.get_text("team"),
        "renewal_of": lambda line: line.get_identifier("renewal_of"),
        "status": partial(read_choice, table, "status", STATUS_MATCHER),
    }


def _read_values(table: Table, line: Line, readers: Mapping[str, CellReader]) -> Values:
    """Return the values of `line` by column name. Raise `UnreadableFile` for the first cell that cannot be read."""
    period: Values = {}
    values: Values = {}
    for name in line.columns:
        try:
            if name in readers:
                value = readers[name](line)
                values[name] = None if isinstance(value, str) and not value else value
            elif name == "period":
                period = _read_period(table, line)
        except InvalidCellValue as error:
            if not parse_placeholder(line.get_cell(name)) or line.get_text(name):
                raise table.build_cell_error(line, name, error) from None
            values[name] = None
    if line.currency and line.values:
        values["currency"] = line.currency
    return period | values


def _read_period(table: Table, line: Line) -> Values:
    if len(date_texts := DATE_PATTERN.findall(normalize_width(line.get_text("period")))) != 2:
        return {}  # A duration, such as "12 months"
    order = table.options.date_order or next(iter(infer_date_orders(date_texts)), "")
    return {"start_date": parse_date(date_texts[0], order), "end_date": parse_date(date_texts[1], order)}


def _build_document(table: Table, line: Line, readers: Mapping[str, CellReader]) -> dict[str, object]:
    values = _read_values(table, line, readers)
    parts: dict[str, Values] = {part: {} for part in PART_MODELS}
    for name, definition in POLICY_COLUMNS.definitions.items():
        if name in values:
            parts[definition.group][definition.key] = values[name]
    if not parts["policy"].get("productCode"):
        parts["policy"].pop("productCode", None)
    for column in line.block.list_columns("peril_rating"):
        cell = line.row.get_cell(column.index)
        rating = "UNKNOWN" if cell is None or parse_placeholder(cell) else parse_rating(str(cell))
        if not rating or not (peril := find_known_peril(column.heading.rpartition(" / ")[2].removeprefix("disaster."))):
            raise table.report.build_cell_error(
                line.row.number,
                column.index,
                cell,
                _("this is not a rating of a known peril. Write LOW, MEDIUM, HIGH, RED or EXTREME."),
            )
        parts["disaster"][peril] = None if rating == "UNKNOWN" else rating
    attributes = {"team": values.get("team"), "status": values.get("status"), "renewalOf": values.get("renewal_of")}
    return {
        **{name: part for name, part in parts.items() if any(value is not None for value in part.values())},
        **{key: value for key, value in attributes.items() if value},
    }


def _read_premium_rate(line: Line, decimal_mark: str) -> Decimal | None:
    """Return the premium rate of `line` as a fraction.

    A bare 0.12 may be 12%, 0.12% or 0.12‰, so the scale is inferred from the heading or from the premium.
    """
    cell = line.get_cell("rate")
    number = parse_number(cell, decimal_mark, allow_fraction=True)
    if not isinstance(number, Number):
        return None
    if number.is_scaled:
        return number.value
    heading = normalize_width(line.columns["rate"].heading).lower()
    heading_divisor = (
        1000
        if re.search(r"‰|mille|千分|per .?1,?000", heading)
        else 100
        if re.search(r"%|percent|百分|per .?100", heading)
        else 0
    )
    if (premium := line.values.get("premium")) and (sum_insured := line.values.get("sum_insured")):
        for divisor in (heading_divisor, 1) if heading_divisor else (1, 100, 1000):
            if abs(number.value / divisor * sum_insured / premium - 1) < Decimal("0.1"):
                return number.value / divisor
    if not heading_divisor and number.value >= Decimal("0.1"):
        raise InvalidCellValue(
            _("this rate may be per cent or per mille. Write the sign in the cell or in the heading.")
        )
    return number.value / (heading_divisor or 1)
