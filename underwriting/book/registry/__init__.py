"""The field registry: one `FieldDefinition` for each stored field and each derived fact.

The document schema, serializers, forms, importers, rule catalog, facts and masking are all derived from `FIELDS`.
"""

from collections.abc import Iterable

from django.core.exceptions import ImproperlyConfigured

from underwriting.book.registry.aggregates import AGGREGATE_FIELDS
from underwriting.book.registry.definition import (
    GROUP_MODELS,
    PART_MODELS,
    FactMode,
    FieldDefinition,
    FieldValue,
    FormSection,
    ImportMode,
    Kind,
    Sensitivity,
    Unit,
)
from underwriting.book.registry.locations import LOCATION_FIELDS
from underwriting.book.registry.losses import LOSS_FIELDS
from underwriting.book.registry.parts import PART_FIELDS

__all__ = [
    "FIELDS",
    "FLAT_PART_FIELDS",
    "GROUP_MODELS",
    "PART_MODELS",
    "FactMode",
    "FieldDefinition",
    "FieldValue",
    "FormSection",
    "ImportMode",
    "Kind",
    "Sensitivity",
    "Unit",
    "get_keys",
    "get_sources",
    "list_copied_fields",
    "list_stored_fields",
]


def _index_by_path(definitions: Iterable[FieldDefinition]) -> dict[str, FieldDefinition]:
    by_path: dict[str, FieldDefinition] = {}
    for definition in definitions:
        if by_path.setdefault(definition.path, definition) is not definition:
            raise ImproperlyConfigured(f"Field {definition.path} is defined twice.")
    return by_path


FIELDS = _index_by_path((*PART_FIELDS, *AGGREGATE_FIELDS, *LOCATION_FIELDS, *LOSS_FIELDS))


def list_stored_fields(*groups: str) -> list[FieldDefinition]:
    """Return the definitions in `groups` that have a column, in order of definition."""
    return [definition for definition in FIELDS.values() if definition.group in groups and definition.is_stored]


def list_copied_fields(group: str) -> list[FieldDefinition]:
    """Return the definitions in `group` whose fact is the value of their column."""
    return [definition for definition in list_stored_fields(group) if definition.fact_mode is FactMode.COPIED]


def get_keys(*sensitivities: Sensitivity) -> frozenset[str]:
    """Return the JSON keys, in any group, of the fields that have one of `sensitivities`."""
    return frozenset(definition.key for definition in FIELDS.values() if definition.sensitivity in sensitivities)


def get_sources(group: str) -> frozenset[str]:
    """Return the sources in `book.rows` that must be read to derive the facts of `group`."""
    sources: set[str] = set()
    for definition in FIELDS.values():
        if definition.group == group:
            sources.update(definition.dependencies)
            if definition.is_stored:
                sources.add(group)
                if definition.kind is Kind.MONEY:
                    sources.add("quotation")  # It supplies the default currency.
    return frozenset(sources)


def _index_by_flat_name(definitions: Iterable[FieldDefinition]) -> dict[str, FieldDefinition]:
    by_name: dict[str, FieldDefinition] = {}
    for definition in definitions:
        by_name[f"{definition.group}_{definition.name}" if definition.name in by_name else definition.name] = definition
    return by_name


# The stored fields of all parts in one namespace. A name that an earlier part has is prefixed: `history_currency`.
FLAT_PART_FIELDS = _index_by_flat_name(list_stored_fields(*PART_MODELS))
