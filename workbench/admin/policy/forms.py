"""The form that edits all five parts of a policy, and the forms of the policy's actions."""

from collections.abc import Callable
from itertools import batched
from typing import Any

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from underwriting.book.admin.forms import ReasonForm
from underwriting.book.admin.layout import FormRow, build_rows
from underwriting.book.documents.schemas import PARTS, Values
from underwriting.book.models import Attachment, Policy
from underwriting.book.registry import FieldDefinition, Kind, list_stored_fields
from underwriting.book.registry.definition import Column
from underwriting.book.vocabulary import PERILS, Rating, Status

DEFAULT_PERILS = ("rainstorm", "flood", "fire", "composite")
PERILS_PER_ROW = 4


def build_rating_field(label: Any) -> forms.ChoiceField:
    choices = [("", _("Not given")), *Rating.choices]
    return forms.ChoiceField(label=label, choices=choices, required=False, widget=widgets.UnfoldAdminSelectWidget)


def _get_field_names(definition: FieldDefinition) -> FormRow:
    """Return the names of the form fields of `definition`. A list field also has a checkbox that marks it empty."""
    name = definition.name if definition.group == "policy" else f"{definition.group}-{definition.name}"
    return (name, f"{name}-none") if definition.kind is Kind.LIST and definition.group != "policy" else (name,)


def build_part_rows(parts: dict[str, Values], *, is_new: bool) -> dict[str, list[FormRow]]:
    """Return the rows of each part's fieldset. The policy number can be entered only if `is_new`."""
    rows = {part: build_rows(list_stored_fields(part), _get_field_names) for part in PARTS}
    rows["policy"][0] = (*(name for name in rows["policy"][0] if is_new or name != "policy_no"), "team")
    perils = [f"disaster-{peril}" for peril in list_perils(parts)]
    rows["disaster"] += [*batched(perils, PERILS_PER_ROW, strict=False), ("other_peril", "other_rating")]
    return rows


def build_part_fields(parts: dict[str, Values], build_field: Callable[[Column], forms.Field]) -> dict[str, forms.Field]:
    """Return form fields named "<part>-<column>", with initial values from `parts`."""
    fields: dict[str, forms.Field] = {}
    for definition in list_stored_fields(*PARTS.keys() - {"policy"}):
        name, *checkbox_names = _get_field_names(definition)
        value = parts.get(definition.group, {}).get(definition.name)
        fields[name] = build_field(definition.column)
        fields[name].initial = value
        for checkbox_name in checkbox_names:
            fields[checkbox_name] = forms.BooleanField(
                label=definition.empty_label or _("There are none"),
                required=False,
                initial=value == [],
                widget=widgets.UnfoldBooleanWidget,
            )
    for peril in list_perils(parts):
        fields[f"disaster-{peril}"] = build_rating_field(PERILS.get(peril, peril))
        fields[f"disaster-{peril}"].initial = parts.get("disaster", {}).get(peril)
    return fields


def list_perils(parts: dict[str, Values]) -> list[str]:
    rated_perils = [name for name in parts.get("disaster", {}) if name not in PARTS["disaster"].names]
    return list(dict.fromkeys([*DEFAULT_PERILS, *rated_perils]))


class PolicyForm(forms.ModelForm):  # type: ignore[type-arg]  # Not subscriptable at run time
    other_peril = forms.CharField(
        label=_("Another peril"), max_length=40, required=False, widget=widgets.UnfoldAdminTextInputWidget
    )
    other_rating = build_rating_field(_("Its rating"))

    def clean(self) -> dict[str, Any] | None:
        if bool(self.cleaned_data.get("other_peril")) != bool(self.cleaned_data.get("other_rating")):
            self.add_error("other_peril", _("Give both the peril and its rating."))
        return super().clean()

    def build_document(self) -> dict[str, object]:
        """Return a policy document to merge: the policy part, plus the changed fields of the other parts."""
        policy: Policy = self.instance
        data = self.cleaned_data
        parts = {"policy": {name: getattr(policy, name) for name in PARTS["policy"].names}}
        for name in {name.removesuffix("-none") for name in self.changed_data if "-" in name}:
            part, column = name.split("-")
            parts.setdefault(part, {})[column] = (data[name] or []) if data.get(f"{name}-none") else data[name]
        if data["other_peril"]:
            parts.setdefault("disaster", {})[data["other_peril"]] = data["other_rating"]
        return {**parts, "team": policy.team_id} if "team" in self.changed_data else {**parts}


class RenewalForm(forms.Form):
    policy_no = forms.CharField(
        label=_("Number of the new policy"), max_length=64, widget=widgets.UnfoldAdminTextInputWidget
    )


class StatusForm(ReasonForm):
    status = forms.ChoiceField(label=_("New status"), widget=widgets.UnfoldAdminSelectWidget)
    field_order = ["status"]

    def __init__(self, *args: Any, statuses: list[str]) -> None:
        super().__init__(*args)
        self.fields["status"].choices = [(status, Status(status).label) for status in statuses]  # type: ignore[attr-defined]


class CancellationForm(ReasonForm):
    effective_date = forms.DateField(
        label=_("Effective date"),
        initial=timezone.localdate,
        widget=widgets.UnfoldAdminTextInputWidget({"type": "date"}),
        help_text=_("The first day without cover."),
    )
    field_order = ["effective_date"]


class AttachmentForm(forms.Form):
    file = forms.FileField(label=_("File"), max_length=255)
    kind = forms.ChoiceField(label=_("Kind"), choices=Attachment.Kind.choices, widget=widgets.UnfoldAdminSelectWidget)
    dated = forms.DateField(
        label=_("Attachment date"),
        required=False,
        help_text=_("Leave blank for today."),
        widget=widgets.UnfoldAdminTextInputWidget({"type": "date"}),
    )
