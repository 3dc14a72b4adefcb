import difflib

LINE_KINDS = {"+": "added", "-": "removed", "@": "place"}

# The suffix of the line's CSS class, and its text.
type DiffLine = tuple[str, str]


def diff_lines(before: str, after: str) -> list[DiffLine]:
    """Return the unified diff of `before` and `after`, without its file header."""
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))[2:]
    return [(LINE_KINDS.get(line[0], "same"), line) for line in lines]
