"""Bulk database writes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
from django.db import connection, models

from governance.db import execute_prepared

BATCH_SIZE = 2000


def iter_batches[T](items: list[T]) -> Iterator[list[T]]:
    return (items[start : start + BATCH_SIZE] for start in range(0, len(items), BATCH_SIZE))


def encode_json_text(value: Any) -> str:
    """Encode `value` for a JSON column that only this app reads. Decimals become strings, so they stay exact."""
    return msgspec.json.encode(value).decode()


def insert_rows(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    remaining = iter(rows)
    if (first := next(remaining, None)) is None:
        return
    sql = f"COPY {model._meta.db_table} ({', '.join(map(connection.ops.quote_name, columns))}) FROM STDIN"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(sql) as copy:
        copy.write_row(first)
        for row in remaining:
            copy.write_row(row)


def upsert_rows(model: type[models.Model], rows: Sequence[Mapping[str, object]], unique_columns: Sequence[str]) -> None:
    """Insert or update `rows` by `unique_columns`. Of two rows with the same key, the later one is kept."""
    unique_rows = list({tuple(row[column] for column in unique_columns): row for row in rows}.values())
    if not unique_rows:
        return
    columns = list(unique_rows[0])
    types = [model._meta.get_field(column).db_type(connection) for column in columns]
    sql = (
        f"INSERT INTO {model._meta.db_table} ({', '.join(columns)})"
        f" SELECT * FROM unnest({', '.join(f'%b::{column_type}[]' for column_type in types)})"
        f" ON CONFLICT ({', '.join(unique_columns)})"
        f" DO UPDATE SET {', '.join(f'{column} = excluded.{column}' for column in columns)}"
    )
    for batch in iter_batches(unique_rows):
        execute_prepared(sql, [[row[column] for row in batch] for column in columns])


@contextmanager
def use_immediate_constraints() -> Iterator[None]:
    """Check constraints immediately in this block: deferred checks accumulate, and slow every later trigger."""
    with connection.cursor() as cursor:
        cursor.execute("SET CONSTRAINTS ALL IMMEDIATE")
        yield
        cursor.execute("SET CONSTRAINTS ALL DEFERRED")


def analyze_tables(*changed_models: type[models.Model]) -> None:
    """Update the planner statistics of `changed_models` after a large write.

    A plan made for a nearly empty table would scan it once for every row.
    """
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {', '.join(model._meta.db_table for model in changed_models)}")


def delete_policy_rows(model: type[models.Model], policy_ids: Sequence[int]) -> None:
    if policy_ids:
        with connection.cursor() as cursor:
            cursor.execute(f"DELETE FROM {model._meta.db_table} WHERE policy_id = ANY(%s)", [list(policy_ids)])
