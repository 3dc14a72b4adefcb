"""Template filters and tags that format codes and amounts as labels and badges."""

from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

from django import template
from django.db.models import TextChoices
from django.forms import BoundField, Form
from django.utils import timezone
from django.utils.text import capfirst
from django.utils.timesince import timesince
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common import formatting
from governance import tracing
from governance.admin import base
from governance.masking import mask_for_reader
from governance.models import User
from governance.roles import Perm
from knowledge.queries import build_passage_url
from reviews.models import QueueEntry
from reviews.terms import Terms
from reviews.vocabulary import TERMS, CountersignReason, DeliveryStatus, Outcome, State
from underwriting.book.vocabulary import LossStatus
from underwriting.evaluations import checks
from underwriting.evaluations.explanation import format_citation
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.traces import Step, TraceStatus
from underwriting.rules.decisions import Decision, RiskLevel

register = template.Library()

_ENUMS: list[type[TextChoices]] = [
    Decision,
    RiskLevel,
    Step,
    DeliveryStatus,
    TraceStatus,
    Outcome,
    State,
    CountersignReason,
    LossStatus,
]
_LABELS = {
    **checks.STATUSES,
    **checks.LABELS,
    **{code: label for enum in _ENUMS for code, label in enum.choices},
    "GET_POLICY": gettext_lazy("Policy"),
    "GET_QUOTATION": gettext_lazy("Quotation"),
    "GET_UNDERWRITING_HISTORY": gettext_lazy("Claims history"),
    "GET_SURVEY_REPORT": gettext_lazy("Survey"),
    "GET_DISASTER_RISK": gettext_lazy("Hazards"),
    "VALIDATE_RULES": gettext_lazy("Rules"),
    "UNDETERMINED": gettext_lazy("Could not be tested"),
    "STABLE": gettext_lazy("Nothing has changed"),
    "SOURCE_DRIFT": gettext_lazy("Same recommendation, changed sources"),
    "DECISION_DRIFT": gettext_lazy("The recommendation has changed"),
    "HAZARD_SOURCE_UNAVAILABLE": gettext_lazy("Hazard source failed"),
    "KNOWLEDGE_UNAVAILABLE": gettext_lazy("Guideline search failed"),
    "MODEL_FALLBACK": gettext_lazy("No acceptable model answer"),
}
_CODES_BY_TONE = {
    "good": "LOW SUCCESS PASSED APPROVED APPROVED_WITH_CHANGES BOUND DELIVERED STABLE",
    "warn": "MEDIUM DEGRADED BLOCKED ESCALATED TO_COUNTERSIGN SOURCE_DRIFT",
    "bad": "HIGH CRITICAL FAILED REJECTED DECISION_DRIFT",
    "info": "ADVISORY MORE_INFORMATION_REQUIRED AWAITING_INFORMATION PENDING",
}
_TONE_BY_CODE = {code: name for name, codes in _CODES_BY_TONE.items() for code in codes.split()}
_TONE_BY_CODE |= {decision.value: decision.tone for decision in Decision}

register.filter("citation", format_citation)
register.filter("passage_url", build_passage_url)
register.filter("listed", formatting.join_list)


@register.filter
def url(target: Any, view: str = "change") -> str:
    # Unfold loads every tag library while `base` is still being imported, so this cannot be registered directly.
    return base.build_admin_url(target, view)


@register.filter
def words(code: str) -> str:
    return str(_LABELS.get(code, code))


@register.filter
def tone(code: str) -> str:
    return _TONE_BY_CODE.get(code, "neutral")


@register.filter
def badge(code: str) -> str:
    return base.render_badge(words(code), tone(code))


@register.filter
def money(amount: Decimal | int | None, currency: str) -> str:
    return _("unknown") if amount is None or amount == "" else formatting.format_money(amount, currency)


@register.filter
def score(case: Evaluation | QueueEntry) -> str:
    """Format the risk score of `case`, as a range if any rule is undetermined."""
    low, high = case.risk_score, case.worst_score
    return str(low) if low == high else f"{low}\N{EN DASH}{high}"


@register.filter
def span(value: timedelta | datetime) -> str:
    """Format a duration, or the time since a datetime, in its largest unit."""
    now = timezone.now()
    start = now - value if isinstance(value, timedelta) else value
    return _("under a minute") if now - start < timedelta(minutes=1) else timesince(start, now, depth=1)


@register.filter
def is_past(day: date) -> bool:
    return day < timezone.localdate()


@register.filter
def private(text: object, user: User) -> object:
    return mask_for_reader(user, text)


@register.filter
def can(user: User, perm: str) -> bool:
    return user.can(Perm[perm])


class TermRow(NamedTuple):
    label: str
    before: str
    after: str
    quoted: bool
    changed: bool
    field: BoundField | None


@register.simple_tag
def term_rows(before: Terms | None, after: Terms | None, form: Form | None = None) -> list[TermRow]:
    empty_terms = Terms(currency="")
    before, after = before or empty_terms, after or empty_terms
    return [
        TermRow(
            label=str(label),
            before=money(before.amounts[name], before.currency),
            after=money(after.amounts[name], after.currency),
            quoted=before.amounts[name] is not None,
            changed=before.amounts[name] != after.amounts[name],
            field=form[name] if form else None,
        )
        for name, label in TERMS.items()
    ]


@register.simple_tag(takes_context=True)
def list_title(context: template.Context) -> str:
    """Return the menu title of the changelist of the page's model."""
    options = context["opts"]
    link = base.build_admin_url(options.model, "changelist")
    items = (item for group in context.get("sidebar_navigation") or () for item in group["items"])
    return str(next((item["title"] for item in items if item["link"] == link), capfirst(options.verbose_name_plural)))


@register.simple_tag
def trace_id() -> str:
    return tracing.trace_id.get()
