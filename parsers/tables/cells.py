"""The format-independent representation of sheets, rows and cells."""

import re
import unicodedata
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import lru_cache
from typing import NamedTuple

from django.utils.translation import gettext as _

from common.currencies import SYMBOLS
from common.errors import TooLarge

MAX_FILE_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 1024 * 2**20
MAX_ROWS = 500_000
MAX_CELLS = 30_000_000

Cell = str | float | date | None

_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\u200e\u200f\ufeff\ud800-\udfff]")


class FormattedNumber(float):
    """A number whose format shows a currency or a unit, such as "C$" or "万元"."""

    __slots__ = ("number_format",)
    number_format: NumberFormat


class NumberFormat(NamedTuple):
    text: str
    is_scaled: bool  # The format displays thousands or millions, but the stored number is unscaled.


class ErrorCell(str):
    """An error such as #REF!, or a formula that was saved without its value."""

    __slots__ = ()


class Row(NamedTuple):
    number: int
    cells: list[Cell]

    def get_cell(self, index: int) -> Cell:
        return self.cells[index] if index < len(self.cells) else None

    def list_filled_cells(self) -> list[tuple[int, Cell]]:
        return [(index, cell) for index, cell in enumerate(self.cells) if cell is not None]

    def join_text(self) -> str:
        return " | ".join(format_cell(cell) for cell in self.cells if cell is not None)


class MergedRange(NamedTuple):
    """A merged cell range with inclusive bounds. Rows are 1-based and columns 0-based."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass
class Sheet:
    name: str
    hidden: bool = False
    delimited: bool = False
    has_pictures: bool = False
    is_transposed: bool = False  # `rows` holds the file's columns.
    rows: list[Row] = field(default_factory=list)
    merges: list[MergedRange] = field(default_factory=list)
    hidden_rows: set[int] = field(default_factory=set)
    cell_count: int = 0

    def add_row(self, row_number: int, cells: list[Cell]) -> None:
        """Append a row unless it is empty. Delimited rows keep trailing empty cells, which reveal extra separators."""
        if cells.count(None) == len(cells):
            return
        while cells[-1] is None and not self.delimited:
            cells.pop()
        self.rows.append(Row(row_number, cells))
        self.cell_count += max(len(cells), 20)  # A short row still has a fixed memory overhead.
        if len(self.rows) > MAX_ROWS or self.cell_count > MAX_CELLS:
            raise build_size_limit_error(self.name)


def build_size_limit_error(sheet_name: str) -> TooLarge:
    message = _("Sheet “%(sheet)s” has more than %(rows)s rows or %(cells)s cells. Split the file.")
    return TooLarge(
        "IMPORT_TOO_LARGE", message % {"sheet": sheet_name, "rows": f"{MAX_ROWS:,}", "cells": f"{MAX_CELLS:,}"}
    )


def check_cell_limit(sheets: list[Sheet]) -> None:
    """Raise `TooLarge` if `sheets` together exceed `MAX_CELLS`."""
    if sum(sheet.cell_count for sheet in sheets) > MAX_CELLS:
        raise build_size_limit_error(sheets[-1].name)


@lru_cache(maxsize=16_384)  # The cache also interns repeated values, such as cities and occupancies.
def clean_text(text: str) -> str | None:
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return " ".join(text.split()) or None


def convert_to_cell(value: object) -> Cell:
    if isinstance(value, str):
        return clean_text(value)
    if value is None or isinstance(value, float):
        return value
    if isinstance(value, bool):
        return str(value)
    if isinstance(value, int):
        return float(value)
    if isinstance(value, datetime):
        return value.date()
    return value if isinstance(value, date) else str(value)


def parse_number_format(number_format: str) -> NumberFormat | None:
    """Return the text and scaling that the Excel `number_format` applies to a positive number, or None."""
    section = re.sub(r"[_*].|\[[^$\]][^\]]*\]|[!\\]\.", "", number_format.split(";")[0])
    section = re.sub(r"\[\$([^\]-]*)[^\]]*\]", r'"\1"', section)
    is_scaled = bool(re.search(r"[0#],+(?![,0#])", section) or re.search(r"[!\\]\.0", number_format))
    literals = re.findall(rf'"([^"]*)"|\\(.)|([{SYMBOLS}￥₹₩万亿元‰%])', section)
    text = "".join("".join(groups) for groups in literals).strip(" ()-")
    return NumberFormat(text, is_scaled) if text or is_scaled else None


def build_formatted_number(value: float, number_format: NumberFormat) -> FormattedNumber:
    number = FormattedNumber(value)
    number.number_format = number_format
    return number


def format_cell(cell: Cell) -> str:
    if cell is None:
        return ""
    if isinstance(cell, float):
        return f"{cell:.15g}"
    return str(cell)


def normalize_width(text: str) -> str:
    """Return `text` in NFKC form, which converts full-width letters, digits and punctuation to ASCII."""
    return text if text.isascii() else unicodedata.normalize("NFKC", text)


def format_column_letter(index: int) -> str:
    return (format_column_letter(index // 26 - 1) if index >= 26 else "") + chr(65 + index % 26)


def parse_column_letter(letter: str) -> int:
    index = 0
    for character in letter:
        index = index * 26 + ord(character) - 64
    return index - 1
