"""Proposed decisions and their validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import msgspec
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Invalid
from governance.models import User
from reviews.actions.checks import validate_text
from reviews.actions.conditions import NewCondition
from reviews.models.review import MAX_COMMENT_LENGTH
from reviews.records import ProposedApproval, ProposedCondition
from reviews.terms import TermChanges, Terms, drop_unset_terms
from reviews.vocabulary import APPROVAL_OUTCOMES, Outcome

MAX_VALIDITY = timedelta(days=365)


@dataclass(frozen=True)
class Proposal:
    """An unrecorded decision. `terms` has sumInsured, premium or deductible, in the quotation's currency."""

    outcome: str
    comment: str
    conditions: Sequence[NewCondition] = ()
    terms: TermChanges = field(default_factory=TermChanges)
    valid_until: date | None = None
    assignee: User | None = None  # The target of an escalation.


def check_proposal(proposal: Proposal) -> None:
    validate_text("comment", proposal.comment, MAX_COMMENT_LENGTH)
    today, is_approval = timezone.localdate(), proposal.outcome in APPROVAL_OUTCOMES
    errors = {}
    if proposal.outcome not in Outcome.values:
        errors["outcome"] = _("This must be one of %(choices)s.") % {"choices": ", ".join(Outcome.values)}
    if not is_approval and drop_unset_terms(proposal.terms):
        errors["terms"] = _("Only an approval can set terms.")
    if proposal.outcome == Outcome.REJECTED and proposal.conditions:
        errors["conditions"] = _("A rejection cannot have conditions.")
    if proposal.assignee and proposal.outcome != Outcome.ESCALATED:
        errors["assignee"] = _("Only an escalation can name who takes the case.")
    if is_approval and proposal.valid_until and not today <= proposal.valid_until <= today + MAX_VALIDITY:
        errors["validUntil"] = _("This must be between today and a year from today.")
    if errors:
        raise Invalid.from_field_errors(errors)


def encode_proposal(proposal: Proposal, proposer: User, changes: TermChanges, currency: str) -> ProposedApproval:
    """Return the record of an approval that exceeded the authority of `proposer`, with `changes` in `currency`."""
    return ProposedApproval(
        proposed_by=proposer.username,
        outcome=Outcome(proposal.outcome),
        comment=proposal.comment.strip(),
        terms=msgspec.convert({**changes, "currency": currency}, Terms) if changes else None,
        valid_until=proposal.valid_until,
        conditions=[
            ProposedCondition(
                condition.text, (condition.owner or proposer).username, condition.due_date, condition.before_binding
            )
            for condition in proposal.conditions
        ],
    )
