"""Adverse facts that no rule covered.

A severe fact that no rule reads refers the case. A fact that a rule read without hitting is within the insurer's
appetite, so its finding is only advisory.
"""

import re
from collections.abc import Iterator
from decimal import Decimal

from django.utils.translation import gettext as _

from underwriting.book.vocabulary import FireProtection, Rating
from underwriting.evaluations.case import Case
from underwriting.evaluations.checks.finding import build_finding, format_subject, has_foreign_currency, hash_text
from underwriting.evaluations.checks.plausibility import check_plausibility
from underwriting.evaluations.fact_formatting import get_fact_label, get_hazard_ratings
from underwriting.evaluations.fact_paths import get_fact
from underwriting.evaluations.records import Finding

SEVERE_RATINGS = (Rating.RED, Rating.EXTREME)
WEAK_PROTECTION = (FireProtection.POOR, FireProtection.CRITICAL_DEFECT, FireProtection.MISSING)
LARGE_LOSS_SHARE = Decimal("0.5")
LOW_VALUE_PER_SQ_FT = 10
DECLINED = re.compile(r"\b(reject|declin|refus|non-?renew)|拒保|拒绝|不予承保", re.IGNORECASE)

# Description, subject, whether it is severe, and the prefixes of the fact paths through which a rule could cover it.
AdverseFact = tuple[str, str, bool, tuple[str, ...]]


def check_risk(case: Case) -> Iterator[Finding]:
    read_paths = case.rule_set.compiled.reads if case.rule_set else frozenset()
    hit_paths = {path for rule_hit in case.rules.hits for path in rule_hit.reads}
    for description, subject, is_severe, prefixes in (
        *_iter_adverse_hazards(case),
        *_iter_adverse_survey_facts(case),
        *_iter_adverse_history_facts(case),
        *_iter_adverse_submission_facts(case),
    ):
        if not any(path.startswith(prefixes) for path in hit_paths):
            is_unread = not any(path.startswith(prefixes) for path in read_paths)
            message = _("%(fact)s No rule looks at this.") if is_unread else _("%(fact)s No rule hit on this.")
            yield build_finding(
                "UNCOVERED_RISK", message, blocking=is_severe and is_unread, subject=subject, fact=description
            )
    yield from check_plausibility(case)


def _iter_adverse_hazards(case: Case) -> Iterator[AdverseFact]:
    for peril, rating in get_hazard_ratings(case.facts).items():
        if rating == Rating.HIGH or rating in SEVERE_RATINGS:
            path = f"disaster.{peril}"
            description = _("%(peril)s: rated %(rating)s.") % {
                "peril": get_fact_label(path),
                "rating": Rating(rating).label,
            }
            yield description, f"{path}={rating}", rating in SEVERE_RATINGS, (path, f"location.hazard.{peril}")


def _iter_adverse_survey_facts(case: Case) -> Iterator[AdverseFact]:
    survey = case.facts.get("survey", {})
    if (status := survey.get("fireProtectionStatus", "")) in WEAK_PROTECTION:
        path = "survey.fireProtectionStatus"
        description = _("Fire protection: %(status)s.") % {"status": FireProtection(status).label}
        yield description, f"{path}={status}", True, (path,)
    if survey.get("drainageRemediationCompleted") is False:
        path = "survey.drainageRemediationCompleted"
        yield _("The drainage remediation is unfinished."), f"{path}=false", True, (path,)
    # If a rule hit on a survey fact, that defect is usually the open issue, so do not report it twice.
    has_survey_hit = any(path.startswith("survey.") for hit in case.rules.hits for path in hit.reads)
    issues = [] if has_survey_hit else survey.get("openIssues", [])
    for number, issue in enumerate(issues, 1):
        description = _("Survey issue %(number)s of %(count)s is open.") % {"number": number, "count": len(issues)}
        yield description, f"survey.openIssues={hash_text(issue)}", True, ("survey.openIssue",)


def _format_fact(case: Case, path: str, value: Decimal | int) -> str:
    """Return the subject for `value`, which is at `path` and depends on exchange rates."""
    return format_subject({path: value}, converted=has_foreign_currency(case))


def _iter_adverse_history_facts(case: Case) -> Iterator[AdverseFact]:
    history = case.facts.get("history", {})
    loss_paths = ("history.largestLoss", "history.paidLoss", "history.incurred", "history.lossRatio")
    largest_loss, amount = history.get("largestLoss"), case.facts.get("exposure", {}).get("amount")
    if largest_loss and amount and largest_loss >= amount * LARGE_LOSS_SHARE:
        subject = _format_fact(case, "history.largestLoss", largest_loss)
        yield _("A past loss came to half the amount at risk or more."), subject, True, loss_paths
    elif (loss_ratio := history.get("lossRatioThreeYears", 0)) > 1:
        subject = _format_fact(case, "history.lossRatioThreeYears", loss_ratio)
        yield _("Losses over three years exceed the premium."), subject, False, (*loss_paths, "history.claimCount")
    if (claim_count := history.get("claimCountThreeYears", 0)) >= 2:
        subject = format_subject({"history.claimCountThreeYears": claim_count})
        yield _("There were repeated claims in three years."), subject, False, ("history.claimCount",)
    for decision in filter(DECLINED.search, history.get("priorDecisions", ())):
        path = "history.priorDecisions"
        yield _("The history mentions an earlier refusal of cover."), f"{path}={hash_text(decision)}", True, (path,)
    if history.get("mismatch"):
        path = "history.mismatch"
        yield _("The typed history disagrees with the loss run, which was used."), f"{path}=true", False, (path,)


def _iter_adverse_submission_facts(case: Case) -> Iterator[AdverseFact]:
    lowest_value_per_sq_ft = case.facts.get("locations", {}).get("lowestValuePerSqFt")
    if lowest_value_per_sq_ft is not None and lowest_value_per_sq_ft < LOW_VALUE_PER_SQ_FT:
        description = _("A building is valued at only %(value)s a square foot.") % {
            "value": f"{case.currency} {lowest_value_per_sq_ft}"
        }
        subject = _format_fact(case, "locations.lowestValuePerSqFt", lowest_value_per_sq_ft)
        yield description, subject, False, ("locations.lowestValuePer", "location.valuePer")
    if paths := [path for path in ("clearance.sameInsured", "clearance.sameAddress") if get_fact(case.facts, path)]:
        yield _("Another live submission has the same insured or address."), ",".join(paths), False, ("clearance.",)
