"""Transposition of a schedule with one location per column, or of a single-location form, to one location per row."""

import re

from parsers.numbers import estimate_magnitude
from parsers.tables.cells import Cell, Row, Sheet, format_cell
from parsers.tables.header import Block, find_blocks
from parsers.tables.report import IGNORE, Options
from underwriting.intake.importers.schedule_headings import SCHEDULE, classify_heading

_MAX_FIELD_ROWS = 200
_VERSION_HEADING = re.compile(
    r"(?<!\d)20\d\d(?!\d)|\b(?:current|proposed|renewal|option)\b|本年|今年|方案", re.IGNORECASE
)


def normalize_orientation(sheets: list[Sheet], options: Options) -> list[Sheet]:
    """Return `sheets`, with those that have one location per column transposed.

    A cover sheet resembles a form, so nothing is transposed if another sheet has a row-oriented table, unless `options`
    selects a sheet.
    """
    transposed_sheets = [None if options.header_row else _transpose_sheet(sheet, options) for sheet in sheets]
    pairs = list(zip(sheets, transposed_sheets, strict=True))
    if not any(transposed_sheets) or any(
        not transposed and _find_schedule_blocks(original, options)
        for original, transposed in pairs
        if not options.sheet
    ):
        return sheets
    return [transposed or original for original, transposed in pairs]


def _find_schedule_blocks(sheet: Sheet, options: Options) -> list[Block]:
    return [block for block in find_blocks(sheet, SCHEDULE, Options(layouts=options.layouts)) if block.rows]


def _classify_cell(cell: Cell) -> str:
    heading_match = classify_heading(cell) if isinstance(cell, str) else None
    return heading_match.field if heading_match and not heading_match.is_uncertain else ""


def _transpose_sheet(sheet: Sheet, options: Options) -> Sheet | None:
    rows = [row for row in sheet.rows if len(row.list_filled_cells()) > 1] if len(sheet.rows) <= _MAX_FIELD_ROWS else []
    if len(rows) < 2:
        return None
    label_index = min(row.list_filled_cells()[0][0] for row in rows)
    wide_row_numbers = [row.number for row in rows if row.list_filled_cells()[-1][0] > label_index + 1]
    rows = [
        row for row in rows if not wide_row_numbers or row.number >= wide_row_numbers[0]
    ]  # Shorter rows above are titles.
    first_row, width = rows[0], max(len(row.cells) for row in rows)
    amount_rows = [
        row
        for row in rows
        if _classify_cell(row.get_cell(label_index)) in SCHEDULE.money_fields
        and any(map(estimate_magnitude, row.cells))
    ]
    recognized_rows = [row for row in rows if _classify_cell(row.get_cell(label_index))]
    headings = [
        first_row.get_cell(index)
        for index in range(label_index + 1, width)
        if any(estimate_magnitude(row.get_cell(index)) for row in amount_rows)
    ]
    location_headings = [heading for heading in headings if _classify_cell(heading) != SCHEDULE.total_field]
    has_address = any(_classify_cell(row.get_cell(label_index)) == "address" for row in rows)
    if has_address and len(headings) == 1 and not location_headings:  # A form headed "Field | Value"
        rows, location_headings = rows[1:], headings
    if not amount_rows or len(recognized_rows) * 2 <= len(rows) or len(location_headings) < (1 if has_address else 2):
        return None
    if any(
        _classify_cell(heading) in (IGNORE, *SCHEDULE.component_fields) or _VERSION_HEADING.search(format_cell(heading))
        for heading in location_headings
    ):
        return None
    if any(_is_row_oriented(block, first_row) for block in _find_schedule_blocks(sheet, options)):
        return None

    transposed = Sheet(sheet.name, hidden=sheet.hidden, has_pictures=sheet.has_pictures, is_transposed=True)
    transposed.rows = [Row(0, row.cells) for row in sheet.rows if row not in rows]
    for index in range(label_index, width):
        cells: list[Cell] = [None] * rows[-1].number
        for row in rows:
            cells[row.number - 1] = row.get_cell(index)
        if (
            index == label_index
            and wide_row_numbers
            and first_row not in amount_rows
            and _classify_cell(first_row.get_cell(label_index)) in ("", "number", "coverage")
        ):
            cells[first_row.number - 1] = "Name"  # The corner cell is empty, or labels the first column: "Item".
        transposed.add_row(index + 1, cells)
    return transposed


def _is_row_oriented(block: Block, first_row: Row) -> bool:
    """Return whether `block` has one location per row.

    Read without transposing, a column-oriented schedule has no money heading except its last column's "Total".
    """
    heading_matches = [column.heading_match for column in block.list_columns(*SCHEDULE.money_fields)]
    return block.header[0].number > first_row.number or not all(
        heading_match and heading_match.is_generic for heading_match in heading_matches
    )
