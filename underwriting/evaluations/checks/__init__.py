"""The five checks on a `Case`. A blocking finding refers the case; an advisory one does not affect the decision."""

import logging
from collections.abc import Callable, Iterable

from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from underwriting.evaluations.case import Case
from underwriting.evaluations.checks import risk, sources, terms
from underwriting.evaluations.checks.finding import CheckInputUnavailable, build_finding
from underwriting.evaluations.records import Check, Finding

logger = logging.getLogger(__name__)

CHECKS: dict[str, Callable[[Case], Iterable[Finding]]] = {
    "EVIDENCE": sources.check_evidence,
    "RULE": sources.check_rule,
    "RISK": risk.check_risk,
    "TERMS": terms.check_terms,
    "CONSISTENCY": sources.check_consistency,
}
LABELS = {
    "EVIDENCE": _("Evidence"),
    "RULE": _("Rule"),
    "RISK": _("Risk"),
    "TERMS": _("Terms"),
    "CONSISTENCY": _("Consistency"),
}
STATUSES = {"PASSED": _("Passed"), "ADVISORY": _("Advisory"), "BLOCKED": _("Blocked"), "FAILED": _("Could not run")}


def run_checks(case: Case) -> list[Check]:
    return [_run_check(name, case) for name in CHECKS]


def _run_check(name: str, case: Case) -> Check:
    try:
        findings = list(CHECKS[name](case))
    except Exception as error:
        if not isinstance(error, CheckInputUnavailable):
            logger.exception("The %s check raised an error", name)
        message = gettext("The check “%(name)s” could not run.")
        failure = build_finding("CHECK_FAILED", message, blocking=True, subject=name, name=LABELS[name])
        return Check(name, "FAILED", [failure])
    if any(result.blocking for result in findings):
        return Check(name, "BLOCKED", findings)
    return Check(name, "ADVISORY" if findings else "PASSED", findings)
