"""Distinguishing an edit that supplies a missing value from one that overwrites a known value."""

from collections.abc import Sequence
from decimal import Decimal

from underwriting.book.documents.schemas import Values
from underwriting.book.row_matching import match_rows
from underwriting.geo.placeholders import is_placeholder

# Placeholders in a name, but known, adverse values in a field such as `protection`.
_NEGATIVE_VALUES = frozenset({"none", "nil", "missing", "无", "無"})


def is_blank(value: object) -> bool:
    """Return whether `value` is None or a placeholder such as "TBC" or the rating UNKNOWN."""
    if isinstance(value, str):
        return is_placeholder(value) and value.strip(" .。").lower() not in _NEGATIVE_VALUES
    return value is None


def fill_blanks(original_rows: Sequence[Values], current_rows: Sequence[Values]) -> list[Values]:
    """Return `original_rows` with their blank cells filled from `current_rows`.

    Added rows are included only if no original row or amount was replaced, because they may hold the same value.
    """
    rows, added_rows, has_replacement = [], [], False
    for original, current in match_rows(original_rows, current_rows):
        if original is None:
            added_rows.append(current or {})
        elif current is None or _has_overwritten_amount(original, current):
            rows.append(original)
            has_replacement = True
        else:
            known = {name: value for name, value in original.items() if not is_blank(value)}
            if any(name.endswith("_value") for name in current.keys() - original.keys()):
                known.pop("value_incomplete", None)  # It marks a blank, so it is cleared when the value is supplied.
            rows.append(current | known)
    return rows if has_replacement else rows + added_rows


def _has_overwritten_amount(original: Values, current: Values) -> bool:
    return any(isinstance(value, Decimal) and current.get(name) != value for name, value in original.items())
