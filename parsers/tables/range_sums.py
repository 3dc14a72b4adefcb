"""Sum ranges of table rows, and find the range that a total row covers."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from itertools import accumulate

from parsers.tables.cells import format_cell
from parsers.tables.table import Line

ZERO = Decimal(0)
ROW_TOTAL_KEY = ""  # Selects `Line.total` in place of a column's amount
_MAX_SECTIONS_ABOVE, _MAX_SECTIONS_BELOW = 60, 20


class RangeSums:
    """Prefix sums of the data rows, by column and by currency."""

    def __init__(self, lines: list[Line], totals: Iterable[Line] = ()) -> None:
        self.lines = lines
        self.row_numbers = [line.row.number for line in lines]
        self.currencies = {line.currency for line in lines}
        self._totals = list(totals)
        self._prefix_sums: dict[tuple[str, str | None], list[Decimal]] = {}

    def get_insertion_index(self, line: Line) -> int:
        """Return the number of data rows above `line`."""
        return bisect_left(self.row_numbers, line.row.number)

    def sum_range(self, key: str, start: int, end: int, currency: str | None = None) -> Decimal:
        if (key, currency) not in self._prefix_sums:
            amounts = (_get_amount(line, key) if currency in (None, line.currency) else ZERO for line in self.lines)
            self._prefix_sums[key, currency] = list(accumulate(amounts, initial=ZERO))
        prefix_sums = self._prefix_sums[key, currency]
        return prefix_sums[end] - prefix_sums[start]

    @cached_property
    def _section_boundaries(self) -> list[int]:
        """The indices in `lines` at which a section may begin or end."""
        break_indices = (index for index, line in enumerate(self.lines) if line.is_after_break)
        return sorted({0, len(self.lines), *break_indices, *map(self.get_insertion_index, self._totals)})

    def _iter_candidate_ranges(self, line: Line) -> Iterator[tuple[int, int]]:
        line_index = self.get_insertion_index(line)
        boundary_index = bisect_left(self._section_boundaries, line_index)
        yield from (
            (start, line_index)
            for start in reversed(
                self._section_boundaries[max(boundary_index - _MAX_SECTIONS_ABOVE, 0) : boundary_index]
            )
        )
        yield from ((0, line_index), (0, len(self.lines)))
        yield from (
            (line_index, end)
            for end in self._section_boundaries[boundary_index : boundary_index + _MAX_SECTIONS_BELOW]
            if end > line_index
        )

    def count_summed_rows(self, line: Line, min_rows: int = 1) -> int:
        """Return the length of a range of at least `min_rows` rows that sums to `line` in every column, or 0."""
        declared = {key: amount for key, amount in line.amounts.items() if amount}
        currencies = [None, *self.currencies] if len(self.currencies) > 1 else [None]

        def matches_range(key: str, amount: Decimal, start: int, end: int, currency: str | None) -> bool:
            keys = (key, ROW_TOTAL_KEY) if len(declared) == 1 else (key,)  # A single amount may total all columns.
            return any(
                is_within_rounding(amount, self.sum_range(candidate_key, start, end, currency), end - start, line.scale)
                for candidate_key in keys
            )

        for start, end in self._iter_candidate_ranges(line) if declared else ():
            for currency in currencies if end - start >= min_rows else ():
                if all(matches_range(key, amount, start, end, currency) for key, amount in declared.items()):
                    return end - start
        return 0

    def is_group_total(self, line: Line, fields: Iterable[str]) -> bool:
        """Return whether `line`, such as "Total Ohio", sums non-adjacent rows that share a value of one of `fields`."""
        label = line.row.join_text().casefold()
        for name in fields if any(line.amounts.values()) else ():
            length = 4 if name.endswith("date") else None  # Dates are grouped by year.
            texts = ((row, format_cell(row.get_cell(name))[:length].casefold()) for row in self.lines)
            group = [row for row, text in texts if len(text) > 1 and text in label]
            if group and all(
                is_within_rounding(amount, sum((_get_amount(row, key) for row in group), ZERO), len(group), line.scale)
                for key, amount in line.amounts.items()
            ):
                return True
        return False

    def is_near_grand_total(self, line: Line) -> bool:
        """Return whether each amount of `line` is at least 70% of its column's sum, as in an outdated total."""
        declared = [(key, amount) for key, amount in line.amounts.items() if amount]
        if len(self.lines) < 2 or not declared:
            return False
        return all(amount >= self.sum_range(key, 0, len(self.lines)) * Decimal("0.7") for key, amount in declared)


def _get_amount(line: Line, key: str) -> Decimal:
    return (line.total if key == ROW_TOTAL_KEY else line.amounts.get(key)) or ZERO


def sum_line_totals(lines: Iterable[Line]) -> Decimal:
    return sum((line.total or ZERO for line in lines), ZERO)


def is_within_rounding(declared: Decimal, computed: Decimal, row_count: int, scale: Decimal) -> bool:
    """Return whether `declared` equals `computed`, allowing for the rounding of `row_count` rows to `scale`."""
    return declared == computed or abs(declared - computed) <= max(
        Decimal(1), min(row_count * scale / 2, abs(declared) / 5000)
    )
