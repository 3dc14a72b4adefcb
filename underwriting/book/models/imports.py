"""Imported files, stored unmodified, and the saved column corrections for their layouts."""

import zlib
from typing import ClassVar, Self

import pgtrigger
from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from governance.db import build_no_truncate_trigger
from governance.models import Team, User
from governance.roles import Perm
from underwriting.book.models.policy import Policy


class ImportKind(models.TextChoices):
    LOCATIONS = "locations", _("Schedule")
    LOSSES = "losses", _("Loss run")
    BOOK = "book", _("Book of policies")
    HAZARDS = "hazards", _("Hazard table")
    RATES = "rates", _("Exchange rates")


POLICY_IMPORT_KINDS = (ImportKind.LOCATIONS, ImportKind.LOSSES)
SHARED_IMPORT_KINDS = (ImportKind.HAZARDS, ImportKind.RATES)


class ImportQuerySet(models.QuerySet["ImportBatch"]):
    def visible_to(self, actor: User) -> Self:
        """Return the imports that `actor` may see.

        A book may span teams, so only its importer and all-teams users see it. Only its uploader sees a preview.
        """
        scope = models.Q(kind__in=SHARED_IMPORT_KINDS)
        if actor.can(Perm.READ_POLICIES):
            team_scope = models.Q(policy__team__in=actor.team_codes) | models.Q(policy=None, created_by=actor)
            scope |= models.Q(kind__isnull=False) if actor.all_teams else team_scope
        return self.filter(scope, models.Q(imported_at__isnull=False) | models.Q(created_by=actor)).defer("packed")


class ImportBatch(models.Model):
    team_path = "policy__team"

    kind = models.CharField(_("kind"), max_length=16, choices=ImportKind.choices)
    policy = models.ForeignKey(
        Policy, models.PROTECT, null=True, blank=True, related_name="imports", verbose_name=_("policy")
    )
    file_name = models.CharField(_("file name"), max_length=255)
    size = models.PositiveIntegerField(_("size in bytes"))
    sha256 = models.CharField(_("SHA-256"), max_length=64, db_index=True)
    packed = models.BinaryField()
    choices = ExactJSONField(default=dict)  # The user's import options, in the format of `ImportOptionsForm`
    result = ExactJSONField(default=dict)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("added by")
    )
    created_at = models.DateTimeField(_("added at"), default=timezone.now)
    imported_at = models.DateTimeField(_("imported at"), null=True, blank=True)  # Null while it is a preview

    objects = ImportQuerySet.as_manager()

    class Meta:
        verbose_name = _("import")
        verbose_name_plural = _("imports")
        triggers: ClassVar = [
            pgtrigger.Protect(
                name="kept_once_imported",
                operation=pgtrigger.Update | pgtrigger.Delete,
                condition=pgtrigger.Q(old__imported_at__isnull=False),
            ),
            build_no_truncate_trigger(),
        ]

    def __str__(self) -> str:
        return self.file_name

    @property
    def content(self) -> bytes:
        return zlib.decompress(self.packed)


class ImportLayout(models.Model):
    """A team's corrections to the column mapping of files with one set of headings."""

    kind = models.CharField(max_length=16, choices=ImportKind.choices)
    team = models.ForeignKey(Team, models.CASCADE, null=True, related_name="+")
    layout = models.CharField(max_length=64)
    columns = models.JSONField()

    class Meta:
        constraints: ClassVar = [
            models.UniqueConstraint(name="one_layout", fields=["kind", "team", "layout"], nulls_distinct=False)
        ]

    def __str__(self) -> str:
        return self.layout
