"""Typed records: a Struct base class, and conversion between Structs and JSON columns."""

from decimal import Decimal
from typing import Annotated, Any, Self, overload

import msgspec
from django.utils.functional import Promise

from common.masking.text import mask_strings

# Kept as text, so that a stored timestamp is served exactly as it was written.
type Timestamp = Annotated[str, msgspec.Meta(extra_json_schema={"format": "date-time"})]


class Record(msgspec.Struct, frozen=True, rename="camel"):
    """An immutable record with snake_case attributes and camelCase JSON keys. A field that is UNSET has no key."""


def _encode_text(value: object) -> str:
    if isinstance(value, Promise | str):  # Lazy translations, and subclasses of str.
        return "".join(str(value))
    raise NotImplementedError(f"Cannot encode a value of type {type(value).__name__}.")


def encode_builtins(value: object) -> Any:
    """Return `value` as the dicts, lists and scalars of its JSON form. A Decimal stays a Decimal."""
    return msgspec.to_builtins(value, builtin_types=(Decimal,), enc_hook=_encode_text)


def extend_record[T: msgspec.Struct](record: Record, subclass: type[T], **extra_fields: object) -> T:
    """Return an instance of `subclass` with the fields of `record`, plus `extra_fields`."""
    return subclass(**msgspec.structs.asdict(record), **extra_fields)


def mask_record[T: Record](record: T) -> T:
    """Return `record` with contact details masked in every string. `mask_strings` does not traverse a Struct."""
    return msgspec.convert(mask_strings(encode_builtins(record)), type(record))


class DecodedColumn[T]:
    """A model attribute that exposes the JSON column `column_name` as a `value_type`.

    The column is decoded once per loaded value. Assigning to the attribute sets the column.
    """

    def __init__(self, column_name: str, value_type: object) -> None:
        self._column_name, self._value_type = column_name, value_type
        self._cache_key = f"_decoded_{column_name}"

    @overload
    def __get__(self, instance: None, owner: type) -> Self: ...
    @overload
    def __get__(self, instance: object, owner: type) -> T: ...
    def __get__(self, instance: object, owner: type) -> T | Self:
        if instance is None:
            return self
        stored = getattr(instance, self._column_name)
        cached: tuple[object, T] | None = vars(instance).get(self._cache_key)
        if cached is None or cached[0] is not stored:
            cached = vars(instance)[self._cache_key] = stored, msgspec.convert(stored, self._value_type)
        return cached[1]

    def __set__(self, instance: object, value: T) -> None:
        stored = encode_builtins(value)
        setattr(instance, self._column_name, stored)
        vars(instance)[self._cache_key] = stored, value
