"""Actions that publish and retire documents.

The index and the version's status change in one transaction, so readers never see a partial update.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict
from governance import audit, lifecycle
from governance.db import acquire_advisory_lock
from governance.models import Status, User
from governance.roles import Perm
from knowledge import embeddings
from knowledge.embeddings import Progress
from knowledge.models import DocumentVersion, Index
from knowledge.regression_check import RegressionCheck, RegressionResult


def lock_index() -> Index | None:
    """Lock the search index until the transaction ends, and return the active index, if any."""
    acquire_advisory_lock("knowledge.index")
    return Index.objects.filter(active=True).first()


def publish_versions(*versions: DocumentVersion, actor: User, progress: Progress | None = None) -> RegressionResult:
    """Publish all of `versions` atomically, and return the result of the golden-question regression check."""
    for version in versions:
        lifecycle.check_publishable(version, actor=actor)
    with _index_drafts(versions, progress) as check_result:
        if check_result.blocks_publication:
            raise Conflict(
                "KNOWLEDGE_QUALITY_GATE_FAILED",
                check_result.format_error_message(),
                brokenQuestions=check_result.as_json(),
            )
        for version in versions:
            lifecycle.publish_version(version, actor=actor)
            if check_result.regressions:
                audit.record_event(actor, "knowledge.broke_questions", version, questions=check_result.as_json())
    return check_result


def simulate_publish(version: DocumentVersion, *, actor: User) -> RegressionResult:
    """Return the regression check result that publishing `version` would give, and roll back all changes."""
    actor.require(Perm.CURATE)
    with _index_drafts([version], None) as check_result:
        transaction.set_rollback(True)
    return check_result


@transaction.atomic
def retire_version(version: DocumentVersion, *, actor: User) -> DocumentVersion:
    from knowledge.index import writer

    index = lock_index()
    lifecycle.retire_version(version, actor=actor)
    if index:
        writer.remove_documents(index, DocumentVersion.objects.filter(pk=version.pk))
    return version


@contextmanager
def _index_drafts(drafts: Sequence[DocumentVersion], progress: Progress | None) -> Iterator[RegressionResult]:
    """Embed `drafts`, then open a transaction that replaces their published versions in the index.

    Yield the regression check result inside that transaction.
    """
    from knowledge.index import writer

    initial_index = Index.objects.filter(active=True).first() or writer.build_empty_index(
        embeddings.get_configured_embedder()
    )
    embedded_documents = writer.embed_documents(initial_index, writer.load_chunks(drafts), progress)
    regression_check = RegressionCheck(drafts, initial_index.embedder)
    with transaction.atomic():
        index = lock_index()
        if index is None:
            index, initial_index.active = initial_index, True
            index.save()
        elif index.embedder != initial_index.embedder:
            raise Conflict("KNOWLEDGE_INDEX_CHANGED", _("The embedding model has just been changed. Publish again."))
        baseline_reports = regression_check.measure()
        keys = [draft.key for draft in drafts]
        writer.remove_documents(index, DocumentVersion.objects.filter(key__in=keys, status=Status.PUBLISHED))
        writer.add_documents(index, embedded_documents)
        yield RegressionResult.compare_reports(baseline_reports, regression_check.measure())
