"""Converting money at dated exchange rates."""

from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from typing import TypedDict

from django.conf import settings
from django.db import connection

from underwriting.book.summaries import round_decimal
from underwriting.book.table_edits import TableEdits, exclude_edits

# The latest rate for each other currency, quoted in either direction. On equal dates the direct rate is preferred.
_LATEST_RATES = """
    SELECT DISTINCT ON (other) CASE WHEN to_currency = %(target)s THEN from_currency ELSE to_currency END AS other,
           from_currency, to_currency, rate, rate_date
    FROM book_exchangerate
    WHERE %(target)s IN (from_currency, to_currency) AND rate_date BETWEEN %(oldest)s AND %(on)s
    ORDER BY other, rate_date DESC, to_currency = %(target)s DESC"""

# One unit of `from` is worth `rate` units of `to` on `date`, which is ISO text.
AppliedRate = TypedDict("AppliedRate", {"from": str, "to": str, "rate": Decimal, "date": str})


def apply_rate(amount: Decimal, currency: str, rate: AppliedRate) -> Decimal:
    return round_decimal(amount * rate["rate"] if rate["from"] == currency else Decimal(amount) / rate["rate"])


class Rates:
    """A converter into the currency `target` at the rates of one date. It records the rates that it used."""

    def __init__(self, target: str, as_of: date, ignored_edits: TableEdits | None = None) -> None:
        self._ignored_edits = ignored_edits
        self.target = target
        self.as_of = as_of
        self.used_rates: dict[str, AppliedRate] = {}

    @cached_property
    def _rates_by_currency(self) -> dict[str, AppliedRate]:
        oldest_date = self.as_of - timedelta(days=settings.RATE_MAX_AGE_DAYS)
        with connection.cursor() as cursor:
            cursor.execute(
                exclude_edits(_LATEST_RATES, self._ignored_edits),
                {"target": self.target, "oldest": oldest_date, "on": self.as_of},
            )
            return {
                other_currency: {"from": source, "to": target, "rate": rate, "date": rate_date.isoformat()}
                for other_currency, source, target, rate, rate_date in cursor.fetchall()
            }

    def get_rate(self, currency: str) -> AppliedRate | None:
        if currency == self.target or currency not in self._rates_by_currency:
            return None
        return self.used_rates.setdefault(currency, self._rates_by_currency[currency])

    def convert(self, amount: Decimal, currency: str) -> Decimal | None:
        if currency == self.target or not amount:
            return amount
        rate = self.get_rate(currency)
        return apply_rate(amount, currency, rate) if rate else None
