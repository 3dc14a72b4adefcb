"""Queries on the shared tables that exclude one user's edits."""

from datetime import datetime
from typing import NamedTuple, Self

from django.db.models import Min

from governance.db import execute_prepared
from governance.models import User
from underwriting.book.models import ExchangeRate, HazardRating, PostcodeZone, TableEdit
from underwriting.book.models.table_edits import EDITOR_SETTING

_REVERTED_TABLE = """
    {table} AS (
        WITH edit AS (
            SELECT DISTINCT ON (row_id) row_id, before FROM book_tableedit
            WHERE table_name = '{table}' AND editor_id = {editor_id:d} AND edited_at >= '{since}' ORDER BY row_id, id
        )
        SELECT * FROM {table} t
        WHERE NOT EXISTS (SELECT FROM edit WHERE row_id = t.id AND (before IS NOT NULL OR {reverts_inserts}))
        UNION ALL
        SELECT t.* FROM edit, jsonb_populate_record(NULL::{table}, before) t WHERE before IS NOT NULL
    )"""


def set_table_editor(actor: User) -> None:
    """Attribute this transaction's writes to the shared tables to `actor`.

    The operator approves nothing, so its writes have no editor.
    """
    execute_prepared("SELECT set_config(%s, %s, true)", [EDITOR_SETTING, "" if actor.is_system else str(actor.pk)])


class TableEdits(NamedTuple):
    """The edits that `editor_id` has made from `since` on.

    Added hazard ratings and zones are included only with `includes_additions`. An added exchange rate always is,
    because it sets the amount that authority is checked on.
    """

    editor_id: int
    since: datetime
    includes_additions: bool = False

    @classmethod
    def find(cls, editor: User, after: datetime | None) -> Self | None:
        edits = TableEdit.objects.filter(editor_id=editor.pk)
        since = (edits.filter(edited_at__gt=after) if after else edits).aggregate(since=Min("edited_at"))["since"]
        return since and cls(editor.pk, since)


def exclude_edits(sql: str, edits: TableEdits | None) -> str:
    """Return the query `sql` with each shared table shadowed by its contents without `edits`."""
    if edits is None:
        return sql
    tables = [
        _REVERTED_TABLE.format(
            table=model._meta.db_table,
            editor_id=edits.editor_id,
            since=edits.since.isoformat(),
            reverts_inserts=edits.includes_additions or model is ExchangeRate,
        )
        for model in (HazardRating, PostcodeZone, ExchangeRate)
    ]
    return f"WITH {', '.join(tables)} {sql}"
