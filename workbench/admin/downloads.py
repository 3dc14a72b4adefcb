"""Reports, letters and exports to download."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils.translation import gettext as _

from common.errors import DeskError
from governance.admin.base import DeskAdmin, build_admin_url, get_request_actor, redirect_with_error
from reviews import documents
from reviews.models import Binding, Review
from underwriting.evaluations.models import Evaluation


class DownloadLink(NamedTuple):
    kind: str
    label: str
    translated: bool  # Whether the document is also available in the other language.


def list_download_links(letters: Mapping[str, str]) -> list[DownloadLink]:
    """Return the entries of the case page's download menu, including `letters`."""
    labels = {"print": _("Printable report"), "report": _("Report in Markdown"), **letters}
    links = [DownloadLink(kind, label, translated=True) for kind, label in labels.items()]
    return [*links, DownloadLink("export", _("Full file as JSON"), translated=False)]


def download_document(model_admin: DeskAdmin, request: HttpRequest, evaluation: Evaluation) -> HttpResponseBase:
    actor, kind, language = (
        get_request_actor(request),
        request.GET.get("kind", "print"),
        request.GET.get("language", ""),
    )
    renderers: dict[str, Callable[[], HttpResponseBase]] = {
        "print": lambda: documents.render_report(actor, evaluation, format="html", language=language),
        "report": lambda: documents.render_report(actor, evaluation, language=language),
        "export": lambda: documents.export_case(actor, evaluation),
    }
    try:
        if kind in renderers:
            return renderers[kind]()
        return documents.render_letter(actor, evaluation, kind, format="html", language=language)
    except DeskError as error:
        return redirect_with_error(request, error, build_admin_url(evaluation))


def export_reviews(model_admin: DeskAdmin, request: HttpRequest) -> HttpResponseBase:
    """Export as CSV the reviews that match the changelist's search and filters."""
    try:
        return documents.export_reviews_csv(
            get_request_actor(request), model_admin.get_changelist_instance(request).queryset
        )
    except IncorrectLookupParameters:
        return HttpResponseRedirect(build_admin_url(Review, "changelist"))


class MonthForm(forms.Form):
    month = forms.DateField(input_formats=["%Y-%m"])


def export_bordereau(model_admin: DeskAdmin, request: HttpRequest) -> HttpResponseBase:
    form = MonthForm(request.GET)
    if form.is_valid() and form.cleaned_data["month"].year in range(1900, 3000):
        return documents.export_bordereau(get_request_actor(request), form.cleaned_data["month"])
    messages.error(request, _("Give the month as in 2027-01."))
    return HttpResponseRedirect(build_admin_url(Binding, "changelist"))
