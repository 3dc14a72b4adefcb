"""Find the headings, code fences, tables and thematic breaks in Markdown, with markdown-it-py.

Lists, block quotes and inline markup are not parsed: their markers are clause numbers or part of the quotable text.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.fence import make_fence_rule
from markdown_it.rules_block.table import escapedSplit, getLine

from common.han import HAN
from parsers.documents.blocks import Block, build_table_blocks
from parsers.documents.line_heuristics import is_title

_MIN_UNDERLINE_LENGTH = 3
_CHINESE_HEADING = re.compile(rf"(#{{1,6}})(?:[^\S \t]\s*|(?=[{HAN}]))(\S.*?)(?: #+)?")
_DELIMITER_ROW = re.compile(r"(?=.*\|)(?=.*-)[-|: \t]+")


@dataclass(frozen=True, slots=True)
class Element:
    """The blocks that the lines from index `start` up to `end` produce. A thematic break produces none."""

    start: int
    end: int
    blocks: list[Block]


def find_elements(lines: list[str]) -> Iterator[Element]:
    """Yield the elements in `lines`, which must be stripped, in order. All other lines are plain text."""
    for token, next_token in pairwise([*_PARSER.parse("\n".join(lines)), None]):
        if token is None or token.map is None:
            continue
        start, end = token.map
        if token.type == "fence":
            yield Element(start, end, [Block("\n".join(lines[start:end]).strip(), verbatim=True)])
        elif token.type == "table":
            yield Element(start, end, build_table_blocks(_split_rows(lines[start:end], token.markup)))
        elif token.type == "hr" and lines[start] == token.markup[0] * len(lines[start]):
            yield Element(start, end, [])
        elif token.type == "heading_open" and token.markup.startswith("#"):
            if next_token and next_token.content:
                yield Element(start, end, [Block(next_token.content, len(token.markup))])
        elif token.type == "heading_open" and len(lines[end - 1]) >= _MIN_UNDERLINE_LENGTH:
            # CommonMark makes the whole paragraph a heading, but plain text also uses such lines as separators.
            title = lines[end - 2]
            if is_title(title):
                yield Element(end - 2, end, [Block(title, int(token.tag[1]))])
            else:
                yield Element(end - 1, end, [])


def _parse_chinese_heading(state: StateBlock, start: int, _end: int, silent: bool) -> bool:
    """Parse an ATX heading with an ideographic space or no space after its marker, such as `##总则`."""
    match = _CHINESE_HEADING.fullmatch(getLine(state, start))
    if match and not silent:
        state.line = start + 1
        token = state.push("heading_open", f"h{len(match[1])}", 1)
        token.markup, token.map = match[1], [start, state.line]
        state.push("inline", "", 0).content = match[2].strip()
        state.push("heading_close", token.tag, -1)
    return bool(match)


def _parse_table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a table whose cells are separated by pipes or tabs.

    The built-in GFM rule requires a delimiter row, drops cells beyond the header's width, and takes the prose that
    follows a table for rows.
    """
    separator = _detect_separator(getLine(state, start), getLine(state, start + 1)) if start + 1 < end else None
    if separator and not silent:
        state.line = next((index for index in range(start, end) if separator not in getLine(state, index)), end)
        token = state.push("table", "table", 0)
        token.markup, token.map = separator, [start, state.line]
    return bool(separator)


def _detect_separator(line: str, next_line: str) -> str | None:
    """Return the cell separator if `line` and `next_line` start a table."""
    if "|" in line:
        return "|" if "|" in next_line and (_is_delimiter_row(next_line) or line[0] == next_line[0] == "|") else None
    # Cells pasted from a spreadsheet. A single tab more often follows a clause number.
    return "\t" if line.count("\t") == next_line.count("\t") >= 2 else None


def _is_delimiter_row(line: str) -> bool:
    return bool(_DELIMITER_ROW.fullmatch(line[:2000]))


def _split_rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    for line in lines:
        if not _is_delimiter_row(line):
            yield line.split("\t") if separator == "\t" else escapedSplit(line.removeprefix("|").removesuffix("|"))


def _build_parser() -> MarkdownIt:
    parser = MarkdownIt("zero").enable(["fence", "heading", "hr", "lheading"]).disable(["inline", "text_join"])
    rules = parser.block.ruler
    # "~~~ Title ~~~" is decoration, not the start of a fence.
    rules.at("fence", make_fence_rule(disallow_marker_in_info=("`", "~")), {"alt": ["paragraph"]})
    rules.before("lheading", "chinese_heading", _parse_chinese_heading, {"alt": ["paragraph"]})
    rules.before("lheading", "lenient_table", _parse_table, {"alt": ["paragraph"]})
    return parser


_PARSER = _build_parser()
