"""The amount at risk of a policy, which rules read and which authority limits are compared with."""

from collections.abc import Callable
from decimal import Decimal

from underwriting.book.rows import Row
from underwriting.book.summaries import ZERO, ScheduleSummary, is_material_difference

# Converts an amount in the given currency, and returns None if there is no exchange rate.
type Converter = Callable[[Decimal, str], Decimal | None]


def compute_amount_at_risk(
    row: Row, schedule: ScheduleSummary | None, convert: Converter, desk_currency: str
) -> tuple[Decimal | None, bool, Decimal | None]:
    """Return the amount at risk, whether the values disagree, and the value stated by the broker.

    The amount is the greatest of the scheduled, quoted and stated values, and None if any that exists is unknown.
    """
    quoted = None if row.sum_insured is None else convert(row.sum_insured, row.currency or desk_currency)
    if schedule is None:
        return quoted, False, None
    subtotals = [values.total and convert(values.total, currency) for currency, values in schedule.values.items()]
    valuations = [None if None in subtotals else sum((total for total in subtotals if total is not None), ZERO)]
    if row.sum_insured is not None:
        valuations.append(quoted)
    stated = None
    if row.stated_value is not None:
        stated = convert(row.stated_value, row.stated_currency or desk_currency)
        valuations.append(stated)
    amounts = [amount for amount in valuations if amount is not None]
    if len(amounts) < len(valuations):
        return None, False, stated
    return max(amounts), is_material_difference(min(amounts), max(amounts)), stated
