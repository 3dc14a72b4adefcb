import io
import zipfile

import pytest
import xlsxwriter

from common.errors import Invalid
from parsers.tables.cells import ErrorCell, MergedRange
from parsers.tables.files import read_sheets

NAMESPACE = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def read_worksheet(xml):
    """Return the sheet that `xml` describes, in a workbook whose style 1 displays pounds."""
    template, output = io.BytesIO(), io.BytesIO()
    with xlsxwriter.Workbook(template) as workbook:
        workbook.add_worksheet().write(0, 0, 1, workbook.add_format({"num_format": '"£"#,##0'}))
    with zipfile.ZipFile(template) as source, zipfile.ZipFile(output, "w") as target:
        for name in source.namelist():
            target.writestr(name, xml if name == "xl/worksheets/sheet1.xml" else source.read(name))
    return read_sheets(output.getvalue(), "schedule.xlsx")[0]


def wrap_rows(rows, suffix=""):
    return f'<worksheet xmlns="{NAMESPACE}"><sheetData>{rows}</sheetData>{suffix}</worksheet>'


@pytest.mark.parametrize(
    "rewrite",
    [
        pytest.param(str, id="unchanged"),
        pytest.param(lambda xml: xml.replace('"', "'"), id="single quotes"),
        pytest.param(lambda xml: xml.replace("><", ">\n  <"), id="indented"),
        pytest.param(lambda xml: xml.replace('r="A2" s="1"', 's="1" r="A2"'), id="attribute order"),
        pytest.param(lambda xml: xml.replace(' r="A2"', "").replace(' r="B2"', ""), id="implicit references"),
        pytest.param(
            lambda xml: xml.replace("<", "<x:").replace("<x:/", "</x:").replace("xmlns", "xmlns:x"), id="prefixed"
        ),
    ],
)
def test_metadata_is_independent_of_xml_serialization(rewrite):
    xml = wrap_rows(
        '<row r="2" hidden="1"><c r="A2" s="1"><v>5</v></c><c r="B2"><f>A2&gt;1</f></c>'
        '<c r="C2"><f>A2*2</f><v>10</v></c><c r="D2" t="str"><f>T(A2)</f><v/></c></row>',
        '<mergeCells><mergeCell ref="A3:B4"/></mergeCells><extLst><ext><f>A1</f></ext></extLst>',
    )
    sheet = read_worksheet(rewrite(xml))
    [(row_number, cells)] = sheet.rows
    assert (row_number, cells) == (2, [5, "=A2>1", 10])
    assert cells[0].number_format.text == "£"
    assert isinstance(cells[1], ErrorCell)
    assert (sheet.hidden_rows, sheet.merges) == ({2}, [MergedRange(3, 0, 4, 1)])


@pytest.mark.parametrize("definition", ['"7"', 'SYSTEM "{uri}"'], ids=["internal", "external"])
def test_entity_declaration_is_rejected(tmp_path, definition):
    path = tmp_path / "value.txt"
    path.write_text("7")
    doctype = f"<!DOCTYPE worksheet [<!ENTITY value {definition.format(uri=path.as_uri())}>]>"
    with pytest.raises(Invalid) as error:
        read_worksheet(doctype + wrap_rows('<row r="1"><c r="A1"><v>&value;</v></c></row>'))
    assert "document type declaration" in str(error.value.__cause__)


def test_unbounded_nesting_is_rejected():
    with pytest.raises(Invalid) as error:
        read_worksheet(wrap_rows("<a>" * 50_000 + "</a>" * 50_000))
    assert "nested" in str(error.value.__cause__)
