"""Render blocks as one text, and split it into passages at its structural boundaries."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from django.utils.translation import gettext as _
from semantic_text_splitter import TextSplitter

from common.errors import Invalid
from parsers.documents.blocks import (
    PAGE_BREAK,
    UPPERCASE_LEVEL,
    Block,
    ExtractedDocument,
    check_length,
    count_wide_characters,
    normalize_whitespace,
)
from parsers.documents.clauses import ARTICLE, parse_markers, parse_row_clause_number
from parsers.documents.line_heuristics import is_title, mark_unformatted_headings
from parsers.documents.outline import Node, Path, build_outline
from parsers.documents.table_of_contents import find_table_of_contents

# Sizes are in English characters. One clause can use all of PASSAGE_SIZE; adjacent clauses are merged only up to
# _MAX_MERGED_SIZE.
PASSAGE_SIZE = 1000
_MAX_MERGED_SIZE = 750
# A heading or an introduction up to this size is kept with the following text, even if that exceeds PASSAGE_SIZE.
MAX_PREAMBLE_SIZE = 250
# A shorter passage has too little context to be understood, so it is merged with an adjacent one.
_MIN_PASSAGE_SIZE = 100
_HAN_WEIGHT = 1000 / 450
# The splitter takes quadratic time on text without sentence boundaries, so its input is limited to this length.
_SPLITTER_WINDOW = 8000
_BLOCK_SEPARATOR = "\n\n"


@dataclass(frozen=True, slots=True)
class Passage:
    start: int
    end: int
    content: str
    headings: tuple[str, ...]
    clauses: tuple[str, ...]
    page: int | None


@dataclass(frozen=True, slots=True)
class ParsedDocument:
    title: str
    text: str
    passages: list[Passage]


@dataclass(slots=True)
class _Segment:
    """A block, or a part of a long block, with its offsets in the document's text."""

    start: int
    end: int
    size: int
    path: Path
    page: int | None
    is_heading: bool
    ends_with_colon: bool


def measure_text_size(text: str) -> int:
    return len(text) + int(count_wide_characters(text) * (_HAN_WEIGHT - 1))


def build_parsed_document(document: ExtractedDocument, *, default_title: str) -> ParsedDocument:
    check_length(character_count=sum(len(block.text) for block in document.blocks), block_count=len(document.blocks))
    toc_indexes = find_table_of_contents([block.text for block in document.blocks])
    body_blocks = (block for index, block in enumerate(document.blocks) if index not in toc_indexes)
    blocks = [part for block in body_blocks for part in (_split_table(block) if block.table else [block])]
    if not blocks:
        raise Invalid("DOCUMENT_EMPTY", _("The document has no text."))
    mark_unformatted_headings(blocks)
    segments: list[_Segment] = []
    texts, offset = [], 0
    for block, path in zip(blocks, build_outline(blocks), strict=True):
        markdown = _render_markdown(block, path)
        texts.append(markdown.replace(PAGE_BREAK, ""))
        segments += _iter_segments(block, path, markdown, offset)
        offset += len(texts[-1]) + len(_BLOCK_SEPARATOR)
    text = _BLOCK_SEPARATOR.join(texts)
    passages = [
        _build_passage(text, group) for section in _split_sections(segments) for group in _pack_section(section)
    ]
    return ParsedDocument(
        normalize_whitespace(document.title or _extract_document_title(blocks) or default_title)[:200], text, passages
    )


def _extract_document_title(blocks: list[Block]) -> str:
    first_block = blocks[0]
    if (
        first_block.table
        or parse_markers(first_block.text, is_heading=True)
        or not (first_block.level or is_title(first_block.text[:200]))
    ):
        return ""
    return first_block.text.replace(PAGE_BREAK, "").replace("**", "")


def _is_heading(block: Block, path: Path) -> bool:
    return bool(path and path[-1].block is block and path[-1].title)


def _render_markdown(block: Block, path: Path) -> str:
    if not block.level or not _is_heading(block, path):
        return block.text
    level = block.level if block.level < UPPERCASE_LEVEL else min(len(path) + 1, 6)
    return f"{'#' * level} {block.text}"


def _split_table(block: Block) -> Iterator[Block]:
    """Split a long table `block` between rows, and repeat its header in every part."""
    lines = block.text.split("\n")
    header = lines[:2] if measure_text_size("".join(lines[:2])) <= PASSAGE_SIZE // 2 else []
    capacity = PASSAGE_SIZE - sum(measure_text_size(line) + 1 for line in header)
    rows: list[str] = []
    used_size = 0
    for row in lines[len(header) :]:
        if rows and used_size + measure_text_size(row) > capacity:
            yield replace(block, text="\n".join(header + rows))
            rows, used_size = [], 0
        rows.append(row)
        used_size += measure_text_size(row) + 1
    yield replace(block, text="\n".join(header + rows))


def _iter_segments(block: Block, path: Path, markdown: str, offset: int) -> Iterator[_Segment]:
    page_offsets = [0]
    for part in markdown.split(PAGE_BREAK)[:-1]:
        page_offsets.append(page_offsets[-1] + len(part))
    text = markdown.replace(PAGE_BREAK, "")
    for start, part in _split_text(text):
        page = block.page and block.page + bisect_right(page_offsets, start) - 1
        end = offset + start + len(part)
        yield _Segment(
            offset + start,
            end,
            measure_text_size(part),
            path,
            page,
            _is_heading(block, path),
            part.endswith((":", "：")),
        )


def _split_text(text: str) -> Iterator[tuple[int, str]]:
    total_size = measure_text_size(text)
    if total_size <= PASSAGE_SIZE:
        yield 0, text
        return
    if len(text) > _SPLITTER_WINDOW:
        middle = len(text) // 2
        split_index = (
            max(text.rfind(terminator, middle // 2, middle) for terminator in (". ", "。")) + 1
            or text.rfind(" ", 1, middle) + 1
        )
        split_index = split_index if split_index > middle // 2 else middle
        for start, half in ((0, text[:split_index]), (split_index, text[split_index:])):
            if stripped_half := half.strip():
                indent = len(half) - len(half.lstrip())
                yield from ((start + indent + inner_start, chunk) for inner_start, chunk in _split_text(stripped_half))
        return
    # Use parts of similar size, so that the last one is not a single sentence.
    average_size = total_size / -(-total_size // PASSAGE_SIZE)
    capacity = int(min(PASSAGE_SIZE, average_size * 1.2) * len(text) / total_size)
    # The splitter detects sentence ends only at full stops, but Chinese clauses are often separated by semicolons.
    for start, part in TextSplitter(capacity).chunk_indices(text.replace("；", "。")):
        for inner_start, chunk in _split_text(text[start : start + len(part)]):
            yield start + inner_start, chunk


def _find_article(segment: _Segment) -> Node | None:
    return next((node for node in segment.path if node.style == ARTICLE), None)


def _split_sections(segments: list[_Segment]) -> Iterator[list[_Segment]]:
    """Split `segments` at each heading, Chinese article or page break. A passage never spans two sections."""
    section = segments[:1]
    for previous, segment in pairwise(segments):
        article_changed = _find_article(segment) is not _find_article(previous)
        if previous.is_heading:
            is_boundary = article_changed and _find_article(previous) is not None
        else:
            page_changed = segment.page != previous.page and not previous.ends_with_colon
            is_boundary = (
                segment.is_heading
                or article_changed
                or page_changed
                or _list_headings(segment) != _list_headings(previous)
            )
        if is_boundary:
            yield section
            section = []
        section.append(segment)
    yield section


def _sum_sizes(segments: list[_Segment]) -> int:
    return sum(segment.size + len(_BLOCK_SEPARATOR) for segment in segments) - len(_BLOCK_SEPARATOR)


def _pack_section(section: list[_Segment]) -> list[list[_Segment]]:
    body_start = next((index for index, segment in enumerate(section) if not segment.is_heading), len(section))
    preamble_start = body_start
    while preamble_start and _sum_sizes(section[preamble_start - 1 : body_start]) <= MAX_PREAMBLE_SIZE:
        preamble_start -= 1
    if body_start == len(section):
        return _pack_segments(section, 0)
    first_group, *other_groups = _pack_segments(section[body_start:], 0)
    if _sum_sizes(section[:body_start] + first_group) <= PASSAGE_SIZE:
        preamble_start = 0
    return [
        *_pack_segments(section[:preamble_start], 0),
        section[preamble_start:body_start] + first_group,
        *other_groups,
    ]


def _pack_segments(segments: list[_Segment], depth: int) -> list[list[_Segment]]:
    """Group `segments` into passages. Keep a clause whole if it fits; otherwise split it between its sub-clauses."""
    if len(segments) <= 1 or _sum_sizes(segments) <= PASSAGE_SIZE:
        return [segments] if segments else []
    groups: list[list[_Segment]] = []
    used_size, is_closed = 0, True
    for _clause, members in groupby(
        segments, lambda segment: segment.path[depth] if depth < len(segment.path) else id(segment)
    ):
        first_group, *other_groups = _pack_segments(list(members), depth + 1)
        added_size = _sum_sizes(first_group) + len(_BLOCK_SEPARATOR)
        # A clause's introductory text precedes its first sub-clause.
        follows_preamble = not is_closed and (
            groups[-1][-1].ends_with_colon or len(groups[-1][-1].path) <= depth < len(first_group[0].path)
        )
        if follows_preamble:
            limit = PASSAGE_SIZE + (MAX_PREAMBLE_SIZE if used_size <= MAX_PREAMBLE_SIZE else 0)
        elif other_groups or not groups:
            limit = 0
        elif min(used_size, added_size) < _MIN_PASSAGE_SIZE:
            limit = PASSAGE_SIZE + _MIN_PASSAGE_SIZE
        else:
            limit = 0 if is_closed else _MAX_MERGED_SIZE
        if used_size + added_size <= limit:
            groups[-1] += first_group
            used_size += added_size
        else:
            groups.append(first_group)
            used_size = added_size
        groups += other_groups
        is_closed = bool(other_groups)
        if is_closed:
            used_size = _sum_sizes(groups[-1])
    return groups


def _list_headings(segment: _Segment) -> tuple[str, ...]:
    return tuple(node.title for node in segment.path if node.title)


def _build_passage(text: str, segments: list[_Segment]) -> Passage:
    first_body_segment = next((segment for segment in segments if not segment.is_heading), segments[0])
    numbers = [
        next((node.number for node in reversed(segment.path) if node.number), "")
        for segment in [first_body_segment, *segments]
    ]
    start, end = segments[0].start, segments[-1].end
    numbers += [parse_row_clause_number(row) for row in text[start:end].split("\n") if row.startswith("| ")]
    return Passage(
        start,
        end,
        text[start:end],
        _list_headings(first_body_segment),
        tuple(dict.fromkeys(filter(None, numbers))),
        first_body_segment.page,
    )
