from enum import StrEnum, auto

from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.TextChoices):
    UNDERWRITER = "underwriter", _("Underwriter")
    SENIOR = "senior", _("Senior underwriter")
    CURATOR = "curator", _("Curator")
    INTEGRATION = "integration", _("Integration")
    AUDITOR = "auditor", _("Auditor")
    ADMIN = "admin", _("Administrator")


class Perm(StrEnum):
    READ_POLICIES = auto()  # Includes their evaluations and reviews.
    SEE_CONTACTS = auto()  # Addresses and contact details, unmasked.
    WRITE_POLICIES = auto()
    EVALUATE = auto()
    REPLAY = auto()
    USE_TOOLS = auto()
    DECIDE = auto()  # Decide and bind, within the user's authority.
    SUPERVISE = auto()  # Assign, countersign, accept a gap.
    SEARCH = auto()
    READ_LIBRARY = auto()  # Documents, rule sets, hazard tables and exchange rates.
    READ_PROMPTS = auto()
    CURATE = auto()  # Draft, test, publish and retire.
    WRITE_REFERENCE = auto()  # Hazard tables and exchange rates, which all teams share.
    READ_AUDIT = auto()
    READ_USERS = auto()
    MANAGE_USERS = auto()


_READER_PERMS = {Perm.SEARCH, Perm.READ_LIBRARY}
_INTEGRATION_PERMS = _READER_PERMS | {
    Perm.READ_POLICIES,
    Perm.SEE_CONTACTS,
    Perm.WRITE_POLICIES,
    Perm.EVALUATE,
    Perm.USE_TOOLS,
}
_UNDERWRITER_PERMS = _INTEGRATION_PERMS | {Perm.REPLAY, Perm.DECIDE}

PERMS_BY_ROLE: dict[str, set[Perm]] = {
    Role.UNDERWRITER: _UNDERWRITER_PERMS,
    Role.SENIOR: _UNDERWRITER_PERMS | {Perm.SUPERVISE, Perm.WRITE_REFERENCE},
    Role.CURATOR: _READER_PERMS | {Perm.READ_PROMPTS, Perm.CURATE, Perm.WRITE_REFERENCE},
    Role.INTEGRATION: _INTEGRATION_PERMS,
    Role.AUDITOR: _READER_PERMS | {Perm.READ_POLICIES, Perm.READ_PROMPTS, Perm.READ_AUDIT, Perm.READ_USERS},
    Role.ADMIN: {Perm.READ_USERS, Perm.MANAGE_USERS},
}
