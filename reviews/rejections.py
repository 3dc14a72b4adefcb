"""Queries for rejections of a risk in its period, under its own policy number or another."""

from datetime import datetime

from django.db.models import CharField, Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Cast

from governance.models import AuditEvent
from underwriting.book.models import Policy
from underwriting.book.queries import find_same_insured_or_address
from underwriting.book.vocabulary import Status
from underwriting.evaluations.models import Evaluation
from underwriting.rules.decisions import Decision

_RULE_REJECTIONS = Evaluation.objects.live().filter(decision=Decision.REJECT)
# Both a rejection review and a manual status change decline the policy. The audit log records both.
_DECLINE_EVENTS = AuditEvent.objects.filter(
    target_type=Policy._meta.label_lower, action__startswith="policy.status", detail__after=Status.DECLINED
)


def is_rejected_by_rule(policy: Policy) -> bool:
    return _RULE_REJECTIONS.filter(policy=policy).exists()


def is_rejected_by_user(policy: Policy, *, since: datetime | None = None) -> bool:
    events = _DECLINE_EVENTS.filter(target_id=str(policy.pk))
    return (events.filter(created_at__gt=since) if since else events).exists()


def find_related_rejections(policy: Policy) -> QuerySet[Policy]:
    """Return other rejected submissions of the risk of `policy`, in any team, whose period overlaps or is unknown."""
    linked = Policy.objects.filter(Q(pk=policy.renewal_of_id) | Q(renewal_of=policy)).values("pk")
    related_policies = Policy.objects.filter(pk__in=find_same_insured_or_address(policy).values("pk").union(linked))
    # A period that starts on the end date of another does not overlap it.
    if policy.start_date:
        related_policies = related_policies.exclude(end_date__lte=policy.start_date)
    if policy.end_date:
        related_policies = related_policies.exclude(start_date__gte=policy.end_date)
    return related_policies.filter(
        Exists(_RULE_REJECTIONS.filter(policy=OuterRef("pk")))
        | Exists(_DECLINE_EVENTS.filter(target_id=Cast(OuterRef("pk"), CharField())))
    )
