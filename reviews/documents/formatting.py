"""Formatting helpers that the report and the letters share."""

from decimal import Decimal

from django.db.models import TextChoices
from django.utils.translation import gettext as _

from common.formatting import format_money, format_with_note
from reviews.case_resources import Listing
from reviews.documents.blocks import Block, build_paragraph


def format_amount(value: object, currency: str, placeholder: str | None = None) -> str:
    if isinstance(value, Decimal | int):
        return format_money(value, currency)
    return _("Unknown") if placeholder is None else placeholder


def format_choice(choices: type[TextChoices], value: str | None) -> str:
    """Return the label of `value` with its code, so that a report in any language can be matched to an export."""
    return format_with_note(choices(value).label, value) if value else ""


def build_truncation_notice[Row](listing: Listing[Row]) -> Block:
    listed_count, count = len(listing.rows), listing.count
    message = _("This lists %(shown)d of %(count)d. The JSON export has them all.")
    return build_paragraph(message % {"shown": listed_count, "count": count} if listed_count < count else "")
