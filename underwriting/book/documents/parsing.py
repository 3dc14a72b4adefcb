"""Parsing and validation of a policy document."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.conf import settings
from django.utils.translation import gettext as _

from common.errors import TooLarge
from underwriting.book.documents import value_parsers
from underwriting.book.documents.schemas import LOCATION, LOSS, PARTS, ErrorCollector, RecordSchema, Values
from underwriting.book.vocabulary import Status

_SETTING_PARSERS = {
    "team": value_parsers.build_text_parser(64),
    "status": value_parsers.build_choice_parser(Status.values),
    "renewalOf": value_parsers.build_text_parser(64),
}
_LISTS = {"locations": LOCATION, "losses": LOSS}
_READ_ONLY_KEYS = ("ignored",)
_parse_revision = value_parsers.build_integer_parser(0, 2**62)
_INVALID_PATH_SEGMENTS = frozenset({"", ".", ".."})
_KEYS = (*PARTS, *_SETTING_PARSERS, *_LISTS, "revision", *_READ_ONLY_KEYS)


@dataclass(slots=True)
class Document:
    """A parsed policy document, by its JSON keys. An omitted key is absent, and a null is None."""

    parts: dict[str, Values | None] = field(default_factory=dict)
    settings: dict[str, str | None] = field(default_factory=dict)
    lists: dict[str, list[Values] | None] = field(default_factory=dict)
    policy_no: str = ""
    revision: int | None = None  # Of the stored document that this one is based on


def parse_rows(schema: RecordSchema, rows: Iterable[Any], path: str, errors: ErrorCollector) -> list[Values]:
    """Return the known values of each of `rows` in the field order of `schema`, so equal rows serialize equally."""
    parsed: list[Values] = []
    for index, raw in enumerate(rows):
        if index >= settings.BOOK_MAX_ROWS:
            message = _("A policy may have at most %(limit)s locations, and as many losses.")
            raise TooLarge("TOO_MANY_ROWS", message % {"limit": settings.BOOK_MAX_ROWS})
        parsed.append(schema.order_values(schema.parse(raw, f"{path}[{index}]", errors)))
    return parsed


def parse_part(name: str, raw: Any, errors: ErrorCollector) -> Values | None:
    if raw is None:
        return None
    if name != "policy" and isinstance(raw, dict) and "policyNo" in raw:  # Other systems repeat it in every part.
        raw = {key: value for key, value in raw.items() if key != "policyNo"}
    return PARTS[name].parse(raw, name, errors)


def check_period(policy: Values, errors: ErrorCollector) -> None:
    start, end = policy.get("start_date"), policy.get("end_date")
    if isinstance(start, date) and isinstance(end, date) and end < start:
        errors.add("policy.endDate", _("The period ends before it starts."))


def parse_document(raw: Any, errors: ErrorCollector) -> Document:
    """Parse the document `raw`. Raise `Invalid` with a violation for every invalid field."""
    document = Document()
    errors.validate_object("document", raw)
    errors.raise_if_invalid()
    for key, value in ({"policy": None} | raw).items():
        if key in PARTS:
            document.parts[key] = parse_part(key, {} if key == "policy" and value is None else value, errors)
        elif key in _SETTING_PARSERS:
            document.settings[key] = errors.parse_value(key, _SETTING_PARSERS[key], value)
        elif key in _LISTS:
            if value is None or isinstance(value, list):
                document.lists[key] = value and parse_rows(_LISTS[key], value, key, errors)
            else:
                errors.add(key, _("This must be a list."))
        elif key == "revision":
            document.revision = errors.parse_value(key, _parse_revision, value)
        elif key not in _READ_ONLY_KEYS:
            errors.add_unknown_field("", key, _KEYS)

    policy = document.parts["policy"] or {}
    document.policy_no = number = str(policy.get("policy_no") or "")
    if number and not (number.isprintable() and _INVALID_PATH_SEGMENTS.isdisjoint(number.split("/"))):
        errors.add("policy.policyNo", _("This cannot be a policy number, because it would not fit in a web address."))
    check_period(policy, errors)
    errors.raise_if_invalid()
    return document
