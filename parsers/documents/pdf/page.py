"""The geometry of a page's content. Coordinates are in points, and increase to the right and downward."""

from dataclasses import dataclass, field
from typing import NamedTuple

# Represents a hyphen at the end of a line.
LINE_HYPHEN = "\u2010"
_MARGIN_RATIO = 0.13


@dataclass(slots=True, eq=False)
class Line:
    """Adjacent words on one baseline."""

    text: str
    left: float
    right: float
    top: float
    bottom: float
    size: float = 0
    bold: bool = False

    def overlaps_vertically(self, other: Line) -> bool:
        overlap = min(self.bottom, other.bottom) - max(self.top, other.top)
        return overlap > 0.4 * min(self.bottom - self.top, other.bottom - other.top)

    def overlaps_horizontally(self, other: Line) -> bool:
        return self.left < other.right and other.left < self.right


Cell = list[Line]
Row = list[Cell]


@dataclass(slots=True, eq=False)
class Table:
    rows: list[Row]
    top: float
    bottom: float


Item = Line | Table


class Rule(NamedTuple):
    """A straight drawn line.

    `position` is its y if horizontal and its x if vertical; `start` and `end` are on the other axis.
    """

    position: float
    start: float
    end: float


@dataclass(slots=True)
class Page:
    number: int
    top: float
    bottom: float
    width: float
    horizontals: list[Rule] = field(default_factory=list)
    verticals: list[Rule] = field(default_factory=list)
    # In the order in which the file draws them.
    lines: list[Line] = field(default_factory=list)
    # Text at another angle than the body, such as watermarks and vertical margin notes.
    rotated_texts: list[str] = field(default_factory=list)
    has_large_images: bool = False

    def is_in_margin(self, line: Line) -> bool:
        # Use the longer side, so that a landscape page has the same margin as a portrait page.
        margin = min(max(self.bottom - self.top, self.width) * _MARGIN_RATIO, (self.bottom - self.top) / 5)
        return line.bottom < self.top + margin or line.top > self.bottom - margin


@dataclass(slots=True)
class Layout:
    """A page's content in reading order."""

    page: Page
    items: list[Item]
    has_columns: bool
    # Text boxes and footnotes, keyed by a line of the paragraph after which they are emitted.
    asides: dict[Line, list[list[Line]]] = field(default_factory=dict)

    @property
    def lines(self) -> list[Line]:
        return [item for item in self.items if isinstance(item, Line)]
