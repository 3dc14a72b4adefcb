"""Nearest-neighbour search: each process selects candidates from its int8 copy of the vectors, and pgvector scores
them.

Every passage in the scope is compared, so filtering does not reduce recall. An HNSW index has poor recall on wordings
with near-duplicate clauses: with a search wide enough to find the true nearest neighbours, it is slower than this scan.
"""

from typing import NamedTuple

import numkong
import numpy as np

from governance.db import execute_prepared
from knowledge.models import Index

MAX_DIMENSIONS = 16_000  # pgvector's own limit.
NEAREST_COUNT = 50
MAX_COMPONENTS_PER_READ = 1_000_000


class StaleSnapshot(Exception):
    """The index changed between two reads of one search."""


class PassageSelection(NamedTuple):
    """The passages that match a scope: their row ranges in `QuantizedVectors`, their slots, and a mask by slot."""

    row_ranges: list[slice]
    slots: np.ndarray
    mask: np.ndarray


def format_vector_literal(vector: np.ndarray) -> str:
    return "[" + ("%.5f," * len(vector) % tuple(vector.tolist()))[:-1] + "]"


def decode_vectors(data: bytes, dimensions: int) -> np.ndarray:
    """Decode `data`, the concatenated output of `halfvec_send`. Each vector is a 4-byte header and its components."""
    return np.frombuffer(data, ">f2").reshape(-1, dimensions + 2)[:, 2:].astype(np.float32)


def compute_similarities(index: Index, vector: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return the similarity of `vector` to each of `slots`, which must be ascending.

    The same statement reads the generation. Raise `StaleSnapshot` if it differs from that of `index`.
    """
    ((generation, scores),) = execute_prepared(
        """SELECT (SELECT generation FROM knowledge_index WHERE id = %(index)s),
                  string_agg(float8send(embedding <#> (SELECT %(vector)s::halfvec)), '' ORDER BY slot)
           FROM knowledge_entry WHERE index_id = %(index)s AND slot = ANY(%(slots)s::integer[])""",
        {"index": index.pk, "vector": format_vector_literal(vector), "slots": _format_array_literal(slots)},
        binary=True,
    )
    if generation != index.generation:
        raise StaleSnapshot
    return -np.frombuffer(scores or b"", ">f8")


class QuantizedVectors:
    """The int8-quantized vectors of a set of slots, one per row."""

    codes: np.ndarray
    scales: np.ndarray

    def __init__(self, index: Index, slots: np.ndarray, digests: np.ndarray, previous: QuantizedVectors | None) -> None:
        """Load the vectors of `slots`, copying those that `previous` already has.

        A slot is reused after a rollback, so a vector is copied only if its text digest also matches.
        """
        self.index_id, self.slots, self.digests = index.pk, slots, digests
        self.rows = np.zeros(index.next_slot, np.int32)
        self.rows[slots] = np.arange(len(slots))
        if previous and previous.index_id == index.pk and len(previous.slots):
            previous_rows = previous.rows.take(slots, mode="clip")
            self.codes, self.scales = previous.codes.take(previous_rows, axis=0), previous.scales[previous_rows]
            missing = slots[previous.digests[previous_rows] != digests]
        else:
            self.codes = np.empty((len(slots), index.dimensions), np.int8)
            self.scales = np.empty(len(slots), np.float32)
            missing = slots
        self._load_vectors(index, np.sort(missing))

    def _load_vectors(self, index: Index, slots: np.ndarray) -> None:
        batch_size = MAX_COMPONENTS_PER_READ // index.dimensions
        for start in range(0, len(slots), batch_size):
            batch = slots[start : start + batch_size]
            ((count, data),) = execute_prepared(
                """SELECT count(*), string_agg(halfvec_send(embedding), '' ORDER BY slot) FROM knowledge_entry
                   WHERE index_id = %s AND slot = ANY(%s::integer[])""",
                [index.pk, _format_array_literal(batch)],
                binary=True,
            )
            if count < len(batch):
                raise StaleSnapshot
            rows = self.rows[batch]
            self.codes[rows], self.scales[rows] = _quantize_vectors(decode_vectors(data, index.dimensions))

    def find_nearest(self, vector: np.ndarray, selection: PassageSelection) -> np.ndarray:
        if len(selection.slots) <= NEAREST_COUNT:
            return selection.slots
        quantized_query, _scale = _quantize_vectors(vector[None])
        scores = [
            np.asarray(numkong.cdist(quantized_query, self.codes[row_range], "dot")) * self.scales[row_range]
            for row_range in selection.row_ranges
        ]
        slots: np.ndarray = selection.slots[np.argpartition(np.hstack(scores)[0], -NEAREST_COUNT)[-NEAREST_COUNT:]]
        return slots


def _quantize_vectors(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(vectors).max(axis=1).clip(1e-12) / 127
    return np.rint(vectors / scales[:, None]).astype(np.int8), scales


def _format_array_literal(slots: np.ndarray) -> str:
    """Return `slots` as a Postgres array literal. psycopg takes several times as long to adapt a list."""
    return f"{{{','.join(map(str, slots.tolist()))}}}"
