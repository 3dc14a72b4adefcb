"""Idempotent bulk ingestion of documents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Unpack

from django.db import transaction

from common.errors import DeskError
from governance.models import Status, User
from governance.roles import Perm
from knowledge.actions import drafts, publishing
from knowledge.embeddings import Progress
from knowledge.models import DocumentVersion
from knowledge.models.documents import DocumentFields
from knowledge.texts import DocumentText, compute_sha256

MAX_BATCH_DOCUMENTS = 500
MAX_BATCH_SOURCE_LENGTH = 2_000_000


@dataclass
class IngestItem:
    """A document to ingest. `source` is either its text, or the bytes of the file `file_name`."""

    id: str
    source: str | bytes
    file_name: str = ""
    fields: DocumentFields = field(default_factory=DocumentFields)
    # Confirms an empty `product_code` for a document that was limited to one product.
    all_products: bool = False

    def parse_source(self) -> DocumentText:
        return (
            DocumentText.from_string(self.source)
            if isinstance(self.source, str)
            else DocumentText.from_file(self.source, self.file_name)
        )

    def is_same_as(self, version: DocumentVersion) -> bool:
        fields_match = all(getattr(version, name) == value for name, value in self.fields.items())
        return fields_match and version.sha256 == compute_sha256(self.source)


class IngestStatus(Enum):
    DRAFTED = auto()
    PUBLISHED = auto()
    UNCHANGED = auto()
    FAILED = auto()


@dataclass
class IngestOutcome:
    item: IngestItem
    result: IngestStatus
    version: DocumentVersion | None = None
    error: DeskError | None = None
    broken_questions: list[str] = field(default_factory=list)


def ingest_documents(
    *, actor: User, items: Iterable[IngestItem], publish: bool, progress: Progress | None = None
) -> Iterator[IngestOutcome]:
    """Draft each of `items`, publish the drafts if `publish` is true, and yield one outcome per item.

    A document that is unreadable or rejected does not stop the others.
    """
    actor.require(Perm.CURATE)
    for batch in _iter_batches(items):
        versions_by_key = defaultdict(list)
        for version in DocumentVersion.objects.filter(key__in=[item.id for item in batch]).order_by("-version"):
            versions_by_key[version.key].append(version)
        with transaction.atomic():
            outcomes = [
                _draft_item(actor, item, versions_by_key[item.id]) for item in sorted(batch, key=lambda item: item.id)
            ]
        if publish:
            _publish_drafts(actor, outcomes, progress)
        yield from outcomes


def ingest_text(
    *, actor: User, id: str, content: str, publish: bool = False, **fields: Unpack[DocumentFields]
) -> DocumentVersion:
    """Ingest `content` as the document `id`, with the title, type and product code in `fields`.

    Return the existing version if the document is unchanged.
    """
    (outcome,) = ingest_documents(actor=actor, items=[IngestItem(id, content, fields=fields)], publish=publish)
    if outcome.error:
        raise outcome.error
    assert outcome.version
    return outcome.version


def _iter_batches(items: Iterable[IngestItem]) -> Iterator[list[IngestItem]]:
    batch: list[IngestItem] = []
    source_length = 0
    for item in items:
        batch.append(item)
        source_length += len(item.source)
        if len(batch) == MAX_BATCH_DOCUMENTS or source_length > MAX_BATCH_SOURCE_LENGTH:
            yield batch
            batch, source_length = [], 0
    if batch:
        yield batch


def _draft_item(actor: User, item: IngestItem, versions: list[DocumentVersion]) -> IngestOutcome:
    # The latest version counts even if it is retired: ingesting a directory again must not restore a document that a
    # curator retired.
    for version in versions:
        if (version is versions[0] or version.status == Status.PUBLISHED) and item.is_same_as(version):
            return IngestOutcome(item, IngestStatus.UNCHANGED, version)
    try:
        text = item.parse_source()
        fields = DocumentFields(title=text.title) | item.fields
        if not versions:
            version = drafts.create_document(actor=actor, id=item.id, text=text, **fields)
        elif versions[0].status == Status.DRAFT and versions[0].authors == [actor.username]:
            version = drafts.edit_draft(versions[0], actor=actor, text=text, all_products=item.all_products, **fields)
        else:
            version = drafts.add_version(actor=actor, id=item.id, text=text, all_products=item.all_products, **fields)
    except DeskError as error:
        return IngestOutcome(item, IngestStatus.FAILED, error=error)
    return IngestOutcome(item, IngestStatus.DRAFTED, version)


def _publish_drafts(actor: User, outcomes: list[IngestOutcome], progress: Progress | None) -> None:
    pending = [
        (outcome, outcome.version) for outcome in outcomes if outcome.version and outcome.version.status == Status.DRAFT
    ]
    if not pending:
        return
    try:
        check_result = publishing.publish_versions(
            *(version for _outcome, version in pending), actor=actor, progress=progress
        )
    except DeskError as error:
        if error.status >= 500:
            raise
        if len(pending) == 1:
            pending[0][0].result, pending[0][0].error = IngestStatus.FAILED, error
            return
        # Bisect the batch until each rejected draft is isolated.
        for half in (pending[: len(pending) // 2], pending[len(pending) // 2 :]):
            for _outcome, version in half:
                version.refresh_from_db(fields=["status"])
            _publish_drafts(actor, [outcome for outcome, _version in half], progress)
        return
    for outcome, _version in pending:
        outcome.result, outcome.broken_questions = (
            IngestStatus.PUBLISHED,
            [regression.query for regression in check_result.regressions],
        )
