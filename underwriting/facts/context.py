"""The inputs of fact derivation: a currency, a date, and the book's reference tables."""

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

from governance import desk
from underwriting.book.allocation import Allocation, allocate_value
from underwriting.book.hazards import HazardLookup
from underwriting.book.rates import Rates
from underwriting.book.rows import Row
from underwriting.book.summaries import ZERO, Amounts
from underwriting.book.table_edits import TableEdits
from underwriting.facts.accumulation import BoundExposure

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

NO_RATE_REASON = _("There is no current exchange rate from %(source)s to %(target)s.")


class FactContext:
    def __init__(self, *, currency: str, today: date, ignored_edits: TableEdits | None = None) -> None:
        self.currency = currency
        self.today = today
        self.desk_currency = desk.get_currency()
        self.rates = Rates(currency, today, ignored_edits)
        self.hazard_lookup = HazardLookup(today, ignored_edits)
        self.bound_exposure = BoundExposure(self.rates)
        self.unknown_reasons: dict[str, tuple[StrOrPromise, dict[str, object]]] = {}

    def mark_unknown(self, path: str, reason: StrOrPromise, **details: object) -> None:
        self.unknown_reasons[path] = reason, details

    def allocate_value(self, row: Row) -> Allocation:
        return allocate_value(row, self.hazard_lookup, self.rates, self.desk_currency)

    def convert_amount(self, path: str, amount: Decimal | None, currency: str) -> Decimal | None:
        if amount is None or currency == self.currency:
            return amount
        converted = self.rates.convert(amount, currency)
        if converted is None:
            self.mark_unknown(path, NO_RATE_REASON, source=currency, target=self.currency)
        return converted

    def convert_amounts(self, path: str, amounts: Amounts) -> list[Decimal] | None:
        """Return `amounts` converted to `self.currency`, or None if any of them is unknown or has no exchange rate."""
        converted = [self.convert_amount(path, amount, currency) for currency, amount in amounts.items()]
        known_amounts = [amount for amount in converted if amount is not None]
        return known_amounts if len(known_amounts) == len(converted) else None

    def sum_amounts(self, path: str, amounts: Amounts) -> Decimal | None:
        converted = self.convert_amounts(path, amounts)
        return None if converted is None else sum(converted, ZERO)

    def get_age_days(self, day: date) -> int | None:
        """Return the age of `day` in days, or None if it is in the future. One day is tolerated for time zones."""
        days = (self.today - day).days
        return None if days < -1 else max(days, 0)


def drop_none_values[T](facts: Mapping[str, T | None]) -> dict[str, T]:
    return {name: value for name, value in facts.items() if value is not None}
