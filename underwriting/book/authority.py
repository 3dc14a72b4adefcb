"""Comparing an amount at risk with a user's authority limit."""

from decimal import Decimal

from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Forbidden
from common.formatting import format_money
from governance import desk
from governance.models import User
from underwriting.book.exposure import compute_amount_at_risk
from underwriting.book.models import Policy
from underwriting.book.rates import Rates
from underwriting.book.rows import STORED_SOURCES, read_rows
from underwriting.book.summaries import decode_schedule


def describe_excess(user: User, amount: Decimal | None) -> str | None:
    """Return why `amount`, in the currency of the limit of `user`, is beyond their authority, or None."""
    currency = user.authority_currency
    if amount is None:
        message = _("The amount at risk is not known in %(currency)s, so %(name)s has no authority for it.")
        return message % {"currency": currency, "name": user}
    if amount > user.authority_limit:
        message = _("The amount at risk, %(amount)s, is above the limit of %(name)s, which is %(limit)s.")
        details = {
            "amount": format_money(amount, currency),
            "name": user,
            "limit": format_money(user.authority_limit, currency),
        }
        return message % details
    return None


def require_authority(actor: User, policy: Policy) -> None:
    """Raise `Forbidden` unless `actor` is the operator, or their limit covers the stored values of `policy`."""
    if actor.is_system:
        return
    today, [row] = timezone.localdate(), read_rows([policy.pk], STORED_SOURCES)
    schedule = decode_schedule(row.schedule) if row.schedule else None

    def get_amount(currency: str) -> Decimal | None:
        return compute_amount_at_risk(row, schedule, Rates(currency, today).convert, desk.get_currency())[0]

    amount = get_amount(actor.authority_currency)
    if amount is None and (desk_amount := get_amount(desk.get_currency())) is not None:
        amount = Rates(actor.authority_currency, today).convert(desk_amount, desk.get_currency())
    if message := describe_excess(actor, amount):
        raise Forbidden("AUTHORITY_EXCEEDED", message)
