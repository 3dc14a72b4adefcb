"""Pairing the rows of two versions of a schedule or loss run, which have no stable identifier."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence

from underwriting.book.documents.schemas import Values

type RowPair = tuple[Values | None, Values | None]


def _build_key_function(*names: str) -> Callable[[Values], object]:
    return lambda row: tuple(map(row.get, names)) if row.get(names[0]) else None


# From the strongest match to the weakest. A row whose key is None is left for the next function.
_KEY_FUNCTIONS: tuple[Callable[[Values], object], ...] = (
    lambda row: frozenset(row.items()),
    _build_key_function("number", "building_number"),
    _build_key_function("claim_number"),
    _build_key_function("address"),
    _build_key_function("name"),
    _build_key_function("loss_date"),
    lambda row: None if row.get("number") or row.get("claim_number") else (),  # Unnumbered rows pair in order.
)


def match_rows(before: Sequence[Values], after: Sequence[Values]) -> list[RowPair]:
    """Return each row of `before` with its counterpart in `after` or None, then each added row after None."""
    counterparts: dict[int, Values] = {}
    unmatched = dict(enumerate(after))
    for get_key in _KEY_FUNCTIONS:
        indexes_by_key: dict[object, deque[int]] = defaultdict(deque)
        for index, row in unmatched.items():
            if (key := get_key(row)) is not None:
                indexes_by_key[key].append(index)
        for index, row in enumerate(before):
            if index not in counterparts and (candidates := indexes_by_key.get(get_key(row))):
                counterparts[index] = unmatched.pop(candidates.popleft())
    pairs: list[RowPair] = [(row, counterparts.get(index)) for index, row in enumerate(before)]
    return [*pairs, *((None, row) for row in unmatched.values())]
