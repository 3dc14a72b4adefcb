"""Append records to the hash chain in batches. Only sealing takes the chain's lock, so writes never wait for it."""

import hashlib
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TypedDict

from django.conf import settings
from django.db import connection, models, transaction
from django.utils import timezone
from django.utils.module_loading import import_string

from governance.chain import records
from governance.db import acquire_advisory_lock, execute_prepared
from governance.models import Seal, Unsealed

BATCH_SIZE = 500
GENESIS_LINK = "0" * 64
SEAL_COLUMNS = "position, kind, record_id, sha256, by_desk, sealed_at, link"
_DEQUEUE_SQL = f"""
    DELETE FROM governance_unsealed WHERE id = ANY(ARRAY(
        SELECT id FROM governance_unsealed WHERE id <= %s ORDER BY id LIMIT {BATCH_SIZE}))
    RETURNING id, kind, record_id, proof
"""

# Called inside the sealing transaction, so exactly once per record, with the contents keyed by table name and id.
type SealedRecordsHandler = Callable[[dict[tuple[str, str], records.RecordContent]], None]


class SealJson(TypedDict):
    """A seal with every input of its `link` hash."""

    position: int
    kind: str
    recordId: str
    sha256: str
    byDesk: bool
    sealedAt: str
    previous: str
    link: str


def compute_link(
    previous_link: str, position: int, kind: str, record_id: str, sha256: str, by_desk: bool, sealed_at: datetime
) -> str:
    text = f"{previous_link} {position} {kind} {record_id} {sha256} {int(by_desk)} {_format_timestamp(sealed_at)}"
    return hashlib.sha256(text.encode()).hexdigest()


def _format_timestamp(timestamp: datetime) -> str:
    return timestamp.astimezone(UTC).isoformat(timespec="seconds").replace("+00:00", "Z")


def seal_pending_records(max_seconds: float = float("inf")) -> None:
    """Seal the records committed so far, stopping after the batch that exceeds `max_seconds`."""
    deadline = time.monotonic() + max_seconds
    [(max_id,)] = execute_prepared("SELECT max(id) FROM governance_unsealed")
    while max_id and _seal_batch(max_id) == BATCH_SIZE and time.monotonic() < deadline:
        pass


def seal_with_time_limit() -> None:
    seal_pending_records(max_seconds=1)


@transaction.atomic
def _seal_batch(max_id: int) -> int:
    acquire_advisory_lock("chain")
    pending_rows = sorted(execute_prepared(_DEQUEUE_SQL, [max_id]))
    contents = records.load_contents([(kind, pk) for _id, kind, pk, _proof in pending_rows])
    position, previous_link = _get_last_seal()
    now = timezone.now().replace(microsecond=0)
    with connection.cursor() as cursor, cursor.copy(f"COPY governance_seal ({SEAL_COLUMNS}) FROM STDIN") as copy:
        for _id, kind, pk, proof in pending_rows:
            position += 1
            sha256 = records.compute_digest(contents.get((kind, pk)))
            seal = (position, kind, pk, sha256, records.is_written_by_desk(kind, pk, proof), now)
            previous_link = compute_link(previous_link, *seal)
            copy.write_row((*seal, previous_link))
    handle_sealed_records: SealedRecordsHandler = import_string(settings.SEALED_RECORDS_HANDLER)
    handle_sealed_records(contents)
    return len(pending_rows)


def _get_last_seal() -> tuple[int, str]:
    return Seal.objects.order_by("-position").values_list("position", "link").first() or (0, GENESIS_LINK)


def get_head() -> str:
    """Return the last seal as "position:link". A copy stored externally authenticates every seal up to it."""
    return "{}:{}".format(*_get_last_seal())


def list_seals(instances: Sequence[models.Model]) -> list[SealJson]:
    """Return the seals of `instances` in the same order, each with every input of its link hash."""
    record_keys = [(record._meta.db_table, str(record.pk)) for record in instances]
    ids = {pk for _kind, pk in record_keys}
    if Unsealed.objects.filter(record_id__in=ids).exists():
        seal_pending_records()
    previous_link = Seal.objects.filter(position=models.OuterRef("position") - 1).values("link")
    seals = (
        Seal.objects.filter(record_id__in=ids).annotate(previous=models.Subquery(previous_link)).order_by("-position")
    )
    first_seals: dict[tuple[str, str], SealJson] = {
        (seal.kind, seal.record_id): {
            "position": seal.position,
            "kind": seal.kind,
            "recordId": seal.record_id,
            "sha256": seal.sha256,
            "byDesk": seal.by_desk,
            "sealedAt": _format_timestamp(seal.sealed_at),
            "previous": seal.previous or GENESIS_LINK,
            "link": seal.link,
        }
        for seal in seals
    }
    return [first_seals[record_key] for record_key in record_keys if record_key in first_seals]
