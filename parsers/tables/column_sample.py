"""Infer the content of a table's columns from a sample of their cells."""

from decimal import Decimal
from itertools import islice
from statistics import median

from parsers.numbers import estimate_amount, parse_placeholder
from parsers.tables.cells import Cell, FormattedNumber
from parsers.tables.header import Block, Column
from parsers.tables.units import Unit, find_currencies

SAMPLE_SIZE = 200


class ColumnSample:
    def __init__(self, block: Block, unit: Unit) -> None:
        self.block, self.unit = block, unit
        self.rows = block.rows[:: len(block.rows) // SAMPLE_SIZE + 1]
        self._cells: dict[int, list[Cell]] = {}
        self._amounts: dict[int, list[Decimal | None]] = {}

    def list_cells(self, column: Column) -> list[Cell]:
        """Return the first `SAMPLE_SIZE` cells of `column` that are neither empty nor placeholders."""
        if column.index not in self._cells:
            cells = (row.get_cell(column.index) for row in self.block.rows)
            self._cells[column.index] = list(
                islice((cell for cell in cells if cell is not None and not parse_placeholder(cell)), SAMPLE_SIZE)
            )
        return self._cells[column.index]

    def list_numbers(self, column: Column) -> list[Decimal]:
        return [amount for amount in map(estimate_amount, self.list_cells(column)) if amount is not None]

    def is_likely_money(self, column: Column) -> bool:
        cells, numbers = self.list_cells(column), [abs(number) for number in self.list_numbers(column)]
        if len(numbers) * 2 < len(cells) or not any(numbers):
            return False
        if column.unit or any(
            isinstance(cell, FormattedNumber | str)
            and find_currencies(cell if isinstance(cell, str) else cell.number_format.text)
            for cell in cells
        ):
            return True
        if all(1800 <= number <= 2100 for number in numbers if number):
            return False
        return median(filter(None, numbers)) * (self.unit.scale or 1) >= 1000 and max(numbers) > 60

    def is_clearly_money(self, column: Column) -> bool:
        """Return whether `column` holds large, round amounts, which overrides a heading such as "Property"."""
        numbers = self.list_numbers(column)
        return (
            self.is_likely_money(column)
            and median(numbers) >= 10_000
            and sum(not number % 100 for number in numbers) > len(numbers) / 2
        )

    def list_scaled_amounts(self, column: Column) -> list[Decimal | None]:
        if column.index not in self._amounts:
            scale = column.unit.scale or self.unit.scale or 1
            amounts = (estimate_amount(row.get_cell(column.index)) for row in self.rows)
            self._amounts[column.index] = [None if amount is None else amount * scale for amount in amounts]
        return self._amounts[column.index]

    def is_sum_of(self, total_column: Column, components: list[Column], min_match_ratio: float = 0.8) -> bool:
        rows = [
            (total, amounts)
            for total, *amounts in zip(*map(self.list_scaled_amounts, [total_column, *components]), strict=True)
            if total and any(amounts)
        ]
        match_count = sum(
            abs(total - sum(filter(None, amounts), Decimal(0))) <= max(1, abs(total) / 2000) for total, amounts in rows
        )
        return bool(rows) and match_count >= min_match_ratio * len(rows)

    def has_overlap(self, first: Column, second: Column) -> bool:
        return any(
            first_amount and second_amount
            for first_amount, second_amount in zip(
                self.list_scaled_amounts(first), self.list_scaled_amounts(second), strict=True
            )
        )
