"""Django's change view with optimistic concurrency. See `governance.admin.revisions`."""

from typing import Any

from django import forms
from django.contrib.admin.utils import quote, unquote
from django.db import models, transaction
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.utils.translation import gettext as _

from governance.admin.revisions import (
    REVISION_FIELD,
    BaseRevision,
    EditConflict,
    add_revision_field,
    describe_concurrent_edit,
    merge_changes,
    read_values,
)
from governance.admin.unfold_types import ModelAdmin

# The `attrs` of a detail action that works on the stored row: editing.js saves the form before it follows the link.
SAVE_FIRST = {"data-save-first": True}
NEXT_URL_FIELD = "_next"


class _ReadOnlyRow(Exception):
    """The row in `args[0]` is no longer editable, and has no replacement."""


class ConcurrentEditAdmin(ModelAdmin):
    """Never saves a stale form, and keeps its input if the row was changed, replaced, deleted or made read-only."""

    warn_unsaved_form = True
    # The fields by which a row's replacement is found, such as after an import.
    natural_key_fields: tuple[str, ...] = ()

    def get_natural_key(self, obj: Any) -> dict[str, str]:
        """Return the field lookups that match the replacement of `obj`."""
        values = {name: obj.serializable_value(name) for name in self.natural_key_fields}
        return {name: str(value) for name, value in values.items() if value is not None}

    def get_add_form_data(self, natural_key: dict[str, str]) -> dict[str, str]:
        """Return the values that the add form needs and that are read-only on the change form."""
        return natural_key

    def describe_replacement(self, obj: Any, replacement: Any) -> str | None:
        """Return the message for a form whose row is now read-only (`obj`) or deleted (`obj` is None).

        The form moves to `replacement`, or to the add form if that is None. Return None if it must not move.
        """
        if obj is not None:
            return None
        if replacement is not None:
            return _(
                "This row was replaced, by an import or an edit, since you opened it, so nothing was saved. "
                "The form now has the new row and what you typed. Check it, then save again."
            )
        return _(
            "This row was removed, by an import or by hand, since you opened it, so nothing was saved. "
            "What you typed is kept below. Save again to add it as a new row."
        )

    def lock_object(self, obj: Any) -> None:
        """Acquire the lock that actions on `obj` acquire first: that of the row with its team field, or its own."""
        owner = obj
        for relation_name in getattr(obj, "team_path", "").split("__")[:-1]:
            owner = getattr(owner, relation_name) or owner
        list(owner._meta.base_manager.filter(pk=owner.pk).select_for_update(no_key=True).values_list("pk"))

    def get_locked_object(self, request: HttpRequest, pk: str) -> Any:
        """Return the row `pk`, reloaded after its lock is acquired, or None."""
        if (obj := self.get_object(request, pk)) is None:
            return None
        self.lock_object(obj)
        return self.get_object(request, pk)

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        form_class = add_revision_field(
            super().get_form(request, obj, change=change, **kwargs),
            lambda form: self._encode_revision(form, obj) if obj else "",
        )
        form_class.conflict = getattr(request, "edit_conflict", None)
        return form_class

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, form_url: str = "", extra_context: Any = None
    ) -> HttpResponse:
        if request.method != "POST" or object_id is None or not self.has_change_permission(request):
            return super().changeform_view(request, object_id, form_url, extra_context)
        with transaction.atomic():
            obj = self.get_locked_object(request, unquote(object_id))
            target_id: str | None = object_id
            if base := BaseRevision.from_data(request.POST, self.opts.label):
                try:
                    obj = self._resolve_target(request, base, obj, unquote(object_id))
                except _ReadOnlyRow as error:
                    return self._render_unsaved_input(request, error.args[0], base)
                target_id = quote(str(obj.pk)) if obj else None
            response = super().changeform_view(request, target_id, form_url, extra_context)
        if isinstance(response, HttpResponseRedirect):
            next_url = request.POST.get(NEXT_URL_FIELD)
            if next_url and url_has_allowed_host_and_scheme(next_url, allowed_hosts=None):
                return HttpResponseRedirect(next_url)
            if target_id and target_id != object_id and response.url.startswith(request.path):
                return HttpResponseRedirect(self._get_change_url(obj))
        return response

    def _resolve_target(self, request: HttpRequest, base: BaseRevision, obj: Any, pk: str) -> Any:
        """Return the row that the form now edits, or None if it adds one. `obj` and `pk` are those of the URL."""
        if not self._is_editable(request, obj):
            # After an earlier conflict the form may be for another row, although it still posts to the first URL.
            if base.is_adding:
                return None
            if base.pk not in (None, pk):
                pk = base.pk
                obj = self.get_locked_object(request, pk)
        if self._is_editable(request, obj):
            self._rebase_form(request, base, obj, None)
            return obj
        if obj is None and (base.pk is None or self.opts.base_manager.filter(pk=base.pk).exists()):
            raise Http404  # Not deleted, but outside the user's teams.
        replacement = self._find_replacement(request, base)
        if (message := self.describe_replacement(obj, replacement)) is None:
            raise _ReadOnlyRow(obj)
        self._rebase_form(request, base, replacement, message)
        return replacement

    def _is_editable(self, request: HttpRequest, obj: Any) -> bool:
        return obj is not None and self.has_change_permission(request, obj)

    def _find_replacement(self, request: HttpRequest, base: BaseRevision) -> Any:
        if not base.natural_key:
            return None
        matches = list(self.get_queryset(request).filter(**base.natural_key).values_list("pk", flat=True)[:2])
        replacement = self.get_object(request, str(matches[0])) if len(matches) == 1 else None
        return replacement if self._is_editable(request, replacement) else None

    def _rebase_form(self, request: HttpRequest, base: BaseRevision, obj: Any, message: str | None) -> None:
        """Rebase the submitted form onto `obj`, or onto the add form, if `base` is stale or `message` is set."""
        data, conflicts = request.POST.copy(), []
        if obj is None:
            for name, value in self.get_add_form_data(base.natural_key).items():
                data.setdefault(name, value)
            data[REVISION_FIELD] = BaseRevision({}, is_adding=True).encode(self.opts.label)
        else:
            form_class = self._get_form_class(request, obj)
            current = form_class(instance=obj)
            submitted = form_class(request.POST, instance=obj)
            conflicts = merge_changes(base, read_values(current), read_values(submitted), data)
            data[REVISION_FIELD] = current[REVISION_FIELD].value()
        if conflicts or message:
            request.POST = data  # type: ignore[assignment]
            request.edit_conflict = EditConflict(message or describe_concurrent_edit(), conflicts)  # type: ignore[attr-defined]

    def _render_unsaved_input(self, request: HttpRequest, obj: Any, base: BaseRevision) -> HttpResponse:
        """Render the values that the user changed on a form whose row `obj` has become read-only."""
        values = read_values(self._get_form_class(request, None)(request.POST))
        changed = [values[name] for name in base.find_changes(values) if values[name].data.keys() & request.POST.keys()]
        message = _("%(name)s can no longer be edited, so nothing was saved.") % {"name": obj}
        request.edit_conflict = EditConflict(message)  # type: ignore[attr-defined]
        context = {"opts": self.opts, "title": message, "values": changed, "back": self._get_change_url(obj)}
        return TemplateResponse(request, "governance/unsaved.html", self.admin_site.each_context(request) | context)

    def _get_form_class(self, request: HttpRequest, obj: Any) -> Any:
        return self.get_form(request, obj, change=obj is not None)

    def _encode_revision(self, form: forms.BaseForm, obj: models.Model) -> str:
        revision = BaseRevision.from_values(read_values(form), pk=str(obj.pk), natural_key=self.get_natural_key(obj))
        return revision.encode(self.opts.label)

    def _get_change_url(self, obj: models.Model) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_change", args=[quote(obj.pk)])
