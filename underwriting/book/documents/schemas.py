"""The schemas of the parts of a policy document. Each takes its fields from the registry."""

import re
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import Any

from django.db import models
from django.utils.translation import gettext as _

from common.errors import Invalid
from common.jsonio import convert_to_camel_case
from common.suggestions import suggest_field_name
from underwriting.book.bulk import encode_json_text
from underwriting.book.catalog import find_fact
from underwriting.book.documents.value_parsers import (
    BadValueError,
    ValueParser,
    build_choice_parser,
    build_field_parser,
)
from underwriting.book.models import Location, Loss
from underwriting.book.registry import PART_MODELS, FieldValue, list_stored_fields
from underwriting.book.vocabulary import PERILS, Rating

type Values = dict[str, FieldValue]  # By column name; a peril's key is its own name.

MAX_VIOLATIONS = 50
MAX_FIELDS = 300


def convert_keys_to_camel[T](values: Mapping[str, T]) -> dict[str, T]:
    return {convert_to_camel_case(name): value for name, value in values.items()}


def drop_blank_values[T](values: Mapping[str, T]) -> dict[str, T]:
    return {name: value for name, value in values.items() if value is not None and value != ""}


class ErrorCollector:
    """A collector of the violations in one input, so that one response reports them all."""

    def __init__(self) -> None:
        self.violations: list[dict[str, str]] = []
        self.ignored: set[str] = set()

    def add(self, path: str, message: str) -> None:
        self.violations.append({"field": path, "message": message})
        if len(self.violations) >= MAX_VIOLATIONS:
            self.raise_if_invalid()

    def add_unknown_field(self, prefix: str, key: Any, field_names: tuple[str, ...]) -> None:
        """Add a violation if `key` is a typo of one of `field_names`, because ignoring it would lose a fact.

        Any other unknown `key` is added to `ignored`.
        """
        name = str(key)[:60].encode(errors="replace").decode().replace("\x00", "?")
        if suggestion := suggest_field_name(name, field_names):
            self.add(prefix + name, _("There is no such field. Did you mean %(field)s?") % {"field": suggestion})
        elif len(self.ignored) < MAX_VIOLATIONS:
            self.ignored.add(re.sub(r"\[\d+\]", "[]", prefix) + name)

    def parse_value(self, path: str, parser: ValueParser, value: Any) -> Any:
        try:
            return None if value is None else parser(value)
        except BadValueError as error:
            self.add(path, str(error))

    def validate_object(self, path: str, value: Any) -> bool:
        if not isinstance(value, dict) or len(value) > MAX_FIELDS:
            self.add(path, _("This must be an object of at most %(limit)s fields.") % {"limit": MAX_FIELDS})
            return False
        return True

    def raise_if_invalid(self) -> None:
        if self.violations:
            message = " ".join(f"{violation['field']}: {violation['message']}" for violation in self.violations[:3])
            raise Invalid("VALIDATION_FAILED", message, violations=self.violations)


class RecordSchema:
    def __init__(self, model: type[models.Model], group: str = "") -> None:
        """Use the columns of `model` that the registry defines in `group`, or all its editable columns without one.

        They are in the model's order, which is the order of keys in a hashed row.
        """
        self.model = model
        self.definitions = {definition.name: definition for definition in list_stored_fields(group)}
        self.fields = [
            field
            for field in model._meta.concrete_fields
            if (
                field.name in self.definitions
                if group
                else field.editable and not (field.is_relation or field.primary_key)
            )
        ]
        self.names = tuple(field.name for field in self.fields)
        self.blank_values = tuple(None if field.null else "" for field in self.fields)
        self.required_names = tuple(field.name for field in self.fields if not field.blank)
        self.json_keys = tuple(map(convert_to_camel_case, self.names))

    @cached_property
    def _parsers(self) -> dict[str, tuple[str, ValueParser]]:
        parsers = {field.name: (field.name, build_field_parser(field)) for field in self.fields}
        synonym_parsers = {
            synonym: parsers[name] for name, definition in self.definitions.items() for synonym in definition.synonyms
        }
        return parsers | synonym_parsers | {convert_to_camel_case(name): parser for name, parser in parsers.items()}

    def parse(self, raw: Any, path: str, errors: ErrorCollector) -> Values:
        """Return the parsed fields of `raw`, with None for those that are null or blank. Add violations to `errors`."""
        values: Values = {}
        if not errors.validate_object(path, raw):
            return values
        parsers, initial_violation_count = self._parsers, len(errors.violations)
        for key, value in raw.items():
            if key not in parsers:
                self._parse_unknown_field(key, value, values, path, errors)
                continue
            name, parser = parsers[key]
            try:
                values[name] = None if value is None else parser(value)
            except BadValueError as error:
                errors.add(f"{path}.{convert_to_camel_case(name)}", str(error))
        if self.required_names and len(errors.violations) == initial_violation_count:
            for name in self.required_names:
                if values.get(name) is None:
                    errors.add(f"{path}.{convert_to_camel_case(name)}", _("This field is required."))
        return values

    def _parse_unknown_field(self, key: Any, value: Any, values: Values, path: str, errors: ErrorCollector) -> None:
        errors.add_unknown_field(f"{path}.", key, self.json_keys)

    def order_values(self, values: Values) -> Values:
        return {name: value for name in self.names if (value := values.get(name)) is not None}

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names

    def build_row(self, values: Values) -> list[FieldValue]:
        """Return `values` as a list with one item for each of `columns`."""
        return list(map(values.get, self.names, self.blank_values, strict=True))


class HazardSchema(RecordSchema):
    """The schema of the `disaster` part. Besides its columns, any key whose value is a rating is a peril."""

    _parse_rating = staticmethod(build_choice_parser(Rating.values))

    def _parse_unknown_field(self, key: Any, value: Any, values: Values, path: str, errors: ErrorCollector) -> None:
        if key in PERILS:
            values[key] = errors.parse_value(f"{path}.{key}", self._parse_rating, value)
        elif value in (None, "") and find_fact(f"location.hazard.{key}"):
            values[key] = None
        elif isinstance(value, str) and value.strip().upper() in Rating.values:
            if peril := errors.parse_value(path, parse_peril_name, key):
                values[peril] = self._parse_rating(value)
        else:
            errors.add_unknown_field(f"{path}.", key, (*self.json_keys, *PERILS))

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.names, "ratings")

    def build_row(self, values: Values) -> list[FieldValue]:
        ratings = {name: value for name, value in values.items() if name not in self.names}
        return [*super().build_row(values), encode_json_text(ratings)]


def parse_peril_name(name: Any) -> str:
    """Return `name` in the camel case that rules use: "Storm surge" and "STORM_SURGE" both become "stormSurge"."""
    peril = _normalize_peril_name(name[:100]) if isinstance(name, str) else None
    if not peril:
        message = _("%(name)s is misspelt, or cannot name a peril. Use Latin letters and digits, as in stormSurge.")
        raise BadValueError(message % {"name": ascii(name)[:60]})
    return peril


@lru_cache(maxsize=1024)
def _normalize_peril_name(name: str) -> str | None:
    words = re.split(r"[\s_-]+", name.strip().lower() if name.isupper() else name.strip())
    peril = "".join(word[:1].upper() + word[1:] for word in words)
    peril = {listed_peril.lower(): listed_peril for listed_peril in PERILS}.get(
        peril.lower(), peril[:1].lower() + peril[1:]
    )
    return peril if find_fact(f"location.hazard.{peril}") else None


PARTS: dict[str, RecordSchema] = {
    part: (HazardSchema if part == "disaster" else RecordSchema)(model, part) for part, model in PART_MODELS.items()
}
LOCATION = RecordSchema(Location, "location")
LOSS = RecordSchema(Loss, "loss")
