from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget, UnfoldAdminTextareaWidget

from governance.admin.base import get_request_actor
from governance.admin.forms import ModelForm
from governance.admin.versions import VersionAdmin
from governance.roles import Perm
from prompts import actions
from prompts.catalog import SUPPLIED_VARIABLES
from prompts.models import PromptVersion


class PromptForm(ModelForm[PromptVersion]):
    class Meta:
        model = PromptVersion
        fields = ["key", "body"]
        widgets = {
            "key": UnfoldAdminSelectWidget(choices=[(code, code) for code in SUPPLIED_VARIABLES]),
            "body": UnfoldAdminTextareaWidget(attrs={"rows": 26}),
        }


class PromptAdmin(VersionAdmin):
    """The prompt editor. `workbench.admin.prompts` registers a subclass that adds previews and trials."""

    form = PromptForm
    view_perm = Perm.READ_PROMPTS
    # There is no retire action: activating a version retires the previous one, so a prompt always has an active
    # version.
    actions_detail = ["publish", "new_draft", "compare", "discard"]
    publish_panels = []

    def get_fields(self, request: HttpRequest, obj: PromptVersion | None = None) -> Any:
        if obj is None:
            return ["key", "body"]
        body_field = "body" if self.has_change_permission(request, obj) else "instructions"
        return ["key", "version", "state", body_field, "variables", "fingerprint"]

    def get_readonly_fields(self, request: HttpRequest, obj: PromptVersion | None = None) -> Any:
        return ["key", "version", "state", "instructions", "variables", "fingerprint"] if obj else []

    @admin.display(description=_("instructions"))
    def instructions(self, prompt: PromptVersion) -> str:
        return format_html('<div class="desk-diff">{}</div>', prompt.body)

    @admin.display(description=_("variables"))
    def variables(self, prompt: PromptVersion) -> str:
        if not (supplied := SUPPLIED_VARIABLES.get(prompt.key)):
            return gettext("The desk does not use this prompt.")
        groups = [
            (gettext("Written into the instructions:"), supplied.trusted),
            (gettext("Sent apart as data, and only pointed to:"), supplied.data),
        ]
        rows = [(label, " ".join(f"{{{{{name}}}}}" for name in names)) for label, names in groups]
        return format_html_join("", "<p>{} <code>{}</code></p>", rows)

    @admin.display(description="SHA-256")
    def fingerprint(self, prompt: PromptVersion) -> str:
        return format_html('<code style="overflow-wrap: anywhere">{}</code>', prompt.sha256)

    def save_model(self, request: HttpRequest, obj: PromptVersion, form: PromptForm, change: bool) -> None:
        if change:
            actions.edit_prompt(actor=get_request_actor(request), prompt=obj, body=obj.body)
        else:
            draft = actions.draft_prompt(actor=get_request_actor(request), code=obj.key, body=obj.body)
            obj.pk, obj.version = draft.pk, draft.version

    def publish_version(self, request: HttpRequest, version: PromptVersion) -> None:
        actions.activate_prompt(actor=get_request_actor(request), prompt=version)
        messages.success(request, gettext("%(version)s is now the active prompt.") % {"version": version})
