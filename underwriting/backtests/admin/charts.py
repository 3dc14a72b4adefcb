"""Table and bar chart data for a back-test's summary."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from django.utils.translation import gettext as _

from common.structs import extend_record
from underwriting.evaluations.backtest_records import AgreementCounts, BacktestCell, BacktestRule, BacktestSummary
from underwriting.rules.decisions import Decision


@dataclass(frozen=True)
class Segment:
    label: str
    tone: str
    count: int | None
    width: str


class RuleRow(BacktestRule, frozen=True):
    bar: Sequence[Segment]


@dataclass(frozen=True)
class Charts:
    decisions: list[Decision]
    matrix: list[tuple[Decision, list[BacktestCell]]]
    moves: list[BacktestCell]
    decision_bars: list[tuple[str, list[Segment]]]
    agreement_bars: list[tuple[str, list[Segment]]]
    rules: list[RuleRow]


def build_charts(summary: BacktestSummary) -> Charts:
    max_count = max(((rule.hits or 0) + (rule.undetermined or 0) for rule in summary.rules), default=0)
    return Charts(
        decisions=list(Decision),
        matrix=[(before, [cell for cell in summary.matrix if cell.before == before]) for before in Decision],
        moves=[cell for cell in summary.matrix if cell.before != cell.after and cell.policies],
        decision_bars=[
            (_("Before"), _build_decision_bar(summary.decisions_before, summary.policies)),
            (_("After"), _build_decision_bar(summary.decisions, summary.policies)),
        ],
        agreement_bars=[
            (_("Before"), _build_agreement_bar(summary.agreement.before)),
            (_("After"), _build_agreement_bar(summary.agreement.after)),
        ],
        rules=[
            extend_record(
                rule,
                RuleRow,
                bar=[
                    _build_segment("", "bad", rule.hits, max_count),
                    _build_segment("", "warn", rule.undetermined, max_count),
                ],
            )
            for rule in summary.rules
        ],
    )


def _build_decision_bar(counts: Mapping[str, int], total: int) -> list[Segment]:
    return [_build_segment(str(decision.label), decision.tone, counts[decision], total) for decision in Decision]


def _build_agreement_bar(counts: AgreementCounts) -> list[Segment]:
    return [
        _build_segment(_("The same"), "good", counts.agreed, counts.decided),
        _build_segment(_("Referred"), "neutral", counts.referred, counts.decided),
        _build_segment(_("The opposite"), "bad", counts.disagreed, counts.decided),
    ]


def _build_segment(label: str, tone: str, count: int | None, total: int) -> Segment:
    return Segment(label, tone, count, f"{(count or 0) / (total or 1):.2%}")
