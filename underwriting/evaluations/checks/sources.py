"""Checks on the sources of a recommendation: passages, cited guidelines and past decisions."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from underwriting.evaluations.case import Case
from underwriting.evaluations.checks.finding import CheckInputUnavailable, build_finding
from underwriting.evaluations.records import Finding
from underwriting.rules.decisions import Decision


def check_evidence(case: Case) -> Iterator[Finding]:
    if case.published_guidelines is None:
        raise CheckInputUnavailable
    if not case.evidence:
        message = _("No published guideline is relevant to this risk.")
        yield build_finding("NO_EVIDENCE", message, blocking=True, subject="evidence")
        return
    supported_codes = {code for passage in case.evidence for code in passage.supports}
    for hit in case.rules.hits:
        if hit.code not in supported_codes:
            message = _("No published passage supports rule %(rule)s.")
            yield build_finding(
                "UNSUPPORTED_HIT", message, blocking=hit.decision != Decision.APPROVE, subject=hit.code, rule=hit.code
            )


def check_rule(case: Case) -> Iterator[Finding]:
    if case.published_guidelines is None:
        raise CheckInputUnavailable
    if case.rule_set is None:
        return
    compiled = case.rule_set.compiled
    applied_guidelines = {compiled.guideline, *(hit.guideline for hit in case.rules.hits)}
    for guideline in sorted(compiled.guidelines.difference(case.published_guidelines)):
        message = _("The rule set cites guideline %(guideline)s, which is not published.")
        yield build_finding(
            "GUIDELINE_NOT_PUBLISHED",
            message,
            blocking=guideline in applied_guidelines,
            subject=guideline,
            guideline=guideline,
        )


def check_consistency(case: Case) -> Iterator[Finding]:
    if case.precedents is None:
        raise CheckInputUnavailable
    if case.precedents:
        # Precedents may belong to another team, so the finding neither names nor counts them.
        yield build_finding(
            "DECIDED_OTHERWISE", _("People have decided similar risks otherwise."), blocking=False, subject="precedents"
        )
