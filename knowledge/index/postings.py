"""BM25 postings, packed: one row for each term in each block of slots."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

import numpy as np
from django.db import connection

from governance.db import execute_prepared

BLOCK_SIZE = 8192
# A posting packs a slot into the high 24 bits and the term frequency into the low 8, so an index has 16 million slots.
POSTING_DTYPE = np.dtype("<u4")
COUNT_BITS = 8
MAX_COUNT = 255


def read_postings(index_id: int, terms: Collection[str]) -> tuple[dict[str, tuple[int, int]], np.ndarray, np.ndarray]:
    """Return the postings of `terms` as (ranges, slots, counts).

    The first item maps each term in the index to its start and stop in the two arrays. Slots ascend within a term.
    """
    rows = execute_prepared(
        """SELECT term, string_agg(data, '' ORDER BY block) FROM knowledge_posting
           WHERE index_id = %s AND term = ANY(%s) GROUP BY term""",
        [index_id, list(terms)],
        binary=True,
    )
    ranges, end = {}, 0
    for term, data in rows:
        ranges[term] = (end, end := end + len(data) // POSTING_DTYPE.itemsize)
    packed = np.frombuffer(b"".join(data for _term, data in rows), POSTING_DTYPE)
    return ranges, (packed >> COUNT_BITS).view(np.int32), packed.astype(np.uint8)


def add_postings(index_id: int, counts_by_slot: Mapping[int, Counter[str]]) -> None:
    """Append the postings of `counts_by_slot` to their rows. Slots only increase, so the rows stay sorted."""
    blocks: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for slot, counts in counts_by_slot.items():
        rows, shifted_slot = blocks[slot // BLOCK_SIZE], slot << COUNT_BITS
        for term, count in counts.items():
            rows[term].append(shifted_slot + (count if count < MAX_COUNT else MAX_COUNT))
    for block, rows in blocks.items():
        _upsert_postings(index_id, block, {term: np.array(packed, POSTING_DTYPE) for term, packed in rows.items()})


def remove_postings(index_id: int, counts_by_slot: Mapping[int, Counter[str]]) -> None:
    keep_mask = np.ones(max(counts_by_slot, default=0) + BLOCK_SIZE, bool)
    keep_mask[list(counts_by_slot)] = False
    blocks: defaultdict[int, set[str]] = defaultdict(set)
    for slot, counts in counts_by_slot.items():
        blocks[slot // BLOCK_SIZE].update(counts)
    for block, terms in blocks.items():
        with connection.cursor() as cursor:
            cursor.execute(
                "DELETE FROM knowledge_posting WHERE index_id = %s AND block = %s AND term = ANY(%s) "
                "RETURNING term, data",
                [index_id, block, list(terms)],
            )
            rows = {term: np.frombuffer(data, POSTING_DTYPE) for term, data in cursor.fetchall()}
        remaining_rows = {term: packed[keep_mask[packed >> COUNT_BITS]] for term, packed in rows.items()}
        _upsert_postings(index_id, block, {term: packed for term, packed in remaining_rows.items() if len(packed)})


def _upsert_postings(index_id: int, block: int, rows: Mapping[str, np.ndarray]) -> None:
    execute_prepared(
        """INSERT INTO knowledge_posting (index_id, term, block, data)
           SELECT %s, term, %s, data FROM unnest(%b::text[], %b::bytea[]) AS new (term, data)
           ON CONFLICT (index_id, term, block) DO UPDATE SET data = knowledge_posting.data || excluded.data""",
        [index_id, block, list(rows), [packed.tobytes() for packed in rows.values()]],
    )
