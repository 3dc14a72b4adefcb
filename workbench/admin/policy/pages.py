from functools import partial
from typing import Any

from django.contrib import admin, messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import path
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from governance import desk
from governance.admin.base import build_admin_url, get_request_actor
from governance.models import Team
from governance.roles import Perm
from underwriting.book import actions
from underwriting.book.actions.cancellation import compute_refund, describe_invalid_date
from underwriting.book.actions.transitions import NEXT_STATUSES
from underwriting.book.admin.base import BookAdmin
from underwriting.book.admin.fields import SuggestingInput
from underwriting.book.admin.layout import Fieldset
from underwriting.book.documents.parts import get_part
from underwriting.book.documents.schemas import PARTS, Values
from underwriting.book.formatting import format_amounts
from underwriting.book.models import Policy
from underwriting.book.registry import list_stored_fields
from underwriting.book.rows import STORED_SOURCES, read_rows
from underwriting.book.vocabulary import Status
from workbench.admin.policy import forms
from workbench.admin.policy.buttons import list_changelist_buttons
from workbench.admin.policy.evaluation_actions import build_evaluate_url, evaluate_selected, list_product_codes
from workbench.admin.policy.overview import PART_TITLES, build_overview, render_status_badge

_VALUE_LABELS = {
    definition.column: definition.value_labels for definition in list_stored_fields(*PARTS) if definition.value_labels
}


@admin.register(Policy)
class PolicyAdmin(BookAdmin):
    change_perm = Perm.WRITE_POLICIES
    field_group = "policy"
    list_display = ["policy_no", "insured_name", "product_code", "sum_insured", "start_date", "team", "state"]
    list_filter = ["status", "start_date"]
    list_select_related = ["team", "quotation"]
    search_fields = ["policy_no", "insured_name", "address"]
    ordering = ["-id"]
    list_before_template = "workbench/policy/list_buttons.html"
    change_form_template = "workbench/policy/policy.html"

    @admin.display(description=_("status"), ordering="status")
    def state(self, policy: Policy) -> str:
        return render_status_badge(policy)

    @admin.display(description=_("sum insured"), ordering="quotation__sum_insured")
    def sum_insured(self, policy: Policy) -> str | None:
        quotation = getattr(policy, "quotation", None)
        if quotation is None or quotation.sum_insured is None:
            return None
        return format_amounts({quotation.currency or desk.get_currency(): quotation.sum_insured})

    def has_change_permission(self, request: HttpRequest, obj: Policy | None = None) -> bool:
        return super().has_change_permission(request) and not (obj and obj.is_frozen)

    def get_actions(
        self, request: HttpRequest, action_location: admin.ActionLocation = admin.ActionLocation.CHANGE_LIST
    ) -> dict[str, object]:
        action = self.get_action(evaluate_selected, action_location) if self.can(request, Perm.EVALUATE) else None
        return {action.name: action} if action else {}

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return super().changelist_view(request, {"list_buttons": list_changelist_buttons(get_request_actor(request))})

    def _load_parts(self, policy: Policy | None) -> dict[str, Values]:
        rows = read_rows([policy.pk] if policy else [], STORED_SOURCES)
        return {part: get_part(row, part) or {} for row in rows for part in PARTS}

    def get_fieldsets(self, request: HttpRequest, obj: Policy | None = None) -> list[Fieldset]:
        if obj and not self.has_change_permission(request, obj):
            return [(None, {"fields": []})]
        rows = forms.build_part_rows(self._load_parts(obj), is_new=obj is None)
        return [(PART_TITLES[part], {"fields": fields}) for part, fields in rows.items()]

    def get_form(self, request: HttpRequest, obj: Policy | None = None, change: bool = False, **kwargs: Any) -> Any:
        fields = forms.build_part_fields(
            self._load_parts(obj), lambda column: self.formfield_for_dbfield(column, request)
        )
        return super().get_form(request, obj, change, **kwargs | {"form": type("Form", (forms.PolicyForm,), fields)})

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "product_code":
            kwargs["widget"] = SuggestingInput((code, code) for code in list_product_codes())
        elif db_field in _VALUE_LABELS:
            kwargs["widget"] = SuggestingInput(_VALUE_LABELS[db_field].items())
        if db_field.name != "team":
            return super().formfield_for_dbfield(db_field, request, **kwargs)
        actor = get_request_actor(request)
        teams = Team.objects.all() if actor.all_teams else actor.teams.all()
        return self.formfield_for_foreignkey(db_field, request, queryset=teams)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], **kwargs: Any) -> HttpResponse:
        if policy := kwargs.get("obj"):
            context["overview"] = build_overview(request, policy, editable=self.has_change_permission(request, policy))
        return super().render_change_form(request, context, **kwargs)

    def save_model(self, request: HttpRequest, obj: Policy, form: forms.PolicyForm, change: bool) -> None:
        obj.pk = actions.save_policy(actor=get_request_actor(request), document=form.build_document(), merge=True).pk

    def response_post_save_change(self, request: HttpRequest, obj: Policy) -> HttpResponse:
        if "_evaluate" in request.POST:
            return HttpResponseRedirect(build_evaluate_url(obj))
        return HttpResponseRedirect(build_admin_url(obj))

    response_post_save_add = response_post_save_change

    def get_urls(self) -> list[Any]:
        views = {
            "renew": self.renew_view,
            "status": self.change_status_view,
            "cancel": self.cancel_view,
            "attach": self.attach_view,
            "no_losses": self.no_losses_view,
        }
        return [
            path(f"<int:pk>/{name}/", self.admin_site.admin_view(view), name=f"book_policy_{name}")
            for name, view in views.items()
        ] + super().get_urls()

    def _handle_action_form(
        self, request: HttpRequest, policy: Policy, title: str, action: Any, /, **options: Any
    ) -> HttpResponse:
        """Show a form, call `action` with its data, and redirect to the policy that it returns, or to `policy`."""
        self.require(request, Perm.WRITE_POLICIES)

        def run_action(data: dict[str, Any]) -> str:
            result = action(actor=get_request_actor(request), policy=policy, **data)
            messages.success(request, gettext("Saved."))
            return build_admin_url(result if isinstance(result, Policy) else policy)

        return self.handle_action_form(
            request, title % {"number": policy}, run_action, back=build_admin_url(policy), **options
        )

    def renew_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        intro = _("This makes an open copy for the next period, with the same locations and losses.")
        policy = self.get_object_or_404(request, pk)
        return self._handle_action_form(
            request, policy, gettext("Renew %(number)s"), actions.renew_policy, form=forms.RenewalForm, intro=intro
        )

    def change_status_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        policy = self.get_object_or_404(request, pk)
        # BOUND requires an approval, and CANCELLED is offered only for a frozen policy.
        excluded_statuses = (policy.status, Status.BOUND, None if policy.is_frozen else Status.CANCELLED)
        statuses = [status for status in NEXT_STATUSES[policy.status] if status not in excluded_statuses]
        return self._handle_action_form(
            request,
            policy,
            gettext("Change the status of %(number)s"),
            actions.set_status,
            form=forms.StatusForm,
            form_options={"statuses": statuses},
            intro=_("A cancelled policy stays cancelled.") if policy.is_frozen else "",
            danger=policy.is_frozen,
        )

    def cancel_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        intro = _(
            "Cover ends at the start of the effective date, and premium is returned pro rata. It cannot be undone."
        )
        policy, title = self.get_object_or_404(request, pk), gettext("Cancel %(number)s")
        self.require(request, Perm.WRITE_POLICIES)
        form = forms.CancellationForm(request.POST or None)
        form.fields["reason"].required = False  # Calculating the return premium needs only the date.
        effective_date = form.cleaned_data["effective_date"] if form.is_valid() else None
        if effective_date and (problem := describe_invalid_date(policy, effective_date)):
            form.add_error("effective_date", problem)
            effective_date = None
        effective_date = effective_date or timezone.localdate()
        template = "workbench/policy/cancel.html"
        context = {
            "intro": intro,
            "submit": _("Cancel the policy"),
            "danger": True,
            "policy": policy,
            "effective_date": effective_date,
            "refund": compute_refund(policy, effective_date),
        }
        if "preview" in request.POST:
            title %= {"number": policy}
            return self.render_page(
                request, template, title, form=form, back=build_admin_url(policy), media=form.media, **context
            )
        return self._handle_action_form(
            request, policy, title, actions.cancel_policy, form=forms.CancellationForm, template=template, **context
        )

    def attach_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        intro = _("An attachment cannot be changed or removed once it is added.")
        policy, title = self.get_object_or_404(request, pk), gettext("Add an attachment to %(number)s")
        return self._handle_action_form(
            request, policy, title, actions.attach_file, form=forms.AttachmentForm, intro=intro
        )

    def no_losses_view(self, request: HttpRequest, pk: int) -> HttpResponse:
        intro = _("This stores an empty loss run, which outranks the typed history.")
        policy, title = self.get_object_or_404(request, pk), gettext("Record that %(number)s has had no losses")
        return self._handle_action_form(request, policy, title, partial(actions.replace_losses, rows=[]), intro=intro)
