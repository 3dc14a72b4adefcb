from pathlib import PurePath
from typing import Any

from django import forms
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from unfold import widgets

from common.errors import DeskError
from governance.admin.forms import ModelForm
from knowledge.models import DocumentType, DocumentVersion
from knowledge.search import MAX_QUERY_LENGTH
from knowledge.texts import DocumentText


class DocumentForm(ModelForm[DocumentVersion]):
    """The document editor. `cleaned_data["text"]` is parsed from the uploaded file if any, otherwise from `content`."""

    file = forms.FileField(
        label=_("File"),
        required=False,
        widget=widgets.UnfoldAdminFileFieldWidget,
        help_text=_("PDF, Word, Markdown, HTML or text. It replaces the text below."),
    )
    all_products = forms.BooleanField(
        label=_("Apply to every product"),
        required=False,
        widget=widgets.UnfoldBooleanWidget,
        help_text=_("Needed when a document of one product is to apply to all of them. Leave Product empty."),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        help_texts = {
            "key": _("By default, the file's name. The id of an existing document adds a version to it."),
            "title": _("By default, the document's own title."),
            "content": _("Markdown or plain text. Text that is edited here loses its file and page numbers."),
        }
        for name in help_texts.keys() & self.fields.keys():
            self.fields[name].required, self.fields[name].help_text = False, help_texts[name]
        if "key" in self.fields:
            self.fields["product_code"].help_text = _(
                "If it is empty, a new document applies to every product, and a new version keeps its product."
            )
        if "content" in self.fields:
            self.fields["content"].widget.attrs["rows"] = 20

    def clean(self) -> dict[str, object]:
        data = self.cleaned_data
        upload = data.get("file")
        if "key" in data and not data["key"]:
            if upload:
                data["key"] = PurePath(upload.name).stem
            else:
                self.add_error("key", gettext("Give the document an id."))
        try:
            data["text"] = DocumentText.from_upload(upload) if upload else self._parse_content(data.get("content", ""))
        except DeskError as error:
            self.add_error("file" if upload else "content", error.message)
        return data

    def _parse_content(self, content: str) -> DocumentText:
        if self.instance.pk and content.splitlines() == self.instance.content.strip().splitlines():
            return DocumentText.from_version(self.instance)
        return DocumentText.from_string(content.replace("\r\n", "\n"))


class SearchForm(forms.Form):
    q = forms.CharField(
        label=_("Question, clause number or document id"),
        max_length=MAX_QUERY_LENGTH,
        widget=widgets.UnfoldAdminTextInputWidget(attrs={"autofocus": True}),
    )
    product = forms.CharField(
        label=_("Product"), max_length=64, required=False, widget=widgets.UnfoldAdminTextInputWidget
    )
    type = forms.ChoiceField(
        label=_("Type"),
        choices=[("", _("Any type")), *DocumentType.choices],
        required=False,
        widget=widgets.UnfoldAdminSelectWidget,
    )
