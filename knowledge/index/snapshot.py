"""A per-process cache of one generation of an index. Any change to the index starts a new generation."""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from django.db import connection
from django.utils.translation import gettext as _

from common.errors import Unavailable
from common.jsonio import loads
from governance.db import execute_prepared
from knowledge.embeddings import Embedder
from knowledge.hits import Hit, HitSource
from knowledge.index import postings
from knowledge.index.partitions import Scope
from knowledge.index.vectors import PassageSelection, QuantizedVectors, StaleSnapshot
from knowledge.models import Index

K1, B = 0.7, 0.7
PROBE_TEXT = "Fire protection of a warehouse 仓库消防"
MAX_READ_ATTEMPTS = 20
NARROW_SCOPE_FRACTION = 0.1  # A scope is narrow if it has less than this fraction of all passages.
ENTRY_DTYPE = np.dtype([("slot", ">i4"), ("length", ">i4"), ("digest", "S16")])


class BoundedCache[T](dict[Any, T]):
    """A cache that is cleared when it is full. Threads share it without a lock: a race only repeats work."""

    def __init__(self, capacity: int) -> None:
        self.capacity, self.used = capacity, 0

    def put(self, key: Any, value: T, size: int = 1) -> T:
        if self.used + size > self.capacity:
            self.clear()
            self.used = 0
        self.used += size
        self[key] = value
        return value


class TermPostings(NamedTuple):
    slots: np.ndarray
    idf: float
    saturation: np.ndarray


@lru_cache(maxsize=2048)
def embed_query(embedder: Embedder, text: str) -> np.ndarray:
    vector: np.ndarray = embedder.embed_queries([text])[0]
    return vector


def is_same_model(index: Index) -> bool:
    """Return whether the embedder of `index` still reproduces its probe vector.

    The model in a directory or on a server can be replaced without a change of name.
    """
    probe = embed_query(index.embedder, PROBE_TEXT)
    return len(probe) == index.dimensions and bool(probe @ np.array(index.probe) > 0.98)


def check_model(index: Index) -> None:
    if not is_same_model(index):
        message = _("The embedding model %(name)s is no longer the one that built the index. Run reindex.")
        raise Unavailable("EMBEDDING_MODEL_CHANGED", message % {"name": index.model})


class Snapshot:
    def __init__(self, index: Index, previous: Snapshot | None = None) -> None:
        self.index = index
        self.size = index.next_slot
        rows = execute_prepared(
            """SELECT shelf, string_agg(int4send(slot) || int4send(length) || uuid_send(digest), '')
               FROM knowledge_entry WHERE index_id = %s AND slot < %s GROUP BY shelf""",
            [index.pk, self.size],
            binary=True,
        )
        self.partitions, self.count = {}, 0
        for partition_key, data in rows:
            self.partitions[partition_key] = slice(self.count, self.count + len(data) // ENTRY_DTYPE.itemsize)
            self.count = self.partitions[partition_key].stop
        entries = np.frombuffer(b"".join(data for _partition_key, data in rows), ENTRY_DTYPE)
        slots = entries["slot"].astype(np.int32)
        self.quantized_vectors: QuantizedVectors = QuantizedVectors(
            index, slots, entries["digest"], previous.quantized_vectors if previous else None
        )
        lengths = np.zeros(self.size, np.float32)
        lengths[slots] = entries["length"]
        self.norms = K1 * (1 - B + B * lengths / max(float(lengths.sum()) / max(self.count, 1), 1))
        self.evidence_cache: BoundedCache[list[Hit]] = BoundedCache(4096)
        self._terms: BoundedCache[TermPostings] = BoundedCache(8_000_000)
        self._scopes: BoundedCache[PassageSelection] = BoundedCache(128)
        self._sources: BoundedCache[HitSource] = BoundedCache(8192)

    def select_passages(self, scope: Scope) -> PassageSelection:
        if (cached := self._scopes.get(scope)) is not None:
            return cached
        row_ranges = [
            row_range for partition_key, row_range in self.partitions.items() if scope.matches_partition(partition_key)
        ]
        slots = np.concatenate([self.quantized_vectors.slots[row_range] for row_range in [slice(0), *row_ranges]])
        mask = np.zeros(self.size, bool)
        mask[slots] = True
        return self._scopes.put(scope, PassageSelection(row_ranges, slots, mask))

    def get_term_postings(self, names: Iterable[str], scope: Scope) -> dict[str, TermPostings]:
        """Return the postings of the terms `names`.

        A narrow `scope` caches its own filtered copy of each term's postings. Wide scopes share the unfiltered
        postings.
        """
        narrow_scope = scope if len(self.select_passages(scope).slots) < NARROW_SCOPE_FRACTION * self.count else None
        cached = {name: self._terms.get((name, narrow_scope)) for name in names}
        missing = [name for name, term in cached.items() if term is None]
        loaded = self._read_terms(missing, narrow_scope) if missing else {}
        return {name: term or loaded[name] for name, term in cached.items()}

    def _read_terms(self, names: list[str], narrow_scope: Scope | None) -> dict[str, TermPostings]:
        ranges, slots, counts = postings.read_postings(self.index.pk, names)
        if slots.max(initial=-1) >= self.size:
            raise StaleSnapshot
        bounds: Sequence[Sequence[int]] = [ranges.get(name, (0, 0)) for name in names]
        document_frequencies = [stop - start for start, stop in bounds]
        if narrow_scope:
            selected_indexes = np.flatnonzero(self.select_passages(narrow_scope).mask.take(slots))
            slots, counts, bounds = (
                slots[selected_indexes],
                counts[selected_indexes],
                selected_indexes.searchsorted(bounds).tolist(),
            )
        saturation = counts * np.float32(K1 + 1) / (counts + self.norms.take(slots))
        terms = {}
        for name, document_frequency, (start, stop) in zip(names, document_frequencies, bounds, strict=True):
            idf = math.log(1 + (max(self.count - document_frequency, 0) + 0.5) / (document_frequency + 0.5))
            term = TermPostings(slots[start:stop], idf, saturation[start:stop])
            terms[name] = self._terms.put((name, narrow_scope), term, size=stop - start + 100)
        return terms

    def get_sources(self, slots: list[int]) -> list[HitSource]:
        sources_by_slot = {slot: self._sources.get(slot) for slot in slots}
        if missing := [slot for slot, source in sources_by_slot.items() if source is None]:
            rows = execute_prepared(
                """SELECT entry.slot, document.metadata::text, document.key, document.version, chunk.index,
                              document.title, document.type, document.product_code, chunk.content, chunk.section,
                              chunk.page
                       FROM knowledge_entry entry
                       JOIN knowledge_chunk chunk ON chunk.id = entry.chunk_id
                       JOIN knowledge_documentversion document ON document.id = chunk.document_id
                       WHERE entry.index_id = %s AND entry.slot = ANY(%s::integer[])""",
                [self.index.pk, missing],
            )
            for slot, metadata, *fields in rows:
                sources_by_slot[slot] = self._sources.put(slot, HitSource(loads(metadata), *fields))
        sources = [source for source in sources_by_slot.values() if source]
        if len(sources) < len(slots):
            raise StaleSnapshot
        return sources


_latest_snapshot: Snapshot | None = None
_refresh_lock = threading.Lock()


def _get_current_snapshot() -> Snapshot | None:
    global _latest_snapshot
    rows = execute_prepared("SELECT generation FROM knowledge_index WHERE active")
    if not rows:
        return None
    snapshot = _latest_snapshot
    if snapshot and snapshot.index.generation == rows[0][0]:
        return snapshot
    index = Index.objects.get(active=True)
    check_model(index)
    # One thread loads the new generation for all. It acquires its connection before the lock, because the waiting
    # threads hold theirs.
    connection.ensure_connection()
    with _refresh_lock:
        if _latest_snapshot is None or _latest_snapshot.index.generation != index.generation:
            _latest_snapshot = Snapshot(index, _latest_snapshot)
        return _latest_snapshot


def get_cached_embedder() -> Embedder | None:
    return _latest_snapshot.index.embedder if _latest_snapshot else None


def read_snapshot[T](reader: Callable[[Snapshot], T], *, empty: T) -> T:
    """Return the result of `reader` on one consistent generation of the active index, or `empty` if there is no index.

    Retry if the index changes during the read.
    """
    for _attempt in range(MAX_READ_ATTEMPTS):
        try:
            snapshot = _get_current_snapshot()
            return reader(snapshot) if snapshot else empty
        except StaleSnapshot:
            continue
    raise Unavailable("KNOWLEDGE_INDEX_BUSY", _("The guidelines are changing too fast to be searched. Try again."))
