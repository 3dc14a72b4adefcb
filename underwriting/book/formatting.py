"""Display text for facts and fact changes."""

import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from common.formatting import format_with_label, join_phrase
from underwriting.book.allocation import ANY_ZONE, POSTCODE_PREFIX
from underwriting.book.documents.schemas import LOCATION, LOSS, PARTS
from underwriting.book.models import Policy
from underwriting.book.registry import FIELDS, Unit
from underwriting.book.vocabulary import PERILS, Rating

# By the path that a policy document uses, which has "locations" for the registry's "location".
_DEFINITIONS = {
    f"{part}.{definition.key}": definition
    for part, schema in {**PARTS, "locations": LOCATION, "losses": LOSS}.items()
    for definition in schema.definitions.values()
}
_FIELDS = {path: definition.column for path, definition in _DEFINITIONS.items()} | {
    "renewalOf": Policy._meta.get_field("renewal_of")
}
_ROW_PATH = re.compile(r"(locations|losses)\[(.*)\](\.\w+)?", re.DOTALL)


def _strip_row_name(path: str) -> str:
    return match[1] + (match[3] or "") if (match := _ROW_PATH.fullmatch(path)) else path


def get_field_label(path: str) -> str:
    """Return the display label of `path`, which is a field of the policy document or the path of a `FactChange`."""
    if match := _ROW_PATH.fullmatch(path):
        name = (_("Location %(name)s") if match[1] == "locations" else _("Loss %(name)s")) % {"name": match[2]}
        return format_with_label(name, _FIELDS[_strip_row_name(path)].verbose_name) if match[3] else name
    if path in _FIELDS:
        return str(capfirst(_FIELDS[path].verbose_name))
    peril = path.removeprefix("disaster.")
    return {"locations": _("Schedule"), "losses": _("Loss run")}.get(path) or str(PERILS.get(peril, peril))


def format_amounts(by_currency: Mapping[str, object]) -> str:
    return " + ".join(f"{currency} {format_value(amount)}" for currency, amount in sorted(by_currency.items()))


def format_value(value: Any, path: str = "") -> str:
    field = _DEFINITIONS.get(_strip_row_name(path)) or FIELDS.get(path)
    match value:
        case None:
            return _("unknown")
        case bool():
            return _("yes") if value else _("no")
        case int() | Decimal() if not (field and field.unit is Unit.YEAR):
            return f"{Decimal(value):,f}"
        case list():
            return "; ".join(map(str, value)) or _("none")
        case {"count": count, "totals": totals}:
            rows = ngettext("%(count)s row", "%(count)s rows", count) % {"count": format_value(count)}
            stated = _("stated: %(amount)s") % {"amount": format_amounts(value["stated"])} if "stated" in value else ""
            return join_phrase([rows, format_amounts(totals), stated])
        case dict():
            prefix = _strip_row_name(path)
            return "; ".join(
                format_with_label(get_field_label(f"{prefix}.{key}"), format_value(member, f"{prefix}.{key}"))
                for key, member in value.items()
            )
        case str() if field and field.is_stored:
            return str(field.value_labels.get(value) or dict(field.column.flatchoices).get(value, value))
        case str() if path.startswith("disaster."):
            return str(dict(Rating.choices).get(value, value))
    return str(value)


def format_change(change: Mapping[str, object]) -> dict[str, object]:
    """Return `change`, which has `path`, `before` and `after`, with a label and both values formatted for display."""
    path = str(change["path"])
    return {
        **change,
        "label": get_field_label(path),
        **{side: format_value(change[side], path) for side in ("before", "after")},
    }


def format_zone_title(key: str, name: str) -> str:
    """Return the display title of the accumulation zone `key`, whose original spelling is `name`."""
    if key == ANY_ZONE:
        return _("Zone not known")
    if key.startswith(POSTCODE_PREFIX):
        return _("Postcode %(postcode)s") % {"postcode": name.removeprefix(POSTCODE_PREFIX)}
    return name
