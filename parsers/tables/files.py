"""Parse a file's bytes into sheets. The format is detected from content, as exports often have the wrong extension."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import PurePath

from django.utils.translation import gettext as _

from common.errors import DeskError, TooLarge
from parsers.encoding import decode_text
from parsers.tables.cells import (
    MAX_FILE_BYTES,
    MAX_ROWS,
    MAX_UNPACKED_BYTES,
    Cell,
    MergedRange,
    Sheet,
    build_size_limit_error,
    clean_text,
)
from parsers.tables.report import build_unreadable_error

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_UNSUPPORTED_SIGNATURES = (
    b"%PDF",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"GIF8",
    b"\x1f\x8b",
    b"Rar!",
    b"7z\xbc\xaf",
    b"{\\rtf",
)
_NUMERIC_PREFIX = re.compile(r"\W*\d")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        message = _("The file is larger than %(limit)s MB. Split it.") % {"limit": MAX_FILE_BYTES >> 20}
        raise TooLarge("IMPORT_TOO_LARGE", message)


def read_sheets(data: bytes, name: str) -> list[Sheet]:
    check_file_size(len(data))
    if data.startswith((b"PK\x03\x04", _OLE_SIGNATURE)):
        return _read_workbook(data)
    if data.startswith(_UNSUPPORTED_SIGNATURES):
        raise _build_format_error()
    text = decode_text(data)
    if not text.strip():
        raise build_unreadable_error(_("The file is empty. Export it again."))
    stem = clean_text(PurePath(name).stem) or "1"
    if text.lstrip().startswith("<"):
        return _read_html_table(text, stem)
    return [_read_delimited(text, stem)]


def _build_format_error() -> DeskError:
    return build_unreadable_error(_("This is not a table that can be read. Save it as xlsx, xls, ods, CSV or TSV."))


def _read_workbook(data: bytes) -> list[Sheet]:
    from parsers.tables import ods, xls, xlsx

    try:
        if data.startswith(_OLE_SIGNATURE):
            return xls.read_workbook(data)
        archive = zipfile.ZipFile(io.BytesIO(data))
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            message = _("The workbook unpacks to more than %(limit)s MB. Split it, or save it as CSV.")
            raise TooLarge("IMPORT_TOO_LARGE", message % {"limit": MAX_UNPACKED_BYTES >> 20})
        if "xl/workbook.xml" in archive.namelist():
            return xlsx.read_workbook(data, archive)
        if "content.xml" in archive.namelist():
            return ods.read_workbook(archive)
    except DeskError:
        raise
    except Exception as error:  # The parsers raise many kinds of error on damaged files.
        message = _("The workbook is damaged or has a password. Open it, remove any password and save it again.")
        raise build_unreadable_error(message) from error
    raise _build_format_error()


def _iter_lines(text: str) -> Iterable[str]:
    """Return an iterator over the lines of `text`. `StringIO` would use four bytes per character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def _detect_delimiter(text: str) -> str:
    """Return the delimiter for which the most lines of `text` have the width of a header line.

    `csv.Sniffer` fails on title lines and on commas in amounts.
    """

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        rows = list(islice(csv.reader(_iter_lines(text[:100_000]), delimiter=delimiter, skipinitialspace=True), 300))
        widths = Counter(len(row) for row in rows)
        text_cell_counts = dict(
            sorted((len(row), sum(bool(cell) and not _NUMERIC_PREFIX.match(cell) for cell in row)) for row in rows)
        )
        return max(
            ((count * (text_cell_counts[width] - 1), width) for width, count in widths.items() if width > 1),
            default=(0, 0),
        )

    return max(",;\t|", key=score_delimiter)


def _read_delimited(text: str, name: str) -> Sheet:
    declared = re.match(r'"?sep=(.)"?[\r\n]', text, re.IGNORECASE)
    delimiter = declared[1] if declared else _detect_delimiter(text)
    if text.count("\n") > MAX_ROWS and sum(1 for _line in re.finditer(r"\w.*", text)) > 2 * MAX_ROWS:
        raise build_size_limit_error(name)
    sheet = Sheet(name, delimited=True)
    reader = csv.reader(_iter_lines(text), delimiter=delimiter, skipinitialspace=True)
    row_number = line_count = 0
    try:
        for row_number, row in enumerate(reader, 1):
            if reader.line_num - line_count > 1 and any(_contains_data_rows(cell, delimiter, sheet) for cell in row):
                raise _build_unclosed_quote_error(line_count + 1)
            line_count = reader.line_num
            if any(row):
                sheet.add_row(row_number, [clean_text(cell) if cell else None for cell in row])
    except csv.Error as error:
        raise _build_unclosed_quote_error(line_count + 1) from error
    return sheet


def _contains_data_rows(cell: str, delimiter: str, sheet: Sheet) -> bool:
    width = len(sheet.rows[-1].cells) if sheet.rows else 0
    later_lines = cell.split("\n")[1:]
    return width > 1 and any(line.count(delimiter) >= width - 1 and re.search(r"\d{3}", line) for line in later_lines)


def _build_unclosed_quote_error(line_number: int) -> DeskError:
    message = _("Line %(line)s opens a quotation mark that runs over the following rows. Close it or remove it.")
    return build_unreadable_error(message % {"line": line_number})


def _read_html_table(text: str, name: str) -> list[Sheet]:
    """Parse the HTML table in `text`. Many policy systems export one with the extension .xls."""
    from lxml import html

    page = html.fromstring(text.encode(), parser=html.HTMLParser(encoding="utf-8")) if "<tr" in text.lower() else None
    if page is None:
        raise _build_format_error()
    sheet = Sheet(name)
    last_spanned_rows: dict[int, int] = {}  # Column index → the last row that a cell above spans
    for row_number, row_element in enumerate(page.iter("tr"), 1):
        cells: list[Cell] = []
        for element in row_element.iterchildren("td", "th"):
            while last_spanned_rows.get(len(cells), 0) >= row_number:
                cells.append(None)
            column_span, row_span = (_parse_span(element.get(attribute, "")) for attribute in ("colspan", "rowspan"))
            if column_span * row_span > 1:
                sheet.merges.append(
                    MergedRange(row_number, len(cells), row_number + row_span - 1, len(cells) + column_span - 1)
                )
                last_spanned_rows.update(
                    dict.fromkeys(range(len(cells), len(cells) + column_span), row_number + row_span - 1)
                )
            cells += [clean_text(" ".join(element.itertext())), *[None] * (column_span - 1)]
        sheet.add_row(row_number, cells)
    return [sheet]


def _parse_span(text: str) -> int:
    return int(text) if re.fullmatch(r"[1-9][0-9]{0,2}", text) else 1
