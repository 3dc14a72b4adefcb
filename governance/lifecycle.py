"""The DRAFT → PUBLISHED → RETIRED lifecycle of documents, prompts and rule sets.

Each app validates its own content, then calls these functions. To commit other writes with a transition, wrap both in a
transaction.
"""

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Forbidden
from governance import audit
from governance.db import acquire_advisory_lock
from governance.models import Status, User, Versioned
from governance.roles import Perm


@transaction.atomic
def create_draft[V: Versioned](model: type[V], *, actor: User, key: str, **content: object) -> V:
    actor.require(Perm.CURATE)
    lock_key(model, key)
    latest = model._default_manager.filter(key=key).order_by("-version").values_list("version", "status").first()
    if latest and latest[1] == Status.DRAFT:
        raise Conflict(
            f"{model.error_name}_DRAFT_EXISTS",
            _("%(key)s already has a draft, version %(version)d. Publish or discard it first.")
            % {"key": key, "version": latest[0]},
        )
    version = model(key=key, version=latest[0] + 1 if latest else 1, authors=[actor.username], **content)
    version.save()
    _audit_transition(actor, "drafted", version)
    return version


@transaction.atomic
def edit_draft[V: Versioned](version: V, *, actor: User, **content: object) -> V:
    actor.require(Perm.CURATE)
    _lock_and_check_version(version, Status.DRAFT)
    for name, value in content.items():
        setattr(version, name, value)
    version.revision += 1
    version.authors = sorted({*version.authors, actor.username})
    version.save()
    _audit_transition(actor, "edited", version)
    return version


def check_publishable(version: Versioned, *, actor: User) -> None:
    """Raise if `actor` may not publish `version`, so that a caller can fail before slow work for `publish_version`."""
    actor.require(Perm.CURATE)
    check_status(version, version.status, Status.DRAFT)
    if settings.DESK_FOUR_EYES and not actor.is_system and actor.username in version.authors:
        raise Forbidden("FOUR_EYES_REQUIRED", _("You wrote this draft, so someone else must publish it."))


@transaction.atomic
def publish_version[V: Versioned](version: V, *, actor: User) -> V:
    """Publish `version` if its revision is still the stored one, and retire the version that it replaces."""
    check_publishable(version, actor=actor)
    _lock_and_check_version(version, Status.DRAFT)
    for replaced in type(version)._default_manager.filter(key=version.key, status=Status.PUBLISHED):
        retire_version(replaced, actor=actor)
    version.status, version.published_by, version.published_at = Status.PUBLISHED, actor, timezone.now()
    version.save(update_fields=["status", "published_by", "published_at"])
    _audit_transition(actor, "published", version)
    return version


@transaction.atomic
def retire_version[V: Versioned](version: V, *, actor: User) -> V:
    actor.require(Perm.CURATE)
    _lock_and_check_version(version, Status.PUBLISHED)
    version.status, version.retired_at = Status.RETIRED, timezone.now()
    version.save(update_fields=["status", "retired_at"])
    _audit_transition(actor, "retired", version)
    return version


@transaction.atomic
def discard_draft(version: Versioned, *, actor: User) -> None:
    actor.require(Perm.CURATE)
    _lock_and_check_version(version, Status.DRAFT)
    _audit_transition(actor, "discarded", version)
    version.delete()


def check_revision(version: Versioned, expected_revision: int) -> None:
    if version.revision != expected_revision:
        raise Conflict("DRAFT_CHANGED", _("Someone has changed this draft since you opened it. Read it again."))


def _lock_and_check_version(version: Versioned, expected_status: Status) -> None:
    model = type(version)
    lock_key(model, version.key)
    stored = model._default_manager.filter(pk=version.pk).values_list("status", "revision").first()
    check_status(version, stored[0] if stored else Status.RETIRED, expected_status)
    check_revision(version, stored[1] if stored else 0)


def check_status(version: Versioned, status: str, expected: Status) -> None:
    if status != expected:
        message = _("%(version)s is not a draft.") if expected == Status.DRAFT else _("%(version)s is not published.")
        raise Conflict(f"INVALID_{version.error_name}_TRANSITION", message % {"version": version})


def lock_key(model: type[Versioned], key: str) -> None:
    """Lock every version of `key` until the transaction ends."""
    acquire_advisory_lock(f"{model._meta.label_lower}:{key}")


def _audit_transition(actor: User, verb: str, version: Versioned) -> None:
    audit.record_event(actor, f"{version.error_name.lower()}.{verb}", version, revision=version.revision)
