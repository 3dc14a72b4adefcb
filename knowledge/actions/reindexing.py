"""Rebuilding of the search index: a new index is built alongside the active one, then activated."""

from django.db import connection, transaction
from django.db.models import Exists, OuterRef, QuerySet, Sum
from django.utils.translation import gettext as _

from common.errors import Conflict
from governance import audit
from governance.models import Status, User
from governance.roles import Perm
from knowledge import embeddings
from knowledge.actions.publishing import lock_index
from knowledge.embeddings import Progress
from knowledge.models import DocumentVersion, Entry, Index, Posting

PASSAGE_BATCH_SIZE = 4000


def rebuild_index(*, actor: User, progress: Progress = lambda done, total: None) -> Index:
    """Build a new index with the configured embedder, activate it and return it.

    Searching and publishing continue during the build. If it fails or is interrupted, the active index is unchanged.
    """
    from knowledge.index import writer

    actor.require(Perm.CURATE)
    index = writer.build_empty_index(embeddings.get_configured_embedder())
    _drop_inactive_indexes()
    index.save()
    _populate_index(index, progress)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE knowledge_entry, knowledge_posting")
    while not _try_activate_index(index, actor):
        _populate_index(index, progress)
    _drop_inactive_indexes()
    return index


def _build_indexed_condition(index: Index) -> Exists:
    return Exists(Entry.objects.filter(index_id=index.pk, chunk__document=OuterRef("pk")))


def _get_unindexed_versions(index: Index) -> QuerySet[DocumentVersion]:
    return DocumentVersion.objects.filter(~_build_indexed_condition(index), status=Status.PUBLISHED)


def _populate_index(index: Index, progress: Progress) -> None:
    from knowledge.index import writer

    total = index.next_slot + (_get_unindexed_versions(index).aggregate(count=Sum("chunk_count"))["count"] or 0)
    batches: list[list[int]] = []
    remaining_capacity = 0
    for pk, chunk_count in _get_unindexed_versions(index).order_by("pk").values_list("pk", "chunk_count"):
        if chunk_count > remaining_capacity:
            batches.append([])
            remaining_capacity = PASSAGE_BATCH_SIZE
        batches[-1].append(pk)
        remaining_capacity -= chunk_count
    for batch in batches:
        documents = writer.load_chunks(list(DocumentVersion.objects.filter(pk__in=batch).order_by("pk")))
        embedded_documents = writer.embed_documents(
            index, documents, lambda embedded_count, _count: progress(index.next_slot + embedded_count, total)
        )
        with transaction.atomic():
            _lock_pending_index(index)
            writer.add_documents(index, embedded_documents)


@transaction.atomic
def _try_activate_index(index: Index, actor: User) -> bool:
    """Activate `index`. Return False instead if documents published during the build still have to be embedded."""
    from knowledge.index import writer

    lock_index()
    _lock_pending_index(index)
    if _get_unindexed_versions(index).exists():
        return False
    writer.remove_documents(
        index, DocumentVersion.objects.filter(_build_indexed_condition(index), status=Status.RETIRED)
    )
    Index.objects.filter(active=True).update(active=False)
    index.active = True
    index.save(update_fields=["active"])
    audit.record_event(actor, "knowledge.reindexed", index)
    return True


def _lock_pending_index(index: Index) -> None:
    if not Index.objects.select_for_update().filter(pk=index.pk).values_list("pk"):
        raise Conflict("REINDEX_SUPERSEDED", _("Another reindex has started, and takes over from this one."))


def _drop_inactive_indexes() -> None:
    for index in Index.objects.filter(active=False):
        with transaction.atomic():
            if not Index.objects.filter(pk=index.pk, active=False).delete()[0]:
                continue
            Entry.objects.filter(index_id=index.pk).delete()
            Posting.objects.filter(index_id=index.pk).delete()
