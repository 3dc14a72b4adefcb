"""Back-tests and their rows as REST and the command report them."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Annotated

import msgspec
from msgspec import UNSET, Meta, UnsetType

from common.structs import Record, extend_record
from governance.masking import mask_for_reader
from governance.models import User
from governance.roles import Perm
from underwriting.backtests.queries import StoredRow
from underwriting.evaluations.backtest_records import BacktestSummary
from underwriting.evaluations.models import Backtest
from underwriting.evaluations.records import Fingerprint
from underwriting.rules.decisions import Decision


class BacktestHeader(Record, frozen=True):
    id: int
    status: Annotated[str, Meta(description="RUNNING, SUCCEEDED or FAILED")]
    product_code: str
    version: int | None
    sha256: str
    baseline: Fingerprint | None
    currency: str
    teams: Sequence[str] | None
    requested_by: str
    created_at: datetime
    finished_at: datetime | None
    failure: Mapping[str, str] | None


BacktestResource = msgspec.defstruct(
    "BacktestResource",
    [(field.name, field.type | UnsetType, UNSET) for field in msgspec.structs.fields(BacktestSummary)],
    bases=(BacktestHeader,),
    namespace={"__doc__": "The fields from `policies` on are present once the status is SUCCEEDED."},
)


class BacktestRowResource(Record, frozen=True):
    """`human` is a person's final decision. `insuredName`, `premium` and `losses` need the right to read policies."""

    policy_no: str
    before: Decision
    after: Decision
    human: Decision | None
    score_before: int | None
    score_after: int
    hits_before: Sequence[str]
    hits: Sequence[str]
    undetermined_before: Sequence[str]
    undetermined: Sequence[str]
    insured_name: str | UnsetType = UNSET
    premium: Decimal | UnsetType | None = UNSET
    losses: Decimal | UnsetType | None = UNSET


def serialize_backtest(backtest: Backtest) -> msgspec.Struct:
    """Return `backtest` as a `BacktestResource`."""
    baseline, summary = backtest.baseline, backtest.summary_record
    header = BacktestHeader(
        id=backtest.pk,
        status=backtest.status,
        product_code=backtest.product_code,
        version=backtest.version,
        sha256=backtest.sha256,
        baseline=Fingerprint(baseline.version, baseline.sha256) if baseline else None,
        currency=backtest.definition["currency"],
        teams=backtest.teams,
        requested_by=backtest.requested_by.username,
        created_at=backtest.created_at,
        finished_at=backtest.finished_at,
        failure=backtest.failure,
    )
    return extend_record(header, BacktestResource, **msgspec.structs.asdict(summary) if summary else {})


def build_row_serializer(actor: User, backtest: Backtest) -> Callable[[StoredRow], BacktestRowResource]:
    """Return a function that converts a row of `backtest` to what `actor` may see of it."""
    codes = [rule.code for rule in backtest.candidate.rules]
    codes_before = [rule.code for rule in backtest.baseline.compiled.rules] if backtest.baseline else []
    can_read_policies = actor.can(Perm.READ_POLICIES)
    decisions = {decision.value: decision for decision in Decision}

    def serialize_row(row: StoredRow) -> BacktestRowResource:
        return BacktestRowResource(
            policy_no=row["number"],
            before=decisions[row["before"]],
            after=decisions[row["after"]],
            human=decisions.get(row["human"]),
            score_before=row["score_before"],
            score_after=row["score_after"],
            hits_before=[codes_before[index] for index in sorted(row["hits_before"])],
            hits=[codes[index] for index in sorted(row["hits"])],
            undetermined_before=[codes_before[index] for index in sorted(row["undetermined_before"])],
            undetermined=[codes[index] for index in sorted(row["undetermined"])],
            insured_name=mask_for_reader(actor, row["name"]) if can_read_policies else UNSET,
            premium=row["premium"] if can_read_policies else UNSET,
            losses=row["losses"] if can_read_policies else UNSET,
        )

    return serialize_row
