"""Facts that are missing, contradictory or too old. These block whether or not a rule guards them with `has()`."""

import re
from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from underwriting.book.allocation import ANY_ZONE
from underwriting.book.vocabulary import Rating
from underwriting.evaluations.case import Case
from underwriting.evaluations.checks.finding import build_finding, format_subject, has_foreign_currency
from underwriting.evaluations.fact_formatting import get_fact_label
from underwriting.evaluations.fact_paths import get_fact
from underwriting.evaluations.records import Finding
from underwriting.geo.keys import strip_legal_form
from underwriting.geo.placeholders import is_placeholder

MAX_SURVEY_AGE_DAYS = 1095
# A manually entered total of paid losses is often rounded up.
ENTERED_PAID_LOSS_TOLERANCE = Decimal("1.1")
ZONE_COMPARISON = re.compile(r"(?<!has\()accumulation\.zone")


def check_plausibility(case: Case) -> Iterator[Finding]:
    for check in (_check_insured, _check_survey, _check_hazards, _check_history, _check_accumulation):
        yield from check(case)


def _check_insured(case: Case) -> Iterator[Finding]:
    insured_name = case.facts.get("policy", {}).get("insuredName", "")
    if is_placeholder(strip_legal_form(insured_name)):
        yield build_finding(
            "INSURED_UNKNOWN", _("The insured is not named."), blocking=True, subject="policy.insuredName"
        )
    if case.facts.get("clearance", {}).get("renewsOtherInsured"):
        message = _("The policy that this one renews does not name the same insured.")
        yield build_finding("RENEWAL_OF_OTHER_INSURED", message, blocking=True, subject="clearance.renewsOtherInsured")


def _check_survey(case: Case) -> Iterator[Finding]:
    survey = case.facts.get("survey", {})
    survey_date, age_days = survey.get("surveyDate"), survey.get("ageDays")
    if survey_date and (age_days is None or age_days > MAX_SURVEY_AGE_DAYS):
        message = _("The survey is dated %(date)s, which is not within the last three years.")
        subject = f"survey.surveyDate={survey_date}"
        yield build_finding("SURVEY_OUT_OF_DATE", message, blocking=True, subject=subject, date=survey_date)


def _check_hazards(case: Case) -> Iterator[Finding]:
    unconfirmed = str(case.facts.get("disaster", {}).get("unconfirmedRatings", ""))
    for peril, rating in re.findall(r"(\w+)=(\w+)", unconfirmed):
        yield build_finding(
            "HAZARD_UNCONFIRMED",
            _("%(peril)s: a location cannot be told apart from an area that is rated %(rating)s."),
            blocking=True,
            subject=f"disaster.{peril}={rating}",
            peril=get_fact_label(f"disaster.{peril}"),
            rating=Rating(rating).label,
        )


def _check_history(case: Case) -> Iterator[Finding]:
    history = case.facts.get("history", {})
    if history.get("itemised") or history.get("mismatch"):
        for path in ("history.claimCountThreeYears", "history.largestLoss"):
            if get_fact(case.facts, path) is None:
                message = _("The recorded losses leave this unknown: %(fact)s.")
                yield build_finding("LOSSES_UNKNOWN", message, blocking=True, subject=path, fact=get_fact_label(path))
    for name, loss_run_value, tolerance in (
        ("claimCountThreeYears", history.get("claimCountThreeYears"), Decimal(1)),
        ("paidLossThreeYears", history.get("paidLossThreeYears"), ENTERED_PAID_LOSS_TOLERANCE),
    ):
        entered_value = history.get("typed", {}).get(name)
        if entered_value and loss_run_value is not None and entered_value > loss_run_value * tolerance:
            message = _("The typed history has more than the loss run lists: %(fact)s.")
            subject = format_subject({f"history.typed.{name}": entered_value}, converted=has_foreign_currency(case))
            fact = get_fact_label(f"history.{name}")
            yield build_finding("LOSSES_NOT_LISTED", message, blocking=True, subject=subject, fact=fact)


def _check_accumulation(case: Case) -> Iterator[Finding]:
    rules = case.rule_set.compiled.rules if case.rule_set else ()
    if not any(path.startswith("accumulation.") for rule in rules for path in rule.reads):
        return
    accumulation = case.facts.get("accumulation", {})
    if accumulation.get("policyCount") and accumulation.get("total") is None:
        message = _("The accumulation with bound business is not known.")
        yield build_finding("ACCUMULATION_UNKNOWN", message, blocking=True, subject="accumulation.total")
    if accumulation.get("zone") == ANY_ZONE and any(ZONE_COMPARISON.search(rule.when) for rule in rules):
        message = _("A rule applies to particular zones, and the zone of this risk is not known.")
        yield build_finding("ACCUMULATION_UNKNOWN", message, blocking=True, subject="accumulation.zone")
