"""Detect tables whose cell borders are drawn with rules."""

from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise

from parsers.documents.pdf.page import Cell, Item, Line, Page, Row, Rule, Table

# Rules within this many points are treated as touching, or as one double rule.
_TOLERANCE = 3
_MAX_RULES = 300
# A cell with more lines than this is a column of prose with a border.
_MAX_CELL_LINES = 20


def merge_rules(segments: list[Rule]) -> list[Rule]:
    """Merge `segments`, which are drawn per cell, into whole rules.

    Return an empty list if there are over `_MAX_RULES`.
    """
    positions = _deduplicate_positions([segment.position for segment in segments])
    rules: list[Rule] = []
    for segment in sorted(
        segment._replace(position=positions[bisect(positions, segment.position) - 1]) for segment in segments
    ):
        if rules and rules[-1].position == segment.position and segment.start <= rules[-1].end + _TOLERANCE:
            rules[-1] = rules[-1]._replace(end=max(rules[-1].end, segment.end))
        else:
            rules.append(segment)
    return rules if len(rules) <= _MAX_RULES else []


def detect_ruled_tables(page: Page) -> list[Item]:
    """Return the lines of `page`, with the lines of each ruled table replaced by one `Table` at the first index."""
    tables_by_line: dict[Line, Table] = {}
    for horizontals, verticals in _find_connected_rules(page):
        if table := _build_table([line for line in page.lines if line not in tables_by_line], horizontals, verticals):
            tables_by_line |= {line: table for row in table.rows for cell in row for line in cell}
    return list(dict.fromkeys(tables_by_line.get(line, line) for line in page.lines))


def _deduplicate_positions(positions: list[float]) -> list[float]:
    distinct_positions: list[float] = []
    for position in sorted(positions):
        if not distinct_positions or position - distinct_positions[-1] > _TOLERANCE:
            distinct_positions.append(position)
    return distinct_positions


def _contains_position(rule: Rule, position: float) -> bool:
    return rule.start - _TOLERANCE <= position <= rule.end + _TOLERANCE


def _find_connected_rules(page: Page) -> Iterator[tuple[set[Rule], set[Rule]]]:
    """Return the connected components of the rules of `page`, each as its horizontal and its vertical rules."""
    components: list[tuple[set[Rule], set[Rule]]] = []
    for vertical in page.verticals:
        horizontals = {
            rule
            for rule in page.horizontals
            if _contains_position(rule, vertical.position) and _contains_position(vertical, rule.position)
        }
        verticals = {vertical}
        for component in [component for component in components if component[0] & horizontals]:
            components.remove(component)
            horizontals |= component[0]
            verticals |= component[1]
        components.append((horizontals, verticals))
    return (component for component in components if component[0])


def _list_cell_boundaries(rules: set[Rule], crossing_rules: set[Rule]) -> list[float]:
    """Return the positions of `rules` and the outer ends of `crossing_rules`, as a table may have no outer border."""
    positions = [rule.position for rule in rules]
    ends = min(rule.start for rule in crossing_rules), max(rule.end for rule in crossing_rules)
    return sorted(
        {
            *positions,
            *(end for end in ends if not min(positions) - 2 * _TOLERANCE < end < max(positions) + 2 * _TOLERANCE),
        }
    )


def _build_table(lines: list[Line], horizontals: set[Rule], verticals: set[Rule]) -> Table | None:
    xs, ys = _list_cell_boundaries(verticals, horizontals), _list_cell_boundaries(horizontals, verticals)
    # Grid positions with no rule between them are one merged cell, and share one list object.
    grid: list[Row] = []
    for top, bottom in pairwise(ys):
        left_borders = {rule.position for rule in verticals if rule.start < (top + bottom) / 2 < rule.end}
        top_borders = [rule for rule in horizontals if rule.position == top]
        row: Row = []
        for column, (left, right) in enumerate(pairwise(xs)):
            if row and left not in left_borders:
                row.append(row[-1])
            elif grid and not any(rule.start < (left + right) / 2 < rule.end for rule in top_borders):
                row.append(grid[-1][column])
            else:
                row.append([])
        grid.append(row)
    for line in lines:
        x, y = (line.left + line.right) / 2, (line.top + line.bottom) / 2
        if xs[0] < x < xs[-1] and ys[0] < y < ys[-1]:
            grid[bisect(ys, y) - 1][bisect(xs, x) - 1].append(line)

    # A vertically merged cell is repeated in each row; a horizontally merged cell is kept only in its first column.
    rows = [row[:1] + [[] if cell is left else cell for left, cell in pairwise(row)] for row in grid]
    columns: list[tuple[Cell, ...]] = list(zip(*rows, strict=True))
    rows = [list(row) for row in zip(*filter(any, columns), strict=True) if any(row)]
    return Table(rows, ys[0], ys[-1]) if _is_data_table(rows) else None


def _is_data_table(rows: list[Row]) -> bool:
    """Return whether `rows` are a table, and not prose with a border or a table with rules only between its columns."""
    if not rows or len(rows[0]) < 2:
        return False
    line_counts = [{len(cell) for cell in row} for row in rows]
    lacks_row_rules = len(rows) <= 3 and any(min(row) > 2 for row in line_counts)
    return max(map(max, line_counts)) <= _MAX_CELL_LINES and not lacks_row_rules
