"""A document's typical font, spacing and spelling, used to detect paragraph breaks, hyphenation and headings."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise

from parsers.documents.blocks import PAGE_BREAK, WIDE_CHARACTERS, count_wide_characters
from parsers.documents.clauses import parse_markers
from parsers.documents.line_heuristics import has_sentence_ending, is_continuation, is_title, join_lines
from parsers.documents.pdf.page import LINE_HYPHEN, Layout, Line, Page

_HYPHENATED_WORD = re.compile(rf"(?<![A-Za-z])([A-Za-z]+){LINE_HYPHEN} ?({PAGE_BREAK}?)([a-z]+)")
_LIST_ITEM = re.compile(r"\(?\w{1,3}\) |[a-z]\. ")
_SPACED_HAN = re.compile(f"(?<=[{WIDE_CHARACTERS}])(?<![条章节编分]) (?=[{WIDE_CHARACTERS}])")
_HEADING_SCALE = 1.12
# As multiples of the font size.
_MAX_LEADING, _PARAGRAPH_SPACE, _MIN_COLUMN_WIDTH = 1.3, 0.35, 12


@dataclass(slots=True)
class PositionedLine:
    line: Line
    page: int
    # The distance from the line's end to the right edge of its column.
    remaining_width: float


class DocumentStyle:
    def __init__(self, pages: list[Page]) -> None:
        font_counts: Counter[tuple[float, bool]] = Counter()
        right_edges_by_width = defaultdict(list)
        gaps = []
        for page in pages:
            for line in page.lines:
                font_counts[line.size, line.bold] += len(line.text)
                right_edges_by_width[round(page.width)].append(line.right)
            gaps += [
                (below.top - above.bottom) / above.size
                for above, below in pairwise(page.lines)
                if above.top + above.size / 2 < below.top
            ]
        self.size, self.bold = font_counts.most_common(1)[0][0]
        self._leading = max(0, min(_compute_percentile(gaps, 25), _MAX_LEADING)) if gaps else 0
        self._right_edges = {
            width: max(_compute_percentile(right_edges, 95), width * 0.7)
            for width, right_edges in right_edges_by_width.items()
        }
        text = " ".join(line.text for page in pages for line in page.lines).lower()
        self._words = set(re.findall(r"[a-z]+(?:-[a-z]+)?", _HYPHENATED_WORD.sub("", text)))

    def locate_line(self, line: Line, layout: Layout, index: int) -> PositionedLine:
        if layout.has_columns:
            nearby_lines = [item for item in layout.items[max(0, index - 5) : index + 6] if isinstance(item, Line)]
            right_edge = max(item.right for item in nearby_lines if abs(item.left - line.left) <= 5 * line.size)
            right_edge = max(right_edge, line.left + _MIN_COLUMN_WIDTH * self.size)
        else:
            right_edge = self._right_edges[round(layout.page.width)]
        return PositionedLine(line, layout.page.number, right_edge - line.right)

    def is_same_paragraph(self, previous: PositionedLine, current: PositionedLine) -> bool:
        above, line = previous.line, current.line
        is_same_column = previous.page == current.page and line.top > above.top
        ends_sentence, starts_lowercase = has_sentence_ending(above.text), line.text[0].islower()
        max_gap = self._leading + (1 if starts_lowercase and not ends_sentence else _PARAGRAPH_SPACE)
        if is_same_column and line.top - above.bottom > max_gap * max(above.size, line.size):
            return False
        if above.text.endswith(LINE_HYPHEN):
            return True
        if above.size > line.size + 1 and self.is_large_heading(above.text, above.size):
            return False
        is_indented = line.left > above.left + line.size and not parse_markers(above.text)
        if ends_sentence and (is_indented or not is_same_column):
            return False
        is_previous_full = previous.remaining_width < _estimate_first_word_width(line)
        font_changed = abs(above.size - line.size) > 1 or above.bold != line.bold
        if font_changed and not starts_lowercase:
            follows_title = is_title(above.text) and (above.bold or above.size > self.size + 1)
            if follows_title or ends_sentence or not is_previous_full or not is_same_column:
                return False
        return is_continuation(above.text, line.text, is_previous_full=is_previous_full)

    def is_large_heading(self, text: str, size: float) -> bool:
        # Policy forms use a large font on some list items for emphasis.
        return size >= self.size * _HEADING_SCALE and is_title(text.rstrip("?？")) and not _LIST_ITEM.match(text)

    def join_text(self, lines: list[str]) -> str:
        text = _HYPHENATED_WORD.sub(self._dehyphenate_word, join_lines(lines))
        return _SPACED_HAN.sub("", text.replace(LINE_HYPHEN + " ", "-").replace(LINE_HYPHEN, "-"))

    def _dehyphenate_word(self, match: re.Match[str]) -> str:
        """Rejoin a word split across lines, using its spelling elsewhere: "non-residential" keeps its hyphen,
        "build-ing" does not.
        """
        head, page_break, tail = match[1].lower(), match[2], match[3]
        is_compound = f"{head}-{tail}" in self._words or (len(tail) > 3 and {head, tail} <= self._words)
        return match[1] + ("-" if is_compound and head + tail not in self._words else "") + page_break + tail


def _compute_percentile(values: list[float], percent: int) -> float:
    return sorted(values)[len(values) * percent // 100]


def _estimate_first_word_width(line: Line) -> float:
    """Estimate the width of the first word of `line`, with a margin for the preceding space and for wide letters."""
    character_count = 2 if count_wide_characters(line.text[:1]) else len(line.text.split(" ", 1)[0]) + 2
    return character_count * (line.right - line.left) / len(line.text)
