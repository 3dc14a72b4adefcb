"""Checks that the period, premium, rate, deductible and sum insured are plausible and consistent."""

from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from common.formatting import format_money
from underwriting.evaluations.case import Case
from underwriting.evaluations.checks.finding import build_finding, format_subject, has_foreign_currency
from underwriting.evaluations.records import Finding

ROUNDING_TOLERANCE = Decimal("0.01")
# Bounds on premium / expected premium. The upper one is wider, to allow for a minimum premium or a loading.
MIN_PREMIUM_RATIO, MAX_PREMIUM_RATIO = Decimal("0.95"), 2
HIGH_DEDUCTIBLE_RATIO = Decimal("0.25")
# Premium as a fraction of the amount at risk: the minimum per year, and the maximum for any period.
MIN_ANNUAL_RATE, MAX_RATE = Decimal("0.0001"), Decimal("0.25")
# Up to 18 months the rate may be for the period. A longer period must be priced pro rata.
MAX_FLAT_RATE_DAYS = 550
MAX_PERIOD_DAYS = 1827
MAX_DAYS_TO_START = 731


def check_terms(case: Case) -> Iterator[Finding]:
    exposure = case.facts.get("exposure", {})
    amount = exposure.get("amount")
    if amount is None:
        yield build_finding(
            "AMOUNT_UNKNOWN", _("The amount at risk is not known."), blocking=True, subject="exposure.amount"
        )
    elif exposure.get("mismatch"):
        message = _("The quoted, scheduled and stated values disagree. The greatest, %(amount)s, was used.")
        subject = format_subject({"exposure.amount": amount}, converted=has_foreign_currency(case))
        yield build_finding(
            "VALUES_DISAGREE", message, blocking=False, subject=subject, amount=format_money(amount, case.currency)
        )
    yield from _check_period(case)

    quotation = case.facts.get("quotation", {})
    terms = quotation.get("asQuoted", quotation)
    sum_insured, premium, deductible = terms.get("sumInsured"), terms.get("premium"), terms.get("deductible")
    is_converted = sum_insured is None and has_foreign_currency(case)
    if sum_insured is None:
        sum_insured, premium, deductible = amount, quotation.get("premium"), quotation.get("deductible")
    if "premium" not in terms:
        yield build_finding(
            "NOT_PRICED", _("There is no premium to check yet."), blocking=False, subject="quotation.premium"
        )
    if not sum_insured:
        return

    days = case.facts.get("policy", {}).get("periodDays")
    premium_subject = format_subject(
        {"premium": premium, "sumInsured": sum_insured, "periodDays": days}, converted=is_converted
    )
    deductible_subject = format_subject({"deductible": deductible, "sumInsured": sum_insured}, converted=is_converted)
    if premium is not None and premium >= sum_insured:
        message = _("The premium is not below the sum insured.")
        yield build_finding("PREMIUM_ABOVE_COVER", message, blocking=True, subject=premium_subject)
    elif premium is not None and premium > sum_insured * MAX_RATE:
        message = _("The premium is over a quarter of the sum insured.")
        yield build_finding("PREMIUM_IMPLAUSIBLE", message, blocking=True, subject=premium_subject)
    elif amount and "premium" in quotation and quotation["premium"] < amount * MIN_ANNUAL_RATE * (days or 365) / 366:
        message = _("The premium is below 0.1‰ a year of the amount at risk.")
        subject = f"{premium_subject},{format_subject({'amount': amount}, converted=has_foreign_currency(case))}"
        yield build_finding("PREMIUM_IMPLAUSIBLE", message, blocking=True, subject=subject)
    if deductible is not None and deductible >= sum_insured:
        message = _("The deductible is not below the sum insured.")
        yield build_finding("DEDUCTIBLE_ABOVE_COVER", message, blocking=True, subject=deductible_subject)
    elif deductible is not None and deductible > sum_insured * HIGH_DEDUCTIBLE_RATIO:
        message = _("The deductible is over a quarter of the sum insured.")
        yield build_finding("HIGH_DEDUCTIBLE", message, blocking=False, subject=deductible_subject)
    if premium is not None and "rate" in quotation:
        currency = quotation["currency"] if "sumInsured" in terms else case.currency
        subject = f"{premium_subject},{format_subject({'rate': quotation['rate']})}"
        yield from _check_premium(premium, sum_insured * quotation["rate"], days, currency, subject)


def _check_period(case: Case) -> Iterator[Finding]:
    policy = case.facts.get("policy", {})
    days, start_date = policy.get("periodDays"), policy.get("startDate")
    max_days = MAX_FLAT_RATE_DAYS if case.facts.get("quotation", {}).get("rate") is None else MAX_PERIOD_DAYS
    if days is not None and not 0 < days <= max_days:
        message = _("A period of %(days)s days is implausible for these terms.")
        yield build_finding(
            "PERIOD_IMPLAUSIBLE", message, blocking=True, subject=f"policy.periodDays={days}", days=days
        )
    if policy.get("daysToStart", 0) > MAX_DAYS_TO_START:
        message = _("The period starts more than two years from now.")
        yield build_finding("PERIOD_IMPLAUSIBLE", message, blocking=True, subject=f"policy.startDate={start_date}")


def _check_premium(
    premium: Decimal, annual_premium: Decimal, days: int | None, currency: str, subject: str
) -> Iterator[Finding]:
    # The rate may be for the period, or for a year and charged pro rata.
    expected_premiums = (
        [annual_premium, annual_premium * Decimal(days) / 365] if days and abs(days - 365) > 1 else [annual_premium]
    )
    if days and days > MAX_FLAT_RATE_DAYS:
        del expected_premiums[0]
    if any(abs(premium - expected) <= max(expected * ROUNDING_TOLERANCE, Decimal(1)) for expected in expected_premiums):
        return
    min_premium: Decimal = min(expected_premiums) * MIN_PREMIUM_RATIO
    max_premium: Decimal = max(expected_premiums) * MAX_PREMIUM_RATIO
    yield build_finding(
        "PREMIUM_DISAGREES_WITH_RATE",
        _("The premium is %(premium)s, but the rate on the sum insured gives %(expected)s."),
        blocking=not min_premium <= premium <= max_premium,
        subject=subject,
        premium=format_money(premium, currency),
        expected=format_money(expected_premiums[0], currency),
    )
