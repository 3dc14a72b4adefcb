"""The log of the last editor of each row of the shared tables, and of the row's previous values."""

from typing import ClassVar

import pgtrigger
from django.db import models

EDITOR_SETTING = "desk.table_editor"


def log_table_edits() -> list[pgtrigger.Trigger]:
    """Return the `Meta.triggers` that keep `TableEdit` current, in two statements for any number of rows."""
    return [
        pgtrigger.Trigger(
            name=f"log_{name}",
            level=pgtrigger.Statement,
            when=pgtrigger.After,
            operation=operation,
            referencing=pgtrigger.Referencing(**{side: "touched"}),  # type: ignore[no-untyped-call]
            declare=[("editor", f"bigint := nullif(current_setting('{EDITOR_SETTING}', true), '')")],
            func=f"""
                DELETE FROM book_tableedit e USING touched t
                WHERE e.table_name = TG_TABLE_NAME AND e.row_id = t.id AND e.editor_id IS DISTINCT FROM editor;
                INSERT INTO book_tableedit (table_name, row_id, editor_id, edited_at, before)
                SELECT TG_TABLE_NAME, t.id, editor, statement_timestamp(), {before} FROM touched t
                WHERE editor IS NOT NULL;
                RETURN NULL;
            """,
        )
        for name, operation, side, before in (
            ("insert", pgtrigger.Insert, "new", "NULL"),
            ("update", pgtrigger.Update, "old", "to_jsonb(t)"),
            ("delete", pgtrigger.Delete, "old", "to_jsonb(t)"),
        )
    ]


class TableEdit(models.Model):
    """One change to a row, kept until someone else changes that row. `before` is null for an insert."""

    table_name = models.TextField()
    row_id = models.BigIntegerField()
    editor_id = models.BigIntegerField()
    edited_at = models.DateTimeField()
    before = models.JSONField(null=True)

    class Meta:
        indexes: ClassVar = [
            models.Index(name="table_edit_by_row", fields=["table_name", "row_id"]),
            models.Index(name="table_edit_by_editor", fields=["editor_id", "edited_at"]),
        ]

    def __str__(self) -> str:
        return f"{self.table_name} {self.row_id}"
