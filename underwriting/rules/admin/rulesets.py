from itertools import groupby
from typing import IO, Any

from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern, path
from django.utils.html import format_html
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold.decorators import action

from common.errors import DeskError, Invalid
from governance.admin.base import build_admin_url, get_request_actor, record_refusal
from governance.admin.versions import VersionAdmin
from governance.downloads import build_download_headers
from governance.models import Status
from governance.roles import Perm
from knowledge.queries import list_published_versions as published_documents
from underwriting.book.catalog import FACTS, LOCATION_FACTS, Kind
from underwriting.rules import actions, files, queries
from underwriting.rules.admin.forms import ImportForm, RuleSetForm
from underwriting.rules.definition import clean_definition
from underwriting.rules.models import RuleSet
from underwriting.rules.trial import run_trial
from underwriting.rules.types import Definition

KIND_LABELS = {
    Kind.MONEY: _("amount"),
    Kind.NUMBER: _("number"),
    Kind.BOOLEAN: _("true or false"),
    Kind.TEXT: _("text"),
    Kind.DATE: _("date"),
    Kind.LIST: _("list of text"),
}


def list_fact_groups() -> list[tuple[str, list[tuple[str, Any, Any]]]]:
    rows = [
        (name, fact.label, ", ".join(fact.choices) or KIND_LABELS[fact.kind])
        for name, fact in (FACTS | LOCATION_FACTS).items()
    ]
    return [(group, list(facts)) for group, facts in groupby(rows, lambda row: row[0].rpartition(".")[0])]


def render_guideline_panel(request: HttpRequest, ruleset: RuleSet) -> str:
    """Warn if `ruleset` cites unpublished guidelines. A typo in an id would otherwise show only as referred cases."""
    cited_ids = ruleset.compiled.guidelines
    unpublished_ids = cited_ids.difference(
        published_documents(get_request_actor(request)).filter(key__in=cited_ids).values_list("key", flat=True)
    )
    if not unpublished_ids:
        return ""
    message = gettext("These cited guidelines are not published, so cases that rely on them will be referred: %(ids)s")
    return format_html('<p class="desk-notice desk-warn">{}</p>', message % {"ids": ", ".join(sorted(unpublished_ids))})


class RuleSetAdmin(VersionAdmin):
    """The rule editor. `workbench.admin.rule_sets` registers a subclass that adds back-tests."""

    form = RuleSetForm
    change_form_template = "underwriting/rules/editor.html"
    list_display = ["key", "version", "state", "rule_count", "published_by", "published_at"]
    actions_list = ["import_file"]
    actions_detail = [*VersionAdmin.actions_detail, "export_file"]
    publish_panels = [render_guideline_panel]
    # The editor template renders the form itself.
    fieldsets: Any = [(None, {"fields": []})]

    class Media:
        css = {"all": ["rules/rules.css"]}
        js = ["rules/editor.js"]

    @admin.display(description=_("rules"))
    def rule_count(self, ruleset: RuleSet) -> int:
        return len(ruleset.definition["rules"])

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(require_POST(self.try_view))
        return [path("try/", view, name="rules_ruleset_try"), *super().get_urls()]

    def get_add_form_data(self, natural_key: dict[str, str]) -> dict[str, str]:
        return {"productCode": natural_key["key"]}

    def render_change_form(
        self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any
    ) -> HttpResponse:
        ruleset = context["original"]
        context |= {
            "editable": self.has_change_permission(request, ruleset),
            "state": ruleset and self.state(ruleset),
            "fact_groups": list_fact_groups(),
            "can_try": self.can(request, Perm.CURATE) or self.can(request, Perm.USE_TOOLS),
            "show_save_and_add_another": False,
        }
        return super().render_change_form(request, context, *args, **kwargs)

    def save_model(self, request: HttpRequest, obj: RuleSet, form: RuleSetForm, change: bool) -> None:
        if change:
            actions.edit_ruleset(actor=get_request_actor(request), ruleset=obj, definition=form.definition)
        else:
            obj.pk = actions.draft_ruleset(actor=get_request_actor(request), definition=form.definition).pk
            obj.refresh_from_db()

    def try_view(self, request: HttpRequest) -> HttpResponse:
        """Run the editor's current rules, saved or not, on one policy."""
        self.require(request, self.view_perm)
        policy_no = request.POST.get("policyNo", "").strip()
        try:
            trial = run_trial(
                actor=get_request_actor(request), definition=self._get_editor_definition(request), policy_no=policy_no
            )
        except DeskError as error:
            return TemplateResponse(
                request, "underwriting/rules/trial.html", {"refusal": record_refusal(request, error)}
            )
        return TemplateResponse(request, "underwriting/rules/trial.html", {"trial": trial})

    def _get_editor_definition(self, request: HttpRequest) -> Definition:
        ruleset_id = request.POST.get("ruleset")
        ruleset: RuleSet | None = self.get_object_or_404(request, ruleset_id) if ruleset_id else None
        if ruleset and not self.has_change_permission(request, ruleset):
            return ruleset.definition
        self.require(request, Perm.CURATE)
        form = RuleSetForm(request.POST, instance=ruleset)
        if not form.is_valid():
            raise Invalid.from_field_errors(list(form.non_field_errors()))
        return form.definition

    @action(description=_("Import YAML"), permissions=["add"], icon="upload_file")
    def import_file(self, request: HttpRequest) -> HttpResponse:
        def save_draft(file: IO[bytes], replace: bool) -> str:
            definition = clean_definition(files.parse_rules_file(file.read(files.MAX_BYTES + 1)))
            draft = queries.list_versions(definition["productCode"]).filter(status=Status.DRAFT).first()
            if draft and replace:
                return build_admin_url(
                    actions.edit_ruleset(actor=get_request_actor(request), ruleset=draft, definition=definition)
                )
            return build_admin_url(actions.draft_ruleset(actor=get_request_actor(request), definition=definition))

        return self.handle_action_form(
            request,
            gettext("Import a rule set"),
            lambda data: save_draft(**data),
            back=build_admin_url(RuleSet, "changelist"),
            form=ImportForm,
            intro=gettext("The file becomes a draft for the product that it names."),
            submit=gettext("Import"),
        )

    @action(description=_("Export YAML"), icon="download")
    def export_file(self, request: HttpRequest, object_id: str) -> HttpResponse:
        ruleset = self.get_object_or_404(request, object_id)
        headers = build_download_headers(f"{ruleset.key}-v{ruleset.version}.yaml")
        return HttpResponse(ruleset.format_as_text(), "application/yaml; charset=utf-8", headers=headers)
