"""Trial runs of a rule set over the book. They are stored separately from evaluations and affect no decision."""

from typing import Self

from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from common.structs import DecodedColumn
from governance.models import User
from governance.scope import ScopedQuerySet
from underwriting.evaluations.backtest_records import BacktestSummary
from underwriting.rules.decisions import Decision
from underwriting.rules.engine import CompiledRuleSet, compile_ruleset


class BacktestQuerySet(models.QuerySet["Backtest"]):
    def visible_to(self, actor: User) -> Self:
        """Return the back-tests for which `actor` can see every tested team, because totals cannot be split by team."""
        return self if actor.all_teams else self.filter(teams__contained_by=actor.team_codes)


class Backtest(models.Model):
    product_code = models.CharField(_("product"), max_length=128)
    # A draft can still change, so the tested definition is copied. `version` is null for a definition from a file.
    version = models.PositiveIntegerField(_("version"), null=True)
    definition = models.JSONField()
    sha256 = models.CharField(_("fingerprint"), max_length=64, db_index=True)
    baseline = models.ForeignKey(
        "rules.RuleSet", models.PROTECT, verbose_name=_("compared with"), null=True, related_name="+"
    )
    requested_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, verbose_name=_("run by"), related_name="+"
    )
    teams = ArrayField(models.CharField(max_length=64), null=True)  # Null means all teams.
    today = models.DateField(default=timezone.localdate)
    created_at = models.DateTimeField(_("started"), default=timezone.now)
    finished_at = models.DateTimeField(_("finished"), null=True)
    summary = ExactJSONField(null=True)
    failure = models.JSONField(null=True)

    summary_record = DecodedColumn[BacktestSummary | None]("summary", BacktestSummary | None)

    objects = BacktestQuerySet.as_manager()

    class Meta:
        verbose_name = _("back-test")
        verbose_name_plural = _("back-tests")
        ordering = ["-id"]

    def __str__(self) -> str:
        label = f"{self.product_code} v{self.version}" if self.version else self.product_code
        return gettext("Back-test of %(ruleset)s") % {"ruleset": label}

    @property
    def candidate(self) -> CompiledRuleSet:
        return compile_ruleset(self.definition)

    @property
    def status(self) -> str:
        return "SUCCEEDED" if self.finished_at else "FAILED" if self.failure else "RUNNING"


class BacktestPart(models.Model):
    """A range of policy ids that one worker tests."""

    backtest = models.ForeignKey(Backtest, models.CASCADE, related_name="parts")
    first_id = models.BigIntegerField()
    last_id = models.BigIntegerField()
    done = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"{self.first_id}–{self.last_id}"


class BacktestRow(models.Model):
    """One policy's result. The table has one index and no foreign key constraints, so that bulk COPY is fast."""

    team_path = "policy__team"

    pk = models.CompositePrimaryKey("backtest", "policy")
    backtest = models.ForeignKey(Backtest, models.CASCADE, related_name="rows", db_constraint=False, db_index=False)
    policy = models.ForeignKey("book.Policy", models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False)
    before = models.CharField(max_length=16, choices=Decision)
    after = models.CharField(max_length=16, choices=Decision)
    score_before = models.SmallIntegerField(null=True)
    score_after = models.SmallIntegerField()
    # Indexes of rules in the compiled rule set.
    hits_before = ArrayField(models.SmallIntegerField())
    hits = ArrayField(models.SmallIntegerField())
    undetermined_before = ArrayField(models.SmallIntegerField())
    undetermined = ArrayField(models.SmallIntegerField())
    premium = models.DecimalField(max_digits=40, decimal_places=2, null=True)
    losses = models.DecimalField(max_digits=40, decimal_places=2, null=True)
    human = models.CharField(max_length=16, choices=Decision, blank=True)

    objects = ScopedQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.before} → {self.after}"
