"""The facts that are copied from the columns of a policy's parts. This runs for every row of a back-test."""

from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from functools import lru_cache

from underwriting.book.registry import FIELDS, Kind, list_copied_fields
from underwriting.book.rows import ROW_INDEXES, Row
from underwriting.facts.context import FactContext

# A book has few distinct dates, and a cache hit is several times faster than formatting.
format_date = lru_cache(maxsize=4096)(date.isoformat)


class PartCopier:
    """Copies the fields of one part whose `fact_mode` is COPIED, with their row indexes resolved in advance."""

    def __init__(self, part: str) -> None:
        def list_indexes(predicate: Callable[[Kind], bool]) -> list[tuple[str, int]]:
            return [(field.key, ROW_INDEXES[field.path]) for field in list_copied_fields(part) if predicate(field.kind)]

        self._part = part
        self._text_indexes = list_indexes(lambda kind: kind in (Kind.TEXT, Kind.ENUM))
        self._date_indexes = list_indexes(lambda kind: kind is Kind.DATE)
        self._amount_indexes = list_indexes(lambda kind: kind is Kind.MONEY)
        self._other_indexes = list_indexes(lambda kind: kind not in (Kind.TEXT, Kind.ENUM, Kind.DATE, Kind.MONEY))
        # A part without a currency field uses the quotation's currency.
        self._currency_index = ROW_INDEXES[f"{part}.currency" if f"{part}.currency" in FIELDS else "quotation.currency"]

    def copy[Facts: Mapping[str, object]](self, row: Row, context: FactContext, facts: Facts) -> Facts:
        """Add the known values to `facts` and return it. Dates are ISO text; money is in the currency of `context`."""
        target: dict[str, object] = facts  # type: ignore[assignment]  # A TypedDict declares only some of the keys.
        for key, index in self._text_indexes:
            if value := row[index]:
                target[key] = value
        for key, index in self._other_indexes:
            if (value := row[index]) is not None:
                target[key] = value
        for key, index in self._date_indexes:
            if type(value := row[index]) is date:
                target[key] = format_date(value)
        if self._amount_indexes:
            currency = row[self._currency_index] or row.currency or context.desk_currency
            for key, index in self._amount_indexes:
                value = row[index]
                if currency != context.currency and type(value) is Decimal:
                    value = context.convert_amount(f"{self._part}.{key}", value, str(currency))
                if value is not None:
                    target[key] = value
        return facts

    def copy_amounts(self, row: Row) -> dict[str, Decimal]:
        """Return the known money values, in the part's own currency."""
        return {key: value for key, index in self._amount_indexes if isinstance(value := row[index], Decimal)}
