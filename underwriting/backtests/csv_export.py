"""A back-test's rows as CSV."""

from collections.abc import Iterator

import msgspec
from django.http import StreamingHttpResponse

from governance.downloads import build_csv_response
from governance.models import User
from governance.roles import Perm
from underwriting.backtests import queries
from underwriting.backtests.filters import RowCriteria
from underwriting.backtests.resources import BacktestRowResource, build_row_serializer
from underwriting.evaluations.models import Backtest

EXPORT_BATCH_SIZE = 2000


def export_rows(actor: User, backtest: Backtest, criteria: RowCriteria) -> StreamingHttpResponse:
    """Stream the rows of `backtest` that meet `criteria`, with a column for each field that `actor` may see."""
    rows, serialize_row = queries.list_rows(actor, backtest, criteria), build_row_serializer(actor, backtest)
    can_read_policies = actor.can(Perm.READ_POLICIES)
    fields = [field for field in msgspec.structs.fields(BacktestRowResource) if field.required or can_read_policies]

    def iter_table() -> Iterator[list[object]]:
        yield [field.encode_name for field in fields]
        last_policy_id = 0
        while batch := list(rows.filter(policy_id__gt=last_policy_id)[:EXPORT_BATCH_SIZE]):
            for row in map(serialize_row, batch):
                values = (getattr(row, field.name) for field in fields)
                yield [", ".join(value) if isinstance(value, list) else value for value in values]
            last_policy_id = batch[-1]["policy_id"]

    return build_csv_response(f"backtest-{backtest.pk}.csv", iter_table())
