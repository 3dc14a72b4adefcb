"""Remove the table of contents, headers, footers and watermarks, and reject a PDF whose text cannot be extracted."""

import re
from collections import defaultdict
from statistics import median

from django.utils.translation import gettext as _

from common.errors import Invalid
from parsers.documents.blocks import Block, build_unreadable_error
from parsers.documents.line_heuristics import EDGE_LINE_COUNT, find_headers_and_footers
from parsers.documents.pdf.page import Layout, Line, Page
from parsers.documents.table_of_contents import find_table_of_contents

_UNMAPPED_CHARACTER = re.compile("[\ue000-\uf8ff\ufffd]")
_MAX_LISTED_PAGES = 20


def drop_table_of_contents(pages: list[Page]) -> None:
    # An entry's number, title and page number are often too far apart to be extracted as one line.
    rows: list[list[Line]] = []
    for line in (line for page in pages for line in page.lines):
        if rows and rows[-1][-1].overlaps_vertically(line):
            rows[-1].append(line)
        else:
            rows.append([line])
    toc_indexes = find_table_of_contents([" ".join(line.text for line in row) for row in rows])
    dropped = {line for index in toc_indexes for line in rows[index]}
    for page in pages:
        page.lines = [line for line in page.lines if line not in dropped]


def drop_headers_and_footers(layouts: list[Layout]) -> None:
    """Remove running headers and footers, page numbers and watermarks from `layouts`."""
    edge_lines_by_page = [_list_edge_lines(layout) for layout in layouts]
    repeated_texts_by_page = find_headers_and_footers(
        [
            [line.text for line in edge_lines] + layout.page.rotated_texts
            for layout, edge_lines in zip(layouts, edge_lines_by_page, strict=True)
        ]
    )
    sizes_by_text = defaultdict(list)
    for line in (line for edge_lines in edge_lines_by_page for line in edge_lines):
        sizes_by_text[line.text].append(line.size)
    median_size_by_text = {text: median(sizes) for text, sizes in sizes_by_text.items()}
    for layout, edge_lines, repeated_texts in zip(layouts, edge_lines_by_page, repeated_texts_by_page, strict=True):
        # The title is often the running header's text in a larger size.
        dropped = {
            line for line in edge_lines if line.text in repeated_texts and line.size <= median_size_by_text[line.text]
        }
        if len(layouts) == 1 and edge_lines and edge_lines[-1].text == "1":
            dropped.add(edge_lines[-1])
        layout.items = [item for item in layout.items if item not in dropped]
        layout.page.rotated_texts = [text for text in layout.page.rotated_texts if text not in repeated_texts]


def _list_edge_lines(layout: Layout) -> list[Line]:
    lines = sorted(layout.lines, key=lambda line: line.top)
    return [line for line in lines[:EDGE_LINE_COUNT] + lines[-EDGE_LINE_COUNT:] if layout.page.is_in_margin(line)]


def check_readable(layouts: list[Layout]) -> list[Block]:
    """Raise `Invalid` if a page's text cannot be extracted. If only the cover is an image, return a note instead."""
    scanned_pages = [layout.page.number for layout in layouts if _is_scanned(layout)]
    if len(scanned_pages) == len(layouts) or not any(layout.items for layout in layouts):
        message = _(
            "The PDF is scanned or blank: it has no text. Run text recognition (OCR) on it, and upload the result."
        )
        raise Invalid("DOCUMENT_SCANNED", message)
    text = "".join(line.text for layout in layouts for line in layout.page.lines)
    if len(_UNMAPPED_CHARACTER.findall(text)) > len(text) / 3:
        raise build_unreadable_error(
            _("The PDF's fonts do not say which letters they draw. Export it again, or run OCR on it.")
        )
    if scanned_pages == [1] and len(layouts) > 3:
        return [Block(_("[The cover page is a picture and was not read.]"), page=1)]
    if scanned_pages:
        message = _(
            "The PDF is partly scanned: these pages are pictures without text: %(pages)s. "
            "Run text recognition (OCR) on it or remove those pages, and upload the result."
        )
        page_list = ", ".join(map(str, scanned_pages[:_MAX_LISTED_PAGES])) + (
            "…" if scanned_pages[_MAX_LISTED_PAGES:] else ""
        )
        raise Invalid("DOCUMENT_SCANNED", message % {"pages": page_list})
    return []


def _is_scanned(layout: Layout) -> bool:
    page = layout.page
    return page.has_large_images and all(isinstance(item, Line) and page.is_in_margin(item) for item in layout.items)
