"""Populate a large desk by copying the demo's cases in SQL, which is much faster than evaluating as many policies.

Each policy gets two evaluations, all within the twelve weeks that Home charts, and nearly half are in the queue.
"""

from typing import Any

from django.db import connection, transaction

from governance.models import AuditEvent, Team
from reviews.models import Condition, QueueEntry, Review
from underwriting.book.models import BoundValue, Policy, Quotation
from underwriting.evaluations.models import Evaluation

TEAMS = ("team0", "team1", "team2", "team3")


def _copy_rows(model: Any, join_sql: str, **overrides: str) -> None:
    """Insert a copy of each `model` row `t` that joins a row `c` of `copies`.

    `overrides` maps columns to SQL values.
    """
    table, columns = model._meta.db_table, [field.column for field in model._meta.concrete_fields]
    values = ", ".join(overrides.get(column, f"t.{column}") for column in columns)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM copies c JOIN {table} t ON {join_sql}"
        )


def _build_next_id_sql(model: Any) -> str:
    return f"nextval(pg_get_serial_sequence('{model._meta.db_table}', 'id'))"


def copy_cases(evaluation_count: int, original_ids: list[int]) -> None:
    """Copy the cases of the policies `original_ids` until `evaluation_count` evaluations exist.

    Copies are not sealed.
    """
    Team.objects.bulk_create((Team(code=code) for code in TEAMS), ignore_conflicts=True)
    policy_count = max(0, evaluation_count - Evaluation.objects.count()) // 2
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET LOCAL session_replication_role = replica")  # Disable triggers and foreign key checks.
        cursor.execute(
            f"""CREATE TEMPORARY TABLE copies ON COMMIT DROP AS
            SELECT {_build_next_id_sql(Policy)} AS id, policy_id AS original, evaluation_id,
                now() - random() * interval '70 days' AS at, gen_random_uuid() AS latest
            FROM generate_series(1, %s) n JOIN reviews_queueentry ON policy_id = (%s::bigint[])[1 + mod(n, %s)]""",
            [policy_count, original_ids, len(original_ids)],
        )
        cursor.execute("ANALYZE copies")
        identity = {"id": "c.id", "policy_no": "'B-' || c.id", "insured_key": "c.id", "address_key": "c.id"}
        team, updated = f"'team' || mod(c.id, {len(TEAMS)})", "c.at + interval '1 hour'"
        _copy_rows(Policy, "t.id = c.original", **identity, team_id=team, updated_at=updated)
        policy_join, foreign_keys = "t.policy_id = c.original", {"policy_id": "c.id", "evaluation_id": "c.latest"}
        _copy_rows(Quotation, policy_join, **foreign_keys)
        _copy_rows(BoundValue, policy_join, id=_build_next_id_sql(BoundValue), **foreign_keys)
        _copy_rows(Condition, policy_join, id="gen_random_uuid()", **foreign_keys)
        audit_join = "t.target_type = 'book.policy' AND t.target_id = c.original::text"
        _copy_rows(
            AuditEvent, audit_join, id=_build_next_id_sql(AuditEvent), target_id="c.id", team=team, created_at="c.at"
        )
        for new_id in ("gen_random_uuid()", "c.latest"):
            evaluation_columns = {"id": new_id, "sequence": "nextval('evaluations_order')", "created_at": "c.at"}
            _copy_rows(Evaluation, "t.id = c.evaluation_id", **evaluation_columns, **foreign_keys)
        _copy_rows(
            QueueEntry, policy_join, opened_at="c.at", evaluated_at="c.at", due_date="c.at::date + 3", **foreign_keys
        )
        _copy_rows(
            Review, "t.evaluation_id = c.evaluation_id", id="gen_random_uuid()", reviewed_at="c.at", **foreign_keys
        )
    with connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
