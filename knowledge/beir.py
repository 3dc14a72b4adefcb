"""Test collections in the BEIR layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

import secrets
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import DeskError, Invalid
from common.jsonio import loads
from governance.models import Status
from knowledge import embeddings, metrics
from knowledge.models import Chunk, DocumentType, DocumentVersion
from knowledge.models.documents import validate_document_id
from knowledge.texts import DocumentText, sanitize_text
from parsers.encoding import decode_text

MAX_TITLE_LENGTH = 500


class Record(NamedTuple):
    id: str
    title: str
    text: str


def _iter_lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        text = decode_text(path.read_bytes())
    except OSError as error:
        raise Invalid("UNREADABLE_FILE", f"{path}: {error.strerror}") from None
    return ((line_number, line) for line_number, line in enumerate(text.split("\n"), 1) if line.strip())


def _build_line_error(path: Path, line_number: int, problem: str) -> Invalid:
    message = _("%(path)s, line %(number)d: %(problem)s") % {"path": path, "number": line_number, "problem": problem}
    return Invalid("UNREADABLE_FILE", message)


def read_records(path: Path) -> list[Record]:
    records: dict[str, Record] = {}
    for line_number, line in _iter_lines(path):
        try:
            row = loads(line)
            title = sanitize_text(row.get("title") or "").strip()[:MAX_TITLE_LENGTH]
            record = Record(sanitize_text(str(row["_id"])), title, sanitize_text(row["text"] or "").strip() or title)
        except ValueError, KeyError, TypeError, AttributeError, RecursionError:
            raise _build_line_error(path, line_number, _("Each line is a JSON object with _id and text.")) from None
        if records.setdefault(record.id, record) != record:
            raise _build_line_error(path, line_number, _("An earlier line has the same _id and another text."))
    return list(records.values())


def read_cases(directory: Path, split: str | None) -> list[metrics.Case]:
    """Return the queries that have a relevant document in `split`, which defaults to dev if it exists, else test."""
    split_names = [split] if split else ["test", "dev"]
    paths = [directory / "qrels" / f"{name}.tsv" for name in split_names]
    path = next((path for path in reversed(paths) if path.exists()), paths[-1])
    queries = {record.id: record.text for record in read_records(directory / "queries.jsonl")}
    gains: defaultdict[str, dict[str, float]] = defaultdict(dict)
    for line_number, line in _iter_lines(path):
        query_id, document_id, grade = (*line.strip().split("\t"), "", "")[:3]
        is_judgement = grade.removeprefix("-").replace(".", "", 1).isdecimal()
        if line_number == 1 and not is_judgement:
            continue
        if not is_judgement or query_id not in queries:
            raise _build_line_error(
                path, line_number, _("Each line has a known query's id, a document id and a score, with tabs.")
            )
        if float(grade) > 0:
            gains[query_id][document_id] = float(grade)
    if not gains:
        raise Invalid("UNREADABLE_FILE", _("%(path)s marks no document as relevant.") % {"path": path})
    return [metrics.Case(query_id, queries[query_id], document_gains) for query_id, document_gains in gains.items()]


def evaluate_retrieval(
    records: list[Record], cases: list[metrics.Case], *, top_k: int, progress: embeddings.Progress
) -> metrics.Report:
    """Score `cases` against a temporary index of `records`, built in a transaction that is rolled back."""
    from knowledge.index import writer
    from knowledge.index.snapshot import Snapshot

    index = writer.build_empty_index(embeddings.get_configured_embedder())
    version_number = 10**9 + secrets.randbelow(10**9)  # Avoids collisions with stored versions.
    documents = [_build_document(record, version_number) for record in records if record.text]
    embedded_documents = writer.embed_documents(index, documents, progress)
    with transaction.atomic():
        DocumentVersion.objects.bulk_create([document for document, _chunks in documents], batch_size=1000)
        Chunk.objects.bulk_create([chunk for _document, chunks in documents for chunk in chunks], batch_size=1000)
        index.save()
        writer.add_documents(index, embedded_documents)
        snapshot = Snapshot(index)
        report = metrics.Report([metrics.score_case(snapshot, case, top_k=top_k) for case in cases])
        transaction.set_rollback(True)
    return report


def _build_document(record: Record, version_number: int) -> tuple[DocumentVersion, list[Chunk]]:
    try:
        validate_document_id(record.id)
        text = DocumentText.from_string(record.text)
    except (ValidationError, DeskError) as error:
        raise Invalid("UNREADABLE_FILE", f"{record.id}: {error.message}") from None
    document = DocumentVersion(
        key=record.id,
        version=version_number,
        status=Status.RETIRED,
        title=record.title or text.title or record.id,
        type=DocumentType.RISK_GUIDE,
        content=text.content,
        chunk_count=len(text.chunks),
    )
    return document, text.copy_chunks(document)
