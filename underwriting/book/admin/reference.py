"""Admin pages for hazard ratings, postcode zones and exchange rates. Whole tables are loaded by import."""

from collections.abc import Callable
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.translation import gettext

from governance.admin.base import build_admin_url, get_request_actor
from governance.roles import Perm
from underwriting.book import actions
from underwriting.book.admin.base import BookAdmin
from underwriting.book.models import ExchangeRate, HazardRating, ImportBatch, PostcodeZone


class ReferenceAdmin(BookAdmin):
    view_perm = Perm.READ_LIBRARY
    change_perm = Perm.WRITE_REFERENCE
    save_rows: Callable[..., int]
    import_kind = "hazards"
    list_before_template = "workbench/policy/list_buttons.html"
    actions = None

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        url = f"{build_admin_url(ImportBatch, 'add')}?kind={self.import_kind}"
        buttons = [(gettext("Import a table"), url)] if self.has_add_permission(request) else []
        return super().changelist_view(request, {"list_buttons": buttons})

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.has_change_permission(request)

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        if change:
            self.delete_model(request, obj)
        self.save_rows(actor=get_request_actor(request), rows=[form.cleaned_data])

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        actions.remove_reference(actor=get_request_actor(request), row=obj)

    def save_related(self, *args: Any) -> None:
        """Do nothing: these models have no related objects, and the form's own instance is never saved."""

    def response_change(self, request: HttpRequest, obj: Any, **options: Any) -> HttpResponse:
        messages.success(request, gettext("Saved."))
        return HttpResponseRedirect(
            build_admin_url(self.model, "add" if "_addanother" in request.POST else "changelist")
        )

    response_add = response_change


@admin.register(HazardRating)
class HazardRatingAdmin(ReferenceAdmin):
    save_rows = staticmethod(actions.save_hazards)
    natural_key_fields = ("key", "kind", "country", "state", "peril", "data_date")
    list_display = ["__str__", "kind", "name", "state", "peril", "rating", "data_date"]
    list_filter = ["kind", "rating", "peril"]
    search_fields = ["^code", "^name", "=state"]
    ordering = ["-id"]


@admin.register(PostcodeZone)
class PostcodeZoneAdmin(ReferenceAdmin):
    save_rows = staticmethod(actions.save_postcode_zones)
    natural_key_fields = ("key", "country", "zone")
    list_display = ["postcode", "country", "zone"]
    search_fields = ["^postcode", "=zone"]
    ordering = ["key"]


@admin.register(ExchangeRate)
class ExchangeRateAdmin(ReferenceAdmin):
    save_rows = staticmethod(actions.save_rates)
    natural_key_fields = ("from_currency", "to_currency", "rate_date")
    import_kind = "rates"
    list_display = ["rate_date", "from_currency", "to_currency", "rate"]
    search_fields = ["=from_currency", "=to_currency"]
    ordering = ["-rate_date", "from_currency", "to_currency"]
