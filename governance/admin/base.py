"""The base class of admin pages: role checks, team scope, and `DeskError`s displayed as messages."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any, cast

from django import forms
from django.contrib import messages
from django.contrib.admin import ActionLocation
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from common.errors import DeskError
from governance import audit
from governance.admin.editing import ConcurrentEditAdmin
from governance.admin.revisions import bind_edit_form
from governance.models import User
from governance.roles import Perm
from governance.scope import ScopedQuerySet


def get_request_actor(request: HttpRequest) -> User:
    return cast(User, request.user)


def build_admin_url(target: Any, view: str = "change") -> str:
    """Return the admin URL of `view` for `target`: an instance, or a model class for "changelist" and "add"."""
    options = target._meta
    arguments = [] if isinstance(target, type) else [target.pk]
    return reverse(f"admin:{options.app_label}_{options.model_name}_{view}", args=arguments)


def render_badge(text: object, tone: str = "neutral") -> SafeString:
    """Return the HTML of a badge. `tone` is good, warn, bad, info or neutral."""
    return format_html('<span class="desk-badge desk-{}">{}</span>', tone, text)


def record_refusal(request: HttpRequest, error: DeskError) -> str:
    """Attach `error` to `request` and return its message.

    The page responds with 200 or 302, so the request log and the audit log read the refusal from `request.refusal`.
    """
    request.refusal = error  # type: ignore[attr-defined]
    return error.message


def redirect_with_error(request: HttpRequest, error: DeskError, url: str) -> HttpResponseRedirect:
    messages.error(request, record_refusal(request, error))
    return HttpResponseRedirect(url)


class DeskAdmin(ConcurrentEditAdmin):
    """Viewing requires `view_perm`. Adding and changing require `change_perm`, and `save_model` calls an action."""

    view_perm: Perm
    change_perm: Perm | None = None
    list_per_page = 50
    show_full_result_count = False

    def can(self, request: HttpRequest, perm: Perm | None) -> bool:
        return perm is not None and request.user.is_authenticated and get_request_actor(request).can(perm)

    def require(self, request: HttpRequest, perm: Perm) -> None:
        if not self.can(request, perm):
            raise PermissionDenied

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can(request, self.view_perm)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.can(request, self.change_perm)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.can(request, self.change_perm)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        queryset = super().get_queryset(request)
        if not hasattr(self.model, "team_path"):
            return queryset
        return cast(ScopedQuerySet[Any], queryset).visible_to(get_request_actor(request))

    def get_object_or_404(self, request: HttpRequest, object_id: object) -> Any:
        self.require(request, self.view_perm)
        instance = None if "\0" in str(object_id) else self.get_object(request, str(object_id))
        if instance is None:
            raise Http404
        return instance

    def _get_obj_does_not_exist_redirect(self, request: HttpRequest, opts: Any, object_id: str) -> HttpResponse:
        raise Http404

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            response = super().changeform_view(request, *args, **kwargs)
        except DeskError as error:
            # The save was rolled back. Render the form again with the error and the submitted data.
            record_refusal(request, error)
            response = super().changeform_view(request, *args, **kwargs)
        if conflict := getattr(request, "edit_conflict", None):
            record_refusal(request, conflict)
        return response

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form_class = super().get_form(request, obj, change=change, **kwargs)
        if not (refusal := getattr(request, "refusal", None)):
            return form_class

        def clean(_form: forms.BaseForm) -> None:
            raise forms.ValidationError(refusal.message)

        return type(form_class.__name__, (form_class,), {"clean": clean})

    def response_action(
        self,
        request: HttpRequest,
        queryset: QuerySet[Any],
        action_location: ActionLocation = ActionLocation.CHANGE_LIST,
    ) -> HttpResponse | None:
        try:
            return super().response_action(request, queryset, action_location)
        except DeskError as error:
            return redirect_with_error(request, error, request.get_full_path())

    def render_page(self, request: HttpRequest, template: str, title: object, /, **context: object) -> TemplateResponse:
        """Render `template`, which extends "admin/base_site.html", with the admin site's context and `context`."""
        context = self.admin_site.each_context(request) | {"opts": self.opts, "title": title} | context
        return TemplateResponse(request, template, context)

    def handle_action_form(
        self,
        request: HttpRequest,
        title: object,
        run: Callable[[dict[str, Any]], str | HttpResponse],
        *,
        back: str,
        form: type[forms.Form] = forms.Form,
        form_options: Mapping[str, object] | None = None,
        template: str = "governance/action.html",
        **context: object,
    ) -> HttpResponse:
        """Render a confirmation form. On a valid POST, call `run` with the cleaned data and redirect to its result.

        `run` returns a URL or a response. The template takes `intro`, `submit`, `danger` and `panels` (fragments of
        safe HTML). A form whose initial values are fields of the row in the URL is an edit form: it is checked for
        concurrent edits, and `run` is called with the row lock held.
        """
        data = request.POST if request.method == "POST" else None
        options: dict[str, Any] = dict(form_options or {})  # Keyword arguments of the form.
        object_id = request.resolver_match.kwargs.get("object_id") if request.resolver_match else None
        field_names = options.get("initial", {}).keys()
        is_edit = (
            object_id and field_names and field_names <= {field.name for field in self.opts.fields if field.editable}
        )
        try:
            with transaction.atomic() if is_edit and data else nullcontext():
                if not is_edit:
                    bound_form = form(*(() if data is None else (data, request.FILES)), **options)
                else:
                    if data and (row := self.get_locked_object(request, str(object_id))):
                        options = options | {"initial": {name: getattr(row, name) for name in field_names}}
                    bound_form = bind_edit_form(form, data, self.opts.label, files=request.FILES or None, **options)
                if bound_form.is_valid():
                    result = run(bound_form.cleaned_data)
                    return HttpResponseRedirect(result) if isinstance(result, str) else result
        except DeskError as error:
            bound_form.add_error(None, record_refusal(request, error))
        return self.render_page(request, template, title, form=bound_form, back=back, media=bound_form.media, **context)

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        target = self.get_object_or_404(request, object_id)
        title = _("History of %(name)s") % {"name": target}
        return self.render_page(
            request, "governance/history.html", title, original=target, events=audit.list_events(target)[:500]
        )

    def log_addition(self, *args: Any) -> None:
        """Do nothing: actions write to the audit log, which replaces Django's admin log."""

    log_change = log_deletions = log_addition
