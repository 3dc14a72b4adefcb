"""The stored form of `Backtest.summary`."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from common.structs import Record
from underwriting.rules.decisions import Decision


class BacktestFigures(Record, frozen=True):
    """The loss ratio covers the policies whose premium and losses are both known."""

    policies: int
    premium: Decimal
    without_premium: int
    loss_ratio: Decimal | None


class BacktestCell(BacktestFigures, frozen=True):
    before: Decision
    after: Decision


class BacktestRule(Record, frozen=True):
    """A count is null on the side that lacks the rule."""

    code: str
    hits: int | None
    undetermined: int | None
    hits_before: int | None


class AgreementCounts(Record, frozen=True):
    """How a rule set's decisions compare with people's final decisions."""

    decided: int
    agreed: int
    referred: int
    disagreed: int


class BacktestAgreement(Record, frozen=True):
    before: AgreementCounts
    after: AgreementCounts


class BacktestSummary(Record, frozen=True):
    policies: int
    changed: int
    decisions: Mapping[str, int]
    decisions_before: Mapping[str, int]
    matrix: Sequence[BacktestCell]
    book: BacktestFigures
    moved: BacktestFigures
    rules: Sequence[BacktestRule]
    never_fired: Sequence[str]
    agreement: BacktestAgreement
