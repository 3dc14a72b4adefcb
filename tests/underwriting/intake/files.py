"""Builders that serialize the same rows in each common file format and encoding."""

import csv
import io
import re
from datetime import date
from html import escape

from django.conf import settings

EXAMPLES = settings.BASE_DIR / "docs" / "examples"


def parse_csv_rows(text):
    return list(csv.reader(io.StringIO(text)))


def coerce_cell(cell):
    """Convert `cell` to a number, date or None as a spreadsheet application does when it opens a CSV file."""
    if not isinstance(cell, str):
        return cell
    if re.fullmatch(r"\$?\d[\d,]*(\.\d+)?", cell):
        return float(cell.strip("$").replace(",", ""))
    if match := re.fullmatch(r"(\d\d)/(\d\d)/(\d{4})", cell):
        return date(int(match[3]), int(match[1]), int(match[2]))
    return cell or None


def build_csv(rows, encoding="utf-8", separator=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(rows)
    return buffer.getvalue().encode(encoding)


def build_xlsx(rows=None, edit=None, **sheets):
    import openpyxl

    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, sheet_rows in (sheets or {"Sheet1": rows}).items():
        sheet = workbook.create_sheet(name)
        for row in parse_csv_rows(sheet_rows) if isinstance(sheet_rows, str) else sheet_rows:
            sheet.append([coerce_cell(cell) for cell in row])
    if edit:
        edit(workbook.worksheets[0])
    workbook.save(output := io.BytesIO())
    return output.getvalue()


def build_xls(rows, formats=None):
    import xlwt

    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Sheet1")
    for row_index, row in enumerate(rows):
        for column_index, cell in enumerate(map(coerce_cell, row)):
            number_format = (
                "yyyy-mm-dd" if isinstance(cell, date) else (formats or {}).get((row_index, column_index), "General")
            )
            sheet.write(row_index, column_index, cell, xlwt.easyxf(num_format_str=number_format))
    workbook.save(output := io.BytesIO())
    return output.getvalue()


def build_ods(rows, currencies=None):
    from odf import opendocument, table, text

    workbook = opendocument.OpenDocumentSpreadsheet()
    sheet = table.Table(name="Sheet1")
    for row_index, row in enumerate(rows):
        sheet.addElement(row_element := table.TableRow())
        for column_index, cell in enumerate(map(coerce_cell, row)):
            if currency := (currencies or {}).get((row_index, column_index)):
                element = table.TableCell(valuetype="currency", currency=currency, value=cell)
            elif isinstance(cell, float):
                element = table.TableCell(valuetype="float", value=cell)
            elif isinstance(cell, date):
                element = table.TableCell(valuetype="date", datevalue=cell.isoformat())
            else:
                element = table.TableCell()
                element.addElement(text.P(text=cell or ""))
            row_element.addElement(element)
    sheet.addElement(padding := table.TableRow(numberrowsrepeated=1_000_000))
    padding.addElement(table.TableCell(numbercolumnsrepeated=1024))
    workbook.spreadsheet.addElement(sheet)
    workbook.write(output := io.BytesIO())
    return output.getvalue()


def build_html_table(rows):
    html_rows = ("<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in row) + "</tr>" for row in rows)
    return f"<html><body><table>{''.join(html_rows)}</table></body></html>".encode()


def build_full_width_csv(rows):
    translation_table = str.maketrans("0123456789,.", "０１２３４５６７８９，．")
    return build_csv(
        [
            [cell.translate(translation_table) if isinstance(coerce_cell(cell), float) else cell for cell in row]
            for row in rows
        ]
    )


FILE_BUILDERS = {
    "utf-8 with a mark": lambda rows: build_csv(rows, "utf-8-sig"),
    "utf-16 with tabs": lambda rows: build_csv(rows, "utf-16", "\t"),
    "the local code page": lambda rows: build_csv(rows, "gb18030" if "万" in str(rows) else "cp1252"),
    "semicolons": lambda rows: build_csv(rows, separator=";"),
    "full-width digits": build_full_width_csv,
    "xlsx": build_xlsx,
    "xlsx off the corner": lambda rows: build_xlsx([[], [], *(["", "", *row] for row in rows)]),
    "xls": build_xls,
    "ods": build_ods,
    "html": build_html_table,
}
