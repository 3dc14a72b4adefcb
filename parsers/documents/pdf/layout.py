"""Distinguish tables from columns of prose, and sort a page's content into reading order.

Nearly every PDF producer writes text in reading order, and a table cell by cell, so the drawing order is the default.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from parsers.documents.clauses import parse_markers
from parsers.documents.line_heuristics import has_sentence_ending, is_title
from parsers.documents.pdf.asides import find_text_boxes
from parsers.documents.pdf.page import Cell, Item, Layout, Line, Page, Row, Table
from parsers.documents.pdf.ruled_tables import detect_ruled_tables

Span = tuple[float, float]

_MAX_CELL_LINES = 14
_MAX_COLUMNS = 60


def build_layout(page: Page) -> Layout:
    page_items = detect_ruled_tables(page)
    boxes = find_text_boxes(page, [item for item in page_items if isinstance(item, Line)])
    box_lines = {line for box in boxes for line in box}
    items: list[Item] = []
    for _kind, group in groupby((item for item in page_items if item not in box_lines), type):
        run = list(group)
        lines = [item for item in run if isinstance(item, Line)]
        items += _detect_aligned_tables(lines, page) if lines else run

    sorted_items = sorted(items, key=lambda item: item.top)
    has_columns = any(below.top < (above.top + above.bottom) / 2 for above, below in pairwise(sorted_items))
    # Two columns with alternating baselines overlap too little for the previous test.
    has_columns |= sum(isinstance(item, Line) and item.left > page.width * 0.48 for item in items) > 8
    layout = Layout(page, items if has_columns else sorted_items, has_columns)
    for box in boxes:
        nearest_line = min(layout.lines, key=lambda line: abs(line.top - box[0].top), default=box[0])
        layout.asides.setdefault(nearest_line, []).append(box)
    return layout


def _detect_aligned_tables(lines: list[Line], page: Page) -> Iterator[Item]:
    """Yield `lines`, with tables in place of those that align as cells. This detects tables that have no rules."""
    for rows, columns in _group_aligned_rows(_group_rows(_reorder_interleaved_columns(lines, page.width))):
        cell_lines = [line for row in rows for cell in row for line in cell]
        if len(rows) == 1 or all(map(page.is_in_margin, cell_lines)):
            yield from (line for row in rows for line in _convert_row_to_prose(row))
        else:
            grid = [_assign_to_columns(row, columns) for row in rows]
            yield Table(grid, min(line.top for line in cell_lines), max(line.bottom for line in cell_lines))


def _get_span(cell: Cell) -> Span:
    return min(line.left for line in cell), max(line.right for line in cell)


def _group_rows(lines: list[Line]) -> list[Row]:
    """Group horizontally adjacent `lines` into rows of cells. Any other line is a row with one cell."""
    rows: list[Row] = []
    for line in lines:
        row = rows[-1] if rows else None
        last_line = row[-1][-1] if row else line
        if row and line.left >= last_line.right and line.top < last_line.bottom:
            if len(row) == 1:
                row = [_extract_first_cell(rows, line)]
                rows.append(row)
            if len(row) == 1 or line.top > row[0][0].top - 5 * line.size:
                row.append([line])
                continue
        elif row and len(row) > 1 and _is_cell_continuation(row, line):
            row[-1].append(line)
            continue
        rows.append([[line]])
    return rows


def _extract_first_cell(rows: list[Row], second_cell_line: Line) -> Cell:
    """Remove the lines of a row's first cell from `rows`, and return them.

    A row is detected only at its second cell, when each line of the first has already been added as a separate row.
    """
    cell = [rows.pop()[0][0]]
    while rows and len(rows[-1]) == 1:
        above, below = rows[-1][0][0], cell[-1]
        is_stacked = below.top - above.bottom < 0.3 * above.size and abs(above.left - below.left) < 1
        overlaps_second_cell = above.bottom > second_cell_line.top + 2
        if (
            above.right > second_cell_line.left
            or above.size > below.size + 1
            or not (overlaps_second_cell or is_stacked)
        ):
            break
        cell.append(rows.pop()[0][0])
    return cell[::-1]


def _is_cell_continuation(row: Row, line: Line) -> bool:
    last_line = row[-1][-1]
    return (
        line.left > row[-2][-1].right
        and line.right > last_line.left
        and -last_line.size < line.top - last_line.bottom < last_line.size
    )


def _can_be_table_row(row: Row) -> bool:
    if not 2 <= len(row) <= _MAX_COLUMNS or max(map(len, row)) > _MAX_CELL_LINES:
        return False
    if len(row) == 2:
        # A numbered title in the margin beside its clause, or a number beside its title.
        first_cell_text = " ".join(line.text for line in row[0])
        return not parse_markers(first_cell_text) or (row[1][0].text[0].isdigit() and len(row[1][0].text) < 16)
    # A justified line is extracted as single words with equal gaps.
    gaps = [right_cell[0].left - left_cell[0].right for left_cell, right_cell in pairwise(row)]
    has_only_words = all(cell[0].text.strip(".,;:()").isalpha() for cell in row)
    return not (has_only_words and max(gaps) - min(gaps) < 0.3 and max(gaps) < 3 * row[0][0].size)


def _merge_spans(spans: list[Span]) -> list[Span]:
    columns: list[Span] = []
    for left, right in sorted(spans):
        if columns and left < columns[-1][1]:
            columns[-1] = columns[-1][0], max(columns[-1][1], right)
        else:
            columns.append((left, right))
    return columns


def _group_aligned_rows(rows: list[Row]) -> list[tuple[list[Row], list[Span]]]:
    """Return the groups of consecutive `rows` whose cells align in the same columns, each with its column spans."""
    groups: list[tuple[list[Row], list[Span]]] = []
    for row in rows:
        spans = [_get_span(cell) for cell in row] if _can_be_table_row(row) else []
        if spans and groups and groups[-1][1]:
            group_rows, columns = groups[-1]
            gap = min(cell[0].top for cell in row) - max(cell[-1].bottom for cell in group_rows[-1])
            merged_columns = _merge_spans(columns + spans)
            if (
                -row[0][0].size < gap < 3 * row[0][0].size
                and max(len(columns), len(spans)) <= len(merged_columns) <= _MAX_COLUMNS
            ):
                group_rows.append(row)
                groups[-1] = group_rows, merged_columns
                continue
        groups.append(([row], spans))
    return [(group_rows, _merge_offset_columns(group_rows, columns)) for group_rows, columns in groups]


def _merge_offset_columns(rows: list[Row], columns: list[Span]) -> list[Span]:
    """Merge a header-only column with the adjacent value-only column, which results from different text alignment."""
    if len(rows) > 1 and len({len(row) for row in rows}) == 1 and len(columns) > len(rows[0]):
        spans_by_index = _merge_spans(
            [_get_span([line for cell in column for line in cell]) for column in zip(*rows, strict=True)]
        )
        if len(spans_by_index) == len(rows[0]):
            return spans_by_index
    return columns


def _assign_to_columns(row: Row, columns: list[Span]) -> Row:
    return [[line for cell in row if left <= cell[0].left <= right for line in cell] for left, right in columns]


def _reorder_interleaved_columns(lines: list[Line], page_width: float) -> list[Line]:
    """Return `lines` with the left column before the right, if two columns of prose were drawn row by row."""
    pairs = [
        (left, right)
        for left, right in pairwise(lines)
        if left.right < right.left
        and abs(left.top - right.top) < left.size
        and min(left.right - left.left, right.right - right.left) > page_width * 0.25
    ]
    # Unlike a table's cells, lines of prose begin in mid-sentence.
    if len(pairs) < 4 or any(sum(map(_is_mid_sentence, side)) < len(pairs) / 3 for side in zip(*pairs, strict=True)):
        return lines
    gutter = min(right.left for _left, right in pairs) - 1
    ordered: list[Line] = []
    right_column: list[Line] = []
    for line in lines:
        if line.left < gutter < line.right:
            ordered += [*right_column, line]
            right_column = []
        else:
            (right_column if line.left > gutter else ordered).append(line)
    return ordered + right_column


def _is_mid_sentence(line: Line) -> bool:
    return line.text[0].islower() or ("，" in line.text and not has_sentence_ending(line.text))


def _convert_row_to_prose(row: Row) -> list[Line]:
    """Join the fragments of each line in `row`, but keep a numbered title in the margin separate from its clause."""
    title, clause = row[0][-1], row[-1][0]
    is_separated = len(row) == 2 and len(clause.text) > 8 and clause.left - title.right > 1.5 * title.size
    if is_separated and " " in title.text and parse_markers(title.text) and is_title(title.text):
        return row[0] + row[1]
    lines: list[Line] = []
    for line in (line for cell in row for line in cell):
        if lines and (last_line := lines[-1]).overlaps_vertically(line) and line.left > last_line.left:
            lines[-1] = replace(
                last_line, text=f"{last_line.text} {line.text}", right=line.right, bold=last_line.bold and line.bold
            )
        else:
            lines.append(line)
    return lines
