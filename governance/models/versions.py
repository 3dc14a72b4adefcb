from collections.abc import Mapping

import pgtrigger
from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from governance.db import build_no_truncate_trigger


class Status(models.TextChoices):
    DRAFT = "DRAFT", _("Draft")
    PUBLISHED = "PUBLISHED", _("Published")
    RETIRED = "RETIRED", _("Retired")


PROTECT_PUBLISHED_SQL = """
    IF OLD.status = 'DRAFT' THEN
        RETURN COALESCE(NEW, OLD);
    END IF;
    IF TG_OP = 'UPDATE' AND OLD.status = 'PUBLISHED' AND NEW.status = 'RETIRED'
        AND to_jsonb(NEW) - 'status' - 'retired_at' = to_jsonb(OLD) - 'status' - 'retired_at' THEN
        RETURN NEW;
    END IF;
    RAISE EXCEPTION 'A published version cannot be changed or deleted';
"""


class Versioned(models.Model):
    """One version of a document, prompt or rule set. Change it through governance.lifecycle only.

    A subclass's Meta inherits from `Versioned.Meta`.
    """

    # The stem of error codes: KNOWLEDGE yields KNOWLEDGE_DRAFT_EXISTS and INVALID_KNOWLEDGE_TRANSITION.
    error_name: str
    # The fields that a new draft copies.
    content_fields: tuple[str, ...]

    key = models.CharField(_("code"), max_length=128)
    version = models.PositiveIntegerField(_("version"), editable=False)
    status = models.CharField(_("status"), max_length=10, choices=Status, default=Status.DRAFT, editable=False)
    revision = models.PositiveIntegerField(default=1, editable=False)
    authors = ArrayField(models.CharField(max_length=150), verbose_name=_("authors"), default=list, editable=False)
    created_at = models.DateTimeField(_("created"), default=timezone.now, editable=False)
    published_by = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        verbose_name=_("published by"),
        null=True,
        editable=False,
        related_name="+",
    )
    published_at = models.DateTimeField(_("published"), null=True, editable=False)
    retired_at = models.DateTimeField(_("retired"), null=True, editable=False)

    class Meta:
        abstract = True
        ordering = ["key", "-version"]
        constraints = [
            models.UniqueConstraint(fields=["key", "version"], name="%(app_label)s_%(class)s_version"),
            models.UniqueConstraint(
                fields=["key", "status"],
                condition=~models.Q(status="RETIRED"),
                name="%(app_label)s_%(class)s_one_draft_one_published",
            ),
        ]
        triggers = [
            pgtrigger.Trigger(
                name="frozen_once_published",
                when=pgtrigger.Before,
                operation=pgtrigger.Update | pgtrigger.Delete,
                func=PROTECT_PUBLISHED_SQL,
            ),
            build_no_truncate_trigger(),
        ]

    def __str__(self) -> str:
        return f"{self.key} v{self.version}"

    def get_content_values(self) -> Mapping[str, object]:
        return {name: getattr(self, name) for name in self.content_fields}

    def format_as_text(self) -> str:
        """Return the content as text, for the diff between versions."""
        raise NotImplementedError
