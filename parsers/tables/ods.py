"""Stream OpenDocument spreadsheets row by row. Calamine omits their merged cells and currencies."""

import re
import zipfile
from datetime import date

from lxml import etree

from parsers.tables.cells import (
    MAX_ROWS,
    Cell,
    ErrorCell,
    MergedRange,
    NumberFormat,
    Sheet,
    build_formatted_number,
    check_cell_limit,
    clean_text,
)

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_OFFICE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}"
_STYLE = "{urn:oasis:names:tc:opendocument:xmlns:style:1.0}"
_MAX_COLUMNS = 16_384


def read_workbook(archive: zipfile.ZipFile) -> list[Sheet]:
    sheets: list[Sheet] = []
    hidden_styles = set()
    row_number = 1
    tags = (f"{_STYLE}table-properties", f"{_TABLE}table", f"{_TABLE}table-row")
    for event, element in etree.iterparse(
        archive.open("content.xml"), ("start", "end"), tag=tags, resolve_entities=False
    ):
        if event == "start" and element.tag == tags[0] and element.get(f"{_TABLE}display") == "false":
            hidden_styles.add(element.getparent().get(f"{_STYLE}name"))
        elif event == "start" and element.tag == tags[1]:
            check_cell_limit(sheets)
            hidden = element.get(f"{_TABLE}style-name") in hidden_styles
            sheets.append(Sheet(element.get(f"{_TABLE}name", ""), hidden=hidden))
            row_number = 1
        elif event == "end" and element.tag == tags[2]:
            repeat_count = int(element.get(f"{_TABLE}number-rows-repeated", 1))
            cells = _parse_row(element, row_number, sheets[-1])
            for offset in range(min(repeat_count, MAX_ROWS + 1) if cells else 0):
                sheets[-1].add_row(row_number + offset, cells.copy())
            if element.get(f"{_TABLE}visibility", "visible") != "visible":
                sheets[-1].hidden_rows.add(row_number)
            row_number += repeat_count
            element.clear()
    return sheets


def _parse_row(row: etree._Element, row_number: int, sheet: Sheet) -> list[Cell]:
    cells: list[Cell] = []
    column_index = 0
    for element in row:
        attributes = dict(element.items())
        repeat_count = int(attributes.get(f"{_TABLE}number-columns-repeated", 1))
        column_span = int(attributes.get(f"{_TABLE}number-columns-spanned", 1))
        row_span = int(attributes.get(f"{_TABLE}number-rows-spanned", 1))
        if column_span * row_span > 1:
            sheet.merges.append(
                MergedRange(row_number, column_index, row_number + row_span - 1, column_index + column_span - 1)
            )
        if column_index < _MAX_COLUMNS and (cell := _parse_cell(element, attributes)) is not None:
            cells += [None] * (column_index - len(cells)) + [cell] * min(repeat_count, _MAX_COLUMNS)
        column_index += repeat_count
    return cells


def _parse_cell(element: etree._Element, attributes: dict[str, str]) -> Cell:
    if date_text := attributes.get(f"{_OFFICE}date-value"):
        return date.fromisoformat(date_text[:10])
    text = (
        clean_text(" ".join("".join(paragraph.itertext()) for paragraph in element.iterchildren("{*}p")))
        if len(element)
        else None
    )
    if text and text.startswith(("#", "Err:")) and f"{_TABLE}formula" in attributes:
        return ErrorCell(text)
    if value := attributes.get(f"{_OFFICE}value"):
        format_text = attributes.get(f"{_OFFICE}currency") or re.sub(r"[-\d\s.,()]|E\+", "", text or "")
        is_scaled = (
            bool(text)
            and len(re.sub(r"\D", "", text or "")) < len(value.partition(".")[0]) - 1
            and "E" not in str(text)
        )
        return (
            build_formatted_number(float(value), NumberFormat(format_text, is_scaled))
            if format_text or is_scaled
            else float(value)
        )
    if not len(element) and f"{_TABLE}formula" in attributes and f"{_OFFICE}value-type" not in attributes:
        return ErrorCell(attributes[f"{_TABLE}formula"])
    return text
