"""The table reader's options, findings and errors."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any

from django.utils.translation import gettext as _

from common.errors import Invalid
from parsers.tables.cells import Cell, format_cell, format_column_letter

IGNORE = "ignore"
MAX_ISSUES_PER_CODE = 200


@dataclass(frozen=True)
class Options:
    sheet: str = ""
    header_row: int | None = None
    columns: dict[str, str] = field(default_factory=dict)  # A column's letter or heading → a field, or IGNORE
    skip_rows: frozenset[int] = frozenset()
    keep_rows: frozenset[int] = frozenset()
    currency: str = ""
    unit: Decimal | None = None
    decimal: str = ""  # "point" or "comma"
    date_order: str = ""  # "dmy" or "mdy"
    as_of: date | None = None
    peril: str = ""
    ratings: dict[str, str] = field(default_factory=dict)  # A rating label in the table → a hazard rating
    from_currency: str = ""
    to_currency: str = ""
    layouts: dict[str, dict[str, str]] = field(default_factory=dict)  # Saved column mappings, by layout hash


@dataclass
class Finding:
    code: str
    sheet: str
    cell: str
    message: str
    gap: bool = False  # A gap refers the case until it is closed or accepted.
    figures: Mapping[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, object]:
        position = {"sheet": self.sheet, "cell": self.cell}
        return {"code": self.code, **position, "message": self.message, "gap": self.gap, **self.figures}


class UnreadableFile(Invalid):
    """The file cannot be imported. `table` is the partially parsed table, which the preview displays for correction."""

    table: Any = None


def build_unreadable_error(message: str, code: str = "IMPORT_UNREADABLE") -> UnreadableFile:
    return UnreadableFile(code, message)


class InvalidCellValue(ValueError):
    """A cell that cannot be parsed. The message gives the cause and the correction."""


@dataclass
class Report:
    """The findings for one sheet: skipped rows, issues to review, and notes on how it was parsed."""

    sheet: str
    is_transposed: bool = False
    skipped: list[Finding] = field(default_factory=list)
    issues: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    issue_counts: Counter[tuple[str, bool]] = field(default_factory=Counter)

    def format_cell_reference(self, row: int, column: int) -> str:
        """Return the A1 reference of `row` and `column` in the source file, undoing any transposition."""
        return (
            f"{format_column_letter(max(row - 1, 0))}{column + 1}"
            if self.is_transposed
            else f"{format_column_letter(column)}{row}"
        )

    def add_skipped_row(self, code: str, row: int, column: int, message: str) -> None:
        self.skipped.append(Finding(code, self.sheet, self.format_cell_reference(row, column), message))

    def add_issue(
        self, code: str, row: int, column: int, message: str, *, gap: bool = False, **figures: object
    ) -> None:
        self.issue_counts[code, gap] += 1
        if self.issue_counts[code, gap] > MAX_ISSUES_PER_CODE + 1:
            return
        if self.issue_counts[code, gap] > MAX_ISSUES_PER_CODE:
            message = _("From here on, further findings of this kind are not listed: %(finding)s") % {
                "finding": message
            }
        self.issues.append(Finding(code, self.sheet, self.format_cell_reference(row, column), message, gap, figures))

    def add_note(self, message: str) -> None:
        if message not in self.notes:
            self.notes.append(message)

    def build_cell_error(self, row: int, column: int, value: Cell, problem: object) -> UnreadableFile:
        parameters = {
            "sheet": self.sheet,
            "cell": self.format_cell_reference(row, column),
            "value": format_cell(value)[:80],
        }
        return build_unreadable_error(
            _("Sheet “%(sheet)s”, cell %(cell)s, “%(value)s”: %(problem)s") % {**parameters, "problem": problem}
        )

    @property
    def gaps(self) -> list[Finding]:
        return [issue for issue in self.issues if issue.gap]


def format_amount(amount: Decimal) -> str:
    return f"{amount:,.2f}".removesuffix(".00")
