from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from common.structs import DecodedColumn
from underwriting.evaluations.trial_records import TrialResult


class PromptTrial(models.Model):
    """A comparison of a candidate prompt with the active one on the same stored cases. It stores no evaluations."""

    candidate = models.ForeignKey(
        "prompts.PromptVersion", models.CASCADE, verbose_name=_("candidate"), related_name="+"
    )
    # A draft can be edited after its trial.
    candidate_body = models.TextField()
    baseline = models.ForeignKey(
        "prompts.PromptVersion", models.PROTECT, verbose_name=_("compared with"), related_name="+"
    )
    model = models.CharField(_("model"), max_length=500)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("started by"), related_name="+"
    )
    created_at = models.DateTimeField(_("started"), default=timezone.now)
    job = models.ForeignKey("governance.Job", models.SET_NULL, null=True, related_name="+")
    results = ExactJSONField(default=list)

    result_records = DecodedColumn[list[TrialResult]]("results", list[TrialResult])

    class Meta:
        verbose_name = _("prompt trial")
        verbose_name_plural = _("prompt trials")
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.candidate} / v{self.baseline.version}"
