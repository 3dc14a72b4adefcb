"""Read Markdown and plain text. One reader handles both, since files mix them regardless of their extension."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from django.utils.translation import gettext as _

from parsers.documents.blocks import (
    PAGE_BREAK,
    Block,
    ExtractedDocument,
    build_unreadable_error,
    check_length,
    sanitize_text,
)
from parsers.documents.line_heuristics import (
    EDGE_LINE_COUNT,
    find_headers_and_footers,
    has_sentence_ending,
    infer_heading_level,
    is_continuation,
    join_lines,
    measure_display_width,
)
from parsers.encoding import decode_text

_FRONT_MATTER = re.compile(
    r"---[ \t]*\n([\w-]+:.*\n(?:(?:[\w-]+:|[ \t#]|- ).*\n|\n){0,100})(?:---|\.\.\.)[ \t]*$", re.M
)
# A line of equals signs that is not a heading's underline. CommonMark has no such thematic break.
_DOUBLE_RULE = re.compile("={3,}")
_IMAGE_DATA_URI = re.compile(r"(?<=\]\()data:[\w/+.-]{1,40};base64,[\w+/=]+")
_BOLD = re.compile(r"\*\*([^*]+)\*\*")
_NON_TEXT_SIGNATURES = (b"%PDF-", b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x89PNG", b"\xff\xd8\xff", b"{\\rtf")
# Lines longer than this were not wrapped by an editor.
_MAX_WRAP_WIDTH = 135
_MIN_WRAP_WIDTH = 36


@dataclass(slots=True)
class _Line:
    text: str
    page: int | None


def read_document(data: bytes) -> ExtractedDocument:
    reject_non_text_formats(data)
    return read_text(decode_text(data))


def reject_non_text_formats(data: bytes) -> None:
    if data.startswith(_NON_TEXT_SIGNATURES):
        raise build_unreadable_error(
            _("The file is not text, although its extension says so. Give it the extension of its real format.")
        )


def read_text(content: str) -> ExtractedDocument:
    check_length(character_count=len(content))
    content = re.sub("\r\n?|[\v\x85\u2028\u2029]", "\n", sanitize_text(content)).lstrip("\n")
    check_length(block_count=content.count("\n") + content.count(PAGE_BREAK))
    title = ""
    if front_matter := _FRONT_MATTER.match(content):
        content = content[front_matter.end() :]
        if title_match := re.search(r"^title:(.*)", front_matter[1], re.M | re.I):
            title = title_match[1].strip().strip("\"'")
    return ExtractedDocument(_parse_blocks(_split_lines(_strip_comments(_IMAGE_DATA_URI.sub("", content)))), title)


def _strip_comments(content: str) -> str:
    parts, position = [], 0
    while (start := content.find("<!--", position)) >= 0 and (end := content.find("-->", start)) >= 0:
        parts.append(content[position:start])
        position = end + len("-->")
    return "".join(parts) + content[position:]


def _split_lines(content: str) -> list[_Line]:
    if PAGE_BREAK not in content:
        return [_Line(line.strip(), None) for line in content.split("\n")]
    pages = [[line.strip() for line in page.split("\n")] for page in content.rstrip().split(PAGE_BREAK)]
    edge_lines_by_page = []
    for page in pages:
        nonblank_indexes = [index for index, line in enumerate(page) if line]
        edge_line_count = min(EDGE_LINE_COUNT, max(1, len(nonblank_indexes) // 4)) if len(nonblank_indexes) > 1 else 0
        edge_indexes = nonblank_indexes[:edge_line_count] + nonblank_indexes[len(nonblank_indexes) - edge_line_count :]
        edge_lines_by_page.append({index: page[index] for index in edge_indexes if not page[index].startswith("|")})
    excluded_by_page = find_headers_and_footers([list(edge_lines.values()) for edge_lines in edge_lines_by_page])
    lines = []
    for page_number, (page, edge_lines, excluded_lines) in enumerate(
        zip(pages, edge_lines_by_page, excluded_by_page, strict=True), 1
    ):
        body = "\n".join(line for index, line in enumerate(page) if edge_lines.get(index) not in excluded_lines)
        lines += [_Line(line, page_number) for line in body.strip().split("\n")]
    return lines


def _detect_wrap_width(lines: list[_Line]) -> int:
    """Return the column at which `lines` were wrapped, or a value greater than any line's width if they were not."""
    widths = sorted(measure_display_width(line.text) for line in lines if line.text and "|" not in line.text)
    typical_width = widths[len(widths) * 9 // 10] if widths else 0
    long_lines = [line.text for line in lines if measure_display_width(line.text) >= typical_width * 0.85]
    # If most long lines end a sentence, each line is a paragraph and the text is not wrapped.
    is_wrapped = _MIN_WRAP_WIDTH <= typical_width <= _MAX_WRAP_WIDTH and sum(
        map(has_sentence_ending, long_lines)
    ) * 2 <= len(long_lines)
    return typical_width if is_wrapped else 1 << 30


def _parse_blocks(lines: list[_Line]) -> list[Block]:
    # Imported on first use, so that commands start without markdown-it-py.
    from parsers.documents.markdown import find_elements

    wrap_width = _detect_wrap_width(lines)
    blocks: list[Block] = []
    position = 0
    for element in find_elements([line.text for line in lines]):
        blocks += _split_paragraphs(lines[position : element.start], wrap_width)
        blocks += (replace(block, page=lines[element.start].page) for block in element.blocks)
        position = element.end
    blocks += _split_paragraphs(lines[position:], wrap_width)
    return blocks


def _split_paragraphs(lines: list[_Line], wrap_width: int) -> Iterator[Block]:
    """Yield the paragraphs of plain text, which need not be separated by blank lines."""
    paragraph: list[_Line] = []
    for line in lines:
        is_separator = not line.text or _DOUBLE_RULE.fullmatch(line.text)
        if paragraph and (is_separator or not _is_same_paragraph(paragraph[-1].text, line.text, wrap_width)):
            yield _build_paragraph(paragraph)
            paragraph = []
        if not is_separator:
            paragraph.append(line)
    if paragraph:
        yield _build_paragraph(paragraph)


def _is_same_paragraph(previous: str, line: str, wrap_width: int) -> bool:
    if bool(infer_heading_level(line)) != previous.isupper() and (
        has_sentence_ending(previous) or infer_heading_level(previous)
    ):
        return False
    first_word = re.match(r"[!-~]{1,20}|.", line)
    is_previous_full = measure_display_width(previous) + len(first_word[0] if first_word else "") >= wrap_width * 0.88
    return is_continuation(previous, line, is_previous_full=is_previous_full)


def _build_paragraph(lines: list[_Line]) -> Block:
    texts = [lines[0].text] + [
        line.text if line.page == previous.page else PAGE_BREAK + line.text
        for previous, line in itertools.pairwise(lines)
    ]
    text = join_lines(texts)
    if (bold_match := _BOLD.fullmatch(text)) and (
        level := infer_heading_level(bold_match[1].strip(), is_emphasized=True)
    ):
        return Block(bold_match[1].strip(), level, lines[0].page)
    return Block(text, infer_heading_level(text), lines[0].page)
