"""Suggest the known name that an unknown name is probably a typo of."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache

from django.utils.translation import gettext as _

from common.formatting import join_list


def suggest_name(name: str, names_by_spelling: Mapping[str, str], *, min_similarity: float) -> str | None:
    """Return the name whose lower-case spelling is closest to `name`, or None if none reaches `min_similarity`."""
    matches = get_close_matches(name.lower(), names_by_spelling, n=1, cutoff=min_similarity)
    return names_by_spelling[matches[0]] if matches else None


@lru_cache(maxsize=1024)
def suggest_field_name(name: str, field_names: tuple[str, ...]) -> str | None:
    """Return the one of `field_names` that differs from `name` only in letter case, underscores or a small typo, or
    None.
    """
    return suggest_name(name.replace("_", ""), {field.lower(): field for field in field_names}, min_similarity=0.85)


def describe_unknown_field(name: str, field_names: tuple[str, ...]) -> str:
    if suggestion := suggest_field_name(name, field_names):
        return _("There is no such field. Did you mean %(field)s?") % {"field": suggestion}
    return _("There is no such field. Choose from: %(fields)s.") % {"fields": join_list(field_names)}
