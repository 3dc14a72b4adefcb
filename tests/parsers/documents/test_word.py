import io
import zipfile

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from common.errors import Invalid, TooLarge
from parsers.documents import parse_document_file
from parsers.documents.word.package import MAX_UNPACKED_BYTES
from tests.parsers.documents.samples import get_passage_containing


def build_element(tag, inner_xml, attributes=""):
    return parse_xml(f"<w:{tag} {nsdecls('w')} {attributes}>{inner_xml}</w:{tag}>")


def build_run_xml(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def add_element(document, tag, inner_xml):
    document.element.body.sectPr.addprevious(build_element(tag, inner_xml))


def define_list(document, *levels):
    inner_xml = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{number_format}"/><w:pStyle w:val="{style}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (number_format, text, style) in enumerate(levels)
    )
    numbering = document.part.numbering_part.element
    numbering.insert(0, build_element("abstractNum", inner_xml, 'w:abstractNumId="90"'))
    numbering.append(build_element("num", '<w:abstractNumId w:val="90"/>', 'w:numId="90"'))


def add_item(document, depth, text):
    add_element(
        document,
        "p",
        f'<w:pPr><w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="90"/></w:numPr></w:pPr>{build_run_xml(text)}',
    )


def parse_docx(document):
    buffer = io.BytesIO()
    document.save(buffer)
    return parse_document_file(buffer.getvalue(), "guide.docx")


def test_numbering_linked_to_heading_styles_is_written_out():
    document = docx.Document()
    define_list(document, ("decimal", "%1", "Heading1"), ("decimal", "%1.%2", "Heading2"), ("lowerLetter", "(%3)", ""))
    for name in ("Heading 1", "Heading 2"):
        document.styles[name].element.pPr.append(build_element("numPr", '<w:numId w:val="90"/>'))
    document.add_heading("Property guide", 0)
    for title in ("Fire", "Flood"):
        document.add_heading(title, 1)
        document.add_heading("Referrals", 2)
        add_item(document, 2, f"Refer {title} losses.")
    result = parse_docx(document)
    passage = get_passage_containing(result, "(a) Refer Flood losses.")
    assert result.title == "Property guide"
    assert (passage.clauses[0], passage.headings[-2:], passage.page) == ("2.1.a", ("2 Flood", "2.1 Referrals"), None)


def test_chinese_numbering_and_localised_headings_are_read():
    document = docx.Document()
    define_list(document, ("chineseCountingThousand", "第%1条", ""), ("chineseCounting", "（%2）", ""))
    document.styles.add_style("标题 1", 1)
    document.add_paragraph("责任免除", "标题 1")
    for number in range(1, 13):
        add_item(document, 0, f"损失{number}不赔：")
        add_item(document, 1, "地震。")
    passage = parse_docx(document).passages[-1]
    assert (passage.content, passage.headings) == ("第十二条 损失12不赔：\n\n（一） 地震。", ("责任免除",))


def test_changes_are_accepted_and_content_controls_are_read():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Running header"
    deletion_xml = "<w:del><w:r><w:delText>5</w:delText></w:r></w:del>"
    add_element(
        document,
        "p",
        f"{build_run_xml('The limit is ')}{deletion_xml}<w:ins>{build_run_xml('10')}</w:ins>"
        f"{build_run_xml(' million.')}",
    )
    add_element(document, "sdt", f"<w:sdtContent><w:p>{build_run_xml('Refer mills.')}</w:p></w:sdtContent>")
    assert parse_docx(document).text == "The limit is 10 million.\n\nRefer mills."


def test_a_page_break_that_word_records_twice_counts_once():
    document = docx.Document()
    document.add_paragraph("First.")
    document.add_page_break()
    add_element(document, "p", f"<w:r><w:lastRenderedPageBreak/></w:r>{build_run_xml('Second.')}")
    add_element(document, "p", f"<w:r><w:lastRenderedPageBreak/></w:r>{build_run_xml('Third.')}")
    assert [passage.page for passage in parse_docx(document).passages] == [1, 2, 3]


def test_manual_page_breaks_give_no_page_numbers_if_the_text_must_span_more_pages():
    document = docx.Document()
    document.add_paragraph("Refer every mill. " * 400)
    document.add_page_break()
    document.add_paragraph("Last.")
    assert {passage.page for passage in parse_docx(document).passages} == {None}


def test_strikethrough_text_is_omitted_and_superscripts_are_preserved():
    document = docx.Document()
    paragraph = document.add_paragraph("Up to ")
    paragraph.add_run("200").font.strike = True
    paragraph.add_run("10")
    paragraph.add_run("3").font.superscript = True
    assert parse_docx(document).text == "Up to 10³"


def test_a_table_keeps_its_rows_and_merged_cells():
    document = docx.Document()
    table = document.add_table(3, 2)
    table.cell(1, 0).merge(table.cell(2, 0))
    for cell_index, text in {(0, 0): "Zone", (0, 1): "Action", (1, 0): "A", (1, 1): "Refer", (2, 1): "Survey"}.items():
        table.cell(*cell_index).text = text
    assert parse_docx(document).text == "| Zone | Action |\n| --- | --- |\n| A | Refer |\n| A | Survey |"


def test_a_file_that_unpacks_beyond_the_limit_is_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(MAX_UNPACKED_BYTES + 1))
    with pytest.raises(TooLarge):
        parse_document_file(buffer.getvalue(), "guide.docx")


def test_an_old_word_file_is_named_as_such():
    with pytest.raises(Invalid, match="old DOC format"):
        parse_document_file(b"\xd0\xcf\x11\xe0" + bytes(600), "guide.docx")
