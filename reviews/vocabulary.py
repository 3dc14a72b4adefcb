"""Enumerations of review outcomes and case states."""

from typing import TYPE_CHECKING, Any, NamedTuple

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from common.errors import Conflict, DeskError, Forbidden, Unavailable
from underwriting.rules.decisions import Decision

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


class Outcome(TextChoices):
    APPROVED = "APPROVED", _("Approved")
    APPROVED_WITH_CHANGES = "APPROVED_WITH_CHANGES", _("Approved with changes")
    REJECTED = "REJECTED", _("Rejected")
    MORE_INFORMATION_REQUIRED = "MORE_INFORMATION_REQUIRED", _("More information required")
    ESCALATED = "ESCALATED", _("Escalated")


APPROVAL_OUTCOMES = (Outcome.APPROVED.value, Outcome.APPROVED_WITH_CHANGES.value)
FINAL_OUTCOMES = (*APPROVAL_OUTCOMES, Outcome.REJECTED.value)


class Relationship(TextChoices):
    CONFIRMED = "CONFIRMED", _("Confirmed the recommendation")
    OVERRIDDEN = "OVERRIDDEN", _("Overrode the recommendation")
    RESOLVED_MANUAL_REVIEW = "RESOLVED_MANUAL_REVIEW", _("Resolved the referral")
    CONTINUED_MANUAL_REVIEW = "CONTINUED_MANUAL_REVIEW", _("Kept the case open")


def get_relationship(outcome: str, decision: str) -> Relationship:
    if outcome not in FINAL_OUTCOMES:
        return Relationship.CONTINUED_MANUAL_REVIEW
    if decision == Decision.MANUAL_REVIEW:
        return Relationship.RESOLVED_MANUAL_REVIEW
    agrees = (outcome in APPROVAL_OUTCOMES) == (decision == Decision.APPROVE)
    return Relationship.CONFIRMED if agrees else Relationship.OVERRIDDEN


class CountersignReason(TextChoices):
    """Why an approval needs a countersignature."""

    REJECTED_BY_RULE = "REJECTED_BY_RULE", _("A rule has rejected this policy period.")
    REJECTED_BY_PERSON = "REJECTED_BY_PERSON", _("An underwriter has rejected this policy period.")
    RESUBMITTED = (
        "RESUBMITTED",
        _("This insured or address has been rejected for this period under another policy number."),
    )
    OWN_EDIT = "OWN_EDIT", _("The result would be worse without the signer's own changes.")
    OWN_SCHEDULE = "OWN_SCHEDULE", _("The signer's own changes brought the amount within their limit.")
    OWN_RATE = "OWN_RATE", _("The result depends on an exchange rate that the signer set.")
    BACKDATED = "BACKDATED", _("The period of insurance began too long ago.")
    KNOWN_LOSS = "KNOWN_LOSS", _("A known loss falls, or may fall, in the period of insurance.")


class State(TextChoices):
    TO_DECIDE = "TO_DECIDE", _("To decide")
    AWAITING_INFORMATION = "AWAITING_INFORMATION", _("Awaiting information")
    ESCALATED = "ESCALATED", _("Escalated")
    TO_COUNTERSIGN = "TO_COUNTERSIGN", _("To countersign")
    APPROVED = "APPROVED", _("Approved")
    REJECTED = "REJECTED", _("Rejected")
    BOUND = "BOUND", _("Bound")


UNDECIDED_STATES = (State.TO_DECIDE.value, State.AWAITING_INFORMATION.value, State.ESCALATED.value)
WAITING_STATES = (*UNDECIDED_STATES, State.TO_COUNTERSIGN.value)
# A case can be assigned until it is bound or rejected.
ASSIGNABLE_STATES = (*WAITING_STATES, State.APPROVED.value)


class ConditionKind(TextChoices):
    CONDITION = "CONDITION", _("Condition")
    INFORMATION = "INFORMATION", _("Information request")


class DeliveryStatus(TextChoices):
    NOT_CONFIGURED = "NOT_CONFIGURED", _("Not sent: no webhook is set up")
    PENDING = "PENDING", pgettext_lazy("delivery", "Waiting to be sent")
    DELIVERED = "DELIVERED", _("Delivered")
    FAILED = "FAILED", pgettext_lazy("delivery", "Failed")


# Labels of the terms that an approval may change, keyed by quotation fact name.
TERMS: dict[str, StrOrPromise] = {
    "sumInsured": _("Sum insured"),
    "premium": _("Premium"),
    "deductible": _("Deductible"),
}


class PreconditionFailure(NamedTuple):
    """The error code and message of one failed precondition."""

    code: str
    message: str

    def build_error(self, **extra: Any) -> DeskError:
        return _ERROR_CLASSES.get(self.code, Conflict)(self.code, self.message, **extra)


_ERROR_CLASSES: dict[str, type[DeskError]] = {
    "AUTHORITY_EXCEEDED": Forbidden,
    "FOUR_EYES_REQUIRED": Forbidden,
    "CRITICAL_TOOL_UNAVAILABLE": Unavailable,
}
