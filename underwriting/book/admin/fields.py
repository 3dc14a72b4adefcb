"""Form fields, widgets and error handling that the book's forms and the decision form share."""

from collections.abc import Iterable
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from unfold.widgets import UnfoldAdminTextareaWidget, UnfoldAdminTextInputWidget

from common.errors import DeskError, Invalid
from common.jsonio import convert_to_camel_case
from parsers.numbers import Number, infer_decimal_marks, parse_number
from parsers.tables.report import InvalidCellValue

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class AmountField(forms.DecimalField):
    """A decimal field that accepts 1,200,000, 1.2M or 500万, and 0.12% if `fraction` is set.

    A comma that could be a decimal separator is rejected.
    """

    def __init__(self, *, fraction: bool = False, **options: Any) -> None:
        super().__init__(**options)
        self.fraction = fraction

    def prepare_value(self, value: Any) -> Any:
        return f"{value:,f}" if isinstance(value, Decimal) else value

    def to_python(self, value: Any) -> Any:
        if not (text := str(value or "").strip()):
            return None
        try:
            number = parse_number(text, "point", allow_fraction=self.fraction)
        except InvalidCellValue:
            number = None
        if not isinstance(number, Number) or "comma" in infer_decimal_marks([text]):
            raise forms.ValidationError(_("Write a number such as 1,200,000.50 or 1.2M, or leave this empty."))
        if number.currency:
            raise forms.ValidationError(_("Write the figure without a currency."))
        return Decimal(f"{number.value.normalize():f}") if number.is_scaled else number.value


class LinesField(forms.CharField):
    """A list of strings, entered one per line. An empty text area is None (unknown), not an empty list."""

    def __init__(self, label: StrOrPromise) -> None:
        widget = UnfoldAdminTextareaWidget({"rows": 3})
        super().__init__(label=capfirst(label), required=False, widget=widget, help_text=_("One to a line."))

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(" ".join(line.split()) for line in value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str] | None:
        return super().clean(value).splitlines() or None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (self.prepare_value(initial) or "").splitlines() != (data or "").strip().splitlines()


class SuggestingInput(UnfoldAdminTextInputWidget):
    """A free-text input with a datalist of suggested values and their labels."""

    def __init__(self, suggestions: Iterable[tuple[str, Any]]) -> None:
        super().__init__({"autocomplete": "off"})
        self.suggestions = list(suggestions)

    def render(self, name: str, value: Any, attrs: Any = None, renderer: Any = None) -> SafeString:
        input_html = super().render(name, value, (attrs or {}) | {"list": f"usual-{name}"}, renderer)
        options = format_html_join("", '<option value="{}">{}</option>', self.suggestions)
        return format_html('{}<datalist id="usual-{}">{}</datalist>', input_html, name, options)


def add_form_errors(form: forms.BaseForm, error: DeskError) -> None:
    """Add each violation in `error` to the matching field of `form`, or else to its non-field errors."""
    field_names = {convert_to_camel_case(name).replace("-", "."): name for name in form.fields}
    violations = error.violations if isinstance(error, Invalid) else []
    for violation in violations or [{"field": "", "message": error.message}]:
        path = convert_to_camel_case(violation["field"])
        form.add_error(field_names.get(path) or field_names.get(path.rpartition(".")[2]), violation["message"])
