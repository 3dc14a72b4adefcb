"""Read the visible text of an HTML page, excluding its navigation."""

import re

from django.utils.translation import gettext as _
from lxml import etree

from parsers.documents.blocks import (
    Block,
    ExtractedDocument,
    build_table_blocks,
    build_too_large_error,
    check_length,
    normalize_whitespace,
    sanitize_text,
)
from parsers.documents.line_heuristics import infer_heading_level, join_lines
from parsers.documents.numerals import convert_to_superscript, format_list_number
from parsers.documents.text import read_text, reject_non_text_formats
from parsers.encoding import decode_text

type Element = etree._Element

_IGNORED_TAGS = {"head", "title", "script", "style", "noscript", "template", "nav", "svg", "iframe", "button", "select"}
_STRIKETHROUGH_TAGS = {"del", "s", "strike"}
_IGNORED_ROLES = {"navigation", "banner", "contentinfo", "search"}
_HEADING_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = {
    *_HEADING_LEVELS,
    *("p", "div", "br", "hr", "li", "ul", "ol", "dl", "dt", "dd", "section", "article", "main", "aside", "header"),
    *("footer", "blockquote", "figure", "figcaption", "address", "details", "summary", "center", "form", "fieldset"),
    *("table", "caption", "tr", "td", "th", "pre", "body"),
}
_LIST_STYLES = {
    "lower-alpha": "a",
    "lower-latin": "a",
    "upper-alpha": "A",
    "upper-latin": "A",
    "lower-roman": "i",
    "upper-roman": "I",
    "cjk-ideographic": "一",
    "simp-chinese-informal": "一",
}
_MAX_COLUMN_SPAN = 50


def read_document(data: bytes) -> ExtractedDocument:
    reject_non_text_formats(data)
    source = sanitize_text(decode_text(data, encodings=None))  # A page may declare any charset.
    check_length(block_count=source.count("<") // 10)
    parser = etree.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop any content after these end tags, although browsers render it.
    root = etree.fromstring(re.sub(r"(?i)</(?:body|html)>", "", source).encode() or b" ", parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise build_too_large_error(_("The page's elements are nested too deeply."))
    if root is None:
        return ExtractedDocument([])
    blocks = _BlockExtractor().extract_blocks(root)
    heading = next((block.text for block in blocks[:3] if block.level == 1), "")
    return ExtractedDocument(blocks, heading or root.findtext("head/title") or "")


def _is_ignored(element: Element) -> bool:
    if element.tag in _IGNORED_TAGS or element.get("role") in _IGNORED_ROLES or element.get("hidden") is not None:
        return True
    # LibreOffice exports a document's running header and footer as a `div` with one of these titles.
    if element.tag in _STRIKETHROUGH_TAGS or (element.tag == "div" and element.get("title") in ("header", "footer")):
        return True
    if element.tag == "footer":
        return next(element.iterancestors("article", "main", "section", "blockquote"), None) is None
    return "display:none" in element.get("style", "").replace(" ", "").lower()


def _get_integer_attribute(element: Element, name: str, default: int) -> int:
    value = element.get(name, "").strip()
    return int(value) if value.isdecimal() and len(value) < 5 else default


def _list_data_rows(table: Element) -> list[list[Element]]:
    """Return the cells of `table` by row, or an empty list if it is a layout table."""
    if next(table.iterdescendants("table", "h1", "h2", "h3"), None) is not None:
        return []
    rows = [list(row.iter("td", "th")) for row in table.iter("tr") if not _is_ignored(row)]
    return rows if len(rows) > 1 and max(map(len, rows)) > 1 else []


def _convert_table(table: Element, rows: list[list[Element]]) -> list[Block]:
    grid = []
    row_spans: dict[int, tuple[int, str]] = {}
    for index, row in enumerate(rows):
        texts: list[str] = []
        for cell in [*row, None]:
            while (row_span := row_spans.get(len(texts))) and row_span[0] > index:
                texts.append(row_span[1])
            if cell is not None:
                text = " ".join(block.text for block in _BlockExtractor().extract_blocks(cell))
                if len(texts) < _MAX_COLUMN_SPAN:
                    row_spans[len(texts)] = index + _get_integer_attribute(cell, "rowspan", 1), text[:200]
                texts += [text] + [""] * (min(_get_integer_attribute(cell, "colspan", 1), _MAX_COLUMN_SPAN) - 1)
        grid.append(texts)
    # Hide the cells. The remainder is the caption and any text outside cells, which browsers render above the table.
    for row in rows:
        for cell in row:
            cell.set("hidden", "")
    table.tag = "div"
    return _BlockExtractor().extract_blocks(table) + build_table_blocks(grid)


class _BlockExtractor:
    """An iterative traversal that converts elements to blocks. Unclosed tags nest too deeply for recursion."""

    def __init__(self) -> None:
        self._blocks: list[Block] = []
        self._fragments: list[str] = []
        self._item_numbers: dict[Element | None, int] = {}
        self._label = ""
        self._level = self._bold_depth = self._superscript_depth = 0
        self._has_plain_text = False

    def extract_blocks(self, root: Element) -> list[Block]:
        walker = etree.iterwalk(root, events=("start", "end"))
        skipped_element = None
        for event, element in walker:
            if event == "start":
                if not self._enter_element(element):
                    walker.skip_subtree()
                    skipped_element = element
                continue
            if element is not skipped_element:
                self._exit_element(element)
            if element is not root:
                self._append_text(element.tail)
        self._flush_block()
        return self._blocks

    def _enter_element(self, element: Element) -> bool:
        """Handle the start of `element`, and return whether to traverse its children."""
        if _is_ignored(element):
            return False
        if element.tag == "br" and self._level:
            self._append_text(" ")
        elif element.tag in _BLOCK_TAGS:
            self._flush_block()
        if element.tag == "pre":
            for line_break in element.iter("br"):
                line_break.text = "\n"
            self._blocks += read_text("".join(map(str, element.itertext()))).blocks
            return False
        if element.tag == "table" and (rows := _list_data_rows(element)):
            self._blocks += _convert_table(element, rows)
            return False
        if element.tag == "li":
            self._label = self._build_item_label(element)
        self._level = _HEADING_LEVELS.get(element.tag, self._level)
        self._bold_depth += element.tag in ("b", "strong")
        self._superscript_depth += element.tag == "sup"
        self._append_text(element.text)
        return True

    def _exit_element(self, element: Element) -> None:
        if element.tag in _BLOCK_TAGS and element.tag != "br":
            self._flush_block()
        if element.tag in _HEADING_LEVELS:
            self._level = 0
        if element.tag == "li":
            self._label = ""
        self._bold_depth -= element.tag in ("b", "strong")
        self._superscript_depth -= element.tag == "sup"

    def _build_item_label(self, item: Element) -> str:
        parent = item.getparent()
        if parent is None or parent.tag != "ol":
            return "- "
        number = self._item_numbers[parent] = _get_integer_attribute(
            item, "value", self._item_numbers.get(parent, _get_integer_attribute(parent, "start", 1) - 1) + 1
        )
        css_styles = (style for name, style in _LIST_STYLES.items() if name in parent.get("style", ""))
        style = next(css_styles, parent.get("type", "1"))
        return f"{format_list_number(number, style)}. "

    def _append_text(self, text: str | None) -> None:
        if text:
            self._fragments.append(convert_to_superscript(text) if self._superscript_depth else text)
            self._has_plain_text |= not self._bold_depth and not text.isspace()

    def _flush_block(self) -> None:
        if lines := [
            normalized_line
            for line in "".join(self._fragments).split("\n")
            if (normalized_line := normalize_whitespace(line))
        ]:
            text, self._label = self._label + join_lines(lines), ""
            self._blocks.append(
                Block(text, self._level or infer_heading_level(text, is_emphasized=not self._has_plain_text))
            )
        self._fragments, self._has_plain_text = [], False
