"""Select the models that are sealed, and the columns of each that are hashed."""

import hashlib
from collections.abc import Sequence
from functools import cache

import pgtrigger
from django.apps import apps
from django.conf import settings
from django.db import connection, models

from common.jsonio import dump_sorted_json, loads
from governance.models import Versioned

# The application's connections set desk.writer from the secret key, so a row inserted by another client has no proof.
_ENQUEUE_SEAL_SQL = """
    INSERT INTO governance_unsealed (kind, record_id, proof) VALUES (TG_TABLE_NAME, NEW.id, coalesce(encode(
        sha256(convert_to(current_setting('desk.writer', true) || TG_TABLE_NAME || NEW.id, 'UTF8')), 'hex'), ''));
    RETURN NULL;
"""

# The non-null columns of a row of any sealed table, by column name.
type RecordContent = dict[str, object]


@cache
def get_sealed_models() -> dict[str, type[models.Model]]:
    selected = (model for model in apps.get_models() if getattr(model, "sealed", False) or issubclass(model, Versioned))
    return {model._meta.db_table: model for model in selected if not model._meta.proxy}


def register_triggers() -> None:
    for model in get_sealed_models().values():
        operation, condition = pgtrigger.Insert, None
        if issubclass(model, Versioned):
            operation = pgtrigger.Update
            condition = pgtrigger.Condition("OLD.status = 'DRAFT' AND NEW.status <> 'DRAFT'")
        trigger = pgtrigger.Trigger(
            name="await_seal", when=pgtrigger.After, operation=operation, condition=condition, func=_ENQUEUE_SEAL_SQL
        )
        pgtrigger.register(trigger)(model)


def compute_proof(kind: str, record_id: str, writer_mark: str) -> str:
    return hashlib.sha256(f"{writer_mark}{kind}{record_id}".encode()).hexdigest()


def is_written_by_desk(kind: str, record_id: str, stored_proof: str) -> bool:
    if settings.EMBEDDED_DATABASE:  # The key may change at any start, and is stored beside the data anyway.
        return bool(stored_proof)
    return any(stored_proof == compute_proof(kind, record_id, writer_mark) for writer_mark in settings.WRITER_MARKS)


def fetch_contents(kind: str, ids: Sequence[str]) -> dict[str, RecordContent]:
    """Return the columns of the rows `ids` of table `kind`, by id.

    Nulls are omitted, so that adding a nullable column changes no hash.
    """
    if kind not in get_sealed_models():
        return {}
    with connection.cursor() as cursor:
        cursor.execute(_build_select_sql(kind), [list(ids)])
        rows = cursor.fetchall()
    return {pk: {name: value for name, value in loads(text).items() if value is not None} for pk, text in rows}


@cache
def _build_select_sql(kind: str) -> str:
    model = get_sealed_models()[kind]
    is_versioned = issubclass(model, Versioned)
    columns = []
    for field in model._meta.concrete_fields:
        name = f'"{field.column}"'
        if is_versioned and field.name in ("status", "retired_at"):
            continue  # Retiring changes these, and is itself in the audit log.
        if isinstance(field, models.BinaryField):
            columns.append(f"encode(sha256({name}), 'hex') AS {name}")
        elif is_versioned and isinstance(field, models.TextField):  # Whole documents.
            columns.append(f"encode(sha256(convert_to({name}, 'UTF8')), 'hex') AS {name}")
        else:
            columns.append(name)
    ids_placeholder = f"%s::{model._meta.pk.rel_db_type(connection)}[]"
    return (
        f"SELECT id::text, row_to_json(r)::text FROM (SELECT {', '.join(columns)} FROM {kind}"
        f" WHERE id = ANY({ids_placeholder})) r"
    )


def compute_digest(content: RecordContent | None) -> str:
    return "" if content is None else hashlib.sha256(dump_sorted_json(content)).hexdigest()


def serialize_record(record: models.Model) -> str:
    """Return the exact text whose SHA-256 is stored in the seal of `record`."""
    return dump_sorted_json(fetch_contents(record._meta.db_table, [str(record.pk)])[str(record.pk)]).decode()


def load_contents(record_keys: Sequence[tuple[str, str]]) -> dict[tuple[str, str], RecordContent]:
    """Return the content of each (table name, id) in `record_keys`, with one query per table."""
    return {
        (kind, pk): content
        for kind in {kind for kind, _pk in record_keys}
        for pk, content in fetch_contents(kind, [pk for record_kind, pk in record_keys if record_kind == kind]).items()
    }
