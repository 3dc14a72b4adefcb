"""Calculation of what an approval would commit the insurer to."""

from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _

from common.errors import Invalid
from governance.models import User
from reviews.authority import check_authority
from reviews.countersignature_rules import find_countersign_reasons
from reviews.results import Results, find_worsened, get_displayed_results, get_stored_rule_results
from reviews.submission_state import SubmissionState
from reviews.terms import TermChanges, Terms, drop_unset_terms
from reviews.vocabulary import TERMS, Outcome, PreconditionFailure


@dataclass(frozen=True)
class Approval:
    changes: TermChanges
    before: Terms
    after: Terms
    amount: Decimal | None  # In the currency of the signer's limit.
    authority_failure: PreconditionFailure | None
    worsened_by_terms: list[str]  # One description per worsened result.
    accepted: Results
    countersign_reasons: list[str]


def build_approval(signer: User, submission: SubmissionState, outcome: str, terms: TermChanges) -> Approval:
    before = submission.get_terms()
    changes = _validate_term_changes(submission, outcome, terms)
    # The signer accepts the results that the evaluation displayed and those that their own term changes cause. Results
    # that have worsened independently, such as accumulation, were not displayed, so they stay unaccepted and binding
    # refuses them.
    displayed_results = get_displayed_results(submission.evaluation)
    worsened_by_terms = (
        find_worsened(displayed_results, find_worsened(submission.get_results(), submission.get_results(changes)))
        if changes
        else {}
    )
    return Approval(
        changes=changes,
        before=before,
        after=submission.get_terms(changes),
        amount=submission.get_amount(signer.authority_currency, changes),
        authority_failure=check_authority(signer, submission, changes),
        worsened_by_terms=submission.describe_results(worsened_by_terms, changes) if worsened_by_terms else [],
        # Store rule codes only: the displayed subjects can be derived from the evaluation, and a schedule can have very
        # many.
        accepted=get_stored_rule_results(submission.evaluation.record) | worsened_by_terms,
        countersign_reasons=find_countersign_reasons(
            signer, submission, displayed_results | worsened_by_terms, changes
        ),
    )


def _validate_term_changes(submission: SubmissionState, outcome: str, terms: TermChanges) -> TermChanges:
    before, requested = submission.get_terms(), drop_unset_terms(terms)
    errors = {}
    # A quotation without amounts may take any currency. Otherwise a currency change would reinterpret the existing
    # amounts.
    if requested.get("currency", before.currency) != before.currency and any(before.amounts.values()):
        message = _("Give the terms in the quotation's currency, %(currency)s.")
        errors["currency"] = message % {"currency": before.currency}
    after = submission.get_terms(requested)
    changes = after.diff(before)
    for name in changes.keys() & TERMS.keys():
        if outcome == Outcome.APPROVED and before.amounts[name] is not None:
            errors[name] = _("This differs from the quotation. To change it, approve with changes.")
        elif (after.amounts[name] or 0) <= 0 and name != "deductible":
            errors[name] = _("This must be more than zero.")
    if changes and after.sum_insured:
        for name in ("premium", "deductible"):
            if (after.amounts[name] or 0) >= after.sum_insured:
                errors[name] = _("This must be less than the sum insured.")
    if errors:
        raise Invalid.from_field_errors({"terms": errors})
    return changes
