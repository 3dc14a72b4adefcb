"""Remove layout-only rows from a table, and validate row widths against the header."""

import re

from django.utils.translation import gettext as _

from parsers.numbers import estimate_magnitude, parse_placeholder
from parsers.tables.cells import Cell, Row, format_cell
from parsers.tables.header import Block
from parsers.tables.table import Table

_PAGE = re.compile(r"page \d+(?: ?(?:of|/) ?\d+)?|第 ?\d+ ?页.{0,10}", re.IGNORECASE)
_EXAMPLE = re.compile(r"\W*(?:example|sample|e\.?g|示例|样例|例如?)(?: row| only)?\W*", re.IGNORECASE)
_REQUIRED = re.compile(r"\W*(?:required|optional|mandatory|必填|选填)项?\W*", re.IGNORECASE)


def remove_layout_rows(table: Table, block: Block) -> None:
    for row in block.repeated_headers:
        table.add_skipped_row("REPEATED_HEADER", row, _("The headings again:"))
    rows: list[Row] = []
    for row in block.rows:
        is_first_row = not rows and row.number not in table.options.keep_rows
        if row.number in table.options.skip_rows:
            table.add_skipped_row("LEFT_OUT", row, _("Left out as you asked:"))
        elif is_first_row and _EXAMPLE.fullmatch(str(row.list_filled_cells()[0][1])):
            table.add_skipped_row("EXAMPLE", row, _("The template's example:"))
        elif (
            (is_first_row and (_is_column_number_row(row) or _is_instruction_row(table, block, row)))
            or all(map(_is_divider_cell, row.cells))
            or _is_page_header(row)
        ):
            table.add_skipped_row("TEXT", row, _("A heading or remark:"))
        else:
            rows.append(row)
    block.rows = rows
    if table.sheet.delimited:
        _check_row_widths(table, rows, max(len(row.cells) for row in block.header))


def _is_divider_cell(cell: Cell) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip("-=_—–: "))


def _is_page_header(row: Row) -> bool:
    last_cell = row.cells[-1] or row.list_filled_cells()[-1][1]
    return (
        isinstance(last_cell, str) and bool(_PAGE.fullmatch(last_cell)) and not any(map(estimate_magnitude, row.cells))
    )


def _is_column_number_row(row: Row) -> bool:
    numbers = [estimate_magnitude(cell) for _index, cell in row.list_filled_cells()]
    return len(numbers) > 3 and numbers == list(range(1, len(numbers) + 1))


def _is_instruction_row(table: Table, block: Block, row: Row) -> bool:
    """Return whether `row` holds a template's instructions: text where other rows have a number and amounts."""
    if all(_REQUIRED.fullmatch(format_cell(cell)) for _index, cell in row.list_filled_cells()):
        return True
    number_columns = [
        column
        for column in block.list_columns("number")
        if any(estimate_magnitude(sample_row.get_cell(column.index)) for sample_row in block.rows[:3])
    ]
    cells = [
        row.get_cell(column.index) for column in (*number_columns, *block.list_columns(*table.schema.money_fields))
    ]
    return bool(number_columns) and all(
        isinstance(cell, str) and not parse_placeholder(cell) and not re.search(r"\d", cell) for cell in cells
    )


def _check_row_widths(table: Table, rows: list[Row], width: int) -> None:
    """Check `rows` against `width`. An unquoted amount with commas adds cells; a truncated file ends in a short row."""
    for row in rows:
        if len(row.cells) > width and row.list_filled_cells()[-1][0] >= width:
            index, cell = row.list_filled_cells()[-1]
            problem = _(
                "this row has more cells than there are headings. Put quotation marks round any value that contains "
                "the separator, or give the column a heading."
            )
            raise table.report.build_cell_error(row.number, index, cell, problem)
    if len(rows) < 2:
        return
    previous_row, last_row = rows[-2:]
    if len(last_row.list_filled_cells()) >= max(width / 2, 2) and len(last_row.cells) < width == len(
        previous_row.cells
    ):
        message = _("The last row is shorter than the others. Check that the file was not cut off.")
        table.report.add_issue(
            "SHORT_ROW", last_row.number, len(last_row.cells) - 1, message, gap=bool(table.schema.money_fields)
        )
