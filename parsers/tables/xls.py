"""Read Excel 97–2003 workbooks with xlrd, which also provides number formats."""

import io

import xlrd

from parsers.tables.cells import (
    Cell,
    ErrorCell,
    MergedRange,
    NumberFormat,
    Sheet,
    build_formatted_number,
    convert_to_cell,
    parse_number_format,
)

# Built-in currency formats depend on the viewer's locale, so they identify no currency.
_FIRST_CUSTOM_FORMAT = 50


def read_workbook(data: bytes) -> list[Sheet]:
    workbook = xlrd.open_workbook(file_contents=data, formatting_info=True, ragged_rows=True, logfile=io.StringIO())
    formats = {
        key: parse_number_format(cell_format.format_str or "")
        for key, cell_format in workbook.format_map.items()
        if key >= _FIRST_CUSTOM_FORMAT
    }
    formats_by_style = [formats.get(style.format_key) for style in workbook.xf_list]
    sheets = []
    for worksheet in workbook.sheets():
        sheet = Sheet(worksheet.name, hidden=bool(worksheet.visibility))
        sheet.merges = [
            MergedRange(top + 1, left, bottom, right - 1) for top, bottom, left, right in worksheet.merged_cells
        ]
        sheet.hidden_rows = {index + 1 for index, info in worksheet.rowinfo_map.items() if info.hidden}
        for row_number, row in enumerate(worksheet.get_rows(), 1):
            sheet.add_row(
                row_number, [_convert_cell(cell, formats_by_style[cell.xf_index], workbook.datemode) for cell in row]
            )
        sheets.append(sheet)
    return sheets


def _convert_cell(cell: xlrd.sheet.Cell, number_format: NumberFormat | None, date_mode: int) -> Cell:
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return ErrorCell(xlrd.error_text_from_code[cell.value])
    if cell.ctype == xlrd.XL_CELL_DATE and 1 <= cell.value < 100_000:
        return convert_to_cell(xlrd.xldate_as_datetime(cell.value, date_mode))
    if cell.ctype == xlrd.XL_CELL_NUMBER and number_format:
        return build_formatted_number(cell.value, number_format)
    return convert_to_cell(cell.value)
