"""Content-addressed JSON that evaluations reference instead of copying."""

import hashlib
import zlib
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from common.jsonio import dumps, loads
from governance.db import execute_prepared
from underwriting.book.models import Snapshot

MAX_PREFETCH_BYTES = 16_384


class PackedSnapshot(NamedTuple):
    sha256: str
    content: bytes


def pack_snapshot(value: Any) -> PackedSnapshot:
    """Return the hash and the compressed JSON of `value`.

    The caller must keep its keys in a fixed order: canonical JSON is too slow for a large schedule.
    """
    data = dumps(value)
    return PackedSnapshot(hashlib.sha256(data).hexdigest(), zlib.compress(data, 1))


def store_snapshots(snapshots: Iterable[PackedSnapshot]) -> None:
    if contents := dict(snapshots):
        execute_prepared(
            "INSERT INTO book_snapshot (sha256, content) SELECT * FROM unnest(%s::text[], %b::bytea[])"
            " ON CONFLICT DO NOTHING",
            [list(contents), list(contents.values())],
        )


def prefetch_small_snapshots(hashes: Iterable[str]) -> dict[str, bytes]:
    """Return by hash the content of the snapshots in `hashes` of at most `MAX_PREFETCH_BYTES`, for `load_snapshot`."""
    sql = "SELECT sha256, content FROM book_snapshot WHERE sha256 = ANY(%s) AND octet_length(content) <= %s"
    return dict(execute_prepared(sql, [list(hashes), MAX_PREFETCH_BYTES]))


def load_snapshot(sha256: str, prefetched: Mapping[str, bytes] | None = None) -> Any:
    return loads(zlib.decompress((prefetched or {}).get(sha256) or Snapshot.objects.get(pk=sha256).content))
