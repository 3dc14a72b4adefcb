"""Facts about values: the schedule, the amount at risk and accumulation."""

from decimal import Decimal
from functools import partial
from operator import itemgetter
from typing import Literal

from django.utils.translation import gettext_lazy as _

from underwriting.book.allocation import ANY_ZONE, add_amounts
from underwriting.book.exposure import compute_amount_at_risk
from underwriting.book.rows import Row
from underwriting.book.summaries import (
    SQFT_PER_SQM,
    Amounts,
    ScheduleSummary,
    add_optional,
    decode_schedule,
    round_decimal,
)
from underwriting.facts.context import FactContext, drop_none_values
from underwriting.facts.types import AccumulationFacts, ExposureFacts, ScheduleFacts

type CoverageKey = Literal["buildingValue", "contentsValue", "businessInterruptionValue", "otherValue"]

# In the order of `summaries.COVERAGES`
COVERAGE_FACTS: tuple[CoverageKey, ...] = ("buildingValue", "contentsValue", "businessInterruptionValue", "otherValue")

UNVALUED_REASON = _("The value is not known for %(unvalued)s of %(count)s locations.")
UNVALUED_ZONE_REASON = _("A value that is, or may be, in the same zone is not known or has no current exchange rate.")


def _explain_unvalued(path: str, summary: ScheduleSummary, context: FactContext) -> None:
    if summary.unvalued:
        context.mark_unknown(path, UNVALUED_REASON, unvalued=summary.unvalued, count=summary.count)


def derive_schedule_facts(row: Row, context: FactContext) -> ScheduleFacts:
    if not row.schedule:
        return {"count": 0}
    summary = decode_schedule(row.schedule)
    by_currency = summary.values
    totals = {currency: values.total for currency, values in by_currency.items()}
    facts: ScheduleFacts = {
        "count": summary.count,
        "unvaluedCount": summary.unvalued,
        "totals": drop_none_values(totals),
    }
    _explain_unvalued("locations.totalValue", summary, context)
    if (total := context.sum_amounts("locations.totalValue", totals)) is not None:
        facts["totalValue"] = total
    if summary.oldest_year and not summary.undated:
        facts["oldestYearBuilt"] = summary.oldest_year
    for index, name in enumerate(COVERAGE_FACTS):
        amounts = {currency: values.coverages[index] for currency, values in by_currency.items()}
        if (total := context.sum_amounts(f"locations.{name}", amounts)) is not None:
            facts[name] = total

    largest_values = context.convert_amounts(
        "locations.largestValue", {code: values.largest for code, values in by_currency.items()}
    )
    if largest_values and not summary.unvalued:
        names = [values.largest_name for values in by_currency.values()]
        facts["largestValue"], facts["largest"] = max(zip(largest_values, names, strict=True))

    densities = {currency: values.lowest_per_sqft for currency, values in by_currency.items()}
    lowest_densities = context.convert_amounts("locations.lowestValuePerSqFt", densities)
    if lowest_densities and not summary.unmeasured:
        facts["lowestValuePerSqFt"] = round_decimal(min(lowest_densities))
        facts["lowestValuePerSqM"] = round_decimal(min(lowest_densities) * SQFT_PER_SQM)
    return facts


def derive_exposure_facts(row: Row, context: FactContext) -> ExposureFacts:
    summary = decode_schedule(row.schedule) if row.schedule else None
    if summary:
        _explain_unvalued("exposure.amount", summary, context)
    convert = partial(context.convert_amount, "exposure.amount")
    amount, is_mismatch, stated_value = compute_amount_at_risk(row, summary, convert, context.desk_currency)
    facts: ExposureFacts = {"currency": context.currency}
    if stated_value is not None:
        facts["statedValue"] = stated_value
    if amount is not None:
        facts["amount"], facts["mismatch"] = amount, is_mismatch
    return facts


def _round_converted(value: Decimal) -> Decimal:
    """Round `value` to cents, without trailing zeros that depend on which intervals were added and subtracted."""
    value = round_decimal(value)
    return Decimal(int(value)) if value == int(value) else value


def derive_accumulation_facts(row: Row, context: FactContext) -> AccumulationFacts:
    path = "accumulation.total"
    allocation, excluded = context.allocate_value(row), context.bound_exposure.get_excluded(row)
    unallocated = allocation.get(ANY_ZONE, {}).get(0, {})
    zone_facts: list[AccumulationFacts] = []
    for zone, by_kinds in allocation.items():
        amounts: Amounts = {} if zone == ANY_ZONE else dict(unallocated)
        for share in by_kinds.values():
            add_amounts(amounts, share)
        peak = context.bound_exposure.find_peak(row, zone, by_kinds, excluded)
        if peak.unknown_count or None in amounts.values():
            context.mark_unknown(path, UNVALUED_ZONE_REASON)
        bound_value = None if peak.unknown_count else _round_converted(peak.value)
        # A policy is counted on one of its rows in a zone, which may not be among those that were added.
        policy_count = max(peak.policy_count, int(bound_value != 0))
        total = add_optional(context.sum_amounts(path, amounts), bound_value)
        if bound_value is None or total is None:
            zone_facts.append({"zone": zone, "policyCount": policy_count})
        else:
            zone_facts.append({"zone": zone, "policyCount": policy_count, "bound": bound_value, "total": total})
    if any("total" not in facts for facts in zone_facts):
        # The zone with the largest total is unknown, so report the one with the most policies, without amounts.
        top_zone = max(zone_facts, key=itemgetter("policyCount"))
        return {"zone": top_zone["zone"], "policyCount": top_zone["policyCount"]}
    return max(zone_facts, key=itemgetter("total"))
