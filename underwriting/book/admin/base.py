from typing import Any

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.http import HttpRequest
from unfold.widgets import UnfoldAdminNullBooleanSelectWidget, UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from governance.admin.base import DeskAdmin, get_request_actor
from governance.roles import Perm
from underwriting.book.admin.fields import AmountField, LinesField, add_form_errors
from underwriting.book.documents.serialization import MASKED_KEYS, mask_for_actor
from underwriting.book.models.fields import NumberField
from underwriting.book.registry import GROUP_MODELS, Sensitivity, list_stored_fields

# A search could recover these character by character: hidden fields, and long texts with masked contact details.
_UNSEARCHABLE_NAMES = frozenset(
    definition.name
    for definition in list_stored_fields(*GROUP_MODELS)
    if definition.sensitivity is Sensitivity.PRIVATE
    or (definition.key in MASKED_KEYS and isinstance(definition.column, models.TextField))
)


class BookAdmin(DeskAdmin):
    """An admin that masks addresses and contact details in pages, searches and filters, without `SEE_CONTACTS`."""

    view_perm = Perm.READ_POLICIES
    compressed_fields = False
    field_group = ""  # The registry group that the model stores, if any

    def mask_row(self, request: HttpRequest, row: Any) -> None:
        for definition in list_stored_fields(self.field_group):
            if definition.key in MASKED_KEYS:
                setattr(
                    row,
                    definition.name,
                    mask_for_actor(get_request_actor(request), getattr(row, definition.name), definition.key),
                )

    def get_object(self, request: HttpRequest, object_id: str, from_field: str | None = None) -> Any:
        if row := super().get_object(request, object_id, from_field):
            self.mask_row(request, row)
        return row

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        for row in changelist.result_list:
            self.mask_row(request, row)
        return changelist

    def get_search_fields(self, request: HttpRequest) -> list[str]:
        excluded_names = () if self.can(request, Perm.SEE_CONTACTS) else _UNSEARCHABLE_NAMES
        return [name for name in self.search_fields if name not in excluded_names]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        """Allow only `list_filter` fields and `policy`: any other `lookup` in the URL could reveal a masked field."""
        return lookup.split("__")[0] in self.list_filter or lookup == "policy"

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if isinstance(db_field, ArrayField):
            return LinesField(db_field.verbose_name)
        if isinstance(db_field, models.TextField):
            kwargs["widget"] = UnfoldAdminTextareaWidget({"rows": 3})
        elif isinstance(db_field, models.BooleanField):
            kwargs["widget"] = UnfoldAdminNullBooleanSelectWidget
        elif isinstance(db_field, NumberField):
            widget = UnfoldAdminTextInputWidget({"autocomplete": "off"})
            kwargs |= {"form_class": AmountField, "fraction": db_field.maximum == 1, "widget": widget}
        return super().formfield_for_dbfield(db_field, request, **kwargs)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        if action_error := getattr(request, "refusal", None):
            return type(form.__name__, (form,), {"clean": lambda bound_form: add_form_errors(bound_form, action_error)})
        return form
