"""Heuristics that several readers share, to detect line wrapping, titles, and running headers and footers."""

import itertools
import re
from collections import Counter

from common.han import HAN
from parsers.documents.blocks import (
    EMPHASIS_LEVEL,
    PAGE_BREAK,
    UPPERCASE_LEVEL,
    WIDE_CHARACTERS,
    Block,
    count_wide_characters,
)
from parsers.documents.clauses import ARTICLE, DOTTED, parse_markers
from parsers.documents.numerals import SUPERSCRIPTS

BULLET = re.compile(r"[-*+–] |[•●○◦▪■□◆◇►➢✓·\uf000-\uf0ff①-⑳]")
EDGE_LINE_COUNT = 3

_SENTENCE_END = re.compile(rf"(?:[.:;!?。：；！？][\"'”’)）*{SUPERSCRIPTS}]*|[;,] (?:and|or|and/or))$")
_INCOMPLETE_ENDING = re.compile(r"(?:[,，、]|\w[-–/]|\b(?:and|or|of|the|to|in|under|see|by|with|at))$")
_REFERENCE_PREFIX = re.compile(r"[a-z\d] (?:[A-Z]{2,5}|§|(?i:section|clause|paragraph)s?)$")
_UNFORMATTED_TITLE = re.compile(rf"(?:\d{{1,2}} )?(?:[{HAN}、 ]{{2,16}}|[A-Z][A-Za-z &,/'-]{{2,50}})")
_WIDE_CHARACTER = re.compile(f"[{WIDE_CHARACTERS}]")
_PAGE_NUMBER = re.compile(r"[-–—\[(]*(?:page|p\.|第)?#页?(?:(?:of|/|[,，]?共)#页?)?[-–—\])]*|共#页第#页")
_PAGE_LABEL = re.compile(r"page#|第#页|#/#$")
# Matches, for example, a running header with a chapter's number and title followed by the page number.
_TRAILING_PAGE_NUMBER = re.compile(r"\d\D{8,80} (\d{1,4})$")


def measure_display_width(text: str) -> int:
    return len(text) + count_wide_characters(text)


def has_sentence_ending(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-12:]))


def is_title(text: str) -> bool:
    """Return whether `text` is short and is neither a sentence nor a sentence fragment."""
    return (
        measure_display_width(text) <= (56 if count_wide_characters(text) else 90)
        and not has_sentence_ending(text)
        and not _INCOMPLETE_ENDING.search(text)
        and not re.search("[，。；]|[.…]{3}", text)
        and any(map(str.isalpha, text))
    )


def infer_heading_level(text: str, *, is_emphasized: bool = False) -> int:
    """Return the heading level of `text`, which is not a declared heading, or 0 if it is not formatted like one."""
    if not is_title(text) or BULLET.match(text):
        return 0
    if (
        text.isupper()
        and not count_wide_characters(text)
        and re.search("[A-Z]{4}", text)
        and not re.search(r": |\d,\d{3}", text)
    ):
        return UPPERCASE_LEVEL
    return EMPHASIS_LEVEL if is_emphasized else 0


def mark_unformatted_headings(blocks: list[Block]) -> None:
    """Set `level` on the `blocks` that only their position identifies as headings."""
    has_no_headings = not any(block.level for block in blocks[1:])
    for previous_block, block, next_block in zip([None, *blocks], blocks, blocks[1:], strict=False):
        if block.level or not _UNFORMATTED_TITLE.fullmatch(block.text) or not is_title(block.text):
            continue
        next_marker = next(iter(parse_markers(next_block.text)), None)
        if markers := parse_markers(block.text, is_heading=True):
            # "4 Flood" above "4.1".
            is_heading = next_marker is not None and next_marker.label.startswith(f"{markers[0].label}.")
        else:
            follows_boundary = (
                previous_block is None
                or previous_block.table
                or previous_block.level
                or previous_block.text.endswith((".", "。"))
            )
            precedes_prose = (
                has_no_headings
                and follows_boundary
                and measure_display_width(next_block.text) > 60
                and not block.text[0].isdigit()
            )
            is_heading = bool(precedes_prose or (next_marker and next_marker.style == ARTICLE))
        if is_heading:
            block.level = EMPHASIS_LEVEL


def is_continuation(previous: str, line: str, *, is_previous_full: bool) -> bool:
    """Return whether `line` continues the paragraph whose last line is `previous`.

    `is_previous_full` means that `previous` had no space left for the first word of `line`.
    """
    if BULLET.match(line):
        return False
    if markers := parse_markers(line):
        if markers[0].style == ARTICLE and re.match(r"\S+条\s", line):
            return False
        # A wrapped cross-reference looks like a clause number.
        is_incomplete = _INCOMPLETE_ENDING.search(previous[-12:]) or (
            markers[0].style == DOTTED and _REFERENCE_PREFIX.search(previous[-16:])
        )
        return is_previous_full and not has_sentence_ending(previous) and bool(is_incomplete) and markers[0].value > 1
    if has_sentence_ending(previous):
        return is_previous_full
    is_mid_sentence = line[0].islower() or (bool(_WIDE_CHARACTER.match(previous[-1])) and "，" in previous[-60:])
    return (
        is_previous_full
        or (is_mid_sentence and (measure_display_width(previous) > 18 or previous[0].islower()))
        or bool(_INCOMPLETE_ENDING.search(previous[-12:]))
    )


def join_lines(lines: list[str]) -> str:
    """Join wrapped `lines` into one paragraph. A line may start with a `PAGE_BREAK`."""
    parts = lines[:1]
    for previous, line in itertools.pairwise(lines):
        first_character = line.lstrip(PAGE_BREAK)[:1]
        ends_with_connector = previous[-1] in "-/—–" and previous[-2:-1].isalnum()
        parts.append(
            line
            if ends_with_connector or _WIDE_CHARACTER.match(previous[-1]) or _WIDE_CHARACTER.match(first_character)
            else " " + line
        )
    return "".join(parts)


def find_headers_and_footers(edge_lines_by_page: list[list[str]]) -> list[set[str]]:
    """Return the running headers, footers and page numbers among the top and bottom lines of each page."""
    key_counts: Counter[tuple[str, ...]] = Counter()
    keys_by_page = [
        {line: _build_repetition_keys(line, page) for line in lines} for page, lines in enumerate(edge_lines_by_page)
    ]
    for page_keys in keys_by_page:
        key_counts.update(set().union(*page_keys.values()))
    # Require only a third of the pages, since left and right pages often differ and a cover page has no header.
    min_repeat_count = max(2, min(len(edge_lines_by_page) / 3, 5))

    def is_header_or_footer(line: str, line_keys: set[tuple[str, ...]]) -> bool:
        template = _build_line_template(line)
        if (template != "#" and _PAGE_NUMBER.fullmatch(template)) or template.endswith(("page#of#", "页共#页")):
            return True
        repeat_count = max(key_counts[key] for key in line_keys)
        return repeat_count >= (
            max(min_repeat_count, len(edge_lines_by_page) * 0.8) if has_sentence_ending(line) else min_repeat_count
        )

    return [
        {line for line, line_keys in page_keys.items() if is_header_or_footer(line, line_keys)}
        for page_keys in keys_by_page
    ]


def _build_line_template(line: str) -> str:
    return re.sub(r"\d+", "#", "".join(line.lower().split()))


def _build_repetition_keys(line: str, page_index: int) -> set[tuple[str, ...]]:
    """Return the keys by which `line` is matched across pages.

    A running header or footer is identical on every page, except for one number that increases with `page_index`.
    """
    keys: set[tuple[str, ...]] = {("".join(line.split()),)}
    template = _build_line_template(line)
    if _PAGE_LABEL.search(template) or not parse_markers(line, is_heading=True):
        numbers = re.findall(r"\d{1,6}", line)[:8]
        for index, number in enumerate(numbers):
            keys.add((template, *numbers[:index], f"+{int(number) - page_index}", *numbers[index + 1 :]))
    if match := _TRAILING_PAGE_NUMBER.search(line):
        keys.add((f"+{int(match[1]) - page_index}",))
    return keys
