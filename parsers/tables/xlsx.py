"""Read xlsx workbooks. Calamine reads the values; `WorksheetScanner` collects the metadata that it omits."""

import io
import posixpath
import zipfile
from collections.abc import Iterable, Iterator

from lxml import etree
from python_calamine import CalamineWorkbook, CellError

from parsers.tables.cells import (
    Cell,
    ErrorCell,
    NumberFormat,
    Sheet,
    build_formatted_number,
    check_cell_limit,
    clean_text,
    convert_to_cell,
    parse_number_format,
)
from parsers.tables.worksheet_xml import WorksheetScanner

# Calamine allocates 32 bytes for every cell of the rectangle in use, however empty it is.
MAX_DENSE_CELLS = 10_000_000
_PARSER = etree.XMLParser(resolve_entities=False)


def read_workbook(data: bytes, archive: zipfile.ZipFile) -> list[Sheet]:
    workbook_element = etree.fromstring(archive.read("xl/workbook.xml"), _PARSER)
    relationships = etree.fromstring(archive.read("xl/_rels/workbook.xml.rels"), _PARSER)
    paths = {
        relationship.get("Id"): posixpath.join("/xl", relationship.get("Target", "")).lstrip("/")
        for relationship in relationships
    }
    # Programs that cannot calculate store 0 for each formula, and ask Excel to calculate on opening.
    is_uncalculated = any(
        setting.get("fullCalcOnLoad") in ("1", "true") for setting in workbook_element.iter("{*}calcPr")
    )
    formats_by_style = _read_number_formats(archive)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = []
    for entry in workbook_element.iter("{*}sheet"):
        path = paths[next(value for key, value in entry.items() if key.endswith("}id"))]
        if "chartsheet" in path:
            continue
        sheet = Sheet(entry.get("name", ""), hidden=entry.get("state", "visible") != "visible")
        scanner = WorksheetScanner(sheet, formats_by_style, is_uncalculated=is_uncalculated)
        with archive.open(path) as stream:
            scanner.scan(stream)
        if scanner.width * scanner.height > MAX_DENSE_CELLS:
            _populate_sheet(sheet, _iter_sparse_rows(data, sheet.name), scanner)
        else:
            _populate_sheet(sheet, _iter_dense_rows(workbook, sheet.name), scanner)
        sheets.append(sheet)
        check_cell_limit(sheets)
    return sheets


def _read_number_formats(archive: zipfile.ZipFile) -> dict[str, NumberFormat]:
    """Return the number formats in `archive` by style index."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    styles = etree.fromstring(archive.read("xl/styles.xml"), _PARSER)
    formats = {
        entry.get("numFmtId"): parse_number_format(entry.get("formatCode", ""))
        for entry in styles.iterfind("{*}numFmts/*")
    }
    style_formats = (formats.get(style.get("numFmtId")) for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return {str(index): number_format for index, number_format in enumerate(style_formats) if number_format}


def _iter_dense_rows(workbook: CalamineWorkbook, name: str) -> Iterator[tuple[int, list[Cell]]]:
    worksheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
    if worksheet.start is None:
        return
    padding: list[Cell] = [None] * worksheet.start[1]
    for row_number, row in enumerate(worksheet.iter_rows(preserve_errors=True, empty_as_none=True), 1):
        if row.count(None) < len(row):
            yield (
                row_number,
                padding + [value if value is None or type(value) is float else _convert_value(value) for value in row],
            )


def _convert_value(value: object) -> Cell:
    if type(value) is str:
        return clean_text(value)
    return ErrorCell(value.value) if isinstance(value, CellError) else convert_to_cell(value)


def _iter_sparse_rows(data: bytes, name: str) -> Iterator[tuple[int, list[Cell]]]:
    """Yield the rows of sheet `name` with openpyxl, which is slower but does not allocate the whole used range."""
    from openpyxl import load_workbook

    worksheet = load_workbook(io.BytesIO(data), read_only=True, data_only=True)[name]
    worksheet.reset_dimensions()
    for row_number, row in enumerate(worksheet.iter_rows(values_only=True), 1):
        if row:
            yield row_number, [convert_to_cell(value) for value in row]


def _populate_sheet(sheet: Sheet, rows: Iterable[tuple[int, list[Cell]]], scanner: WorksheetScanner) -> None:
    for row_number, cells in rows:
        for column_index, number_format in scanner.number_formats.pop(row_number, ()):
            if column_index < len(cells) and isinstance(value := cells[column_index], float):
                cells[column_index] = build_formatted_number(value, number_format)
        for column_index, text in scanner.formulas.pop(row_number, ()):
            cells += [None] * (column_index + 1 - len(cells))
            cells[column_index] = ErrorCell(text)
        sheet.add_row(row_number, cells)
