"""Validation of new values: ISO 4217 currencies, dates that are not in the future, and rows that are not blank.

A value that is already stored for the policy is accepted, so that data stored under laxer rules can still be edited.
"""

from collections.abc import Callable, Iterable, Iterator
from datetime import date, timedelta
from functools import cache

from django.utils import timezone
from django.utils.translation import gettext as _

from common.currencies import ISO_CODES
from common.jsonio import convert_to_camel_case
from underwriting.book.documents.schemas import ErrorCollector, Values
from underwriting.book.registry import GROUP_MODELS, Unit, list_stored_fields

_STORED_FIELDS = list_stored_fields(*GROUP_MODELS)
_PAST_DATE_FIELDS = sorted({field.name for field in _STORED_FIELDS if field.is_past_date})
# Includes the currencies of a stated total and of an exchange rate, which are not fields of a document.
_CURRENCY_FIELDS = (
    *sorted({field.name for field in _STORED_FIELDS if field.unit is Unit.CURRENCY_CODE}),
    "stated_currency",
    "from_currency",
    "to_currency",
)
_QUALIFIER_FIELDS = frozenset(field.name for field in _STORED_FIELDS if field.is_qualifier)
VALIDATED_GROUPS = frozenset(
    field.group for field in _STORED_FIELDS if field.is_past_date or field.unit is Unit.CURRENCY_CODE
)


def is_iso_currency(code: str) -> bool:
    return code in ISO_CODES


def get_latest_past_date() -> date:
    """Return tomorrow, which is already today in some time zones."""
    return timezone.localdate() + timedelta(days=1)


def _find_violations(values: Values, latest_date: date) -> Iterator[tuple[str, str]]:
    for name in _CURRENCY_FIELDS:
        if isinstance(code := values.get(name), str) and code and not is_iso_currency(code):
            yield name, _("%(code)s is not an ISO 4217 currency code.") % {"code": code}
    for name in _PAST_DATE_FIELDS:
        if isinstance(day := values.get(name), date) and day > latest_date:
            yield name, _("This date cannot be in the future.")


def validate_values(values: Values, stored: Values, path: str, errors: ErrorCollector) -> None:
    """Add to `errors` each implausible field of `values` that differs from `stored`."""
    for name, message in _find_violations(values, get_latest_past_date()):
        if values[name] != stored.get(name):
            errors.add(f"{path}.{convert_to_camel_case(name)}", message)


def validate_rows(rows: Iterable[Values], load_stored: Callable[[], list[Values]], path: str) -> None:
    """Raise `Invalid` for implausible or blank `rows`. `load_stored` is called only if there are any."""

    @cache
    def get_stored_values(name: str) -> set[object]:
        return {row.get(name) for row in load_stored()}

    @cache
    def count_stored_blank_rows() -> int:
        return sum(row.keys() <= _QUALIFIER_FIELDS for row in load_stored())

    errors, latest_date, blank_row_count = ErrorCollector(), get_latest_past_date(), 0
    for index, row in enumerate(rows):
        if row.keys() <= _QUALIFIER_FIELDS:
            blank_row_count += 1
            if blank_row_count > count_stored_blank_rows():
                errors.add(f"{path}[{index}]", _("This row is blank. Fill it in or leave it out."))
        for name, message in _find_violations(row, latest_date):
            if row[name] not in get_stored_values(name):
                errors.add(f"{path}[{index}].{convert_to_camel_case(name)}", message)
    errors.raise_if_invalid()
