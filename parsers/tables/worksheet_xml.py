"""Stream a worksheet's XML for what Calamine omits: merges, hidden rows, number formats and uncalculated formulas."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from itertools import repeat
from string import ascii_letters, digits
from typing import IO
from xml.parsers import expat

from parsers.tables.cells import (
    MAX_CELLS,
    MergedRange,
    NumberFormat,
    Sheet,
    build_size_limit_error,
    format_column_letter,
    parse_column_letter,
)

MAX_DEPTH = 256
_CHUNK_BYTES = 32 * 2**10
_CELL_RANGE = re.compile(r"([A-Z]{1,3})(\d+):([A-Z]{1,3})(\d+)")


@lru_cache(maxsize=16_384)
def _parse_column(letters: str) -> int:
    if not (letters.isascii() and letters.isalpha() and len(letters) <= 3):
        raise ValueError(f"Invalid column reference: {letters[:20]!r}")
    return parse_column_letter(letters.upper())


def _parse_reference(reference: str) -> tuple[int, int]:
    """Return the row number and the column index of a cell reference such as B7."""
    letters = reference.rstrip(digits)
    return int(reference[len(letters) :]), _parse_column(letters)


class WorksheetScanner:
    """Collect the metadata of one worksheet without building an element tree.

    `width` and `height` bound the cells that have content. `number_formats` and `formulas` map a row number to pairs of
    a column index and a value. Merges, hidden rows and the presence of pictures are recorded on `sheet`.
    """

    def __init__(self, sheet: Sheet, formats_by_style: Mapping[str, NumberFormat], *, is_uncalculated: bool) -> None:
        self.width = self.height = 0
        self.number_formats: dict[int, list[tuple[int, NumberFormat]]] = defaultdict(list)
        self.formulas: dict[int, list[tuple[int, str]]] = defaultdict(list)
        self._sheet = sheet
        self._formats_by_style = formats_by_style
        self._is_uncalculated = is_uncalculated
        self._row_number = self._filled_count = self._depth = 0
        # The attributes of the latest cell in the current row, and of the cells with content in the current chunk.
        self._cell: dict[str, str] = {}
        self._filled_cells: list[dict[str, str]] = []
        self._formula_texts: dict[str, list[str]] = {}
        # A built-in method as the end handler avoids a Python call for each element.
        self._closed_tags: list[str] = []
        self._parser = expat.ParserCreate()

    def scan(self, stream: IO[bytes]) -> None:
        """Parse `stream`. Raise `TooLarge` above `MAX_CELLS`, and `ExpatError` or `ValueError` for invalid XML."""
        self._parser.StartDoctypeDeclHandler = _reject_doctype
        self._restore_handlers()
        while chunk := stream.read(_CHUNK_BYTES):
            self._parser.Parse(chunk)
            self._depth -= len(self._closed_tags)
            self._closed_tags.clear()
            if self._depth > MAX_DEPTH:
                raise ValueError(f"The worksheet's elements are nested more than {MAX_DEPTH} levels deep.")
            self._record_filled_cells()
        self._parser.Parse(b"", True)
        self._record_filled_cells()
        del self._parser  # Its handlers form a reference cycle with this scanner.

    def _restore_handlers(self) -> None:
        self._parser.StartElementHandler = self._start_element
        self._parser.EndElementHandler = self._closed_tags.append
        self._parser.CharacterDataHandler = None

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        """Queue the cells that have content. This runs twice for each cell, so all other work is done in batches."""
        self._depth += 1
        if tag == "c":
            if "r" not in attributes:
                attributes["r"] = self._infer_reference()
            self._cell = attributes
        elif tag == "v" or tag == "is":
            self._filled_cells.append(self._cell)
        elif ":" in tag:  # Calamine also matches local names, in any namespace.
            self._depth -= 1
            self._start_element(tag.rpartition(":")[2], attributes)
        elif tag == "f" and self._cell:
            self._filled_cells.append(self._cell)
            self._start_formula()
        elif tag == "row":
            self._row_number, self._cell = int(attributes.get("r", self._row_number + 1)), {}
            if attributes.get("hidden") in ("1", "true"):
                self._sheet.hidden_rows.add(self._row_number)
        elif tag == "extLst":  # Its formulas belong to no cell.
            self._cell = {}
        elif tag == "mergeCell" and (match := _CELL_RANGE.fullmatch(attributes.get("ref", ""))):
            self._sheet.merges.append(
                MergedRange(int(match[2]), parse_column_letter(match[1]), int(match[4]), parse_column_letter(match[3]))
            )
        elif tag == "drawing":
            self._sheet.has_pictures = True

    def _infer_reference(self) -> str:
        """Return the reference of a cell without an `r` attribute, which follows the previous cell of its row."""
        column_index = _parse_reference(self._cell["r"])[1] + 1 if self._cell else 0
        return f"{format_column_letter(column_index)}{self._row_number}"

    def _record_filled_cells(self) -> None:
        cells, self._filled_cells = list(filter(None, self._filled_cells)), []
        if not cells:
            return
        self._filled_count += len(cells)
        if self._filled_count > MAX_CELLS:
            raise build_size_limit_error(self._sheet.name)
        references = [cell["r"] for cell in cells]
        column_letters = set(map(str.rstrip, references, repeat(digits)))
        row_numbers = set(map(str.lstrip, references, repeat(ascii_letters)))
        self.width = max(self.width, max(map(_parse_column, column_letters)) + 1)
        self.height = max(self.height, *map(int, row_numbers))
        if formats_by_style := self._formats_by_style:
            for cell in cells:
                if cell.get("s") in formats_by_style:
                    row_number, column_index = _parse_reference(cell["r"])
                    self.number_formats[row_number].append((column_index, formats_by_style[cell["s"]]))

    def _start_formula(self) -> None:
        """Collect the text of the current cell's children until the cell ends. Other cells' text is never decoded."""
        self._formula_texts = {"f": []}
        self._parser.CharacterDataHandler = self._formula_texts["f"].append
        self._parser.StartElementHandler = self._start_formula_child
        self._parser.EndElementHandler = self._end_formula_element

    def _start_formula_child(self, tag: str, _attributes: dict[str, str]) -> None:
        self._depth += 1
        self._parser.CharacterDataHandler = self._formula_texts.setdefault(tag.rpartition(":")[2], []).append

    def _end_formula_element(self, tag: str) -> None:
        self._depth -= 1
        if tag != "c" and not tag.endswith(":c"):
            self._parser.CharacterDataHandler = None
            return
        self._restore_handlers()
        texts = self._formula_texts
        value = "".join(texts.get("v", ()))
        # A formula of type "str" may evaluate to an empty string.
        is_missing = not value and self._cell.get("t") != "str" and "is" not in texts
        if is_missing or (value == "0" and self._is_uncalculated):
            row_number, column_index = _parse_reference(self._cell["r"])
            self.formulas[row_number].append((column_index, "=" + "".join(texts["f"])))


def _reject_doctype(name: str, *_declaration: object) -> None:
    """Raise `ValueError`. Office Open XML forbids DTDs, and without one no entity can be declared."""
    raise ValueError(f"The worksheet has a document type declaration: {name[:20]!r}")
