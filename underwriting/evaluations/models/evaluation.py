from typing import Self

from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from common.structs import DecodedColumn
from governance.db import build_append_only_triggers
from governance.scope import ScopedQuerySet
from underwriting.evaluations.records import EvaluationInputs, EvaluationRecord
from underwriting.rules.decisions import Decision, RiskLevel


class EvaluationQuerySet(ScopedQuerySet["Evaluation"]):
    def live(self) -> Self:
        """Exclude replays and failed runs, which supersede no evaluation and cannot be reviewed."""
        return self.filter(failed=False, replayed_from=None)


class Evaluation(models.Model):
    """A recommendation with all of its inputs.

    The scalar columns duplicate the values that lists sort and filter by.
    """

    team_path = "policy__team"
    sealed = True

    id = models.UUIDField(primary_key=True)
    # Drawn from evaluations_order while the policy's row is locked, so it orders a policy's evaluations by commit.
    sequence = models.BigIntegerField(unique=True)
    session = models.ForeignKey("Session", models.PROTECT, related_name="evaluations", db_index=False)
    policy = models.ForeignKey(
        "book.Policy", models.PROTECT, verbose_name=_("policy"), related_name="evaluations", db_index=False
    )
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("evaluated by"), related_name="+", db_index=False
    )
    created_at = models.DateTimeField(_("evaluated"))
    failed = models.BooleanField(_("failed"))
    decision = models.CharField(_("recommendation"), max_length=16, choices=Decision, blank=True)
    risk_level = models.CharField(_("risk level"), max_length=16, choices=RiskLevel, blank=True)
    risk_score = models.PositiveSmallIntegerField(_("risk score"))
    worst_score = models.PositiveSmallIntegerField(_("worst-case score"))
    amount = models.DecimalField(_("amount"), max_digits=40, decimal_places=2, null=True)
    currency = models.CharField(_("currency"), max_length=3)
    degraded = models.BooleanField(_("degraded"))
    rule_set = models.ForeignKey(
        "rules.RuleSet", models.PROTECT, verbose_name=_("rule set"), null=True, related_name="+", db_index=False
    )
    prompt = models.ForeignKey(
        "prompts.PromptVersion", models.PROTECT, verbose_name=_("prompt"), null=True, related_name="+", db_index=False
    )
    replayed_from = models.ForeignKey(
        "self", models.PROTECT, verbose_name=_("replay of"), null=True, related_name="replays", db_index=False
    )
    submission_sha256 = models.CharField(max_length=64, blank=True)
    policy_revision = models.PositiveIntegerField()
    inputs = ExactJSONField()
    document = ExactJSONField()

    input_record = DecodedColumn[EvaluationInputs]("inputs", EvaluationInputs)
    record = DecodedColumn[EvaluationRecord]("document", EvaluationRecord)

    objects = EvaluationQuerySet.as_manager()

    class Meta:
        verbose_name = _("evaluation")
        verbose_name_plural = _("evaluations")
        ordering = ["-sequence"]
        indexes = [
            # A covering index for the home page's charts.
            models.Index(
                name="evaluation_by_time",
                fields=["created_at"],
                include=["decision", "degraded", "policy", "replayed_from"],
            ),
            models.Index(name="evaluation_by_policy", fields=["policy", "-sequence"]),
            models.Index(
                name="evaluation_replays", fields=["replayed_from"], condition=models.Q(replayed_from__isnull=False)
            ),
        ]
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return str(self.policy)

    @property
    def is_live(self) -> bool:
        return not self.failed and self.replayed_from_id is None
