"""Reconstruct a PDF's paragraphs, headings and tables from the positions and fonts of its text."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from parsers.documents.blocks import PAGE_BREAK, Block, ExtractedDocument, build_table_blocks
from parsers.documents.clauses import parse_markers
from parsers.documents.line_heuristics import infer_heading_level
from parsers.documents.pdf.asides import extract_footnotes
from parsers.documents.pdf.extract import extract_pages
from parsers.documents.pdf.filters import check_readable, drop_headers_and_footers, drop_table_of_contents
from parsers.documents.pdf.layout import build_layout
from parsers.documents.pdf.page import Layout, Table
from parsers.documents.pdf.style import DocumentStyle, PositionedLine

_MAX_HEADING_LEVEL = 6


@dataclass(slots=True)
class _Paragraph:
    lines: list[PositionedLine]
    asides: list[Block] = field(default_factory=list)


@dataclass(slots=True)
class _TableFragment:
    """The rows of a table that are on one page."""

    texts: list[list[str]]
    page: int


def read_document(data: bytes) -> ExtractedDocument:
    pages = extract_pages(data)
    drop_table_of_contents(pages)
    layouts = [build_layout(page) for page in pages]
    drop_headers_and_footers(layouts)
    notes = check_readable(layouts)
    style = DocumentStyle(pages)
    flow: list[_Paragraph | _TableFragment | Block] = []
    for layout in layouts:
        extract_footnotes(layout, style.size)
        _add_page(flow, layout, style)
    blocks = _build_blocks(flow, style)
    return ExtractedDocument(blocks + notes, _find_title(blocks))


def _add_page(flow: list[_Paragraph | _TableFragment | Block], layout: Layout, style: DocumentStyle) -> None:
    page_number, asides = layout.page.number, dict(layout.asides)
    for index, item in enumerate(layout.items):
        previous = flow[-1] if flow else None
        if isinstance(item, Table):
            fragment = _TableFragment(
                [[style.join_text([line.text for line in cell]) for cell in row] for row in item.rows], page_number
            )
            if index == 0 and isinstance(previous, _TableFragment) and len(previous.texts[0]) == len(fragment.texts[0]):
                _merge_table_continuation(previous, fragment, item, style)
            flow.append(fragment)
            continue
        positioned_line = style.locate_line(item, layout, index)
        if isinstance(previous, _Paragraph) and style.is_same_paragraph(previous.lines[-1], positioned_line):
            previous.lines.append(positioned_line)
        else:
            flow.append(previous := _Paragraph([positioned_line]))
        previous.asides += [
            Block(style.join_text([line.text for line in aside]), page=page_number) for aside in asides.pop(item, [])
        ]
    unattached_asides = [[line.text for line in aside] for line_asides in asides.values() for aside in line_asides]
    flow += [
        Block(text, page=page_number)
        for lines in [*unattached_asides, layout.page.rotated_texts]
        if (text := style.join_text(lines))
    ]


def _merge_table_continuation(
    previous: _TableFragment, fragment: _TableFragment, table: Table, style: DocumentStyle
) -> None:
    """Copy the header of `previous` to its continuation `fragment`, and rejoin a row that the page break split."""
    header = previous.texts[0]
    if fragment.texts[0] != header:
        if all(line.bold for cell in table.rows[0] for line in cell):
            return
        fragment.texts.insert(0, header)
    first_row = fragment.texts[1] if len(fragment.texts) > 2 else []
    if first_row and not first_row[0] and sum(map(bool, first_row)) * 2 <= len(first_row):
        cells = zip(previous.texts[-1], fragment.texts.pop(1), strict=True)
        previous.texts[-1] = [style.join_text([part for part in cell if part]) for cell in cells]


def _build_blocks(flow: list[_Paragraph | _TableFragment | Block], style: DocumentStyle) -> list[Block]:
    blocks: list[Block] = []
    headings: list[tuple[Block, float]] = []
    for item in flow:
        if isinstance(item, Block):
            blocks.append(item)
        elif isinstance(item, _TableFragment):
            blocks += build_table_blocks(item.texts, item.page)
        else:
            text = style.join_text(list(_insert_page_breaks(item.lines)))
            is_bold = not style.bold and all(positioned.line.bold for positioned in item.lines)
            block = Block(text, infer_heading_level(text, is_emphasized=is_bold), item.lines[0].page)
            blocks += [block, *item.asides]
            if style.is_large_heading(text, size := min(positioned.line.size for positioned in item.lines)):
                headings.append((block, size))
    sizes = sorted({size for _block, size in headings}, reverse=True)
    for block, size in headings:
        block.level = min(sizes.index(size) + 1, _MAX_HEADING_LEVEL)
    return blocks


def _insert_page_breaks(lines: list[PositionedLine]) -> Iterator[str]:
    yield lines[0].line.text
    for previous, current in pairwise(lines):
        yield PAGE_BREAK * (current.page - previous.page) + current.line.text


def _find_title(blocks: list[Block]) -> str:
    """Return the largest heading at the start of `blocks`. A PDF's title metadata is too often a file name."""
    top_level = min((block.level for block in blocks if 0 < block.level <= _MAX_HEADING_LEVEL), default=None)
    return next(
        (
            block.text
            for block in blocks[:6]
            if block.level == top_level and not parse_markers(block.text, is_heading=True)
        ),
        "",
    )
