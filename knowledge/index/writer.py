"""Addition of documents to an index, and their removal. Embedding is a separate first step, outside any transaction."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import takewhile
from uuid import UUID, uuid4

import numpy as np
from django.db import connection
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import Unavailable
from governance.db import release_connection
from knowledge.embeddings import Embedder, Progress
from knowledge.index import postings, vectors
from knowledge.index.calibration import calibrate_embedder
from knowledge.index.partitions import build_partition_key
from knowledge.index.snapshot import PROBE_TEXT, check_model, embed_query, is_same_model
from knowledge.index.terms import (
    build_clause_term,
    build_document_term,
    build_mention_term,
    build_name_term,
    extract_terms,
)
from knowledge.models import Chunk, DocumentVersion, Entry, Index

EMBEDDING_BATCH_SIZE = 64
HEADING_SCAN_LENGTH = 400


@dataclass
class EmbeddedDocument:
    """A document that is ready to be indexed."""

    document: DocumentVersion
    chunks: Sequence[Chunk]
    vectors: np.ndarray
    on_subject: list[bool]


def build_empty_index(embedder: Embedder) -> Index:
    """Return an unsaved, empty index that is calibrated for `embedder`."""
    calibration = calibrate_embedder(embedder)
    if calibration.dimensions > vectors.MAX_DIMENSIONS:
        message = _("The embedding model has more than %(limit)d dimensions. Set EMBEDDING_MODEL to a smaller one.")
        raise Unavailable("EMBEDDING_UNAVAILABLE", message % {"limit": vectors.MAX_DIMENSIONS})
    return Index(
        **asdict(embedder),
        dimensions=calibration.dimensions,
        spread=calibration.spread,
        relevant_from=calibration.relevant_from,
        probe=embed_query(embedder, PROBE_TEXT).tolist(),
    )


def load_chunks(documents: Sequence[DocumentVersion]) -> list[tuple[DocumentVersion, list[Chunk]]]:
    chunks_by_document = defaultdict(list)
    for chunk in Chunk.objects.filter(document__in=documents).order_by("index"):
        chunks_by_document[chunk.document_id].append(chunk)
    return [(document, chunks_by_document[document.pk]) for document in documents]


def embed_documents(
    index: Index, documents: Sequence[tuple[DocumentVersion, Sequence[Chunk]]], progress: Progress | None = None
) -> list[EmbeddedDocument]:
    """Embed the titles and passages of `documents` for `index`.

    Passages that are already in the active index, such as the unchanged ones of a new version, reuse their vectors.
    """
    check_model(index)
    texts_by_document = [[document.title, *(chunk.indexed_text for chunk in chunks)] for document, chunks in documents]
    texts_by_digest = {_hash_text(text): text for document_texts in texts_by_document for text in document_texts}
    vectors_by_digest = _load_stored_vectors(index, list(texts_by_digest))
    missing_digests = [digest for digest in texts_by_digest if digest not in vectors_by_digest]
    release_connection()
    for start in range(0, len(missing_digests), EMBEDDING_BATCH_SIZE):
        batch = missing_digests[start : start + EMBEDDING_BATCH_SIZE]
        vectors_by_digest.update(
            zip(batch, index.embedder.embed_passages([texts_by_digest[digest] for digest in batch]), strict=True)
        )
        if progress:
            progress(start + len(batch), len(missing_digests))
    embedded_documents = []
    for (document, chunks), document_texts in zip(documents, texts_by_document, strict=True):
        document_vectors = np.array([vectors_by_digest[_hash_text(text)] for text in document_texts])
        embedded_documents.append(
            EmbeddedDocument(
                document,
                chunks,
                document_vectors[1:],
                calibrate_embedder(index.embedder).classify_passages(document_texts, document_vectors),
            )
        )
    return embedded_documents


def add_documents(index: Index, documents: Iterable[EmbeddedDocument]) -> None:
    """Add `documents` to `index`. The caller must be in a transaction and hold a lock on the index."""
    counts_by_slot, rows = {}, []
    for embedded_document in documents:
        document, document_terms = embedded_document.document, _extract_document_terms(embedded_document.document)
        for chunk, vector, on_subject in zip(
            embedded_document.chunks, embedded_document.vectors, embedded_document.on_subject, strict=True
        ):
            slot, text = index.next_slot, chunk.indexed_text
            index.next_slot += 1
            body_terms = extract_terms(text)
            counts_by_slot[slot] = _count_terms(chunk, body_terms, document_terms)
            partition_key = build_partition_key(
                document.type, document.team_id, document.product_code, on_subject=on_subject
            )
            rows.append(
                (
                    index.pk,
                    slot,
                    chunk.pk,
                    partition_key,
                    len(body_terms),
                    _hash_text(text),
                    vectors.format_vector_literal(vector),
                )
            )
    statement = "COPY knowledge_entry (index_id, slot, chunk_id, shelf, length, digest, embedding) FROM STDIN"
    with connection.cursor() as cursor, cursor.copy(statement) as copy:
        for row in rows:
            copy.write_row(row)
    postings.add_postings(index.pk, counts_by_slot)
    _start_generation(index)


def remove_documents(index: Index, documents: QuerySet[DocumentVersion]) -> None:
    """Remove `documents` from `index`. The caller must be in a transaction and hold a lock on the index."""
    terms_by_document = {document.pk: _extract_document_terms(document) for document in documents}
    if not terms_by_document:
        return
    entries = Entry.objects.filter(index_id=index.pk, chunk__document__in=list(terms_by_document))
    counts_by_slot = {
        entry.slot: _count_terms(
            entry.chunk, extract_terms(entry.chunk.indexed_text), terms_by_document[entry.chunk.document_id]
        )
        for entry in entries.select_related("chunk").defer("embedding")
    }
    postings.remove_postings(index.pk, counts_by_slot)
    entries.delete()
    _start_generation(index)


def _start_generation(index: Index) -> None:
    # A random value, not a counter, so that a rolled-back generation is never reused.
    index.generation = uuid4()
    index.save(update_fields=["generation", "next_slot"])


def _count_terms(chunk: Chunk, body_terms: list[str], document_terms: list[str]) -> Counter[str]:
    return Counter([*body_terms, *document_terms, *map(build_clause_term, chunk.clauses)])


def _extract_document_terms(document: DocumentVersion) -> list[str]:
    """Return the terms that identify `document`, from its id, its title and its leading headings."""
    lines = filter(None, document.content[:HEADING_SCAN_LENGTH].splitlines())
    leading_headings = takewhile(lambda line: line.startswith("#"), lines)
    words = {word for text in (document.key, document.title, *leading_headings) for word in extract_terms(text)}
    return [*map(build_name_term, words), build_document_term(document.key), build_mention_term(document.key)]


def _hash_text(text: str) -> UUID:
    return UUID(bytes=hashlib.sha256(text.encode()).digest()[:16])


def _load_stored_vectors(index: Index, digests: list[UUID]) -> dict[UUID, np.ndarray]:
    active_index = Index.objects.filter(active=True).first()
    if active_index is None or active_index.embedder != index.embedder or not is_same_model(active_index):
        return {}
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT ON (digest) digest, halfvec_send(embedding) FROM knowledge_entry "
            "WHERE index_id = %s AND digest = ANY(%s::uuid[])",
            [active_index.pk, digests],
        )
        return {digest: vectors.decode_vectors(data, active_index.dimensions)[0] for digest, data in cursor.fetchall()}
