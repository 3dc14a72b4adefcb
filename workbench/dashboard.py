"""The home page's statistics, for the last twelve weeks of the actor's teams."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import msgspec
from django.db.models import Aggregate, Count, DurationField, Q, QuerySet
from django.db.models.functions import TruncDate
from django.utils import timezone
from django.utils.translation import gettext as _

from governance import desk
from governance.models import User
from reviews.models import Review
from reviews.vocabulary import FINAL_OUTCOMES, Outcome, Relationship
from underwriting.book.queries import list_largest_accumulations
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import list_evaluations
from underwriting.evaluations.records import Degradation
from underwriting.rules.decisions import Decision

WEEK_COUNT = 12
MAX_BARS = 6
# Degradation codes are read from each evaluation's JSON document, so the sample size is limited.
DEGRADED_SAMPLE = 200


@dataclass(frozen=True)
class Bar:
    label: str
    value: Decimal | int
    share: int | None  # The bar's length, as a percentage of the longest.
    complete: bool = True  # False if `value` is a lower bound.


@dataclass(frozen=True)
class Week:
    start: date
    total: int
    parts: list[tuple[str, int, int | None]]  # Each decision, its count, and its percentage of the largest week.


@dataclass(frozen=True)
class EvaluationFigures:
    evaluated: int
    failed: int
    degraded: int
    referral_rate: int | None
    recommendations: list[Bar]
    several_weeks: bool
    weeks: list[Week]


@dataclass(frozen=True)
class ReviewFigures:
    decided: int
    override_rate: int | None
    outcomes: list[Bar]
    waits: list[Bar]
    median_wait: timedelta | None


@dataclass(frozen=True)
class DashboardFigures:
    evaluations: EvaluationFigures
    reviews: ReviewFigures
    overridden_rules: list[Bar]
    causes: list[Bar]
    accumulations: list[Bar]
    currency: str
    degraded_sample: int = DEGRADED_SAMPLE


class Median(Aggregate):
    template = "percentile_cont(0.5) WITHIN GROUP (ORDER BY %(expressions)s)"


def _compute_percentage(part: Decimal | int, total: Decimal | int) -> int | None:
    return round(100 * part / total) if total else None


def _build_bars(values: Iterable[tuple[str, Decimal | int]]) -> list[Bar]:
    """Return a bar for each label and value, or none if every value is zero."""
    pairs = list(values)
    max_value = max((value for _label, value in pairs), default=0)
    return [Bar(label, value, _compute_percentage(value, max_value)) for label, value in pairs if max_value]


def build_dashboard(actor: User) -> DashboardFigures:
    today = timezone.localdate()
    start_date = today - timedelta(days=today.weekday(), weeks=WEEK_COUNT - 1)
    since = timezone.make_aware(datetime.combine(start_date, time.min))
    recent_evaluations = list_evaluations(actor).filter(created_at__gte=since, replayed_from=None)
    reviews = Review.objects.visible_to(actor).filter(reviewed_at__gte=since)
    zones = list_largest_accumulations(actor, currency=desk.get_currency(), limit=MAX_BARS)
    bars = _build_bars((zone["name"], zone["value"]) for zone in zones)
    return DashboardFigures(
        evaluations=_summarize_evaluations(recent_evaluations, start_date),
        reviews=_summarize_reviews(reviews),
        overridden_rules=_build_overridden_rule_bars(reviews),
        causes=_build_degradation_bars(recent_evaluations),
        accumulations=[replace(bar, complete=zone["complete"]) for zone, bar in zip(zones, bars, strict=False)],
        currency=desk.get_currency(),
    )


def _summarize_evaluations(recent_evaluations: QuerySet[Evaluation], start_date: date) -> EvaluationFigures:
    weeks: list[Counter[str]] = [Counter() for _week in range(WEEK_COUNT)]
    degraded = 0
    for day, decision, count, degraded_count in (
        recent_evaluations.values_list(TruncDate("created_at"), "decision")
        .annotate(count=Count("*"), impaired=Count("degraded", filter=Q(degraded=True)))
        .order_by()
    ):
        weeks[min((day - start_date).days // 7, WEEK_COUNT - 1)][decision] += count
        degraded += degraded_count
    failed = sum(week.pop("", 0) for week in weeks)
    max_week_total, total = max(week.total() for week in weeks), sum(week.total() for week in weeks)
    return EvaluationFigures(
        evaluated=total,
        failed=failed,
        degraded=degraded,
        referral_rate=_compute_percentage(sum(week[Decision.MANUAL_REVIEW] for week in weeks), total),
        recommendations=_build_bars((decision, sum(week[decision] for week in weeks)) for decision in Decision.values),
        several_weeks=sum(map(bool, weeks)) > 1,
        weeks=[
            Week(
                start=start_date + timedelta(weeks=index),
                total=week.total(),
                parts=[
                    (decision, week[decision], _compute_percentage(week[decision], max_week_total))
                    for decision in Decision.values
                ],
            )
            for index, week in enumerate(weeks)
        ],
    )


def _summarize_reviews(reviews: QuerySet[Review]) -> ReviewFigures:
    hour_ranges = {
        _("Under an hour"): (0, 1),
        _("Under a day"): (1, 24),
        _("One to three days"): (24, 72),
        _("Three to seven days"): (72, 168),
        _("Over a week"): (168, 10**6),
    }
    is_final = Q(outcome__in=FINAL_OUTCOMES)
    filters = {outcome: Q(outcome=outcome) for outcome in Outcome.values} | {
        "final": is_final,
        "overridden": Q(relationship=Relationship.OVERRIDDEN),
        **{
            f"from_{low}": is_final & Q(waited__gte=timedelta(hours=low), waited__lt=timedelta(hours=high))
            for low, high in hour_ranges.values()
        },
    }
    counts = reviews.aggregate(**{name: Count("outcome", filter=condition) for name, condition in filters.items()})
    return ReviewFigures(
        decided=counts["final"],
        override_rate=_compute_percentage(counts["overridden"], counts["final"]),
        outcomes=_build_bars((outcome, counts[outcome]) for outcome in Outcome.values),
        waits=_build_bars((label, counts[f"from_{low}"]) for label, (low, _high) in hour_ranges.items()),
        median_wait=reviews.filter(is_final).aggregate(median=Median("waited", output_field=DurationField()))["median"],
    )


def _build_overridden_rule_bars(reviews: QuerySet[Review]) -> list[Bar]:
    rules: Counter[str] = Counter()
    for codes, count in reviews.exclude(overridden_rules=[]).values_list("overridden_rules").annotate(count=Count("*")):
        rules.update(dict.fromkeys(codes, count))
    return _build_bars(rules.most_common(MAX_BARS))


def _build_degradation_bars(recent_evaluations: QuerySet[Evaluation]) -> list[Bar]:
    latest_ids = recent_evaluations.filter(degraded=True).order_by("-created_at").values("pk")[:DEGRADED_SAMPLE]
    degradation_lists = (
        Evaluation.objects.filter(pk__in=latest_ids).order_by().values_list("document__degradations", flat=True)
    )
    return _build_bars(
        Counter(
            degradation.code
            for stored in degradation_lists
            for degradation in msgspec.convert(stored, list[Degradation])
        ).most_common(MAX_BARS)
    )
