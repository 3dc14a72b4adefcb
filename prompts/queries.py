from django.db.models import QuerySet
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.models import Status, User
from governance.queries import get_cached_published_version
from governance.roles import Perm
from prompts.models import PromptVersion


def get_active_prompt(code: str) -> PromptVersion | None:
    return get_cached_published_version(PromptVersion, code)


def list_active_prompts(actor: User) -> QuerySet[PromptVersion]:
    actor.require(Perm.READ_PROMPTS)
    return PromptVersion.objects.filter(status=Status.PUBLISHED)


def list_versions(actor: User, code: str) -> QuerySet[PromptVersion]:
    actor.require(Perm.READ_PROMPTS)
    versions = PromptVersion.objects.filter(key=code).order_by("version")
    if not versions.exists():
        raise NotFound("PROMPT_NOT_FOUND", _("There is no prompt %(code)s.") % {"code": code})
    return versions


def get_version(actor: User, code: str, number: int | None = None) -> PromptVersion:
    """Return version `number` of the prompt `code`, or its active version if `number` is None."""
    versions = list_versions(actor, code)
    version = (versions.filter(status=Status.PUBLISHED) if number is None else versions.filter(version=number)).first()
    if version is None:
        message = _("%(code)s has no active version.") if number is None else _("%(code)s has no such version.")
        raise NotFound("PROMPT_NOT_FOUND", message % {"code": code})
    return version
