"""The flat `Row` that contains all of a policy's stored data. Facts are derived from it."""

from collections import namedtuple
from collections.abc import Collection, Iterable
from datetime import date
from decimal import Decimal
from functools import cache
from typing import TYPE_CHECKING, NamedTuple, Self

from django.db import connection

from governance.db import execute_prepared, format_int_array
from underwriting.book.registry import FLAT_PART_FIELDS, PART_MODELS, FieldValue
from underwriting.book.succession import build_succession_condition
from underwriting.book.vocabulary import Status

# Policy `o` is open or in force during the period of policy `p`, and neither succeeds the other.
IS_CONCURRENT = f"""o.id <> p.id
    AND CASE WHEN o.status = '{Status.CANCELLED}' THEN EXISTS (
        SELECT FROM book_cancellation c
        WHERE c.policy_id = o.id AND (c.effective_date <= greatest(o.start_date, p.start_date)) IS NOT TRUE OFFSET 0)
        ELSE o.status IN ('{Status.OPEN}', '{Status.BOUND}') END
    AND (o.end_date < p.start_date OR o.start_date > p.end_date
         OR {build_succession_condition("p", "o")} OR {build_succession_condition("o", "p")}) IS NOT TRUE"""


def _build_other_policy_condition(condition: str) -> str:
    # OFFSET 0 keeps this an index probe for each row, never a scan of the book
    return f"EXISTS (SELECT FROM book_policy o WHERE {condition} AND {IS_CONCURRENT} OFFSET 0)"


def _build_address_condition(key: str) -> str:
    scheduled_sql = f"""SELECT FROM book_scheduledaddress t
        WHERE t.key = {key} AND t.policy_id <> p.id
        AND {_build_other_policy_condition("o.id = t.policy_id")} OFFSET 0"""
    return f"({_build_other_policy_condition(f'o.address_key = {key}')} OR EXISTS ({scheduled_sql}))"


_OWN_ADDRESSES = "SELECT FROM book_scheduledaddress own WHERE own.policy_id = p.id"
_SAME_INSURED = (
    f"CASE WHEN p.insured_key <> '' THEN {_build_other_policy_condition('o.insured_key = p.insured_key')} END"
)
_SAME_ADDRESS = f"""CASE WHEN EXISTS ({_OWN_ADDRESSES} AND {_build_address_condition("own.key")} OFFSET 0) THEN true
    WHEN p.address_key <> '' THEN {_build_address_condition("p.address_key")}
    WHEN EXISTS ({_OWN_ADDRESSES} OFFSET 0) THEN false END"""

_EXPIRING_COLUMNS = {
    f"expiring_{column}": f"""CASE WHEN p.renewal_of_id IS NOT NULL
        THEN (SELECT {column} FROM book_policy WHERE id = p.renewal_of_id) END"""
    for column in ("insured_key", "start_date", "end_date")
}
# A renewal may arrive without its link. Other teams' claims are not disclosed.
_UNLINKED_PREDECESSORS = f"""SELECT o.id FROM book_policy o
    WHERE p.insured_key <> '' AND p.address_key <> '' AND o.insured_key = p.insured_key
      AND o.address_key = p.address_key AND o.status IN ('{Status.BOUND}', '{Status.CANCELLED}')
      AND o.start_date < p.start_date AND o.team_id IS NOT DISTINCT FROM p.team_id"""
# Postgres evaluates the first condition once per statement, which saves a probe per row in a book without loss runs.
_EARLIER_LOSSES = f"""CASE WHEN NOT EXISTS (SELECT FROM book_lossrun) THEN NULL
    WHEN p.renewal_of_id IS NOT NULL OR EXISTS ({_UNLINKED_PREDECESSORS} OFFSET 0) THEN (
    WITH RECURSIVE earlier(id) AS (
        (SELECT p.renewal_of_id UNION {_UNLINKED_PREDECESSORS})
        UNION SELECT (SELECT renewal_of_id FROM book_policy WHERE id = earlier.id) FROM earlier)
    SELECT jsonb_agg(summary ORDER BY (SELECT start_date FROM book_policy WHERE id = policy_id), policy_id)::text
    FROM book_lossrun
    WHERE policy_id = ANY(ARRAY(SELECT id FROM earlier WHERE id <> p.id))) END"""


class _Source(NamedTuple):
    """A group of `Row` attributes that a query selects or leaves null together."""

    expressions: dict[str, str]  # SQL by attribute name
    table: str = ""  # Joined on `policy_id`, with the source's name as its alias


def _build_part_source(part: str, **other_expressions: str) -> _Source:
    alias = "p" if part == "policy" else part
    columns = {
        name: f'{alias}."{definition.name}"'
        for name, definition in FLAT_PART_FIELDS.items()
        if definition.group == part
    }
    if part == "policy":
        return _Source(columns)
    expressions = {f"has_{part}": f"{part}.policy_id IS NOT NULL"} | columns | other_expressions
    return _Source(expressions, PART_MODELS[part]._meta.db_table)


_SOURCES = {
    **{part: _build_part_source(part) for part in PART_MODELS},
    "disaster": _build_part_source("disaster", ratings="disaster.ratings::text"),
    "schedule": _Source(
        {
            "schedule": "schedule.summary::text",
            "places": "schedule.places::text",
            "locations_sha256": "schedule.sha256",
            "stated_value": "schedule.stated_value",
            "stated_currency": "schedule.stated_currency",
        },
        "book_schedule",
    ),
    "losses": _Source({"loss_run": "losses.summary::text", "losses_sha256": "losses.sha256"}, "book_lossrun"),
    "clearance": _Source({"same_insured": _SAME_INSURED, "same_address": _SAME_ADDRESS}),
    "gaps": _Source(
        {"has_gaps": "EXISTS (SELECT FROM book_gap g WHERE g.policy_id = p.id AND g.state = 'OPEN' OFFSET 0)"}
    ),
    "expiring": _Source(_EXPIRING_COLUMNS),
    "earlier_losses": _Source({"earlier_losses": _EARLIER_LOSSES}),
}
_KEY_COLUMNS = ("id", "revision", "renewal_of_id")
ALL_SOURCES = frozenset(_SOURCES)
STORED_SOURCES = ALL_SOURCES - {"clearance", "gaps", "expiring", "earlier_losses"}
MIN_RANGE_DENSITY = 0.7

if TYPE_CHECKING:  # mypy cannot analyze a named tuple whose fields are computed.

    class _RowTuple(tuple[FieldValue, ...]):
        _fields: tuple[str, ...]

        @classmethod
        def _make(cls, values: Iterable[object]) -> Self: ...
        def _replace(self, **values: FieldValue) -> Self: ...

else:
    _RowTuple = namedtuple(
        "_RowTuple", [*_KEY_COLUMNS, *(name for source in _SOURCES.values() for name in source.expressions)]
    )


class Row(_RowTuple):
    """A named tuple with an attribute for each expression in `_SOURCES`, and so for each stored field of a part.

    The annotations only declare the types of the attributes that code reads by name.
    """

    __slots__ = ()

    id: int
    revision: int
    renewal_of_id: int | None
    policy_no: str
    product_code: str
    insured_name: str | None
    start_date: date | None
    end_date: date | None

    has_quotation: bool
    sum_insured: Decimal | None
    currency: str | None
    rate: Decimal | None
    premium: Decimal | None
    deductible: Decimal | None

    has_history: bool
    claim_count_three_years: int | None
    paid_loss_three_years: Decimal | None
    history_currency: str | None

    has_survey: bool
    open_issues: list[str] | None
    survey_date: date | None

    risk_zone: str | None
    data_date: date | None
    ratings: str | None  # JSON, like the summaries and `places`; decoded only for the requested groups

    schedule: str | None
    places: str | None
    locations_sha256: str | None
    stated_value: Decimal | None
    stated_currency: str | None

    loss_run: str | None
    losses_sha256: str | None

    same_insured: bool | None
    same_address: bool | None
    has_gaps: bool | None

    expiring_insured_key: str | None
    expiring_start_date: date | None
    expiring_end_date: date | None
    earlier_losses: str | None  # JSON: the `LossSummary` of each earlier policy of this risk, oldest first


# The index in a `Row` of each stored field of a part, by path.
ROW_INDEXES = {definition.path: Row._fields.index(name) for name, definition in FLAT_PART_FIELDS.items()}


@cache
def _build_select_sql(sources: frozenset[str], id_condition: str) -> str:
    """Return a query for `sources` of the policies whose id satisfies `id_condition`.

    Each join repeats the condition, so that a batch is read by range, not row by row.
    """
    columns, joins = [f"p.{column}" for column in _KEY_COLUMNS], []
    for name, (expressions, table) in _SOURCES.items():
        columns += expressions.values() if name in sources else ["NULL"] * len(expressions)
        if table and name in sources:
            joins.append(f"LEFT JOIN {table} {name} ON {name}.policy_id = p.id AND {name}.policy_id {id_condition}")
    return f"SELECT {', '.join(columns)} FROM book_policy p {' '.join(joins)} WHERE p.id {id_condition}"


def read_row(policy_id: int) -> Row:
    """Return the row of `policy_id`. It is read in one statement, so all its parts belong to one revision."""
    return Row._make(execute_prepared(_build_select_sql(ALL_SOURCES, "= %(id)s"), {"id": policy_id})[0])


def read_rows(policy_ids: Collection[int], sources: frozenset[str]) -> list[Row]:
    if not policy_ids:
        return []
    first_id, last_id, requested_ids = min(policy_ids), max(policy_ids), set(policy_ids)
    sql = _build_select_sql(sources, "BETWEEN %(first)s AND %(last)s")
    parameters: dict[str, int | str] = {"first": first_id, "last": last_id}
    # With a list of ids Postgres joins row by row, at twice the cost, so a dense range is read in full.
    if len(requested_ids) < (last_id - first_id) * MIN_RANGE_DENSITY:
        sql += " AND p.id = ANY(%(ids)s::bigint[])"
        parameters["ids"] = format_int_array(requested_ids)
    with connection.cursor() as cursor:
        cursor.execute(f"{sql} ORDER BY p.id", parameters)
        return [tuple.__new__(Row, row) for row in cursor.fetchall() if row[0] in requested_ids]
