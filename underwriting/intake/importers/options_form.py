"""The options of an import. One form validates them for admin, REST and the commands."""

import re
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any, TypedDict

from django import forms
from django.utils.translation import gettext_lazy as _

from common.errors import Invalid
from parsers.tables.cells import MAX_ROWS
from parsers.tables.report import Options
from underwriting.book.models.imports import ImportKind
from underwriting.book.vocabulary import Rating
from underwriting.intake.importers.results import ImportResult

_COMMON_OPTIONS = ("sheet", "header_row", "column", "skip_rows", "date_order")
_MONEY_OPTIONS = ("currency", "unit", "decimal", "keep_rows")
OPTIONS_BY_KIND: dict[str, tuple[str, ...]] = {
    ImportKind.LOCATIONS: (*_COMMON_OPTIONS, *_MONEY_OPTIONS, "add"),
    ImportKind.LOSSES: (*_COMMON_OPTIONS, *_MONEY_OPTIONS, "date", "add"),
    ImportKind.BOOK: ("team", "product", *_COMMON_OPTIONS, *_MONEY_OPTIONS),
    ImportKind.HAZARDS: ("date", "peril", "rating", *_COMMON_OPTIONS),
    ImportKind.RATES: ("date", "from", "to", "unit", "decimal", *_COMMON_OPTIONS),
}
_AUTOMATIC = ("", _("Automatic"))


class CurrencyField(forms.CharField):
    def clean(self, value: Any) -> str:
        from parsers.tables.units import convert_to_iso_code, parse_currency

        text = super().clean(value)
        if text and not parse_currency(text):
            raise forms.ValidationError(_("This must be a three-letter currency code, such as USD."))
        return convert_to_iso_code(parse_currency(text))


class RowsField(forms.CharField):
    def clean(self, value: Any) -> frozenset[int]:
        rows: set[int] = set()
        for token in filter(None, re.split(r"[,，\s]+", super().clean(value))):
            match = re.fullmatch(r"([0-9]{1,7})(?:-([0-9]{1,7}))?", token)
            row_range = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
            if not row_range or len(rows) + len(row_range) > MAX_ROWS:
                raise forms.ValidationError(_("Give row numbers, such as 12, 15-18."))
            rows.update(row_range)
        return frozenset(rows)


class PairsField(forms.CharField):
    """A field of NAME=VALUE pairs, one per line or list item."""

    widget = forms.Textarea

    def clean(self, value: Any) -> dict[str, str]:
        value = "\n".join(value) if isinstance(value, list) else value
        pairs = [line.rpartition("=") for line in super().clean(value).splitlines() if line.strip()]
        if not all(name.strip() and pair_value.strip() for name, _separator, pair_value in pairs):
            raise forms.ValidationError(_("Write each as NAME=VALUE."))
        return {name.strip(): pair_value.strip().lower() for name, _separator, pair_value in pairs}


class _TextOptions(TypedDict):
    required: bool
    max_length: int


def _build_option_fields() -> dict[str, forms.Field]:
    text = _TextOptions(required=False, max_length=200)
    long_text = _TextOptions(required=False, max_length=20_000)
    return {
        "sheet": forms.CharField(label=_("Sheet"), help_text=_("The sheet to read, by name or number."), **text),
        "header_row": forms.IntegerField(
            label=_("Row of headings"),
            help_text=_("The number of the row that holds the headings."),
            required=False,
            min_value=1,
            max_value=10**7,
        ),
        "column": PairsField(
            label=_("Columns"), help_text=_("What a column holds, as K=building or K=ignore."), **long_text
        ),
        "skip_rows": RowsField(
            label=_("Rows to leave out"), help_text=_("Rows that are not data, such as 12, 15-18."), **long_text
        ),
        "keep_rows": RowsField(
            label=_("Rows to keep"), help_text=_("Rows that are data although they look like totals."), **long_text
        ),
        "currency": CurrencyField(label=_("Currency"), help_text=_("The currency of amounts that name none."), **text),
        "unit": forms.DecimalField(
            label=_("Unit"),
            help_text=_("What amounts are multiplied by, such as 1000. For rates, how many units are priced."),
            required=False,
            min_value=Decimal(1),
            max_value=Decimal(10**9),
            decimal_places=0,
        ),
        "decimal": forms.ChoiceField(
            label=_("Decimal mark"),
            help_text=_("The decimal mark, where 1.250 can be read in two ways."),
            required=False,
            choices=[_AUTOMATIC, ("point", _("Point: 1,250.50")), ("comma", _("Comma: 1.250,50"))],
        ),
        "date_order": forms.ChoiceField(
            label=_("Order of dates"),
            help_text=_("The order of day and month, where 01/02/2026 can be read in two ways."),
            required=False,
            choices=[_AUTOMATIC, ("dmy", _("Day first")), ("mdy", _("Month first")), ("ymd", _("Year first"))],
        ),
        "date": forms.DateField(
            label=_("Date"),
            help_text=_("The date that the file is as of, if it gives none: 2026-03-31."),
            required=False,
            input_formats=["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d"],
        ),
        "peril": forms.CharField(
            label=_("Peril"), help_text=_("The peril that is rated, if the file names none."), **text
        ),
        "rating": PairsField(
            label=_("Ratings"), help_text=_("What the file's own ratings mean, as 4=HIGH."), **long_text
        ),
        "from": CurrencyField(
            label=_("From currency"),
            help_text=_("The currency whose unit the rates price, if the file names none."),
            **text,
        ),
        "to": CurrencyField(
            label=_("To currency"), help_text=_("The currency that the rates are in, if the file names none."), **text
        ),
        "team": forms.CharField(
            label=_("Team"), help_text=_("The team of policies that name none."), required=False, max_length=64
        ),
        "product": forms.CharField(
            label=_("Product"),
            help_text=_("The product of new policies that name none. The default is PROPERTY."),
            required=False,
            max_length=64,
        ),
        "add": forms.BooleanField(
            label=_("Add to the existing rows"),
            help_text=_("Add to the policy's rows, which are otherwise replaced."),
            required=False,
        ),
    }


class ImportOptionsForm(forms.Form):
    def __init__(self, kind: str, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields = _build_option_fields()
        self.fields.update({name: fields[name] for name in OPTIONS_BY_KIND[kind]})

    def clean_rating(self) -> dict[str, str]:
        ratings = {word.casefold(): rating.upper() for word, rating in self.cleaned_data["rating"].items()}
        if not set(ratings.values()) <= set(Rating.values):
            raise forms.ValidationError(_("This must be one of %(choices)s.") % {"choices": ", ".join(Rating.values)})
        return ratings


def replace_option_flags(text: str, format_name: Callable[[str], str] | None = None) -> str:
    """Replace each command-line flag in `text`, such as --skip-rows, with its form label or `format_name(name)`."""
    if "--" not in text:
        return text
    replacements = {
        name.replace("_", "-"): format_name(name) if format_name else f"“{field.label}”"
        for name, field in _build_option_fields().items()
    }
    return re.sub(
        rf"(?<![\w-])--({'|'.join(sorted(replacements, reverse=True))})\b", lambda match: replacements[match[1]], text
    )


def replace_result_flags(result: ImportResult, format_name: Callable[[str], str] | None = None) -> ImportResult:
    return result | {
        "issues": [
            issue | {"message": replace_option_flags(issue["message"], format_name)} for issue in result["issues"]
        ],
        "notes": [replace_option_flags(note, format_name) for note in result["notes"]],
    }


def validate_options(kind: str, choices: Mapping[str, object]) -> dict[str, Any]:
    form = ImportOptionsForm(kind, choices)
    if not form.is_valid():
        raise Invalid.from_field_errors({name: list(messages) for name, messages in form.errors.items()})
    return form.cleaned_data


def build_table_options(kind: str, choices: Mapping[str, object], layouts: dict[str, dict[str, str]]) -> Options:
    cleaned_data = validate_options(kind, choices)
    parameter_names = {
        "column": "columns",
        "rating": "ratings",
        "date": "as_of",
        "from": "from_currency",
        "to": "to_currency",
    }
    arguments = {
        parameter_names.get(name, name): value
        for name, value in cleaned_data.items()
        if name not in ("team", "product", "add")
    }
    return Options(**arguments, layouts=layouts)
