"""Read-only admin pages for fact changes, attachments and import gaps."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse
from django.urls import path
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from governance.admin.base import build_admin_url, get_request_actor
from governance.downloads import build_file_response
from governance.roles import Perm
from underwriting.book import actions
from underwriting.book.admin.base import BookAdmin
from underwriting.book.admin.forms import ReasonForm
from underwriting.book.documents.serialization import mask_change
from underwriting.book.formatting import format_value, get_field_label
from underwriting.book.models import Attachment, FactChange, Gap


@admin.register(FactChange)
class FactChangeAdmin(BookAdmin):
    list_display = fields = ["created_at", "policy", "actor", "fact", "old_value", "new_value"]
    list_display_links = None
    list_select_related = ["policy", "actor"]
    search_fields = ["=policy__policy_no", "=actor__username"]
    ordering = ["-id"]

    def mask_row(self, request: HttpRequest, row: Any) -> None:
        vars(row).update(mask_change(get_request_actor(request), vars(row)))

    @admin.display(description=_("fact"))
    def fact(self, change: FactChange) -> str:
        return get_field_label(change.path)

    @admin.display(description=_("before"))
    def old_value(self, change: FactChange) -> str:
        return format_value(change.before, change.path)

    @admin.display(description=_("after"))
    def new_value(self, change: FactChange) -> str:
        return format_value(change.after, change.path)


@admin.register(Attachment)
class AttachmentAdmin(BookAdmin):
    list_display = ["file_name", "policy", "kind", "dated", "added_by"]
    fields = ["file", "policy", "kind", "dated", "size", "sha256", "added_by", "created_at"]
    list_filter = ["kind"]
    list_select_related = ["policy", "added_by"]
    search_fields = ["file_name", "=policy__policy_no"]
    ordering = ["-id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attachment]:
        return super().get_queryset(request).defer("content")

    @admin.display(description=_("file"))
    def file(self, attachment: Attachment) -> str:
        return format_html(
            '<a class="desk-link" href="{}">{}</a>', build_admin_url(attachment, "download"), attachment.file_name
        )

    def get_urls(self) -> list[Any]:
        view = self.admin_site.admin_view(self.download)
        return [path("<int:pk>/download/", view, name="book_attachment_download"), *super().get_urls()]

    def download(self, request: HttpRequest, pk: int) -> FileResponse:
        attachment = self.get_object_or_404(request, pk)
        self.require(request, Perm.SEE_CONTACTS)  # A file cannot be masked.
        return build_file_response(attachment.file_name, attachment.content)


@admin.register(Gap)
class GapAdmin(BookAdmin):
    list_display = ["message", "policy", "kind", "cell", "state"]
    fields = ["policy", "kind", "message", "cell", "state", "accepted_by", "accepted_at", "reason"]
    list_filter = ["state", "kind"]
    list_select_related = ["policy"]
    search_fields = ["=policy__policy_no"]
    ordering = ["-id"]

    def get_urls(self) -> list[Any]:
        view = self.admin_site.admin_view(self.accept)
        return [path("<int:pk>/accept/", view, name="book_gap_accept"), *super().get_urls()]

    def accept(self, request: HttpRequest, pk: int) -> HttpResponse:
        gap = self.get_object_or_404(request, pk)
        self.require(request, Perm.SUPERVISE)

        def accept_gap(data: dict[str, Any]) -> str:
            return build_admin_url(actions.accept_gap(actor=get_request_actor(request), gap=gap, **data).policy)

        title = gettext("Accept the gap")
        return self.handle_action_form(
            request, title, accept_gap, back=build_admin_url(gap.policy), form=ReasonForm, intro=gap.message
        )
