"""Loss facts. A loss run takes precedence over the manually entered history, even where it leaves a figure unknown."""

from datetime import date
from decimal import Decimal
from typing import cast

from dateutil.relativedelta import relativedelta
from django.conf import settings
from django.utils.translation import gettext_lazy as _

from underwriting.book.rows import Row
from underwriting.book.summaries import (
    WINDOW_GRACE,
    ZERO,
    Amounts,
    LossDay,
    LossSummary,
    add_optional,
    decode_loss_runs,
    decode_losses,
    is_material_difference,
    merge_loss_runs,
    round_decimal,
)
from underwriting.facts.context import FactContext
from underwriting.facts.part_copier import PartCopier
from underwriting.facts.types import HistoryFacts

# The counts, amounts and flags of `HistoryFacts`, whose keys are built from the name of a window
type LossFigures = dict[str, int | Decimal]

_COPIER = PartCopier("history")
WINDOW_YEARS = {"ThreeYears": 3, "FiveYears": 5}
_RATIOS = [(f"incurred{window}", f"lossRatio{window}", years) for window, years in WINDOW_YEARS.items()]

UNDATED_REASON = _("The loss run has a claim without a date of loss.")
UNVALUED_REASON = _("The loss run has a claim whose amount is not known.")
STALE_REASON = _("The loss run was valued on %(date)s, which is too long ago to rely on.")
TOO_SHORT_REASON = _("The loss run only goes back to %(start)s.")
ENDED_REASON = _("The loss run only covers losses up to %(end)s.")


def derive_history_facts(row: Row, context: FactContext) -> HistoryFacts:
    facts = _derive_manual_figures(row, context) if row.has_history else {}
    earlier_runs = decode_loss_runs(row.earlier_losses) if row.earlier_losses else []
    uses_manual_history = True
    contradicted_figures: LossFigures = {}
    if row.loss_run:
        loss_run = decode_losses(row.loss_run)
        uses_manual_history = loss_run.continues_typed_from is not None
        if earlier_runs:
            # The manual history that a loss run continues already includes the claims before that date.
            cutoff_date = loss_run.continues_typed_from or date.min
            recent_runs = [
                LossSummary([day for day in earlier.days if not day.on or day.on >= cutoff_date], earlier.valued_on)
                for earlier in earlier_runs
            ]
            loss_run.days = merge_loss_runs([*recent_runs, loss_run])
        if loss_run.continues_typed_from:
            facts = _merge_continued_figures(_derive_itemised_figures(loss_run, context), facts)
        else:
            facts, contradicted_figures = _reconcile_figures(_derive_itemised_figures(loss_run, context), facts)
    if earlier_runs and facts and uses_manual_history and any(earlier.days for earlier in earlier_runs):
        earlier_days = merge_loss_runs([*earlier_runs, loss_run] if row.loss_run else earlier_runs)
        facts = _raise_to_recorded(facts, earlier_days, context)
    for incurred_key, ratio_key, years in _RATIOS:
        if incurred_key in facts and (
            premium := context.convert_amount(
                f"history.{ratio_key}", row.premium, row.currency or context.desk_currency
            )
        ):
            facts[ratio_key] = facts[incurred_key] and round_decimal(facts[incurred_key] / (premium * years), 6)
    group = _COPIER.copy(row, context, cast("HistoryFacts", facts))
    if contradicted_figures:
        group["typed"] = contradicted_figures
    return group


def _derive_manual_figures(row: Row, context: FactContext) -> LossFigures:
    facts: LossFigures = {"itemised": False, "mismatch": False}
    claim_count = row.claim_count_three_years
    if claim_count is not None:
        facts["claimCountThreeYears"] = claim_count
    currency = row.history_currency or row.currency or context.desk_currency
    paid = context.convert_amount("history.paidLossThreeYears", row.paid_loss_three_years, currency)
    if paid is not None:
        facts["paidLossThreeYears"] = facts["largestLoss"] = paid  # Upper bound: it may all be one loss.
        if claim_count == 0 and not paid:
            facts["incurredThreeYears"] = paid
    return facts


def _derive_itemised_figures(loss_run: LossSummary, context: FactContext) -> LossFigures:
    facts: LossFigures = {"itemised": True}
    if loss_run.valued_on and (age_days := context.get_age_days(loss_run.valued_on)) is not None:
        facts["lossRunAgeDays"] = age_days
    if loss_run.valued_on and (context.today - loss_run.valued_on).days > settings.LOSS_RUN_MAX_AGE_DAYS:
        context.mark_unknown("history", STALE_REASON, date=loss_run.valued_on)
        return facts
    if loss_run.period_end and loss_run.period_end < context.today - WINDOW_GRACE:
        context.mark_unknown("history", ENDED_REASON, end=loss_run.period_end)
        return facts
    for window, years in WINDOW_YEARS.items():
        facts |= _derive_window_figures(loss_run, window, context.today - relativedelta(years=years), context)
    daily_maxima = [context.convert_amount("history.largestLoss", day.largest, day.currency) for day in loss_run.days]
    if all(day.largest is not None for day in loss_run.days):
        amounts = [amount for amount in daily_maxima if amount is not None]
        if len(amounts) == len(daily_maxima):
            facts["largestLoss"] = max([ZERO, *amounts])
    else:
        context.mark_unknown("history.largestLoss", UNVALUED_REASON)
    return facts


def _derive_window_figures(loss_run: LossSummary, window: str, start: date, context: FactContext) -> LossFigures:
    count_key, paid_key, incurred_key = (f"{name}{window}" for name in ("claimCount", "paidLoss", "incurred"))
    has_undated_claim = any(day.on is None for day in loss_run.days)
    if has_undated_claim or (loss_run.period_start and loss_run.period_start > start + WINDOW_GRACE):
        for name in (count_key, paid_key, incurred_key, f"lossRatio{window}"):
            context.mark_unknown(
                f"history.{name}",
                UNDATED_REASON if has_undated_claim else TOO_SHORT_REASON,
                start=loss_run.period_start,
            )
        return {}

    days = [day for day in loss_run.days if day.on and day.on >= start]
    facts: LossFigures = {count_key: sum(day.count for day in days)}
    for name, column in ((paid_key, "paid"), (incurred_key, "incurred")):
        amounts: Amounts = {}
        for day in days:
            amounts[day.currency] = add_optional(amounts.get(day.currency, ZERO), getattr(day, column))
        if None in amounts.values():
            context.mark_unknown(f"history.{name}", UNVALUED_REASON)
        if (total := context.sum_amounts(f"history.{name}", amounts)) is not None:
            facts[name] = total
    return facts


def _raise_to_recorded(manual: LossFigures, days: list[LossDay], context: FactContext) -> LossFigures:
    """Return `manual` with each figure raised to that of `days`, the claims on earlier policies of the risk."""
    recorded = _derive_itemised_figures(LossSummary(days), context)
    facts = dict(manual)
    for name in ("claimCountThreeYears", "paidLossThreeYears", "incurredThreeYears", "largestLoss"):
        if name in manual and name not in recorded:
            del facts[name]
            facts["mismatch"] = True
        elif name in manual and recorded[name] > manual[name]:
            facts[name] = recorded[name]
            facts["mismatch"] = facts["mismatch"] or name.endswith("ThreeYears")
    return facts


def _merge_continued_figures(since_binding: LossFigures, manual: LossFigures) -> LossFigures:
    """Return the sum of `manual` and `since_binding`. Manually entered claims have no dates, so they never expire."""
    common_keys = manual.keys() & since_binding.keys()
    facts = {name: manual[name] + since_binding[name] for name in common_keys if name.endswith("ThreeYears")}
    if "largestLoss" in common_keys:
        facts["largestLoss"] = max(manual["largestLoss"], since_binding["largestLoss"])
    return dict(sorted(facts.items())) | {"itemised": True, "mismatch": False}


def _reconcile_figures(itemised: LossFigures, manual: LossFigures) -> tuple[LossFigures, LossFigures]:
    """Return `itemised` with its mismatch flag, and the figures of `manual` if `itemised` contradicts them."""
    stated: LossFigures = {
        name: manual[name] for name in ("claimCountThreeYears", "paidLossThreeYears") if name in manual
    }
    if any(
        name in itemised and is_material_difference(Decimal(itemised[name]), Decimal(figure))
        for name, figure in stated.items()
    ):
        return {**itemised, "mismatch": True}, stated
    return {**itemised, "mismatch": False} if stated.keys() <= itemised.keys() else itemised, {}
