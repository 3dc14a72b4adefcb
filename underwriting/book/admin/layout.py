"""Admin fieldsets, derived from the field registry."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from underwriting.book.registry import FieldDefinition, FormSection, list_stored_fields

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

type FormRow = tuple[str, ...]
type Fieldset = tuple[StrOrPromise | None, dict[str, list[FormRow]]]


def build_rows(
    definitions: Iterable[FieldDefinition],
    get_names: Callable[[FieldDefinition], FormRow] = lambda definition: (definition.name,),
) -> list[FormRow]:
    """Group the form fields of `definitions` by `form_row`. `get_names` returns those of one definition."""
    numbered_rows: dict[int, FormRow] = {}
    trailing_rows = []
    for definition in definitions:
        if definition.form_row is None:
            trailing_rows.append(get_names(definition))
        else:
            numbered_rows[definition.form_row] = numbered_rows.get(definition.form_row, ()) + get_names(definition)
    return [numbered_rows[number] for number in sorted(numbered_rows)] + trailing_rows


def build_item_fieldsets(group: str) -> list[Fieldset]:
    """Return the fieldsets of a location or a loss, which start with its policy."""
    fieldsets: list[Fieldset] = []
    for section in FormSection:
        rows = build_rows(definition for definition in list_stored_fields(group) if definition.form_section is section)
        if section is FormSection.GENERAL:
            rows.insert(0, ("policy",))
        if rows:
            fieldsets.append((section.value, {"fields": rows}))
    return fieldsets
