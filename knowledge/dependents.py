from collections.abc import Iterator

from django.utils.translation import gettext as _

from governance.dependents import MAX_NAMES, Dependent
from governance.models import User, Versioned
from knowledge.models import DocumentVersion, GoldenQuestion


def find_dependents(actor: User, version: Versioned) -> Iterator[Dependent]:
    if isinstance(version, DocumentVersion):
        queries = [
            question.query for question in GoldenQuestion.objects.filter(expected_document_ids__contains=[version.key])
        ]
        message = _("Golden questions that expect this document, and will no longer find it: %(count)d.")
        yield Dependent("GOLDEN_QUESTIONS", message % {"count": len(queries)}, len(queries), queries[:MAX_NAMES])
