"""Detect text boxes and footnotes, which would otherwise interrupt the adjacent sentence of the body text."""

import re
from collections.abc import Callable
from itertools import takewhile

from parsers.documents.numerals import SUPERSCRIPTS, convert_to_superscript
from parsers.documents.pdf.page import Layout, Line, Page

_MAX_BOX_LINES = 20
_FOOTNOTE_REFERENCE = re.compile(f"[{SUPERSCRIPTS}]+")
_FOOTNOTE_PREFIX = re.compile(rf"([0-9{SUPERSCRIPTS}]{{1,3}})\.? ?")


def find_text_boxes(page: Page, lines: list[Line]) -> list[list[Line]]:
    """Return the groups of `lines` that other text wraps around, continuing from above each group to below it."""
    body = [line for line in lines if not page.is_in_margin(line)]
    flows = _group_lines(body, lambda above, line: line.bottom > above.top)
    candidates = _group_lines(
        body, lambda above, line: above.overlaps_horizontally(line) and 0 < line.top - above.top < 2 * line.size
    )
    flows = [flow for flow in flows if len(flow) > 2]
    return [
        candidate
        for candidate in candidates
        if len(candidate) <= _MAX_BOX_LINES and any(_is_wrapped_around(flow, candidate) for flow in flows)
    ]


def _group_lines(lines: list[Line], is_same_group: Callable[[Line, Line], bool]) -> list[list[Line]]:
    groups: list[list[Line]] = []
    for line in lines:
        if groups and is_same_group(groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return groups


def _is_wrapped_around(flow: list[Line], box: list[Line]) -> bool:
    first, last = box[0], box[-1]
    if not (flow[0].top < first.top and last.top < flow[-1].top) or first in flow:
        return False
    column = [line for line in flow if line.overlaps_horizontally(first)]
    return (
        any(line.top < first.top for line in column)
        and any(line.top > last.top for line in column)
        and any(line.overlaps_vertically(box_line) for line in flow for box_line in box)
    )


def extract_footnotes(layout: Layout, body_size: float) -> None:
    """Move the footnotes of `layout` from its `items` to its `asides`.

    A footnote is at the bottom of the page, is smaller than `body_size`, and starts with a number that occurs as a
    superscript in a line above it.
    """
    lines = layout.lines
    small_lines = list(takewhile(lambda line: line.size < body_size, reversed(lines)))[::-1]
    lines_by_reference = {
        reference: line
        for line in lines[: len(lines) - len(small_lines)]
        for reference in _FOOTNOTE_REFERENCE.findall(line.text)
    }
    note: list[Line] | None = None
    for line in small_lines:
        prefix = _FOOTNOTE_PREFIX.match(line.text)
        if prefix and (referring_line := lines_by_reference.pop(convert_to_superscript(prefix[1]), None)):
            line.text = f"{convert_to_superscript(prefix[1])} {line.text[prefix.end() :]}".strip()
            note = []
            layout.asides.setdefault(referring_line, []).append(note)
        if note is not None:
            note.append(line)
            layout.items.remove(line)
