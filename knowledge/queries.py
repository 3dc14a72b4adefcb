from django.db.models import QuerySet
from django.urls import reverse
from django.utils.http import urlencode
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.models import Status, User
from governance.roles import Perm
from knowledge.models import DocumentVersion


def list_versions(actor: User) -> QuerySet[DocumentVersion]:
    actor.require(Perm.READ_LIBRARY)
    return DocumentVersion.objects.visible_to(actor)


def list_published_versions(actor: User) -> QuerySet[DocumentVersion]:
    return list_versions(actor).filter(status=Status.PUBLISHED).order_by("key")


def get_published_version(actor: User, document_id: str) -> DocumentVersion:
    if version := list_published_versions(actor).filter(key=document_id).first():
        return version
    raise NotFound("KNOWLEDGE_DOCUMENT_NOT_FOUND", _("No document %(id)s is published.") % {"id": document_id})


def get_latest_version(actor: User, document_id: str) -> DocumentVersion:
    """Return the latest version of `document_id`.

    Raise `NotFound` if that version belongs to a team that `actor` cannot access, even if earlier versions are visible.
    """
    actor.require(Perm.READ_LIBRARY)
    version = DocumentVersion.objects.filter(key=document_id).order_by("-version").first()
    if version and (version.team_id is None or actor.can_access_team(version.team_id)):
        return version
    raise NotFound("KNOWLEDGE_DOCUMENT_NOT_FOUND", _("There is no document %(id)s.") % {"id": document_id})


def get_version(actor: User, document_id: str, number: int) -> DocumentVersion:
    if version := list_versions(actor).filter(key=document_id, version=number).first():
        return version
    message = _("There is no version %(number)d of the document %(id)s.") % {"id": document_id, "number": number}
    raise NotFound("KNOWLEDGE_VERSION_NOT_FOUND", message)


def build_passage_url(chunk_id: str) -> str:
    """Return the URL of the page that highlights `chunk_id` in its context, even if its version is retired."""
    return f"{reverse('admin:knowledge_passage')}?{urlencode({'id': chunk_id})}#cited"
