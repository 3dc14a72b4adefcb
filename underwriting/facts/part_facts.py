"""Facts taken directly from the manually entered parts of a policy. This runs for every row of a back-test."""

from typing import cast

from underwriting.book.allocation import is_same_insured_renewal
from underwriting.book.rows import Row
from underwriting.facts.context import FactContext
from underwriting.facts.part_copier import PartCopier
from underwriting.facts.types import ClearanceFacts, PolicyFacts, QuotationFacts, QuotedAmounts, SurveyFacts

_POLICY_COPIER, _QUOTATION_COPIER, _SURVEY_COPIER = map(PartCopier, ("policy", "quotation", "survey"))


def derive_policy_facts(row: Row, context: FactContext) -> PolicyFacts:
    facts: PolicyFacts = {}
    _POLICY_COPIER.copy(row, context, facts)
    facts["isRenewal"] = row.renewal_of_id is not None
    if start := row.start_date:
        facts["daysToStart"] = (start - context.today).days
    if end := row.end_date:
        facts["daysToEnd"] = (end - context.today).days
        if start:
            facts["periodDays"] = (end - start).days
    return facts


def derive_quotation_facts(row: Row, context: FactContext) -> QuotationFacts:
    if not row.has_quotation:
        return {}
    facts: QuotationFacts = {}
    _QUOTATION_COPIER.copy(row, context, facts)
    facts["currency"] = currency = row.currency or context.desk_currency
    if currency != context.currency:
        facts["asQuoted"] = cast("QuotedAmounts", _QUOTATION_COPIER.copy_amounts(row))
    return facts


def derive_survey_facts(row: Row, context: FactContext) -> SurveyFacts:
    facts: SurveyFacts = {}
    _SURVEY_COPIER.copy(row, context, facts)
    if row.open_issues is not None:
        facts["openIssueCount"] = len(row.open_issues)
    if row.survey_date and (age_days := context.get_age_days(row.survey_date)) is not None:
        facts["ageDays"] = age_days
    return facts


def derive_clearance_facts(row: Row, context: FactContext) -> ClearanceFacts:
    facts: ClearanceFacts = {}
    if row.same_insured is not None:
        facts["sameInsured"] = row.same_insured
    if row.same_address is not None:
        facts["sameAddress"] = row.same_address
    if row.renewal_of_id:
        facts["renewsOtherInsured"] = not is_same_insured_renewal(row)
    return facts
