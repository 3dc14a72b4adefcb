import hashlib
from typing import TypedDict

from django.db import models
from django.utils.translation import gettext_lazy as _

from governance.models import Status, Versioned
from prompts.templating import list_variables

MAX_BODY_LENGTH = 50_000


class PromptReference(TypedDict):
    code: str
    version: int
    templateSha256: str


class PromptVersion(Versioned):
    """One version of a prompt. The published version is the active one."""

    error_name = "PROMPT"
    content_fields = ("body",)

    body = models.TextField(_("instructions"), max_length=MAX_BODY_LENGTH)

    class Meta(Versioned.Meta):
        verbose_name = _("prompt")
        verbose_name_plural = _("prompts")

    @property
    def is_active(self) -> bool:
        return self.status == Status.PUBLISHED

    @property
    def sha256(self) -> str:
        return hashlib.sha256(self.body.encode()).hexdigest()

    @property
    def required_variables(self) -> list[str]:
        return list_variables(self.body)

    def as_reference(self) -> PromptReference:
        """Return the reference to this version that is stored with a model's answer."""
        return {"code": self.key, "version": self.version, "templateSha256": self.sha256}

    def format_as_text(self) -> str:
        return self.body
