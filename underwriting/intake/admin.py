"""Upload, preview, correct and import in admin."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import admin, messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, path
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from common.errors import Conflict, DeskError
from common.formatting import join_sentences
from governance import jobs
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, record_refusal, render_badge
from governance.admin.revisions import bind_edit_form
from governance.downloads import build_file_response
from governance.models import User
from governance.roles import Perm
from parsers.tables.files import check_file_size
from parsers.tables.report import IGNORE
from underwriting.book.models import ImportBatch, Policy
from underwriting.book.models.imports import POLICY_IMPORT_KINDS, ImportKind
from underwriting.book.queries import get_policy
from underwriting.intake import actions, queries
from underwriting.intake.importers.options_form import (
    ImportOptionsForm,
    PairsField,
    replace_option_flags,
    replace_result_flags,
    validate_options,
)
from underwriting.intake.importers.results import MappedColumn
from underwriting.intake.summary import format_totals, iter_summary_lines

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

MAX_SYNCHRONOUS_ROWS = 20_000
MAX_DISPLAYED_FINDINGS = 100


def _get_field_labels(batch: ImportBatch) -> Mapping[str, StrOrPromise]:
    from underwriting.intake.importers import hazards, loss_headings, policy_headings, rates, schedule_headings

    schemas = schedule_headings.SCHEDULE, loss_headings.LOSS_RUN, policy_headings.POLICIES, hazards.HAZARDS, rates.RATES
    return next((schema.labels for schema in schemas if schema.name == batch.result.get("readAs")), {})


class UploadForm(forms.Form):
    kind = forms.ChoiceField(label=_("What the file holds"), widget=widgets.UnfoldAdminSelectWidget)
    policy_no = forms.CharField(
        label=_("Policy number"),
        help_text=_("For a schedule or a loss run."),
        required=False,
        max_length=64,
        widget=widgets.UnfoldAdminTextInputWidget,
    )
    file = forms.FileField(
        label=_("File"),
        help_text=_("xlsx, xls, ods, CSV or TSV. A book may also be JSON or JSON Lines."),
        widget=widgets.UnfoldAdminFileFieldWidget,
    )

    def __init__(self, *args: Any, actor: User, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        kinds = [(kind, label) for kind, label in ImportKind.choices if actor.can(actions.IMPORTERS[kind].perm)]
        self.fields["kind"].choices = kinds  # type: ignore[attr-defined]


class PreviewForm(ImportOptionsForm):
    """The import options, with a select field for the sheet and for each column."""

    def __init__(self, batch: ImportBatch, data: Any = None) -> None:
        super().__init__(batch.kind, data, initial=batch.choices)
        self.batch = batch
        del self.fields["column"]
        sheets = [("", _("Automatic")), *((name, name) for name in batch.result.get("sheets", ()))]
        self.fields["sheet"] = forms.ChoiceField(
            label=_("Sheet"), help_text=_("Sheets are never added up."), choices=sheets, required=False
        )
        self.option_names = list(self.fields)
        self.columns: list[MappedColumn] = batch.result.get("columns", [])
        labels = _get_field_labels(batch)
        column_overrides = validate_options(batch.kind, batch.choices)["column"]
        for column in self.columns:
            field_choices = [
                ("", labels.get(column["field"] or "", _("not read"))),
                (IGNORE, _("leave out")),
                *labels.items(),
            ]
            initial = column_overrides.get(column["column"], "")
            field = forms.ChoiceField(label=column["column"], choices=field_choices, required=False, initial=initial)
            self.fields[f"column_{column['column']}"] = field
        for name, form_field in self.fields.items():
            form_field.widget = _build_widget(
                form_field, {} if name in self.option_names else {"aria-label": name.replace("_", " ")}
            )

    def list_column_fields(self) -> list[tuple[MappedColumn, forms.BoundField]]:
        return [(column, self[f"column_{column['column']}"]) for column in self.columns]

    def options(self) -> list[forms.BoundField]:
        return [self[name] for name in self.option_names]

    def get_choices(self) -> dict[str, object]:
        options = {name: value for name in self.option_names if (value := self[name].data)}
        is_same_table = all(options.get(name) == self.batch.choices.get(name) for name in ("sheet", "header_row"))
        pairs = [f"{column['column']}={field.data}" for column, field in self.list_column_fields() if field.data]
        return options | ({"column": pairs} if pairs and is_same_table else {})


def _build_widget(field: forms.Field, attrs: dict[str, str]) -> forms.Widget:
    widget: forms.Widget
    if isinstance(field, forms.ChoiceField):
        widget = widgets.UnfoldAdminSelectWidget(attrs, field.choices)
    elif isinstance(field, forms.BooleanField):
        widget = widgets.UnfoldBooleanWidget()
    elif isinstance(field, PairsField):
        widget = widgets.UnfoldAdminTextareaWidget({"rows": 3})
    else:
        widget = widgets.UnfoldAdminTextInputWidget()
    return widget


@admin.register(ImportBatch)
class ImportAdmin(DeskAdmin):
    view_perm = Perm.READ_LIBRARY
    list_display = ("file_name", "kind", "policy", "rows", "total", "state", "created_by", "created_at")
    list_filter = ("kind",)
    list_select_related = ("policy", "created_by")
    search_fields = ("file_name", "policy__policy_no")
    ordering = ("-pk",)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.can(request, Perm.WRITE_POLICIES) or self.can(request, Perm.WRITE_REFERENCE)

    def get_queryset(self, request: HttpRequest) -> QuerySet[ImportBatch]:
        return super().get_queryset(request).defer("choices")

    @admin.display(description=_("rows"))
    def rows(self, batch: ImportBatch) -> str:
        return f"{batch.result['rows']:,}" if "rows" in batch.result else ""

    @admin.display(description=_("total"))
    def total(self, batch: ImportBatch) -> str:
        return format_totals(batch.result)

    @admin.display(description=_("status"))
    def state(self, batch: ImportBatch) -> str:
        return render_badge(_("Imported"), "good") if batch.imported_at else render_badge(_("Preview"), "warn")

    def get_urls(self) -> list[URLPattern]:
        file_route = path(
            "<int:object_id>/file/", self.admin_site.admin_view(self.file_view), name="book_importbatch_file"
        )
        return [file_route, *super().get_urls()]

    def file_view(self, request: HttpRequest, object_id: int) -> Any:
        batch = self.get_object_or_404(request, object_id)
        if not queries.can_read_file(get_request_actor(request), batch):
            self.require(request, Perm.SEE_CONTACTS)
        return build_file_response(batch.file_name, queries.get_original_file(get_request_actor(request), batch))

    def add_view(self, request: HttpRequest, form_url: str = "", extra_context: Any = None) -> HttpResponse:
        actor = get_request_actor(request)
        if not self.has_add_permission(request):
            self.require(request, Perm.WRITE_POLICIES)
        policy_id = request.GET.get("policy", "")
        policy = (
            Policy.objects.visible_to(actor).filter(pk=policy_id).first()
            if policy_id.isdecimal() and len(policy_id) < 19
            else None
        )
        policy = policy if actor.can(Perm.READ_POLICIES) else None

        def create_preview(data: dict[str, Any]) -> str:
            check_file_size(data["file"].size)
            needs_policy = data["kind"] in POLICY_IMPORT_KINDS and data["policy_no"]
            batch = actions.start_preview(
                actor=actor,
                kind=data["kind"],
                name=data["file"].name,
                data=data["file"].read(),
                policy=get_policy(actor, data["policy_no"]) if needs_policy else None,
            )
            return build_admin_url(batch)

        initial = {"kind": request.GET.get("kind"), "policy_no": policy and policy.policy_no}
        return self.handle_action_form(
            request,
            _("Import a file"),
            create_preview,
            back=build_admin_url(policy) if policy else build_admin_url(ImportBatch, "changelist"),
            form=UploadForm,
            form_options={"actor": actor, "initial": initial},
            intro=_("You will see how the file was read before anything is saved."),
            submit=_("Preview"),
        )

    def change_view(
        self, request: HttpRequest, object_id: str, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        actor, batch = get_request_actor(request), self.get_object_or_404(request, object_id)
        data = request.POST if request.method == "POST" else None
        form = None if batch.imported_at else bind_edit_form(PreviewForm, data, self.opts.label, batch=batch)
        if form and form.is_valid():
            try:
                return HttpResponseRedirect(self._submit_preview(request, batch, form.get_choices()))
            except DeskError as error:
                form.add_error(None, replace_option_flags(record_refusal(request, error)))
        result = replace_result_flags(queries.get_visible_result(actor, batch))
        labels = _get_field_labels(batch)
        return self.render_page(
            request,
            "underwriting/intake/import.html",
            batch.file_name,
            original=batch,
            batch=batch,
            form=form,
            result=result,
            summary=list(iter_summary_lines(result)) if "rows" in result else [],
            issues=sorted(result["issues"], key=lambda issue: not issue["gap"])[:MAX_DISPLAYED_FINDINGS],
            skipped=result["skipped"][:MAX_DISPLAYED_FINDINGS],
            has_gaps=any(issue["gap"] for issue in result["issues"]),
            columns=[
                {**column, "label": labels.get(column["field"] or "", "")} for column in result.get("columns", ())
            ],
            may_read_file=queries.can_read_file(actor, batch),
            policy_url=batch.policy and build_admin_url(batch.policy),
            replaces=form
            and batch.policy
            and not batch.choices.get("add")
            and getattr(batch.policy, batch.kind).count(),
        )

    def _submit_preview(self, request: HttpRequest, batch: ImportBatch, choices: dict[str, object]) -> str:
        """Import `batch`, or refresh its preview if `choices` changed or no import was requested.

        Return the next URL.
        """
        actor = get_request_actor(request)
        if choices != batch.choices or "import" not in request.POST:
            with transaction.atomic():
                locked_batch = ImportBatch.objects.filter(pk=batch.pk, choices=batch.choices).select_for_update()
                if not locked_batch.values_list("pk"):
                    raise Conflict("IMPORT_NOT_WAITING", _("This file has been imported or corrected in the meantime."))
                actions.update_preview(actor=actor, batch=batch, choices=choices)
            if "import" in request.POST:
                messages.warning(request, _("Nothing is imported yet. Check the preview of your changes, then import."))
            return build_admin_url(batch)
        if batch.result.get("rows", 0) > MAX_SYNCHRONOUS_ROWS:
            title = _("Import %(name)s") % {"name": batch.file_name[:100]}
            job = jobs.submit_job(
                actor=actor,
                handler=actions.run_import_job,
                payload={"batch": batch.pk},
                title=title,
                link=build_admin_url(batch),
            )
            return build_admin_url(job)
        result = actions.confirm_preview(actor=actor, batch=batch)
        messages.success(request, join_sentences([_("The file is imported."), *iter_summary_lines(result)]))
        return build_admin_url(batch.policy or batch)
