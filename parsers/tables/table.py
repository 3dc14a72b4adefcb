"""The parsed table of one sheet, with cell access by field."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from functools import cached_property, lru_cache

from django.utils.translation import gettext as _

from common.formatting import join_sentences
from common.han import HAN
from parsers import dates
from parsers.numbers import Placeholder, infer_decimal_marks, parse_placeholder
from parsers.tables.cells import Cell, Row, Sheet, format_cell, format_column_letter, normalize_width
from parsers.tables.header import Block, Column
from parsers.tables.headings import Schema
from parsers.tables.report import InvalidCellValue, Options, Report, UnreadableFile
from parsers.tables.sheet_metadata import SheetMetadata

_COERCED_IDENTIFIER = re.compile(r'(\d+)\.0|="(.*)"|(\d{1,3}(?:,\d{3})+)')


@dataclass(slots=True)
class Line:
    """A parsed table row. Its amounts are scaled and denominated in `currency`."""

    row: Row
    block: Block
    columns: dict[str, Column]
    detail_count: int = 0  # The number of non-empty descriptive cells
    amounts: dict[str, Decimal] = field(default_factory=dict)  # By column key
    values: dict[str, Decimal] = field(default_factory=dict)  # By field
    placeholders: tuple[tuple[Column, Placeholder], ...] = ()
    currency: str = ""
    scale: Decimal = Decimal(1)
    total: Decimal | None = None
    error: UnreadableFile | None = None  # Raised only if the row is classified as data
    is_after_break: bool = False

    def get_cell(self, name: str) -> Cell:
        column = self.columns.get(name)
        return self.row.get_cell(column.index) if column else None

    def get_text(self, name: str) -> str:
        if name not in self.columns:
            return ""
        cell = self.row.get_cell(self.columns[name].index)
        if not isinstance(cell, str):
            return format_cell(cell)
        return cell if cell[0].isdigit() else _strip_placeholder(cell)

    def get_identifier(self, name: str) -> str:
        """Return field `name` as an identifier, without the formatting that a spreadsheet adds to numbers."""
        if name not in self.columns:
            return ""
        text = normalize_width(self.get_text(name)).removeprefix("'")
        match = _COERCED_IDENTIFIER.fullmatch(text)
        return text if not match else match[1] or match[2] or (match[3] or "").replace(",", "")

    def has_address_or_loss_date(self) -> bool:
        """Return whether the row has a street number or a date of loss, which a total row never has."""
        loss_date = self.get_cell("loss_date")
        return bool(re.search(r"\d", self.get_text("address")) or dates.DATE_PATTERN.match(format_cell(loss_date)))

    def has_precise_total(self) -> bool:
        """Return whether `total` has more than three significant digits. Round values often sum by coincidence."""
        return len((self.total or Decimal(0)).normalize().as_tuple().digits) > 3

    def get_column_index(self, name: str) -> int:
        return self.columns[name].index if name in self.columns else self.row.list_filled_cells()[0][0]


@lru_cache(maxsize=4096)
def _strip_placeholder(text: str) -> str:
    """Return "" if `text` is a placeholder such as "TBD" or "-". In a text column, "none" and "NA" are values."""
    is_placeholder = (
        len(text) < 17 and parse_placeholder(text) and text.lower() not in ("no", "none", "nil", "na", "inc", "无")
    )
    return "" if is_placeholder and not text.startswith("=") else text


@dataclass
class Table:
    sheet: Sheet
    schema: Schema
    options: Options
    blocks: list[Block]
    report: Report
    metadata: SheetMetadata = field(default_factory=SheetMetadata)
    lines: list[Line] = field(default_factory=list)
    typical_detail_count: float = 0  # The median `detail_count` of the data rows
    reconciled: bool = False  # At least one declared total matches the rows.
    declared_total: tuple[Decimal, str] | None = None
    sheet_names: list[str] = field(default_factory=list)
    _decimal_marks: dict[str, set[str]] = field(default_factory=dict)
    _date_orders: dict[str, str] = field(default_factory=dict)

    @cached_property
    def fields(self) -> set[str]:
        return {name for block in self.blocks for name in block.fields}

    @cached_property
    def spanning_rows(self) -> set[int]:
        return {merge.top for merge in self.sheet.merges if merge.left < merge.right}

    def is_forced_data(self, line: Line) -> bool:
        return line.row.number in self.options.keep_rows

    def sum_by_currency(self) -> dict[str, Decimal]:
        totals: dict[str, Decimal] = {}
        for line in self.lines:
            if line.total is not None:
                totals[line.currency] = totals.get(line.currency, 0) + line.total
        return totals

    def iter_cells(self, *names: str) -> Iterator[Cell]:
        for block in self.blocks:
            for column in block.list_columns(*names):
                yield from (row.get_cell(column.index) for row in block.rows)

    def infer_decimal_mark(self, *names: str) -> str:
        """Return the decimal mark that is consistent across the fields `names`, or ""."""
        if self.options.decimal:
            return self.options.decimal
        for name in set(names) - self._decimal_marks.keys():
            self._decimal_marks[name] = infer_decimal_marks(self.iter_cells(name))
        marks = {mark for name in names for mark in self._decimal_marks[name]}
        if not marks and any(re.search(f"[{HAN}]", row.join_text()) for row in self.blocks[0].header):
            return "point"
        return marks.pop() if len(marks) == 1 else ""

    def infer_date_order(self, name: str) -> str:
        """Return the date order of field `name`, from its values, then its heading, then the sheet's other dates."""
        if name not in self._date_orders:
            headings = [column.heading for block in self.blocks for column in block.list_columns(name)]
            heading_orders = set(map(dates.parse_heading_date_order, headings)) - {""}
            all_cells = (cell for block in self.blocks for row in block.rows[:2000] for cell in row.cells)
            orders = (
                dates.infer_date_orders(self.iter_cells(name))
                or heading_orders
                or dates.infer_date_orders([*all_cells, *self.metadata.dates])
            )
            has_chinese_headings = not heading_orders and all(
                re.fullmatch(rf"[{HAN}\W]+", heading) for heading in headings or [""]
            )
            if (has_chinese_headings or heading_orders == {"ymd"}) and dates.has_two_digit_years(self.iter_cells(name)):
                orders = {"ymd"}
            self._date_orders[name] = self.options.date_order or (orders.pop() if len(orders) == 1 else "")
        return self._date_orders[name]

    def parse_line_date(self, line: Line, name: str) -> date | None:
        try:
            return dates.parse_date(line.get_cell(name), self.infer_date_order(name))
        except InvalidCellValue as error:
            raise self.build_cell_error(line, name, error) from None

    def parse_metadata_date(self, cell: Cell, reference_field: str) -> date | None:
        """Parse `cell`, a date outside the table, with the date order of `reference_field` if it is ambiguous."""
        try:
            return dates.parse_date(
                cell, "" if dates.infer_date_orders([cell]) else self.infer_date_order(reference_field)
            )
        except InvalidCellValue as error:
            message = _("“%(value)s” above the table is not used: %(problem)s") % {"value": cell, "problem": error}
            self.report.add_issue("DATE_NOT_READ", 1, 0, message)
            return None

    def build_cell_error(self, line: Line, name: str, problem: object) -> UnreadableFile:
        return self.report.build_cell_error(line.row.number, line.get_column_index(name), line.get_cell(name), problem)

    def add_issue(self, code: str, line: Line, name: str, message: str, *, gap: bool = False) -> None:
        self.report.add_issue(code, line.row.number, line.get_column_index(name), message, gap=gap)

    def add_skipped_row(self, code: str, row: Row, reason: str) -> None:
        self.report.add_skipped_row(
            code, row.number, row.list_filled_cells()[0][0], join_sentences([reason, f"“{row.join_text()[:120]}”"])
        )

    def format_source_reference(self, line: Line) -> str:
        row_reference = format_column_letter(line.row.number - 1) if self.sheet.is_transposed else line.row.number
        return f"{self.sheet.name[:60]}!{row_reference}"
