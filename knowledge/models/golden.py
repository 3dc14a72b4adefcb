from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils.translation import gettext_lazy as _

from knowledge.models.documents import DocumentType


class GoldenQuestion(models.Model):
    """A regression test for search: a query that must still retrieve its expected documents after each publication."""

    query = models.CharField(_("question"), max_length=2000)
    expected_document_ids = ArrayField(
        models.CharField(max_length=128),
        verbose_name=_("expected documents"),
        help_text=_("Document ids, separated by commas."),
    )
    product_code = models.CharField(
        _("product"), max_length=64, blank=True, help_text=_("Leave it empty to ask it of every product's documents.")
    )
    document_type = models.CharField(_("document type"), max_length=20, choices=DocumentType, blank=True)

    class Meta:
        verbose_name = _("golden question")
        verbose_name_plural = _("golden questions")
        ordering = ["product_code", "id"]

    def __str__(self) -> str:
        return self.query
