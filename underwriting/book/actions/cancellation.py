"""Cancelling a bound policy."""

from datetime import date, timedelta
from decimal import Decimal
from typing import NamedTuple

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Forbidden, Invalid
from governance import audit, desk
from governance.models import User
from governance.roles import Perm
from underwriting.book.actions.bound_values import rebuild_bound_values
from underwriting.book.actions.edits import lock_policy
from underwriting.book.actions.reverting import list_replaced_loss_days
from underwriting.book.actions.transitions import write_statuses
from underwriting.book.authority import require_authority
from underwriting.book.models import Cancellation, Loss, Policy
from underwriting.book.models.records import MAX_REASON_LENGTH
from underwriting.book.summaries import round_decimal
from underwriting.book.vocabulary import Status


class Refund(NamedTuple):
    """The return premium `amount` and its basis. An amount is None if the premium or the period is unknown."""

    currency: str
    premium: Decimal | None
    daily_rate: Decimal | None
    amount: Decimal | None


@transaction.atomic
def cancel_policy(*, actor: User, policy: Policy, effective_date: date, reason: str) -> Cancellation:
    """End the cover of the bound `policy` at the start of `effective_date`. It cannot be undone."""
    policy = lock_policy(actor, policy)
    if policy.status != Status.BOUND:
        message = _("Only a bound policy can be cancelled. The status of %(number)s is “%(status)s”.")
        raise Conflict("INVALID_POLICY_TRANSITION", message % {"number": policy, "status": policy.get_status_display()})
    require_authority(actor, policy)
    errors = {}
    if not 0 < len(reason.strip()) <= MAX_REASON_LENGTH:
        errors["reason"] = _("Give a reason of at most %(limit)s characters.") % {"limit": MAX_REASON_LENGTH}
    if date_problem := describe_invalid_date(policy, effective_date):
        errors["effectiveDate"] = date_problem
    if errors:
        raise Invalid.from_field_errors(errors)
    return record_cancellation(actor, policy, effective_date, reason.strip())


def describe_invalid_date(policy: Policy, effective_date: date) -> str | None:
    """Return why `effective_date` is out of range for `policy`, or None."""
    if policy.end_date and effective_date > policy.end_date:
        return _("The period of insurance ends on %(date)s.") % {"date": policy.end_date}
    # A policy can be cancelled before its inception, from any date on which the desk held it.
    earliest_date = min(policy.start_date or date.max, timezone.localdate(policy.created_at))
    if effective_date < earliest_date:
        return _("The effective date cannot be before %(date)s.") % {"date": earliest_date}
    return None


def _require_senior_if_retroactive(actor: User, policy: Policy, effective_date: date) -> None:
    """Raise `Forbidden` if `effective_date` is backdated or removes cover for a loss, unless `actor` is a senior."""
    if actor.is_system or actor.can(Perm.SUPERVISE):
        return
    today = timezone.localdate()
    if (today - effective_date).days > settings.BACKDATING_DAYS:
        message = _("Only a senior can cancel from a date more than %(days)s days ago.")
        raise Forbidden("AUTHORITY_EXCEEDED", message % {"days": settings.BACKDATING_DAYS})
    # The renewal's loss run may hold the claim, and a claim that `actor` has removed or redated still counts.
    losses = Loss.objects.filter(Q(policy=policy) | Q(policy__in=list(policy.renewals.values_list("pk", flat=True))))
    loss_dates = set(losses.values_list("loss_date", flat=True).distinct())
    loss_dates.update(day.on for day in list_replaced_loss_days(actor, policy))
    first_date, last_date = max(effective_date, policy.start_date or date.min), policy.end_date or date.max
    # A claim without a date may fall on any past day.
    if any(first_date <= loss_date <= last_date if loss_date else first_date < today for loss_date in loss_dates):
        raise Forbidden("AUTHORITY_EXCEEDED", _("Only a senior can cancel from a date on or before a recorded loss."))


def record_cancellation(actor: User, policy: Policy, effective_date: date | None, reason: str) -> Cancellation:
    """Cancel the locked, bound `policy`, by default from today. The caller has checked the authority of `actor`."""
    effective_date = effective_date or timezone.localdate()
    _require_senior_if_retroactive(actor, policy, effective_date)
    refund = compute_refund(policy, effective_date)
    cancellation = Cancellation.objects.create(
        policy=policy,
        effective_date=effective_date,
        reason=reason,
        return_premium=refund.amount,  # type: ignore[misc]
        currency=refund.currency,
        cancelled_by=actor,
    )
    write_statuses(actor, [(policy, Status.CANCELLED)], "policy.status_changed", reason=reason)
    rebuild_bound_values([policy.pk])
    audit.record_event(
        actor, "policy.cancelled", policy, effectiveDate=effective_date, returnPremium=cancellation.return_premium
    )
    return cancellation


def compute_refund(policy: Policy, effective_date: date) -> Refund:
    """Return the premium of `policy` pro rata for the days from `effective_date`."""
    quotation = getattr(policy, "quotation", None)
    currency, premium = (quotation and quotation.currency) or desk.get_currency(), quotation and quotation.premium
    start, end = policy.start_date, policy.end_date
    if premium is None or not (start and end):
        return Refund(currency, premium, None, None)
    # A period from 1 January to 1 January excludes its end date; one to 31 December includes it.
    exclusive_end = end if start.day == end.day and start < end else end + timedelta(days=1)
    unexpired_days = max((exclusive_end - max(effective_date, start)).days, 0)
    period_days = (exclusive_end - start).days
    return Refund(
        currency, premium, round_decimal(premium / period_days), round_decimal(premium * unexpired_days / period_days)
    )
