"""Parsers for the value of one column. The model field defines the limits; None and blank text are unknown."""

import re
import sys
from collections.abc import Callable
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext as _

from underwriting.book.models.fields import CurrencyField, NumberField

ValueParser = Callable[[Any], Any]

MAX_LIST_ITEMS = 1000
_ONE = Decimal(1)
_UNSTORABLE_CHARACTERS = re.compile("[\x00\ud800-\udfff]")


class BadValueError(ValueError):
    pass


def build_text_parser(max_length: int) -> ValueParser:
    def parse_text(value: Any) -> str | None:
        if type(value) is int and abs(value) < 10**30:  # a postcode or a policy number sent as a number
            value = str(value)
        if not isinstance(value, str):
            raise BadValueError(_("This must be text."))
        if len(value) > max_length:
            raise BadValueError(_("This may have at most %(limit)s characters.") % {"limit": max_length})
        if not value.isprintable() and _UNSTORABLE_CHARACTERS.search(value):
            raise BadValueError(_("This contains a character that cannot be stored."))
        return value.strip().replace("\r\n", "\n") or None  # Browsers send every line break as CRLF.

    return parse_text


def build_choice_parser(choices: list[str]) -> ValueParser:
    def parse_choice(value: Any) -> str | None:
        if isinstance(value, str):
            name = value.strip().upper().replace(" ", "_").replace("-", "_")
            if name in choices:
                return name
            if name in ("", "UNKNOWN"):
                return None
        raise BadValueError(_("This must be one of %(choices)s.") % {"choices": ", ".join(choices)})

    return parse_choice


def parse_currency(value: Any) -> str | None:
    code = value.strip().upper() if isinstance(value, str) else None
    if code is None or not (code == "" or (len(code) == 3 and code.isascii() and code.isalpha())):
        raise BadValueError(_("This must be a three-letter currency code, such as USD."))
    return "CNY" if code == "RMB" else sys.intern(code) or None


def build_number_parser(minimum: Decimal | int, maximum: Decimal | int, decimal_places: int) -> ValueParser:
    def parse_number(value: Any) -> Decimal | None:
        if type(value) is int and minimum <= value <= maximum:
            return Decimal(value)
        if type(value) is Decimal and value.same_quantum(_ONE) and minimum <= value <= maximum and value:
            return value  # Already canonical, as most of an import's amounts are
        if value == "":
            return None
        try:
            parsed = Decimal(repr(value) if isinstance(value, float) else value)
        except InvalidOperation, TypeError, ValueError:
            parsed = None
        if parsed is None or isinstance(value, bool | list | tuple) or not parsed.is_finite():
            raise BadValueError(_("This must be a number."))
        if not minimum <= parsed <= maximum:
            limits = {"least": f"{Decimal(minimum):,f}", "most": f"{Decimal(maximum):,f}"}
            raise BadValueError(_("This must be between %(least)s and %(most)s.") % limits)
        # Use one canonical form for each number, so that equal facts have equal fingerprints.
        parsed = round(parsed, decimal_places)
        return Decimal(int(parsed)) if parsed == int(parsed) else parsed.normalize()

    return parse_number


def build_integer_parser(minimum: int, maximum: int) -> ValueParser:
    parse_number = build_number_parser(minimum, maximum, 6)

    def parse_integer(value: Any) -> int | None:
        if type(value) is int and minimum <= value <= maximum:
            return value
        parsed = parse_number(value)
        if parsed is not None and parsed % 1:
            raise BadValueError(_("This must be a whole number."))
        return None if parsed is None else int(parsed)

    return parse_integer


def parse_date(value: Any) -> date | None:
    if value == "":
        return None
    try:
        parsed = value if isinstance(value, date) else datetime.fromisoformat(value.strip())
    except AttributeError, TypeError, ValueError:
        parsed = None
    if parsed is None or not 1900 <= parsed.year <= 2200:
        raise BadValueError(_("This must be a date between 1900 and 2200, such as 2027-01-31."))
    return parsed.date() if isinstance(parsed, datetime) else parsed


def parse_boolean(value: Any) -> bool | None:
    if isinstance(value, bool):
        return value
    if isinstance(value, str) and value.lower() in ("true", "false", ""):
        return value.lower() == "true" if value else None
    raise BadValueError(_("This must be true or false."))


def build_list_parser(parse_item: ValueParser) -> ValueParser:
    def parse_list(value: Any) -> list[Any]:
        if not isinstance(value, list) or len(value) > MAX_LIST_ITEMS:
            raise BadValueError(_("This must be a list of at most %(limit)s texts.") % {"limit": MAX_LIST_ITEMS})
        return [item for item in map(parse_item, value) if item is not None]

    return parse_list


def build_field_parser(field: models.Field[Any, Any]) -> ValueParser:
    if field.choices:
        return build_choice_parser([value for value, _label in field.flatchoices])
    match field:
        case CurrencyField():
            return parse_currency
        case NumberField():
            return build_number_parser(field.minimum, field.maximum, field.decimal_places)
        case models.IntegerField():
            limits = {
                getattr(validator, "code", ""): getattr(validator, "limit_value", 0) for validator in field.validators
            }
            return build_integer_parser(limits["min_value"], limits["max_value"])
        case models.DateField():
            return parse_date
        case models.BooleanField():
            return parse_boolean
        case ArrayField():
            return build_list_parser(build_field_parser(field.base_field))
    return build_text_parser(field.max_length or 0)
