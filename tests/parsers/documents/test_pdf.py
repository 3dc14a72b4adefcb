import io
from concurrent.futures import ThreadPoolExecutor

import pypdfium2
import pytest
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.platypus import Table

from common.errors import Invalid
from parsers.documents import parse_document_file
from tests.parsers.documents.samples import CHINESE_FONT, build_column, build_pdf, draw_text, get_passage_containing

BOLD_FONT = "Helvetica-Bold"
LEFT_COLUMN = """1. We insure the described building against direct
physical loss by flood, and also any other build-
ing that stands on the same site and is used for
the same trade, as long as it is walled and roofed
and its lowest floor stands above the level that"""
RIGHT_COLUMN = """the community has adopted for the flood plain.
2. We do not insure land, lawns, trees, shrubs or
growing crops, nor animals, nor any vehicle that is
licensed for use on public roads, wherever it may
stand at the time of the loss or of the survey."""


def parse_pages(*pages, **options):
    return parse_document_file(build_pdf(*pages, **options), "guide.pdf")


def insert_scanned_page(data, page_index):
    document = pypdfium2.PdfDocument(data)
    page = document.new_page(612, 792, index=page_index)
    image = pypdfium2.PdfImage.new(document)
    image.set_bitmap(pypdfium2.PdfBitmap.new_native(8, 8, pypdfium2.raw.FPDFBitmap_BGR))
    image.set_matrix(pypdfium2.PdfMatrix().scale(612, 792))
    page.insert_obj(image)
    page.gen_content()
    buffer = io.BytesIO()
    document.save(buffer)
    document.close()
    return buffer.getvalue()


@pytest.mark.parametrize("row_major", [False, True])
def test_columns_are_read_one_after_the_other(row_major):
    lines = build_column(50, 600, LEFT_COLUMN) + build_column(320, 600, RIGHT_COLUMN)
    if row_major:
        lines.sort(key=lambda line: -line[1])
    first, second = parse_pages(lines).text.split("\n\n")
    assert "any other building that stands" in first
    assert "the level that the community has" in first
    assert second == RIGHT_COLUMN.split("\n", 1)[1].replace("\n", " ")


def test_headings_and_pages_are_kept_and_headers_footers_and_watermarks_are_dropped():
    def build_page(number, peril):
        def draw_page(canvas):
            draw_text(canvas, 72, 765, "Acme underwriting manual")
            draw_text(canvas, 72, 720, f"{number} {peril}", BOLD_FONT, 15)
            draw_text(canvas, 72, 690, "Referrals", BOLD_FONT)
            draw_text(canvas, 72, 678, f"{number}.1 Refer every risk with a {peril} loss in the last five years.")
            draw_text(canvas, 300, 30, str(number + 10))
            canvas.rotate(45)
            draw_text(canvas, 300, 100, "SPECIMEN", BOLD_FONT, 60)

        return draw_page

    parsed = parse_pages(*(build_page(number, peril) for number, peril in enumerate(["Fire", "Flood", "Wind"], 1)))
    passage = get_passage_containing(parsed, "a Flood loss")
    assert (passage.page, passage.headings, passage.clauses[0]) == (2, ("2 Flood", "Referrals"), "2.1")
    assert not any(boilerplate in parsed.text for boilerplate in ("Acme", "12", "SPECIMEN"))


@pytest.mark.parametrize("rotated", [False, True])
def test_a_table_keeps_its_rows_and_its_header_across_pages(rotated):
    def build_table_page(*rows):
        def draw_page(canvas):
            if rotated:
                canvas.translate(612, 0)
                canvas.rotate(90)
            for index, row in enumerate(rows):
                for x, cell in zip((72, 200, 330), row, strict=True):
                    for line in build_column(x, 450 - 30 * index, cell):
                        draw_text(canvas, *line)

        return draw_page

    parsed = parse_pages(
        build_table_page(("Zone", "Deductible", "Action"), ("A", "50,000", "Refer to a\nsenior")),
        build_table_page(("V", "250,000", "Decline"), ("X", "", "Accept")),
    )
    header = "| Zone | Deductible | Action |\n| --- | --- | --- |\n"
    assert [passage.content for passage in parsed.passages] == [
        header + "| A | 50,000 | Refer to a senior |",
        header + "| V | 250,000 | Decline |\n| X |  | Accept |",
    ]


def build_ruled_table_page(rows, widths, spans=()):
    """Return a function that draws `rows` as a table with cell borders, as a word processor does.

    Each item of `spans` is the pair of corner cells of a merged range.
    """

    def draw_page(canvas):
        style = [("GRID", (0, 0), (-1, -1), 0.5, "black"), ("VALIGN", (0, 0), (-1, -1), "MIDDLE")]
        style += [("SPAN", *corners) for corners in spans]
        style += [(side, (0, 0), (-1, -1), 1) for side in ("LEFTPADDING", "RIGHTPADDING")]
        table = Table(rows, widths, style=[*style, ("ALIGN", (1, 0), (1, -1), "RIGHT")])
        table.drawOn(canvas, 72, 600 - table.wrapOn(canvas, 500, 600)[1])

    return draw_page


def test_a_ruled_table_keeps_merged_cells_and_cells_that_nearly_touch():
    rows = [["Walls", "Deductible", "Action"], ["Brick", "10,000", "Accept"], ["", "15,000", "Refer to\na senior"]]
    parsed = parse_pages(
        build_ruled_table_page(
            [*rows, ["Timber is not written", "", "Decline"]], [90] * 3, spans=[((0, 1), (0, 2)), ((0, 3), (1, 3))]
        )
    )
    assert parsed.text.split("\n")[2:] == [
        "| Brick | 10,000 | Accept |",
        "| Brick | 15,000 | Refer to a senior |",
        "| Timber is not written |  | Decline |",
    ]


def test_a_row_split_by_a_page_break_is_rejoined():
    header = ["Trade", "Line", "Notes"]
    parsed = parse_pages(
        build_ruled_table_page([header, ["Mills", "500", "Survey every"]], [90] * 3),
        build_ruled_table_page([header, ["", "", "second year"], ["Yards", "900", "None"]], [90] * 3),
    )
    assert get_passage_containing(parsed, "| Mills | 500 | Survey every second year |").page == 1
    assert get_passage_containing(parsed, "| Yards | 900 | None |").page == 2


def test_strikethrough_text_is_omitted_and_underlined_text_is_kept():
    def draw_page(canvas):
        draw_text(canvas, 72, 600, "The deductible is 25,00075,000 a loss.")
        start, width = 72 + canvas.stringWidth("The deductible is "), canvas.stringWidth("25,000")
        canvas.line(start, 603, start + width, 603)
        canvas.line(start + width, 599, start + 2 * width, 599)

    assert parse_pages(draw_page).text == "The deductible is 75,000 a loss."


def test_a_footnote_follows_its_paragraph_and_its_marker_is_a_superscript():
    def draw_first_page(canvas):
        draw_text(canvas, 72, 600, "1. The limit is 5,000")
        draw_text(canvas, 72 + canvas.stringWidth("1. The limit is 5,000"), 604, "1", size=6)
        draw_text(canvas, 72, 580, "2. We do not insure land, lawns, trees, shrubs or")
        draw_text(canvas, 72, 80, "1 For each loss.", size=8)

    assert parse_pages(draw_first_page, [(72, 600, "growing crops.")]).text.split("\n\n") == [
        "1. The limit is 5,000¹",
        "¹ For each loss.",
        "2. We do not insure land, lawns, trees, shrubs or growing crops.",
    ]


def test_a_text_box_follows_the_paragraph_that_flows_around_it():
    full_width_line = "and so is every other building on the same site, whatever trade it is used for, and"
    body = build_column(
        50,
        600,
        f"1. The mill is insured {full_width_line}\nits walls and gates and\n"
        f"its yard and its drains\n{full_width_line} no more.",
    )
    first, box = parse_pages(build_column(300, 588, "Tell us of\nany change.") + body).text.split("\n\n")
    assert (first[:11], first[-8:], box) == ("1. The mill", "no more.", "Tell us of any change.")


def test_the_table_of_contents_and_the_headers_of_landscape_pages_are_dropped():
    perils = ["Fire", "Flood", "Wind"]

    def build_landscape_page(number, peril):
        def draw_page(canvas):
            canvas.setPageSize((792, 612))
            draw_text(canvas, 72, 530, f"Chapter {number}: the peril of {peril} {number + 1}")
            draw_text(canvas, 72, 480, f"{number} {peril}", BOLD_FONT, 15)
            draw_text(canvas, 72, 460, f"Refer {peril} losses.")

        return draw_page

    entries = "\n".join(f"{number} {peril} {'.' * 60} {number + 1}" for number, peril in enumerate(perils, 1))
    parsed = parse_pages(
        build_column(72, 600, f"Contents\n{entries}"),
        *(build_landscape_page(*chapter) for chapter in enumerate(perils, 1)),
    )
    assert parsed.text.split("\n\n") == [
        text for number, peril in enumerate(perils, 1) for text in (f"# {number} {peril}", f"Refer {peril} losses.")
    ]


def test_a_file_that_only_forbids_copying_is_read():
    encryption = StandardEncryption("", ownerPassword="secret", canCopy=0, canModify=0)
    assert "walled and roofed" in parse_pages(build_column(50, 600, LEFT_COLUMN), encrypt=encryption).text


def test_chinese_lines_are_joined_without_spaces():
    text = (
        "第五条 在保险期间内，由于下列原因造成保险标的的损失，保险人按照本保险合同的约\n定负责赔偿。\n第六条 地震不赔。"
    )
    first, second = parse_pages(build_column(72, 600, text, CHINESE_FONT)).passages
    assert first.content.endswith("本保险合同的约定负责赔偿。")
    assert second.clauses == ("第六条",)


def test_an_encrypted_file_is_refused_as_encrypted():
    with pytest.raises(Invalid, match="encrypted"):
        parse_pages(build_column(50, 600, LEFT_COLUMN), encrypt="secret")


def test_a_scanned_file_is_refused_as_scanned():
    with pytest.raises(Invalid, match="is scanned"):
        parse_document_file(insert_scanned_page(build_pdf([]), 0), "scan.pdf")


def test_scanned_pages_are_listed_and_an_image_only_cover_is_noted():
    data = build_pdf(*[build_column(50, 600, LEFT_COLUMN)] * 3)
    with pytest.raises(Invalid, match=r"partly scanned.*: 3\."):
        parse_document_file(insert_scanned_page(data, 2), "scan.pdf")
    assert "cover page is a picture" in parse_document_file(insert_scanned_page(data, 0), "scan.pdf").text


def test_threads_get_the_same_result():
    data = build_pdf(*[build_column(50, 600, LEFT_COLUMN)] * 10)
    with ThreadPoolExecutor(6) as pool:
        assert {parsed.text for parsed in pool.map(parse_document_file, [data] * 24, ["a.pdf"] * 24)} == {
            parse_document_file(data, "a.pdf").text
        }


def test_a_real_form_has_the_clauses_of_its_text_edition(shared_data):
    def read_clause_numbers(name):
        parsed = parse_document_file((shared_data / "guidelines" / name).read_bytes(), name)
        assert "OF 27" not in parsed.text
        return {number for passage in parsed.passages for number in passage.clauses}

    pdf_clauses, text_clauses = (
        read_clause_numbers("fema_F-123-general-property-SFIP_2021.pdf"),
        read_clause_numbers("nfip-sfip-general-property.txt"),
    )
    assert "III.A.8.a.17" in pdf_clauses
    assert len(pdf_clauses & text_clauses) / len(pdf_clauses | text_clauses) > 0.95
