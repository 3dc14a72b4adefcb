"""Parse the amounts of each row, and skip text-only rows."""

import re
from itertools import pairwise
from statistics import median_high

from django.utils.translation import gettext as _

from parsers.numbers import Number, Placeholder, parse_number
from parsers.tables.cells import FormattedNumber, Row, format_cell, normalize_width
from parsers.tables.header import Block
from parsers.tables.report import InvalidCellValue
from parsers.tables.sheet_metadata import extract_sheet_metadata, parse_declared_unit
from parsers.tables.summary_rows import is_outline_descendant
from parsers.tables.table import Line, Table
from parsers.tables.unit_resolution import RowNotation, UnitResolver
from parsers.tables.units import Unit, convert_to_iso_code

_REMARK = re.compile(
    r"[*†]|(?:notes?|n\.?b|source|prepared|signed|signature|printed|generated|page|disclaimer|end of)\b|[^|"
    r"]{0,30}:(?: |$)"
    r"|备?注[:\d]|说明|制表|填表|审核|复核|盖章|签[字章]",
    re.IGNORECASE,
)
_TABLE_WIDE_NOTE = re.compile(
    r"\W*(?:notes?\W*|备?注\W*|说明\W*)?(?:\d\W+)?(?:all\b|values|amounts|figures|sums|currency|units?\b|in\b|"
    r"金额|单位|币种|以上|本表|表中|所有)",
    re.IGNORECASE,
)
WITHDRAWN_PATTERN = re.compile(
    r"\b(?:deleted?|removed|sold|disposed|divested|excluded|not (?:insured|covered|included)|prior year)\b|"
    r"已?删除|已出售|不投保|已处置|上年",
    re.IGNORECASE,
)
# These fields are often filled in on total rows, so they do not show that a row is data.
_NON_DETAIL_FIELDS = ("currency", "unit", "notes", "area", "area_unit", "count")


def parse_lines(table: Table, default_currency: str) -> list[Line]:
    """Return a `Line` for each row of `table` that has amounts or describes a record."""
    shared_decimal_mark = table.infer_decimal_mark(*table.schema.money_fields, "area")
    parsed_lines = [pair for block in table.blocks for pair in _parse_block(table, block, shared_decimal_mark)]
    detail_counts = [line.detail_count for line, notation in parsed_lines if notation and line.detail_count]
    table.typical_detail_count = median_high(
        detail_counts or [line.detail_count for line, _notation in parsed_lines] or [0]
    )
    title_row_numbers = _find_section_titles(table, parsed_lines)
    text_only_flags = [
        not notation and (line.row.number in title_row_numbers or not _is_record(line, table))
        for line, notation in parsed_lines
    ]
    data_end = max(
        (position + 1 for position, is_text_only in enumerate(text_only_flags) if not is_text_only), default=0
    )
    _read_footnotes(table, [line.row for line, _notation in parsed_lines[data_end:]])
    unit_resolver = UnitResolver(table, parsed_lines, default_currency)
    lines: list[Line] = []
    block, section_unit, is_after_break = None, Unit(), True
    for position, (line, notation) in enumerate(parsed_lines):
        if line.block is not block:
            block, is_after_break = line.block, True
            block_unit = extract_sheet_metadata(block.rows_above, table.sheet.name, table.schema).unit
            section_unit = block_unit if block is not table.blocks[0] else Unit()
            for row in block.rows_above if block is not table.blocks[0] else ():
                _flag_withdrawn_section(table, row)
        if text_only_flags[position]:
            if position < data_end:
                section_unit, is_after_break = (
                    _resolve_section_unit(table, line.row, section_unit, bool(lines) and not is_after_break),
                    True,
                )
                _flag_withdrawn_section(table, line.row)
            table.add_skipped_row("TEXT", line.row, _("A heading or remark:"))
            continue
        line.is_after_break = is_after_break or line.row.number > lines[-1].row.number + 1
        is_after_break = False
        unit_resolver.apply_units(line, notation, section_unit)
        lines.append(line)
    return lines


def _parse_block(table: Table, block: Block, shared_decimal_mark: str) -> list[tuple[Line, RowNotation]]:
    schema = table.schema
    money_columns = [
        (column, shared_decimal_mark or table.infer_decimal_mark(column.field))
        for column in block.list_columns(*schema.money_fields)
    ]
    columns_by_field = block.index_columns_by_field()
    detail_indices = [
        column.index
        for column in block.columns
        if column.field and column.field not in (*schema.money_fields, *_NON_DETAIL_FIELDS)
    ]
    parsed_lines = []
    notations: dict[RowNotation, RowNotation] = {}  # Interns equal notations.
    for row in block.rows:
        line = Line(
            row, block, columns_by_field, len(detail_indices) - list(map(row.get_cell, detail_indices)).count(None)
        )
        cell_notations = []
        for column, decimal_mark in money_columns:
            cell = row.get_cell(column.index)
            try:
                number = parse_number(cell, decimal_mark)
            except InvalidCellValue as error:
                if column.field in schema.free_text_fields and re.search(r"%|[^\W\d]{3}", format_cell(cell)):
                    message = _("“%(value)s” is not an amount, so this value is unknown.") % {
                        "value": format_cell(cell)[:80]
                    }
                    table.report.add_issue("VALUE_UNKNOWN", row.number, column.index, message)
                else:
                    line.error = line.error or table.report.build_cell_error(row.number, column.index, cell, error)
                continue
            if isinstance(number, Number):
                line.amounts[column.key] = number.value
                format_text = cell.number_format.text if isinstance(cell, FormattedNumber) else ""
                cell_notations.append((column, number.currency, format_text, number.is_scaled))
            elif number:
                line.placeholders += ((column, number),)
        notation = tuple(cell_notations)
        parsed_lines.append((line, notations.setdefault(notation, notation)))
    return parsed_lines


def _find_section_titles(table: Table, parsed_lines: list[tuple[Line, RowNotation]]) -> set[int]:
    """Return the row numbers of section titles such as "North".

    In a narrow table a title resembles a location with no values, so titles count only if there are several and the
    first row is one.
    """
    titles = {
        line.row.number
        for (line, notation), (next_line, next_notation) in pairwise(parsed_lines)
        if not notation and next_notation and _is_section_title(line, next_line)
        if not (line.placeholders or line.has_address_or_loss_date() or table.is_forced_data(line))
    }
    return titles if len(titles) > 1 and parsed_lines[0][0].row.number in titles else set()


def _is_section_title(line: Line, next_line: Line) -> bool:
    """Return whether `line` has only a title and an optional parent outline number: "A" above "1", "1" above "1.1"."""
    outline_number, next_number, cell_count = (
        normalize_width(line.get_text("number")),
        normalize_width(next_line.get_text("number")),
        len(line.row.list_filled_cells()),
    )
    if cell_count == 1:
        return not outline_number.isdigit()
    return cell_count == 2 and (
        is_outline_descendant(next_number, outline_number) or (outline_number.isalpha() and next_number.isdigit())
    )


def _is_record(line: Line, table: Table) -> bool:
    """Return whether `line`, which has no amounts, is still a location or a claim."""
    row, typical_detail_count = line.row, table.typical_detail_count
    if table.is_forced_data(line) or any(
        placeholder is Placeholder.BROKEN for _column, placeholder in line.placeholders
    ):
        return True
    if line.error and len(row.list_filled_cells()) > 1 and not _REMARK.match(normalize_width(row.join_text())):
        return True
    if not line.detail_count or _REMARK.match(normalize_width(row.join_text())):
        return False
    if line.detail_count > 1:
        return line.detail_count >= typical_detail_count / 2 or any(
            line.get_cell(name) is not None for name in table.schema.identity_fields
        )
    if line.placeholders:
        return True
    spans_columns = row.number in table.spanning_rows
    has_street_address = bool(re.match(r"\d+\w? \w|.*\d+号", line.get_text("address")))
    return (
        not spans_columns
        and not parse_declared_unit(row)
        and (has_street_address or (typical_detail_count <= 1 and len(row.join_text()) < 50))
    )


def _resolve_section_unit(table: Table, row: Row, section_unit: Unit, starts_section: bool) -> Unit:
    if unit := parse_declared_unit(row):
        return unit.merge_defaults(Unit(scale=section_unit.scale) if starts_section else section_unit)
    if (
        section_unit.currency
        and starts_section
        and not _REMARK.match(normalize_width(row.join_text()))
        and _is_section_specific(table, section_unit)
    ):
        message = _(
            "This section names no currency, so the %(currency)s of the section above no longer applies. Check it."
        )
        table.report.add_issue(
            "CURRENCY_ASSUMED",
            row.number,
            row.list_filled_cells()[0][0],
            message % {"currency": convert_to_iso_code(section_unit.currency)},
        )
        return Unit(scale=section_unit.scale)
    return section_unit


def _is_section_specific(table: Table, section_unit: Unit) -> bool:
    """Return whether the currency of `section_unit` applies only to its section.

    One declared directly under the header, on a sheet that declares no other currency, applies to the whole table.
    """
    return (
        bool(table.metadata.unit.currency)
        or parse_declared_unit(table.blocks[0].rows[0]).currency != section_unit.currency
    )


def _flag_withdrawn_section(table: Table, row: Row) -> None:
    if WITHDRAWN_PATTERN.search(row.join_text()) and not _REMARK.match(normalize_width(row.join_text())):
        message = _("The rows under “%(title)s” are counted. If they are not to be, leave them out (--skip-rows).")
        table.report.add_issue(
            "SECTION_IN_DOUBT",
            row.number,
            row.list_filled_cells()[0][0],
            message % {"title": row.join_text()[:80]},
            gap=True,
        )


def _read_footnotes(table: Table, rows: list[Row]) -> None:
    footnotes = extract_sheet_metadata(rows, table.sheet.name, table.schema)
    # A total under an ignored column, such as the premium, applies only to that column.
    ignored_indices = {column.index for column in table.blocks[-1].columns if column.heading_match and not column.field}
    table.metadata.declared_totals += [
        declared_total
        for declared_total in footnotes.declared_totals
        if declared_total.column not in ignored_indices - {0, 1}
    ]
    table.metadata.fill_dates(footnotes)
    for row in rows:
        unit = parse_declared_unit(row)
        if (
            unit
            and _TABLE_WIDE_NOTE.match(normalize_width(row.join_text()))
            and not re.search(r"\bfor\b", row.join_text())
        ):
            table.metadata.unit = table.metadata.unit.merge_defaults(unit)
        if unit and unit.merge_defaults(table.metadata.unit) != table.metadata.unit:
            message = _(
                "This remark names a currency or unit that was not applied: “%(text)s”. Write it in the rows "
                "that it is about."
            )
            table.report.add_issue(
                "REMARK_NOT_APPLIED",
                row.number,
                row.list_filled_cells()[0][0],
                message % {"text": row.join_text()[:120]},
                gap=True,
            )
