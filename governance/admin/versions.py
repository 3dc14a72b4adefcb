"""Admin pages for the version lifecycle of documents, prompts and rule sets."""

from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from django import forms
from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold.decorators import action
from unfold.enums import ActionVariant

from common.errors import DeskError
from common.formatting import format_with_label
from governance import lifecycle
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, redirect_with_error, render_badge
from governance.admin.diff import diff_lines
from governance.admin.editing import SAVE_FIRST
from governance.dependents import collect_dependents
from governance.models import Status, Versioned
from governance.roles import Perm

STATUS_TONES: dict[str, str] = {Status.DRAFT: "warn", Status.PUBLISHED: "good", Status.RETIRED: "neutral"}
# The statuses in which each button is shown. The others are always shown.
ACTION_STATUSES = {
    "publish": [Status.DRAFT],
    "discard": [Status.DRAFT],
    "retire": [Status.PUBLISHED],
    "new_draft": [Status.PUBLISHED, Status.RETIRED],
}


class RevisionForm(forms.Form):
    revision = forms.IntegerField(widget=forms.HiddenInput)


def render_diff_panel(old: Versioned | None, new: Versioned) -> str:
    lines = diff_lines(old.format_as_text() if old else "", new.format_as_text())
    return render_to_string("governance/diff.html", {"old": old, "new": new, "lines": lines})


class VersionAdmin(DeskAdmin):
    """Subclasses save drafts in `save_model`, and override the `*_version` methods with their own actions."""

    view_perm = Perm.READ_LIBRARY
    change_perm = Perm.CURATE
    list_display = ["key", "version", "state", "published_by", "published_at"]
    list_filter = ["status"]
    list_select_related = ["published_by"]
    search_fields = ["key"]
    actions_detail = ["publish", "new_draft", "compare", "retire", "discard"]
    # Panels of the publish confirmation page. Each function returns safe HTML, or "".
    publish_panels: ClassVar[Sequence[Callable[[HttpRequest, Any], str]]] = []

    def publish_version(self, request: HttpRequest, version: Any) -> None:
        lifecycle.publish_version(version, actor=get_request_actor(request))
        messages.success(request, gettext("%(version)s is published.") % {"version": version})

    def retire_version(self, request: HttpRequest, version: Any) -> None:
        lifecycle.retire_version(version, actor=get_request_actor(request))

    def copy_version(self, request: HttpRequest, version: Any) -> Versioned:
        model: type[Versioned] = self.model
        return lifecycle.create_draft(
            model, actor=get_request_actor(request), key=version.key, **version.get_content_values()
        )

    def discard_version(self, request: HttpRequest, version: Any) -> None:
        lifecycle.discard_draft(version, actor=get_request_actor(request))

    @admin.display(description=_("status"), ordering="status")
    def state(self, version: Versioned) -> str:
        return render_badge(version.get_status_display(), STATUS_TONES[version.status])

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request) and (obj is None or obj.status == Status.DRAFT)

    def has_curate_permission(self, request: HttpRequest, object_id: Any) -> bool:
        """Ignore the status, so that acting on a version that another user just published is not a permission error."""
        return self.can(request, Perm.CURATE)

    def get_actions_detail(self, request: HttpRequest, object_id: int | str) -> list[Any]:
        status = self.get_object_or_404(request, object_id).status
        return [
            button
            for button in super().get_actions_detail(request, object_id)
            if status in ACTION_STATUSES.get(button.path, Status.values)
        ]

    def lock_object(self, obj: Versioned) -> None:
        lifecycle.lock_key(self.model, obj.key)

    def get_natural_key(self, obj: Versioned) -> dict[str, str]:
        return {"key": obj.key, "status": Status.DRAFT.value}

    def describe_replacement(self, obj: Versioned | None, replacement: Versioned | None) -> str:
        if replacement:
            return gettext(
                "This draft was published or discarded since you opened it, so nothing was saved. "
                "The form now has the newer draft, %(version)s, and what you typed. Check it, then save again."
            ) % {"version": replacement}
        return gettext(
            "This draft was published or discarded since you opened it, so nothing was saved. "
            "What you typed is kept below. Save again to make it a new draft."
        )

    @action(description=_("Publish"), permissions=["curate"], icon="publish", variant=ActionVariant.PRIMARY)
    def publish(self, request: HttpRequest, object_id: str) -> HttpResponse:
        version = self.get_object_or_404(request, object_id)
        try:
            lifecycle.check_status(version, version.status, Status.DRAFT)
        except DeskError as error:
            return redirect_with_error(request, error, build_admin_url(version))
        published_version = self.get_queryset(request).filter(key=version.key, status=Status.PUBLISHED).first()

        def publish_revision(revision: int) -> str | HttpResponse:
            try:
                lifecycle.check_revision(version, revision)
            except DeskError as error:
                return redirect_with_error(request, error, request.path)  # Reload the form with the current revision.
            self.publish_version(request, version)
            return build_admin_url(version)

        try:
            lifecycle.check_publishable(version, actor=get_request_actor(request))
            blocking_message = ""
        except DeskError as error:
            blocking_message = error.message
        return self.handle_action_form(
            request,
            gettext("Publish %(version)s") % {"version": version},
            lambda data: publish_revision(data["revision"]),
            back=build_admin_url(version),
            form=RevisionForm,
            form_options={"initial": {"revision": version.revision}},
            intro=gettext("It takes effect at once, and can never be changed afterwards."),
            submit=gettext("Publish"),
            blocked=blocking_message,
            panels=lambda: [
                *(panel(request, version) for panel in self.publish_panels),
                render_diff_panel(published_version, version),
            ],
        )

    @action(description=_("New draft from this"), permissions=["curate"], icon="edit_document")
    def new_draft(self, request: HttpRequest, object_id: str) -> HttpResponse:
        version = self.get_object_or_404(request, object_id)
        return self.handle_action_form(
            request,
            gettext("New draft from %(version)s") % {"version": version},
            lambda data: build_admin_url(self.copy_version(request, version)),
            back=build_admin_url(version),
            intro=gettext("Nothing changes until the draft is published. This is also how to roll back."),
            submit=gettext("Make the draft"),
        )

    @action(description=_("Compare"), icon="difference", attrs=SAVE_FIRST)
    def compare(self, request: HttpRequest, object_id: str) -> HttpResponse:
        version = self.get_object_or_404(request, object_id)
        other_versions = self.get_queryset(request).filter(key=version.key).exclude(pk=version.pk).order_by("-version")
        version_numbers = list(other_versions.values_list("version", flat=True))
        requested_number = next((number for number in version_numbers if str(number) == request.GET.get("with")), None)
        base_version = (
            other_versions.filter(version=requested_number)
            if requested_number
            else other_versions.filter(version__lt=version.version)
        ).first()
        title = gettext("Changes in %(version)s") % {"version": version}
        panel = render_diff_panel(base_version, version)
        return self.render_page(
            request, "governance/compare.html", title, original=version, numbers=version_numbers, panel=panel
        )

    @action(description=_("Retire"), permissions=["curate"], icon="archive")
    def retire(self, request: HttpRequest, object_id: str) -> HttpResponse:
        version = self.get_object_or_404(request, object_id)
        return self._confirm_removal(
            request,
            version,
            Status.PUBLISHED,
            self.retire_version,
            submit=gettext("Retire"),
            intro=gettext("New evaluations stop using it. Past evaluations keep it."),
            template="governance/retire.html",
            dependents=lambda: collect_dependents(get_request_actor(request), version),
        )

    @action(description=_("Discard"), permissions=["curate"], icon="delete")
    def discard(self, request: HttpRequest, object_id: str) -> HttpResponse:
        version, intro = self.get_object_or_404(request, object_id), gettext("The draft is deleted.")
        return self._confirm_removal(
            request, version, Status.DRAFT, self.discard_version, submit=gettext("Discard"), intro=intro
        )

    def _confirm_removal(
        self,
        request: HttpRequest,
        version: Versioned,
        expected_status: Status,
        remove_version: Callable[..., None],
        **context: Any,
    ) -> HttpResponse:
        try:
            lifecycle.check_status(version, version.status, expected_status)
        except DeskError as error:
            return redirect_with_error(request, error, build_admin_url(version))

        def run_removal(data: object) -> str:
            remove_version(request, version)
            return build_admin_url(self.model, "changelist")

        title = format_with_label(context["submit"], version)
        return self.handle_action_form(
            request, title, run_removal, back=build_admin_url(version), danger=True, **context
        )
