"""Every fact that a rule can read, with its type. An unknown fact is an absent key."""

import re
from typing import TYPE_CHECKING

from common.suggestions import suggest_name
from underwriting.book.registry import FIELDS, FactMode, FieldDefinition
from underwriting.book.registry import Kind as Kind
from underwriting.book.vocabulary import KNOWN_RATINGS, PERIL_PATTERN

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

_READABLE_FACTS = {
    path: definition
    for path, definition in FIELDS.items()
    if definition.group != "loss" and definition.fact_mode in (FactMode.COPIED, FactMode.COMPUTED)
}
FACTS = {path: definition for path, definition in _READABLE_FACTS.items() if definition.group != "location"}
LOCATION_FACTS = {path: definition for path, definition in _READABLE_FACTS.items() if definition.group == "location"}

# Stored and displayed with the facts, but not readable by rules: these amounts are in their original currencies.
DETAILS: dict[str, StrOrPromise] = {
    path: definition.label for path, definition in FIELDS.items() if definition.fact_mode is FactMode.DETAIL
}

_PERIL_PATH = re.compile(rf"(disaster|location\.hazard)\.({PERIL_PATTERN})")
_HAZARD_NAMES = [path.split(".")[1].lower() for path in FACTS if path.startswith("disaster.")]


def find_fact(path: str) -> FieldDefinition | None:
    """Return the definition of the fact at `path`, or None.

    Any name is a peril, unless it is a typo of a listed one.
    """
    if fact := _READABLE_FACTS.get(path):
        return fact
    peril_match = _PERIL_PATH.fullmatch(path)
    if not peril_match or _is_typo(peril_match[2].lower()):
        return None
    return FieldDefinition(path, Kind.ENUM, peril_match[2], KNOWN_RATINGS)


def _is_typo(name: str) -> bool:
    """Return whether `name` differs from a listed hazard name by one letter or one transposition.

    For example, rainstrom is a typo of rainstorm, and hailstorm is not.
    """
    candidates = [hazard_name for hazard_name in _HAZARD_NAMES if abs(len(hazard_name) - len(name)) <= 1]
    return bool(
        suggest_name(
            name, {candidate: candidate for candidate in candidates}, min_similarity=1 - 1.01 / max(len(name), 4)
        )
    )
