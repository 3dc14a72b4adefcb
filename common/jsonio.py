"""JSON that keeps amounts exact: a Decimal is written as a number and read back as a Decimal."""

import hashlib
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
import rfc8785
from django.db import models
from django.utils.functional import Promise
from django.utils.translation import gettext as _

from common.errors import Invalid

MAX_NESTING = 32
# The range of a binary64 float, which is what RFC 8785 and most clients read a number as.
MAX_NUMBER = Decimal(sys.float_info.max)
MAX_DECIMAL_PLACES = 400
_MAY_BE_OUT_OF_RANGE = re.compile(rb"\d(?:[eE][+-]?\d{3}|\d{99})")
_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")


def _encode_string_like(value: object) -> str:
    if isinstance(value, Promise | str):  # Lazy translations, and subclasses of str.
        return "".join(str(value))
    raise NotImplementedError


_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=_encode_string_like)
_sorting_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=_encode_string_like, order="sorted")
_decoder = msgspec.json.Decoder(float_hook=Decimal)


@lru_cache(maxsize=1024)
def convert_to_camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda match: match[1].upper(), name)


def dumps(value: object) -> bytes:
    return _encoder.encode(value)


def dump_sorted_json(value: object) -> bytes:
    """Serialize `value` with sorted keys, no whitespace and full numeric precision, to hash a stored record."""
    return _sorting_encoder.encode(value)


def loads(data: bytes | str) -> Any:
    try:
        return _decoder.decode(data)
    except msgspec.ValidationError:
        # Postgres writes a stored 1e5000 as an integer of 5,001 digits, which is more than Python converts to `int`.
        return json.loads(data, parse_float=Decimal, parse_int=_parse_integer)


def _parse_integer(digits: str) -> int | Decimal:
    """Return an oversized integer as a Decimal that is written with an exponent or a point, so clients can parse it."""
    with suppress(ValueError):
        return int(digits)
    significand = digits.rstrip("0")
    return Decimal(f"{digits}.0" if significand == digits else f"{significand}e{len(digits) - len(significand)}")


def parse_untrusted_json(data: bytes) -> Any:
    """Parse the external JSON `data`.

    Raise `Invalid` if it is malformed, is nested deeper than `MAX_NESTING`, or contains a NUL character, which Postgres
    cannot store, or a number that is out of range.
    """
    nesting_message = _("The JSON is nested more than %(depth)d levels deep.") % {"depth": MAX_NESTING}
    try:
        value = _decoder.decode(data.removeprefix(b"\xef\xbb\xbf"))
    except RecursionError:
        raise Invalid("VALIDATION_FAILED", nesting_message) from None
    except (ValueError, ArithmeticError) as error:
        raise Invalid("VALIDATION_FAILED", _("This is not valid JSON: %(cause)s") % {"cause": error}) from None
    if b"\\u0000" in data and _NUL.search(data):
        raise Invalid("VALIDATION_FAILED", _("The JSON contains a NUL character."))
    containers = [value]
    for _depth in range(MAX_NESTING):
        member_groups = (
            container.values() if isinstance(container, dict) else container
            for container in containers
            if isinstance(container, dict | list)
        )
        if not (
            containers := [member for group in member_groups for member in group if isinstance(member, dict | list)]
        ):
            break
    else:
        raise Invalid("VALIDATION_FAILED", nesting_message)
    if _MAY_BE_OUT_OF_RANGE.search(data):
        for path in _find_numbers_out_of_range(value, ""):
            raise Invalid.from_field_errors({path[:200]: _("The number is too large, or has too many decimal places.")})
    return value


def _find_numbers_out_of_range(value: object, path: str) -> Iterator[str]:
    """Yield the path of each out-of-range number in `value`, whose own path is `path`."""
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _find_numbers_out_of_range(member, f"{path}.{key[:64]}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _find_numbers_out_of_range(item, f"{path}[{index}]")
    elif isinstance(value, int | Decimal):
        number = Decimal(value)
        if number.copy_abs() > MAX_NUMBER or abs(int(number.as_tuple().exponent)) > MAX_DECIMAL_PLACES:
            yield path.removeprefix(".")


def dump_canonical_json(value: object) -> bytes:
    """Serialize `value` according to RFC 8785, so that a third party can recompute a hash from an export."""
    return rfc8785.dumps(json.loads(dumps(value), parse_int=float))


def compute_fingerprint(value: object) -> str:
    return hashlib.sha256(dump_canonical_json(value)).hexdigest()


class ExactEncoder(json.JSONEncoder):
    """An adapter of `dumps` for Django and DRF fields that take an encoder class."""

    def encode(self, o: object) -> str:
        return dumps(o).decode()


class ExactJSONField(models.JSONField):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["encoder"] = ExactEncoder
        super().__init__(*args, **kwargs)

    def from_db_value(self, value: str | bytes | None, expression: object, connection: object) -> Any:
        return None if value is None else loads(value)
