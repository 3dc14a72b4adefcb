from collections.abc import Callable
from typing import Any, ClassVar

from django.contrib import admin
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, HttpResponseRedirect
from django.urls import path
from django.utils.translation import gettext_lazy as _

from common.errors import DeskError
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, redirect_with_error
from governance.masking import mask_for_reader
from governance.roles import Perm

View = Callable[..., HttpResponseBase]


def build_masked_column(request: HttpRequest, description: Any, get_text: Callable[[Any], str]) -> Callable[[Any], str]:
    """Return a changelist column of the free text from `get_text`, masked unless the user may see contact details."""

    @admin.display(description=description)
    def masked_text(row: Any) -> str:
        return str(mask_for_reader(get_request_actor(request), get_text(row)))

    return masked_text


def build_insured_column(request: HttpRequest) -> Callable[[Any], str]:
    return build_masked_column(request, _("insured"), lambda row: row.policy.insured_name)


def run_post_action(request: HttpRequest, return_url: str, execute_action: Callable[[], str | None]) -> HttpResponse:
    """Call `execute_action` on a POST with no confirmation form.

    Redirect to the URL that it returns, or to `return_url`.
    """
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    try:
        return HttpResponseRedirect(execute_action() or return_url)
    except DeskError as error:
        return redirect_with_error(request, error, return_url)


class CaseAdmin(DeskAdmin):
    """A read-only admin. Changes go through separate views that call actions."""

    view_perm = Perm.READ_POLICIES
    actions = None
    # Each maps a URL name to the required permission and a view. A list view takes (admin, request), and a row view
    # (admin, request, row).
    list_pages: ClassVar[dict[str, tuple[Perm, View]]] = {}
    row_pages: ClassVar[dict[str, tuple[Perm, View]]] = {}

    def get_urls(self) -> list[Any]:
        def build_route(url_pattern: str, name: str, perm: Perm, view: View) -> Any:
            def call_view(request: HttpRequest, object_id: str | None = None) -> Any:
                self.require(request, perm)
                return view(self, request, *([self.get_object_or_404(request, object_id)] if object_id else []))

            return path(
                url_pattern,
                self.admin_site.admin_view(call_view),
                name=f"{self.opts.app_label}_{self.opts.model_name}_{name}",
            )

        return [
            *(build_route(f"{name}/", name, *page) for name, page in self.list_pages.items()),
            *(build_route(f"<str:object_id>/{name}/", name, *page) for name, page in self.row_pages.items()),
            *super().get_urls(),
        ]

    def get_evaluation(self, row: Any) -> Any:
        """Return the evaluation whose case page displays `row`."""
        return row.evaluation

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return HttpResponseRedirect(build_admin_url(self.get_evaluation(self.get_object_or_404(request, object_id))))
