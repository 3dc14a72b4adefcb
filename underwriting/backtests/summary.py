"""Aggregation of a back-test's rows in Postgres."""

from collections import Counter
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import NamedTuple

from django.db import connection
from django.db.models import Count, Q, Sum

from common.structs import extend_record
from underwriting.evaluations.backtest_records import (
    AgreementCounts,
    BacktestAgreement,
    BacktestCell,
    BacktestFigures,
    BacktestRule,
    BacktestSummary,
)
from underwriting.evaluations.models import Backtest
from underwriting.rules.decisions import Decision

LOSS_YEARS = 3
PRICED = Q(premium__gt=0, losses__isnull=False)
TOTALS = {
    "policies": Count("*"),
    "total_premium": Sum("premium", default=0),
    "unpriced": Count("policy", filter=Q(premium=None)),
    "measured_premium": Sum("premium", filter=PRICED, default=0),
    "measured_losses": Sum("losses", filter=PRICED, default=0),
}
RULE_COUNTS_SQL = """
    SELECT rule, count(*) FROM (
        SELECT unnest({column}) AS rule FROM evaluations_backtestrow WHERE backtest_id = %s
    ) AS fired GROUP BY 1
"""


class DecisionGroup(NamedTuple):
    """`TOTALS` of the rows that share their decisions."""

    before: str
    after: str
    human: str
    policies: int
    total_premium: Decimal
    unpriced: int
    measured_premium: Decimal
    measured_losses: Decimal


def summarize_backtest(backtest: Backtest) -> BacktestSummary:
    groups = [DecisionGroup(*row) for row in backtest.rows.values_list("before", "after", "human").annotate(**TOTALS)]
    changed_groups = [group for group in groups if group.before != group.after]
    rules = _list_rule_counts(backtest)
    return BacktestSummary(
        policies=_count_policies(groups),
        changed=_count_policies(changed_groups),
        decisions={
            value: _count_policies(group for group in groups if group.after == value) for value in Decision.values
        },
        decisions_before={
            value: _count_policies(group for group in groups if group.before == value) for value in Decision.values
        },
        matrix=[_build_cell(groups, before, after) for before in Decision for after in Decision],
        book=_compute_figures(groups),
        moved=_compute_figures(changed_groups),
        rules=rules,
        never_fired=[rule.code for rule in rules if rule.hits == 0],
        agreement=BacktestAgreement(
            before=_count_agreement(groups, lambda group: group.before),
            after=_count_agreement(groups, lambda group: group.after),
        ),
    )


def _count_policies(groups: Iterable[DecisionGroup]) -> int:
    return sum(group.policies for group in groups)


def _build_cell(groups: list[DecisionGroup], before: Decision, after: Decision) -> BacktestCell:
    figures = _compute_figures([group for group in groups if (group.before, group.after) == (before, after)])
    return extend_record(figures, BacktestCell, before=before, after=after)


def _compute_figures(groups: list[DecisionGroup]) -> BacktestFigures:
    earned_premium = sum(group.measured_premium for group in groups) * LOSS_YEARS
    losses = Decimal(sum(group.measured_losses for group in groups))
    return BacktestFigures(
        policies=_count_policies(groups),
        premium=Decimal(sum(group.total_premium for group in groups)),
        without_premium=sum(group.unpriced for group in groups),
        loss_ratio=round(losses / earned_premium, 4) if earned_premium else None,
    )


def _count_agreement(groups: list[DecisionGroup], get_decision: Callable[[DecisionGroup], str]) -> AgreementCounts:
    decided = [group for group in groups if group.human]
    agreed = _count_policies(group for group in decided if get_decision(group) == group.human)
    referred = _count_policies(group for group in decided if get_decision(group) == Decision.MANUAL_REVIEW)
    total = _count_policies(decided)
    return AgreementCounts(decided=total, agreed=agreed, referred=referred, disagreed=total - agreed - referred)


def _list_rule_counts(backtest: Backtest) -> list[BacktestRule]:
    """Return the counts of the candidate's rules, then of the baseline's rules that it drops."""
    hits, undetermined, hits_before = (
        _count_rule_occurrences(backtest, column) for column in ("hits", "undetermined", "hits_before")
    )
    baseline_rules = backtest.baseline.compiled.rules if backtest.baseline else []
    before = {rule.code: hits_before[index] for index, rule in enumerate(baseline_rules)}
    candidate_counts = [
        BacktestRule(rule.code, hits[index], undetermined[index], before.pop(rule.code, None))
        for index, rule in enumerate(backtest.candidate.rules)
    ]
    return candidate_counts + [BacktestRule(code, None, None, count) for code, count in before.items()]


def _count_rule_occurrences(backtest: Backtest, column: str) -> Counter[int]:
    with connection.cursor() as cursor:
        cursor.execute(RULE_COUNTS_SQL.format(column=column), [backtest.pk])
        return Counter(dict(cursor.fetchall()))
