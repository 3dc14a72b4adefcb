from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action

from common.errors import DeskError
from governance import audit
from governance.admin.base import get_request_actor
from governance.admin.versions import VersionAdmin
from governance.models import Status, Team
from knowledge import actions, queries, regression_check, tasks
from knowledge.admin.forms import DocumentForm
from knowledge.admin.search_views import SearchViewsAdmin
from knowledge.hits import format_chunk_id, strip_heading_markers
from knowledge.models import DocumentVersion
from knowledge.models.documents import DocumentFields

# A draft with more passages than this takes more than a few seconds to embed.
LARGE_DRAFT_PASSAGE_COUNT = 200
DESCRIPTIVE_FIELDS = ["key", "title", "type", "product_code", "team"]
EDITABLE_DESCRIPTIVE_FIELDS = ["key", "title", "type", "product_code", "all_products", "team"]


def render_regression_panel(request: HttpRequest, version: DocumentVersion) -> str:
    context: dict[str, object]
    if not regression_check.get_affected_cases([version]):
        context = {"notice": gettext("This product has no golden questions, so nothing tests this draft.")}
    elif version.chunk_count > LARGE_DRAFT_PASSAGE_COUNT:
        context = {"notice": gettext("This draft is large. It is tested as it is published, and refused if it fails.")}
    else:
        try:
            context = {"verdict": actions.simulate_publish(version, actor=get_request_actor(request))}
        except DeskError as error:
            context = {"notice": error.message}
    return render_to_string("knowledge/verdict.html", context)


def render_scope_panel(request: HttpRequest, draft: DocumentVersion) -> str:
    """Warn if `draft` has another product, type or team than the version before it."""
    previous = (
        queries.list_versions(get_request_actor(request))
        .filter(key=draft.key, version__lt=draft.version)
        .defer("content")
        .first()
    )
    if previous is None:
        return ""
    message = gettext("This draft changes where the document applies, from “%(before)s” to “%(after)s”.")
    changes = [
        (message % {"before": before, "after": after},)
        for before, after in zip(_describe_scope(previous), _describe_scope(draft), strict=True)
        if before != after
    ]
    return format_html_join("", '<p class="desk-notice desk-warn">{}</p>', changes)


def _describe_scope(version: DocumentVersion) -> tuple[str, str, str]:
    product = version.product_code.upper() or gettext("every product")
    return product, version.get_type_display(), version.team_id or gettext("every team")


@admin.register(DocumentVersion)
class DocumentAdmin(SearchViewsAdmin, VersionAdmin):
    form = DocumentForm
    list_display = ["key", "title", "version", "state", "type", "product_code", "team", "chunk_count", "published_at"]
    list_filter = ["status", "type", "product_code"]
    list_select_related = ["team"]
    search_fields = ["key", "title"]
    actions_list = ["search_text"]
    change_form_before_template = "knowledge/publication.html"
    publish_panels = [render_scope_panel, render_regression_panel]

    class Media:
        css = {"all": ["knowledge/knowledge.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet[DocumentVersion]:
        return super().get_queryset(request).defer("content")

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["key", "state", "passages", "authors", "text"] if obj else []

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        if obj is None:
            return ["file", *EDITABLE_DESCRIPTIVE_FIELDS, "content"]
        if self.has_change_permission(request, obj):
            return ["state", *EDITABLE_DESCRIPTIVE_FIELDS, "passages", "file", "content"]
        return ["state", *DESCRIPTIVE_FIELDS, "authors", "published_by", "published_at", "passages", "text"]

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        actor = get_request_actor(request)
        teams = Team.objects.all() if actor.all_teams else actor.teams.all()
        return super().formfield_for_foreignkey(db_field, request, **kwargs | {"queryset": teams})

    @admin.display(description=_("text"))
    def text(self, version: DocumentVersion) -> str:
        return format_html('<div class="knowledge-text">{}</div>', strip_heading_markers(version.content))

    @admin.display(description=_("passages"))
    def passages(self, version: DocumentVersion) -> str:
        first_passage_url = queries.build_passage_url(format_chunk_id(version.key, version.version, 0))
        links = [(first_passage_url, gettext("Read the passages (%(count)d)") % {"count": version.chunk_count})]
        if version.original_id:
            links.append((reverse("admin:knowledge_original", args=[version.pk]), gettext("Download the original")))
        return format_html_join(" · ", '<a class="desk-link" href="{}">{}</a>', links)

    @action(description=_("Search the guidelines"), icon="search")
    def search_text(self, request: HttpRequest) -> HttpResponse:
        return redirect("admin:knowledge_search")

    def save_model(self, request: HttpRequest, obj: DocumentVersion, form: DocumentForm, change: bool) -> None:
        fields = DocumentFields(title=obj.title, type=obj.type, product_code=obj.product_code)
        actor, text, all_products = (
            get_request_actor(request),
            form.cleaned_data["text"],
            form.cleaned_data["all_products"],
        )
        if change:
            actions.edit_draft(obj, actor=actor, text=text, all_products=all_products, **fields)
            return
        if obj.team_id:
            fields["team_id"] = obj.team_id
        if DocumentVersion.objects.filter(key=obj.key).exists():
            if not obj.product_code:
                del fields["product_code"]
            obj.pk = actions.add_version(actor=actor, id=obj.key, text=text, all_products=all_products, **fields).pk
        else:
            obj.pk = actions.create_document(actor=actor, id=obj.key, text=text, **fields).pk
        obj.refresh_from_db()

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        version = context["original"]
        if version and version.status == Status.DRAFT and version.chunk_count > LARGE_DRAFT_PASSAGE_COUNT:
            context["job"] = tasks.get_latest_job(version)
        elif version and version.status == Status.PUBLISHED:
            context["breakage"] = audit.list_events(version).filter(action="knowledge.broke_questions").first()
        return super().render_change_form(request, context, *args, **kwargs)

    def response_add(self, request: HttpRequest, obj: DocumentVersion, post_url_continue: Any = None) -> HttpResponse:
        if "_addanother" in request.POST:
            return super().response_add(request, obj, post_url_continue)
        messages.success(request, gettext("%(version)s is saved as a draft.") % {"version": obj})
        return redirect("admin:knowledge_documentversion_change", obj.pk)

    def publish_version(self, request: HttpRequest, version: DocumentVersion) -> None:
        if version.chunk_count > LARGE_DRAFT_PASSAGE_COUNT:
            tasks.enqueue_publication(version, actor=get_request_actor(request))
            return
        actions.publish_versions(version, actor=get_request_actor(request))
        messages.success(request, gettext("%(version)s is published.") % {"version": version})

    def retire_version(self, request: HttpRequest, version: DocumentVersion) -> None:
        actions.retire_version(version, actor=get_request_actor(request))

    def copy_version(self, request: HttpRequest, version: DocumentVersion) -> DocumentVersion:
        return actions.copy_version(version, actor=get_request_actor(request))

    def discard_version(self, request: HttpRequest, version: DocumentVersion) -> None:
        actions.discard_draft(version, actor=get_request_actor(request))
