from typing import TypedDict, cast

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.core.validators import RegexValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField, dumps
from governance.db import build_no_truncate_trigger
from governance.models import Team, Versioned
from governance.scope import ScopedQuerySet

validate_document_id = RegexValidator(
    r"\A(?!\.+\Z)[^/\\\x00-\x1f]{1,128}\Z", _("A document id has 1 to 128 characters, and no slash or line break.")
)

# A published version already has all its chunks, so an inserted chunk could only have an index >= `chunk_count`.
FROZEN_WITH_DOCUMENT = """
    IF EXISTS (SELECT FROM knowledge_documentversion WHERE status <> 'DRAFT'
               AND (id = OLD.document_id OR id = NEW.document_id AND NEW.index >= chunk_count)) THEN
        RAISE EXCEPTION 'A published passage cannot be changed or deleted';
    END IF;
    RETURN COALESCE(NEW, OLD);
"""


class DocumentType(models.TextChoices):
    PRODUCT_CLAUSE = "PRODUCT_CLAUSE", _("Product clause")
    UNDERWRITING_RULE = "UNDERWRITING_RULE", _("Underwriting rule")
    RISK_GUIDE = "RISK_GUIDE", _("Risk guide")
    HISTORICAL_CASE = "HISTORICAL_CASE", _("Historical case")


class Original(models.Model):
    """A file as it was uploaded."""

    name = models.CharField(max_length=255)
    data = models.BinaryField()

    class Meta:
        triggers = [pgtrigger.Protect(name="unchangeable", operation=pgtrigger.Update), build_no_truncate_trigger()]

    def __str__(self) -> str:
        return self.name


class DocumentFields(TypedDict, total=False):
    """The columns of a version that a caller sets besides its text."""

    title: str
    type: str
    product_code: str
    team_id: str | None
    # Any JSON value until the draft is validated, and an object afterwards.
    metadata: object


class DocumentVersion(Versioned):
    error_name = "KNOWLEDGE"
    content_fields = ("title", "type", "product_code", "team_id", "metadata")
    team_path = "team"
    shared_without_team = True

    key = models.CharField(_("document id"), max_length=128, validators=[validate_document_id])
    title = models.CharField(_("title"), max_length=500)
    type = models.CharField(_("type"), max_length=20, choices=DocumentType)
    product_code = models.CharField(
        _("product"), max_length=64, blank=True, help_text=_("Leave it empty if the document applies to every product.")
    )
    team = models.ForeignKey(
        Team,
        models.PROTECT,
        verbose_name=_("team"),
        null=True,
        blank=True,
        related_name="+",
        help_text=_("Leave it empty if every team may read and cite the document."),
    )
    content = models.TextField(_("text"))
    metadata = ExactJSONField(_("metadata"), default=dict, blank=True)
    original = models.ForeignKey(
        Original, models.PROTECT, null=True, blank=True, editable=False, related_name="versions"
    )
    sha256 = models.CharField(max_length=64, editable=False)  # Of the uploaded file, or else of the text.
    chunk_count = models.PositiveIntegerField(_("passages"), editable=False)

    objects = ScopedQuerySet.as_manager()

    class Meta(Versioned.Meta):
        verbose_name = _("document")
        verbose_name_plural = _("documents")

    def get_content_values(self) -> DocumentFields:
        return cast(DocumentFields, super().get_content_values())

    def format_as_text(self) -> str:
        header_lines = (self.title, self.get_type_display(), self.product_code, self.team_id or "")
        metadata = dumps(self.metadata).decode() if self.metadata else ""
        return "\n".join([*filter(None, (*header_lines, metadata)), "", self.content])


class Chunk(models.Model):
    """A citable passage. It is kept after its version is retired."""

    document = models.ForeignKey(DocumentVersion, models.CASCADE, related_name="chunks", db_index=False)
    index = models.PositiveIntegerField()
    content = models.TextField()
    headings = models.TextField(blank=True)
    section = models.TextField(blank=True)
    clauses = ArrayField(models.TextField(), default=list)
    page = models.PositiveIntegerField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["document", "index"], name="knowledge_chunk_place")]
        triggers = [
            pgtrigger.Trigger(
                name="frozen_with_document",
                when=pgtrigger.Before,
                operation=pgtrigger.Insert | pgtrigger.Update | pgtrigger.Delete,
                func=FROZEN_WITH_DOCUMENT,
            ),
            build_no_truncate_trigger(),
        ]

    def __str__(self) -> str:
        return self.section or str(self.index)

    @property
    def indexed_text(self) -> str:
        return f"{self.headings}\n{self.content}".strip()
