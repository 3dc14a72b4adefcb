"""Back-test queries shared by REST, admin and the command."""

from decimal import Decimal
from typing import TypedDict, cast

from django.db.models import F, Q, QuerySet
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.models import User
from governance.roles import Perm
from underwriting.backtests.filters import RowCriteria
from underwriting.evaluations.models import Backtest, BacktestRow
from underwriting.rules.decisions import Decision


def list_backtests(actor: User) -> QuerySet[Backtest]:
    actor.require(Perm.READ_LIBRARY)
    return Backtest.objects.visible_to(actor).select_related("baseline", "requested_by")


def get_backtest(actor: User, **lookups: object) -> Backtest:
    backtest = list_backtests(actor).filter(**lookups).first()
    if backtest is None:
        raise NotFound("BACKTEST_NOT_FOUND", _("There is no such back-test."))
    return backtest


class StoredRow(TypedDict):
    """A `BacktestRow` with its policy's number and insured. Rules are indexes into the compiled rule set."""

    policy_id: int
    number: str
    name: str
    before: str
    after: str
    score_before: int | None
    score_after: int
    hits_before: list[int]
    hits: list[int]
    undetermined_before: list[int]
    undetermined: list[int]
    premium: Decimal | None
    losses: Decimal | None
    human: str


def list_rows(actor: User, backtest: Backtest, criteria: RowCriteria) -> QuerySet[BacktestRow, StoredRow]:
    """Return the rows of `backtest` that `actor` may see and that meet `criteria`, by policy id."""
    rule_indexes = {rule.code: index for index, rule in enumerate(backtest.candidate.rules)}
    queryset = BacktestRow.objects.visible_to(actor).filter(backtest=backtest)
    queryset = queryset.filter(
        **{field_name: value for field_name, value in criteria.items() if field_name in ("before", "after")}
    )
    if criteria.get("changed"):
        queryset = queryset.exclude(before=F("after"))
    if criteria.get("disagreed"):
        queryset = queryset.exclude(Q(human="") | Q(after=F("human")) | Q(after=Decision.MANUAL_REVIEW))
    for column, code in (("hits", criteria.get("hit")), ("undetermined", criteria.get("undetermined"))):
        if code is not None:
            queryset = queryset.filter(**{f"{column}__contains": [rule_indexes.get(code, -1)]})
    columns = [field.attname for field in BacktestRow._meta.concrete_fields]
    values = queryset.order_by("policy_id").values(
        *columns, number=F("policy__policy_no"), name=F("policy__insured_name")
    )
    return cast("QuerySet[BacktestRow, StoredRow]", values)
