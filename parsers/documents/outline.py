"""Assign each block to its enclosing headings and numbered clauses.

Numbering takes precedence over heading levels, which converters often flatten.
"""

from dataclasses import dataclass

from parsers.documents.blocks import PAGE_BREAK, UPPERCASE_LEVEL, Block, normalize_whitespace
from parsers.documents.clauses import ARTICLE, DOTTED, Marker, normalize_clause_number, parse_markers
from parsers.documents.line_heuristics import is_title

_MAX_DEPTH = 12
_MAX_TITLE_LENGTH = 200


@dataclass(slots=True, eq=False)
class Node:
    """A heading or a numbered clause. Only a heading has a title."""

    block: Block
    marker: Marker | None = None
    number: str = ""
    level: int = 0
    title: str = ""

    @property
    def style(self) -> str:
        return self.marker.style if self.marker else ""


Path = tuple[Node, ...]


def build_outline(blocks: list[Block]) -> list[Path]:
    """Return the path of each of `blocks`: its enclosing headings and clauses, outermost first."""
    markers_by_block = [
        [] if block.table or block.verbatim else parse_markers(block.text, is_heading=bool(block.level))
        for block in blocks
    ]
    next_markers: list[list[Marker]] = [[] for _ in blocks]
    for index in range(len(blocks) - 2, -1, -1):
        next_markers[index] = markers_by_block[index + 1] or next_markers[index + 1]

    stack: list[Node] = []
    paths = []
    for index, block in enumerate(blocks):
        if marker := _choose_marker(stack, markers_by_block[index], next_markers[index], block):
            follows_colon = index > 0 and blocks[index - 1].text.endswith((":", "："))
            del stack[min(_compute_clause_depth(stack, marker, block, follows_colon), _MAX_DEPTH) :]
            level = block.level if block.level < UPPERCASE_LEVEL else 0
            stack.append(
                Node(block, marker, _build_clause_number(stack, marker), level, _extract_title(block) if level else "")
            )
        elif block.level:
            precedes_clause = index + 1 < len(blocks) and bool(markers_by_block[index + 1])
            del stack[
                min(_compute_heading_depth(stack, block.level, next_markers[index], precedes_clause), _MAX_DEPTH) :
            ]
            stack.append(Node(block, level=block.level, title=_extract_title(block)))
        paths.append(tuple(stack))
    _assign_clause_titles(blocks, paths)
    return paths


def _extract_title(block: Block) -> str:
    return normalize_whitespace(block.text.replace(PAGE_BREAK, "").replace("**", ""))[:_MAX_TITLE_LENGTH]


def _assign_clause_titles(blocks: list[Block], paths: list[Path]) -> None:
    """Set the title of each short numbered line that has content under it, unless it ends a list of such lines."""
    list_style = ""
    for block, path, next_path in zip(blocks, paths, paths[1:], strict=False):
        node = path[-1] if path and path[-1].block is block else None
        is_title_candidate = node is not None and not node.title and is_title(block.text[:_MAX_TITLE_LENGTH].strip("*"))
        is_capitalized = not block.text[:_MAX_TITLE_LENGTH].partition(" ")[2][:1].islower()
        if (
            node
            and is_title_candidate
            and is_capitalized
            and node in next_path
            and (block.level or node.style != list_style)
        ):
            node.title = _extract_title(block)
        list_style = node.style if node and is_title_candidate and not node.title else ""


def _find_predecessor_depth(stack: list[Node], marker: Marker) -> int | None:
    for depth in range(len(stack) - 1, -1, -1):
        candidate = stack[depth].marker
        if candidate and candidate.style == marker.style and candidate.value + 1 == marker.value:
            return depth
    return None


def _find_sibling_depth(stack: list[Node], marker: Marker) -> int | None:
    return next((depth for depth in range(len(stack) - 1, -1, -1) if stack[depth].style == marker.style), None)


def _choose_marker(
    stack: list[Node], candidates: list[Marker], next_markers: list[Marker], block: Block
) -> Marker | None:
    def score_marker(marker: Marker) -> tuple[bool, int, bool, bool]:
        has_successor = any(
            next_marker.style == marker.style and next_marker.value == marker.value + 1 for next_marker in next_markers
        )
        depth = _find_predecessor_depth(stack, marker)
        return (
            has_successor,
            -1 if depth is None else depth,
            marker.value == 1,
            _find_sibling_depth(stack, marker) is not None,
        )

    best_marker = max(candidates, key=score_marker, default=None)
    # An isolated "J. Smith" is a person's name, not a list item.
    if (
        best_marker
        and best_marker.style == "A."
        and not block.level
        and score_marker(best_marker) == (False, -1, False, False)
    ):
        return None
    if (
        best_marker
        and best_marker.style == DOTTED
        and not block.level
        and _is_spurious_marker(stack, best_marker, next_markers)
    ):
        return None
    return best_marker


def _is_spurious_marker(stack: list[Node], marker: Marker, next_markers: list[Marker]) -> bool:
    """Return whether the dotted `marker` is a quantity or a cross-reference among clauses of another style."""
    is_related = any(node.style == DOTTED or marker.label.startswith(f"{node.number}.") for node in stack)
    numbering_resumes = any(
        next_marker.style != DOTTED and _find_predecessor_depth(stack, next_marker) is not None
        for next_marker in next_markers
    )
    is_deeply_nested = sum(node.marker is not None for node in stack) > 2
    return not is_related and (numbering_resumes or is_deeply_nested) and marker.value != 1


def _compute_clause_depth(stack: list[Node], marker: Marker, block: Block, follows_colon: bool) -> int:
    is_declared_heading = 0 < block.level < UPPERCASE_LEVEL
    if is_declared_heading:
        stack = stack[: _count_open_nodes(stack, block.level)]
    if marker.style == DOTTED:
        return _compute_dotted_depth(stack, marker)

    depth = _find_predecessor_depth(stack, marker)
    if depth is None:
        depth = _find_sibling_depth(stack, marker)
        if depth is not None and marker.value == 1 and marker.rank is None:
            # A list that restarts inside a titled or dotted clause, or after a colon, is nested there.
            sibling = stack[depth]
            is_nested = follows_colon or (sibling.block.level and not block.level) or stack[-1].style == DOTTED
            if is_nested and not is_declared_heading:
                return len(stack)
    if depth is not None and not (stack[depth].level and (stack[depth].level < block.level < UPPERCASE_LEVEL)):
        return depth
    if marker.rank is None:
        return len(stack)
    return _compute_division_depth(stack, marker.rank)


def _count_open_nodes(stack: list[Node], level: int) -> int:
    """Return the number of nodes in `stack` that remain open when a numbered heading of `level` starts."""
    for depth, node in enumerate(stack):
        if node.level > level or (node.level == level and not node.marker):
            return depth
    if any(node.level and node.marker for node in stack):
        return len(stack)
    return _get_depth_below_headings(stack)


def _get_depth_below_headings(stack: list[Node]) -> int:
    return max((depth + 1 for depth, node in enumerate(stack) if node.level), default=0)


def _compute_division_depth(stack: list[Node], rank: int) -> int:
    for depth, node in enumerate(stack):
        if node.marker is None:
            if rank < 2 and node.level >= UPPERCASE_LEVEL:
                return depth
        elif node.marker.rank is None:
            if not node.level and not is_title(node.block.text[:_MAX_TITLE_LENGTH]):
                return depth
        elif node.marker.rank > rank or node.marker.rank == rank == 0:
            return depth
    return len(stack)


def _compute_dotted_depth(stack: list[Node], marker: Marker) -> int:
    for depth in range(len(stack) - 1, -1, -1):
        node = stack[depth]
        if node.marker and marker.label.startswith(node.number + "."):
            # Keep an unnumbered heading between 4 and 4.1 on the stack.
            return depth + 1 + (depth + 1 < len(stack) and not stack[depth + 1].marker)
    for depth, node in enumerate(stack):
        if node.style == DOTTED:
            return depth
    return max((depth + 1 for depth, node in enumerate(stack) if node.level or _is_division(node)), default=0)


def _is_division(node: Node) -> bool:
    return node.marker is not None and (node.marker.rank is not None or node.style == "一.")


def _compute_heading_depth(stack: list[Node], level: int, next_markers: list[Marker], precedes_clause: bool) -> int:
    for depth, node in enumerate(stack):
        if node.level >= level:
            # An unnumbered heading, such as "Examples", does not close a section whose numbering resumes after it.
            resumed_depth = max(
                (_find_predecessor_depth(stack, marker) or 0 for marker in next_markers if marker.style != DOTTED),
                default=0,
            )
            return resumed_depth + 1 if node.marker and node.level == level and resumed_depth > depth else depth
    if level < UPPERCASE_LEVEL:
        return _get_depth_below_headings(stack)
    # An inferred heading is the parent of the numbered clauses that follow it, unless it interrupts one.
    for marker in next_markers:
        if (sibling_depth := _find_sibling_depth(stack, marker)) is not None and not stack[sibling_depth].block.level:
            interrupts_clause = not precedes_clause and _find_predecessor_depth(stack, marker) is not None
            return len(stack) if interrupts_clause else sibling_depth
    if next_markers:
        return max((depth + 1 for depth, node in enumerate(stack) if node.block.level or _is_division(node)), default=0)
    return _get_depth_below_headings(stack)


def _build_clause_number(stack: list[Node], marker: Marker) -> str:
    if marker.style == DOTTED or marker.rank is not None:
        return marker.label
    parent = next((node for node in reversed(stack) if node.marker), None)
    if parent and parent.number.startswith("第") and any(node.style == ARTICLE for node in stack):
        # Items are cited by their article.
        return parent.number
    prefix = parent.number if parent and not parent.number.startswith("第") else ""
    if marker.label.startswith("（"):
        return prefix + marker.label
    return normalize_clause_number(f"{prefix}.{marker.label}")
