from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from common.jsonio import compute_fingerprint
from governance.models import Versioned
from underwriting.rules.engine import CompiledRuleSet, compile_ruleset
from underwriting.rules.types import Definition


class RuleSet(Versioned):
    """One version of a product's rules. Its key is the product code."""

    error_name = "RULESET"
    content_fields = ("definition",)

    definition: models.JSONField[Definition, Definition] = models.JSONField(_("definition"), editable=False)
    sha256 = models.CharField(_("fingerprint"), max_length=64, editable=False)

    class Meta(Versioned.Meta):
        verbose_name = _("rule set")
        verbose_name_plural = _("rule sets")

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.sha256 = compute_fingerprint(self.definition)
        super().save(*args, **kwargs)

    @property
    def currency(self) -> str:
        return self.definition["currency"]

    @property
    def compiled(self) -> CompiledRuleSet:
        return compile_ruleset(self.definition)

    def format_as_text(self) -> str:
        from underwriting.rules import definition, files

        return files.dump_yaml(definition.normalize_definition(self.definition))
