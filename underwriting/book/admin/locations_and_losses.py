"""Admin pages that edit one location or loss at a time."""

from typing import Any, cast

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext_lazy as _

from governance.admin.base import build_admin_url, get_request_actor
from governance.roles import Perm
from underwriting.book import actions, queries
from underwriting.book.admin.base import BookAdmin
from underwriting.book.admin.layout import Fieldset, build_item_fieldsets
from underwriting.book.documents.schemas import drop_blank_values
from underwriting.book.formatting import format_amounts
from underwriting.book.models import Location, Loss
from underwriting.book.summaries import LocationValues, LossValues, compute_location_value, compute_loss_amounts


class ItemAdmin(BookAdmin):
    change_perm = Perm.WRITE_POLICIES
    autocomplete_fields = ["policy"]
    list_select_related = ["policy"]
    ordering = ["id"]
    actions = None
    # In order of preference: a row is identified by the first group of fields whose first field is filled in.
    identifying_fields: tuple[tuple[str, ...], ...]

    def get_natural_key(self, obj: Any) -> dict[str, str]:
        names = next((names for names in self.identifying_fields if getattr(obj, names[0])), ())
        return {"policy": str(obj.policy_id)} | {name: str(getattr(obj, name)) for name in names}

    def _get_obj_does_not_exist_redirect(self, request: HttpRequest, opts: Any, object_id: str) -> HttpResponse:
        """Redirect to the list with a warning if the row `object_id` was deleted.

        An import replaces every row, so reloading an open form or following its Delete link may find no row.
        """
        if not object_id.isdecimal() or len(object_id) > 18 or self.model.objects.filter(pk=object_id).exists():
            return super()._get_obj_does_not_exist_redirect(request, opts, object_id)
        messages.warning(request, _("This row has been removed or replaced in the meantime."))
        return HttpResponseRedirect(build_admin_url(self.model, "changelist"))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request, obj)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> list[Fieldset]:
        return build_item_fieldsets(self.field_group)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["policy", "source"] if obj else ["source"]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_foreignkey(
            db_field, request, queryset=queries.list_policies(get_request_actor(request))
        )

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        actions.save_item(actor=get_request_actor(request), item=obj)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        actions.remove_item(actor=get_request_actor(request), item=obj)

    def response_post_save_add(self, request: HttpRequest, obj: Any) -> HttpResponse:
        return HttpResponseRedirect(build_admin_url(obj.policy))


@admin.register(Location)
class LocationAdmin(ItemAdmin):
    identifying_fields = (("number", "building_number"), ("name",), ("address",))
    field_group = "location"
    list_display = ["__str__", "policy", "address", "city", "postcode", "construction", "occupancy", "value"]
    search_fields = ["number", "name", "address", "city", "postcode"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request) and not (obj and obj.policy.is_frozen)

    @admin.display(description=_("total insured value"))
    def value(self, location: Location) -> str:
        return format_amounts(
            {location.currency: compute_location_value(cast("LocationValues", drop_blank_values(vars(location))))}
        )


@admin.register(Loss)
class LossAdmin(ItemAdmin):
    identifying_fields = (("claim_number",), ("loss_date",))
    field_group = "loss"
    list_display = ["__str__", "policy", "loss_date", "cause", "status", "paid_to_date", "total_incurred"]
    search_fields = ["claim_number", "cause", "description"]

    @admin.display(description=_("paid"), ordering="paid")
    def paid_to_date(self, loss: Loss) -> str:
        return format_amounts({loss.currency: compute_loss_amounts(cast("LossValues", vars(loss)))[0]})

    @admin.display(description=_("incurred"))
    def total_incurred(self, loss: Loss) -> str:
        return format_amounts({loss.currency: compute_loss_amounts(cast("LossValues", vars(loss)))[1]})
