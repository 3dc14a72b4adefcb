"""Optimistic concurrency for edit forms.

A form carries its base revision: a signed hash of each value that it was rendered with. If the stored values differ
when it is submitted, nothing is saved. The form is rendered again on the current revision, as a three-way merge: a
field that the user changed keeps their input, and every other field takes the stored value.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from django import forms
from django.core import signing
from django.http import QueryDict
from django.utils.translation import gettext as _

from common.errors import Conflict
from common.jsonio import dump_sorted_json
from governance.admin.diff import DiffLine, diff_lines

REVISION_FIELD = "base_revision"
# A page never displays their values.
WRITE_ONLY_WIDGETS = (forms.FileInput, forms.PasswordInput)


@dataclass(frozen=True)
class FieldValue:
    """The value of one field, or of a whole formset, whose rows have no stable names to merge by."""

    label: str = ""
    # As a browser submits it, by input name. An empty input has an empty list.
    data: dict[str, list[str]] = field(default_factory=dict)
    text: str = ""

    @property
    def digest(self) -> str:
        """The value's hash. It is empty for an empty value, so that an absent field equals a blank one."""
        non_empty_data = {name: values for name, values in self.data.items() if values}
        return hashlib.sha256(dump_sorted_json(non_empty_data)).hexdigest()[:16] if non_empty_data else ""


def read_values(form: forms.BaseForm) -> dict[str, FieldValue]:
    """Return the values that `form` would display, by field name or, for a formset attribute, by prefix."""
    values = {bound_field.name: _read_field(bound_field) for bound_field in _get_editable_fields(form)}
    for formset in vars(form).values():
        if isinstance(formset, forms.BaseFormSet):
            values[str(formset.prefix)] = _read_formset(formset)
    return values


def _get_editable_fields(form: forms.BaseForm) -> list[forms.BoundField]:
    return [
        bound_field
        for bound_field in form.visible_fields()
        if not bound_field.field.disabled and not isinstance(bound_field.field.widget, WRITE_ONLY_WIDGETS)
    ]


def _read_field(bound_field: forms.BoundField) -> FieldValue:
    value = bound_field.value()
    widget: Any = getattr(
        bound_field.field.widget, "widget", bound_field.field.widget
    )  # Admin wraps the widgets of relations.
    if isinstance(widget, forms.CheckboxInput):
        checked = widget.check_test(value)
        return FieldValue(
            str(bound_field.label), {bound_field.html_name: ["on"] if checked else []}, _("Yes") if checked else ""
        )
    if isinstance(bound_field.field, forms.DateField):
        with suppress(forms.ValidationError):  # ISO format, which does not depend on the active language.
            value = str(bound_field.field.to_python(value) or "")
    formatted = widget.format_value(value)
    items = formatted if isinstance(formatted, list) else [formatted or ""]
    submitted = sorted(filter(None, ("\n".join(str(item).strip().splitlines()) for item in items)))
    labels = {}
    if submitted and not isinstance(bound_field.field, forms.ModelChoiceField):
        labels = {str(key): str(label) for key, label in getattr(widget, "choices", ())}
    text = ", ".join(labels.get(item, item) for item in submitted)
    return FieldValue(str(bound_field.label), {bound_field.html_name: submitted}, text)


def _read_formset(formset: forms.BaseFormSet[Any]) -> FieldValue:
    counts = {"TOTAL_FORMS": formset.total_form_count(), "INITIAL_FORMS": formset.initial_form_count()}
    data = {formset.add_prefix(name): [str(count)] for name, count in counts.items()}
    rows = []
    for row in formset:
        values = read_values(row).values()
        for value in values:
            data |= value.data
        rows.append("\n".join(f"{value.label}: {value.text}" for value in values if value.text))
    return FieldValue(str(getattr(formset, "label", formset.prefix)), data, "\n\n".join(rows))


@dataclass(frozen=True)
class BaseRevision:
    digests: dict[str, str]
    # The row that a change form edits.
    pk: str | None = None
    # True once that row has been deleted and the form adds a new one.
    is_adding: bool = False
    # Field lookups that find the row's replacement once it is deleted.
    natural_key: dict[str, str] = field(default_factory=dict)

    @classmethod
    def from_values(cls, values: Mapping[str, FieldValue], **row: Any) -> Self:
        return cls({name: digest for name, value in values.items() if (digest := value.digest)}, **row)

    @classmethod
    def from_data(cls, data: QueryDict, salt: str) -> Self | None:
        """Return None if `data` has no revision. One with a bad signature conflicts with every stored value."""
        if not (encoded := data.get(REVISION_FIELD)):
            return None
        try:
            return cls(**signing.Signer(salt=salt).unsign_object(str(encoded)))
        except signing.BadSignature:
            return cls({})

    def encode(self, salt: str) -> str:
        return signing.Signer(salt=salt).sign_object(asdict(self), compress=True)

    def find_changes(self, values: Mapping[str, FieldValue]) -> list[str]:
        """Return the names in `values` whose value differs from this revision's."""
        return [name for name, value in values.items() if value.digest != self.digests.get(name, "")]


@dataclass(frozen=True)
class FieldConflict:
    """A field that someone else changed. `submitted` is None unless the user changed it to another value."""

    stored: FieldValue
    submitted: FieldValue | None

    @property
    def diff(self) -> list[DiffLine]:
        """The changes that saving would make, for multi-line values only."""
        if self.submitted is None or "\n" not in self.stored.text + self.submitted.text:
            return []
        return diff_lines(self.stored.text, self.submitted.text)


class EditConflict(Conflict):
    def __init__(self, message: str, fields: Iterable[FieldConflict] = ()) -> None:
        super().__init__("EDIT_CONFLICT", message)
        self.fields = list(fields)


def merge_changes(
    base: BaseRevision, stored: Mapping[str, FieldValue], submitted: Mapping[str, FieldValue], data: QueryDict
) -> list[FieldConflict]:
    """Copy into `data` the `stored` values of the fields that the user did not change from `base`.

    Return a conflict for each field whose stored value differs from `base`.
    """
    edited = base.find_changes(submitted)
    conflicts = []
    for name in base.find_changes(stored):
        if name in edited and submitted[name].digest != stored[name].digest:
            conflicts.append(FieldConflict(stored[name], submitted[name]))
            continue
        conflicts.append(FieldConflict(stored[name], None))
        for input_name, values in (dict.fromkeys(submitted.get(name, FieldValue()).data) | stored[name].data).items():
            data.pop(input_name, None)
            if values:
                data.setlist(input_name, values)
    return conflicts


def describe_concurrent_edit() -> str:
    return _(
        "Someone else has changed this since you opened it, so nothing was saved. "
        "The form now has their changes and what you typed. Check it, then save again."
    )


def add_revision_field[F: forms.BaseForm](form_class: type[F], encode: Callable[[F], str]) -> type[F]:
    """Return a subclass of `form_class` with a hidden base revision, which `encode` computes from the unbound form."""

    class RevisionedForm(form_class):  # type: ignore[valid-type,misc]
        # Set to display the bound form without saving it.
        conflict: EditConflict | None = None

        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs)
            initial = None if self.is_bound else encode(self)
            self.fields[REVISION_FIELD] = forms.CharField(required=False, initial=initial, widget=forms.HiddenInput)

        def get_cleared_labels(self) -> list[str]:
            """Return the labels of the inputs that were filled in and cannot be displayed again."""
            return [
                bound_field.label
                for bound_field in self
                if isinstance(bound_field.field.widget, WRITE_ONLY_WIDGETS) and bound_field.data
            ]

        def clean(self) -> Any:
            self.cleaned_data.pop(REVISION_FIELD, None)
            return super().clean()

        def is_valid(self) -> bool:
            return super().is_valid() and self.conflict is None

    return RevisionedForm


def bind_edit_form[F: forms.BaseForm](form_class: type[F], data: QueryDict | None, salt: str, **options: Any) -> F:
    """Return `form_class(data, **options)` with a base revision. If that is stale, it has a `conflict` and is invalid.

    The caller reads the initial values in `options` under the lock that it holds until the form is saved.
    """
    revisioned_class = add_revision_field(
        form_class, lambda form: BaseRevision.from_values(read_values(form)).encode(salt)
    )
    if data is None:
        return revisioned_class(**options)
    form, base = revisioned_class(data=data, **options), BaseRevision.from_data(data, salt)
    if base is None:
        return form
    stored, merged = read_values(form_class(**options)), data.copy()
    if conflicts := merge_changes(base, stored, read_values(form), merged):
        merged[REVISION_FIELD] = BaseRevision.from_values(stored).encode(salt)
        form = revisioned_class(data=merged, **options)
        form.conflict = EditConflict(describe_concurrent_edit(), conflicts)  # type: ignore[attr-defined]
    return form
