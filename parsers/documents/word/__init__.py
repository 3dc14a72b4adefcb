"""Read a DOCX file as Word displays it with every tracked change accepted."""

import itertools
from collections import Counter
from collections.abc import Iterator

from parsers.documents.blocks import (
    PAGE_BREAK,
    Block,
    ExtractedDocument,
    build_table_blocks,
    check_length,
    normalize_whitespace,
)
from parsers.documents.line_heuristics import infer_heading_level, measure_display_width
from parsers.documents.numerals import convert_to_superscript
from parsers.documents.word.package import Element, W, get_property, is_enabled, parse_integer, unpack_parts
from parsers.documents.word.styles import Numbering, Styles

_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_IGNORED_TAGS = {W + name for name in ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt")} | {_FALLBACK}
_CHARACTERS_BY_TAG = {W + "tab": " ", W + "ptab": " ", W + "cr": "\n", W + "br": "\n", W + "noBreakHyphen": "-"}
_NOTE_PARTS_BY_TAG = {W + "footnoteReference": "footnotes", W + "endnoteReference": "endnotes"}
_MAX_HEADING_LENGTH = 200
_MAX_PAGE_CHARACTERS = 5000


def read_document(data: bytes) -> ExtractedDocument:
    parts = unpack_parts(data)
    reader = _Reader(parts)
    blocks = list(reader.iter_blocks(reader.document))
    if not _has_reliable_page_numbers(parts, reader.page, blocks):
        for block in blocks:
            block.page = None
    return ExtractedDocument(blocks, reader.title)


def _has_reliable_page_numbers(parts: dict[str, Element], page_count: int, blocks: list[Block]) -> bool:
    """Return whether the page numbers of `blocks` are reliable.

    Word records every rendered page break. Other programs record only explicit breaks, which may be too few.
    """
    if next(parts["document"].iter(W + "lastRenderedPageBreak"), None) is not None:
        return True
    declared_page_count = (
        parse_integer(parts["app"].findtext("{*}Pages"), page_count + 1) if len(parts["app"]) else page_count
    )
    size_by_page: Counter[int | None] = Counter()
    for block in blocks:
        size_by_page[block.page] += measure_display_width(block.text)
    return (
        page_count > 1
        and page_count >= declared_page_count
        and max(size_by_page.values(), default=0) <= _MAX_PAGE_CHARACTERS
    )


def _find_nearest_descendants(container: Element, *tags: str) -> Iterator[Element]:
    """Yield the nearest descendants of `container` with one of `tags`, including those in content controls and other
    wrappers.
    """
    for child in container:
        if child.tag in tags:
            yield child
        elif child.tag not in _IGNORED_TAGS:
            yield from _find_nearest_descendants(child, *tags)


class _Reader:
    def __init__(self, parts: dict[str, Element]) -> None:
        self.document = parts["document"]
        check_length(block_count=sum(1 for _paragraph in self.document.iter(W + "p")))
        self.title = ""
        self.page = 1
        self._page_is_blank = True
        self._styles = Styles(parts["styles"])
        self._numbering = Numbering(parts["numbering"], self._styles)
        self._notes = {(part, note.get(W + "id")): note for part in _NOTE_PARTS_BY_TAG.values() for note in parts[part]}
        self._note_labels: dict[Element, str] = {}
        sections = list(self.document.iter(W + "sectPr"))
        # A section's own properties specify whether it starts a new page.
        self._page_ending_sections = {
            section
            for section, next_section in itertools.pairwise(sections)
            if get_property(next_section, "type") != "continuous"
        }

    def iter_blocks(self, container: Element) -> Iterator[Block]:
        for element in _find_nearest_descendants(container, W + "p", W + "tbl"):
            yield from self._read_paragraph(element) if element.tag == W + "p" else self._read_table(element)

    def _advance_page(self, *, even_if_blank: bool = False) -> str:
        if self._page_is_blank and not even_if_blank:
            return ""
        self.page += 1
        self._page_is_blank = True
        return PAGE_BREAK

    def _read_paragraph(self, paragraph: Element) -> Iterator[Block]:
        if is_enabled(self._styles.get_paragraph_property(paragraph, "pageBreakBefore")):
            self._advance_page()
        page = self.page
        asides: list[Element] = []
        runs = [
            (run, "".join(self._iter_run_text(run, asides)))
            for run in _find_nearest_descendants(paragraph, W + "r", _MATH_TEXT)
        ]
        text = "".join(run_text for _run, run_text in runs)
        is_deleted = get_property(paragraph, "pPr", "rPr", "del") is not None and not text.strip()
        label = "" if is_deleted else self._numbering.generate_label(paragraph)
        style_id = get_property(paragraph, "pPr", "pStyle")
        style = self._styles.get_name(style_id)
        level = 1 if style == "title" else self._styles.get_heading_level(paragraph)
        is_bold = is_enabled(self._styles.resolve_property(style_id, "rPr", "b")) or all(
            is_enabled(get_property(run, "rPr", "b")) for run, run_text in runs if run_text.strip()
        )
        # Skip the table of contents, which duplicates the headings.
        lines = [] if style.startswith("toc ") else [text] if level else text.split("\n")
        for line in lines:
            start_page = page + line[: len(line) - len(line.lstrip())].count(PAGE_BREAK)
            page += line.count(PAGE_BREAK)
            if block_text := _normalize_line(line):
                block_text, label = f"{label} {block_text}".lstrip(), ""
                if style == "title":
                    self.title = self.title or block_text
                declared_level = level if len(block_text) <= _MAX_HEADING_LENGTH else 0
                yield Block(
                    block_text, declared_level or infer_heading_level(block_text, is_emphasized=is_bold), start_page
                )
        for aside in asides:
            blocks = list(self.iter_blocks(aside))
            if blocks and aside in self._note_labels:
                blocks[0].text = f"{self._note_labels[aside]} {blocks[0].text}"
            yield from blocks
        if paragraph.find(f"{W}pPr/{W}sectPr") in self._page_ending_sections:
            self._advance_page()

    def _iter_run_text(self, run: Element, asides: list[Element]) -> Iterator[str]:
        """Yield the text of `run`.

        Append its text boxes and notes to `asides`, which are emitted after the paragraph.
        """
        if any(is_enabled(self._styles.get_run_property(run, name)) for name in ("vanish", "strike", "dstrike")):
            return
        for child in [run] if run.tag == _MATH_TEXT else run:
            if child.tag in (W + "t", _MATH_TEXT):
                self._page_is_blank = self._page_is_blank and not child.text
                text = (child.text or "").replace("\n", " ")
                yield (
                    convert_to_superscript(text)
                    if self._styles.get_run_property(run, "vertAlign") == "superscript"
                    else text
                )
            elif child.tag == W + "lastRenderedPageBreak":
                yield self._advance_page()
            elif child.tag == W + "br" and child.get(W + "type") == "page":
                yield "\n" + self._advance_page(even_if_blank=True)
            elif child.tag in _CHARACTERS_BY_TAG:
                yield _CHARACTERS_BY_TAG[child.tag]
            elif child.tag in _NOTE_PARTS_BY_TAG:
                if (note := self._notes.pop((_NOTE_PARTS_BY_TAG[child.tag], child.get(W + "id")), None)) is not None:
                    self._note_labels[note] = convert_to_superscript(str(len(self._note_labels) + 1))
                    asides.append(note)
                    yield self._note_labels[note]
            elif child.tag not in _IGNORED_TAGS:
                asides += _find_nearest_descendants(child, W + "txbxContent")

    def _read_table(self, table: Element) -> Iterator[Block]:
        rows = [
            list(_find_nearest_descendants(row, W + "tc"))
            for row in _find_nearest_descendants(table, W + "tr")
            if get_property(row, "trPr", "del") is None
        ]
        if all(len(row) <= 1 for row in rows) or len(rows) == 1:
            # A table with one row or one column is a border around ordinary text.
            for row in rows:
                for cell in row:
                    yield from self.iter_blocks(cell)
            return
        rows_by_page: dict[int, list[list[str]]] = {}
        previous_row: list[str] = []
        for row in rows:
            page, previous_row = self._read_row(row, previous_row)
            rows_by_page.setdefault(page, []).append(previous_row)
        header: list[list[str]] = []
        for page, texts in rows_by_page.items():
            yield from build_table_blocks(header + texts, page)
            header = header or texts[:1]

    def _read_row(self, cells: list[Element], previous_row: list[str]) -> tuple[int, list[str]]:
        texts: list[str] = []
        start_page = end_page = self.page
        was_blank, pages = self._page_is_blank, []
        for cell in cells:
            # Word records a row's page break in each of its cells.
            self.page, self._page_is_blank = start_page, was_blank
            blocks = list(self.iter_blocks(cell))
            pages += [block.page for block in blocks if block.page]
            end_page = max(end_page, self.page)
            text = " ".join(block.text.replace(PAGE_BREAK, "") for block in blocks)
            if not text and get_property(cell, "tcPr", "vMerge") in ("", "continue") and len(texts) < len(previous_row):
                text = previous_row[len(texts)][:_MAX_HEADING_LENGTH]
            texts += [text] + [""] * (min(parse_integer(get_property(cell, "tcPr", "gridSpan"), 1), 63) - 1)
        self.page, self._page_is_blank = end_page, False
        return (pages[0] if pages else start_page), texts


def _normalize_line(line: str) -> str:
    """Collapse the whitespace in `line`, but keep the page breaks inside it."""
    parts = line.strip().split(PAGE_BREAK)
    return PAGE_BREAK.join(normalize_whitespace(part) + (" " if part.endswith(" ") else "") for part in parts).strip()
