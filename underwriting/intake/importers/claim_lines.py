"""Normalization of loss runs that spread one claim over several lines."""

from itertools import pairwise

from django.utils.translation import gettext as _

from parsers.numbers import estimate_amount
from parsers.tables.cells import Cell, Row, Sheet, format_cell
from parsers.tables.range_sums import ZERO
from parsers.tables.report import Report
from parsers.tables.table import Line, Table
from underwriting.intake.importers.loss_headings import LOSS_RUN, classify_heading

_STACKED_FIELDS = ("paid", "reserve", "incurred")
_MAX_SEARCHED_ROWS = 60


def transpose_stacked_amounts(sheet: Sheet) -> None:
    """Convert separate incurred, paid and outstanding lines per claim into three columns, modifying `sheet`."""
    if not (layout := _find_stacked_layout(sheet.rows[:_MAX_SEARCHED_ROWS])):
        return
    header, label_index = layout
    width = header.list_filled_cells()[-1][0] + 1
    total_index = next(
        (index for index in range(label_index + 1, width) if _get_amount_field(header.get_cell(index)) == "incurred"),
        None,
    )
    if total_index is None and width > label_index + 2:
        problem = _("each claim has several lines and several columns of amounts. Add a column headed “Total”.")
        raise Report(sheet.name).build_cell_error(
            header.number, label_index + 1, header.get_cell(label_index + 1), problem
        )
    rows: list[Row] = []
    seen_fields: set[str] = set()
    for row in sheet.rows:
        amount_field = _get_amount_field(row.get_cell(label_index)) if row.number > header.number else ""
        if row.cells == header.cells:
            rows.append(Row(row.number, [*row.cells[:label_index], *(name.title() for name in _STACKED_FIELDS)]))
        elif not amount_field:
            rows.append(row)
        else:
            if not seen_fields or amount_field in seen_fields:
                # The claim may be described on the line above its amounts.
                is_described_above = (
                    not seen_fields
                    and not _has_claim_identifiers(row.cells[:label_index])
                    and _is_claim_without_amounts(rows[-1], label_index)
                )
                claim_row = rows.pop() if is_described_above else row
                rows.append(Row(claim_row.number, [*map(claim_row.get_cell, range(label_index)), None, None, None]))
                seen_fields = set()
            rows[-1].cells[label_index + _STACKED_FIELDS.index(amount_field)] = row.get_cell(
                total_index or label_index + 1
            )
        seen_fields = seen_fields | {amount_field} if amount_field else set()
    sheet.rows = rows


def _has_claim_identifiers(cells: list[Cell]) -> bool:
    """Return whether at least two of `cells` contain digits, as a claim number and a date do."""
    return sum(any(map(str.isdigit, format_cell(cell))) for cell in cells) > 1


def _is_claim_without_amounts(row: Row, label_index: int) -> bool:
    return row.list_filled_cells()[-1][0] < label_index and _has_claim_identifiers(row.cells)


def _get_amount_field(cell: Cell) -> str:
    heading_match = classify_heading(cell) if isinstance(cell, str) else None
    return (
        heading_match.field
        if heading_match and not heading_match.is_uncertain and heading_match.field in _STACKED_FIELDS
        else ""
    )


def _find_stacked_layout(rows: list[Row]) -> tuple[Row, int] | None:
    """Return the header row and the index of the column that labels each line's amount, or None if there is none."""
    header = None
    for row, next_row in pairwise(rows):
        heading_matches = [classify_heading(cell) for cell in row.cells if isinstance(cell, str)]
        if any(heading_match and heading_match.field == "loss_date" for heading_match in heading_matches):
            header = row
            continue
        for index, _cell in row.list_filled_cells() if header else ():
            amount_fields = {_get_amount_field(row.get_cell(index)), _get_amount_field(next_row.get_cell(index))} - {""}
            if (
                header
                and len(amount_fields) == 2
                and index > 1
                and next_row.list_filled_cells()[0][0] == index
                and estimate_amount(row.get_cell(index + 1)) is not None
            ):
                return header, index
    return None


def merge_continuation_lines(table: Table) -> None:
    """Add each line that has only amounts to the claim directly above it, as a further coverage of that claim."""
    claims: list[Line] = []
    previous_row_number = 0
    for line in table.lines:
        claim = claims[-1] if claims and not line.detail_count and line.row.number == previous_row_number + 1 else None
        previous_row_number = line.row.number
        if (
            not claim
            or claim.currency != line.currency
            or not claim.get_text("claim_number")
            or table.is_forced_data(line)
        ):
            claims.append(line)
            continue
        if any(map(_get_amount_field, line.row.cells)):
            problem = _(
                "this line gives the claim above again. Give each claim one row, with paid and reserve in columns."
            )
            raise table.report.build_cell_error(
                line.row.number, line.row.list_filled_cells()[0][0], line.row.join_text(), problem
            )
        claim.values = {
            name: claim.values.get(name, ZERO) + line.values.get(name, ZERO) for name in claim.values | line.values
        }
        claim.placeholders += line.placeholders
        claim.total = LOSS_RUN.compute_total(claim.values)
        table.add_skipped_row("PART_OF_CLAIM", line.row, _("Added to the claim above:"))
    table.lines = claims
