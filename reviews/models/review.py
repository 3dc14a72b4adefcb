from datetime import date
from typing import Self
from uuid import uuid7

import pgtrigger
from django.conf import settings
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField, compute_fingerprint
from common.structs import DecodedColumn
from governance.db import build_append_only_triggers, build_no_truncate_trigger
from governance.scope import ScopedQuerySet
from reviews.terms import TermChanges, Terms
from reviews.vocabulary import (
    APPROVAL_OUTCOMES,
    FINAL_OUTCOMES,
    ConditionKind,
    CountersignReason,
    Outcome,
    Relationship,
)
from underwriting.book.models.fields import CurrencyField, NumberField
from underwriting.book.vocabulary import Status
from underwriting.rules.decisions import Decision

MAX_COMMENT_LENGTH = 10_000
MAX_CONDITION_LENGTH = 2_000


class Review(models.Model):
    """A user's decision on an evaluation. It never modifies the evaluation."""

    team_path = "policy__team"
    sealed = True

    id = models.UUIDField(primary_key=True, default=uuid7, editable=False)
    evaluation = models.ForeignKey(
        "evaluations.Evaluation", models.PROTECT, related_name="reviews", verbose_name=_("evaluation")
    )
    policy = models.ForeignKey("book.Policy", models.PROTECT, related_name="reviews", verbose_name=_("policy"))
    reviewer = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("reviewer"))
    reviewed_at = models.DateTimeField(_("reviewed"), default=timezone.now, db_index=True)
    outcome = models.CharField(_("outcome"), max_length=32, choices=Outcome)
    decision = models.CharField(_("recommendation"), max_length=16, choices=Decision)
    relationship = models.CharField(_("relation to the recommendation"), max_length=32, choices=Relationship)
    comment = models.TextField(_("reason"), max_length=MAX_COMMENT_LENGTH)
    conditions = models.ManyToManyField("Condition", related_name="reviews", verbose_name=_("conditions"))
    waited = models.DurationField(_("time to decision"))
    # Set on a final decision that differs from the rules' decision. Similar risks have the same key.
    precedent_key = models.CharField(max_length=64, blank=True)

    # The remaining fields are set only on approvals.
    reconfirms = models.ForeignKey(
        "self", models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("reconfirms")
    )
    terms_before = ExactJSONField(_("terms as quoted"), default=dict, blank=True)
    terms = ExactJSONField(_("approved terms"), default=dict, blank=True)
    terms_sha256 = models.CharField(max_length=64, blank=True)
    valid_until = models.DateField(_("valid until"), null=True, blank=True)
    # In the currency of the signer's limit.
    amount = NumberField(_("amount"))
    authority_limit = NumberField(_("authority limit"))
    currency = CurrencyField(_("currency"), blank=True)
    accepted_results = ExactJSONField(default=dict, blank=True)  # See reviews.results.
    overridden_rules = ArrayField(models.TextField(), default=list, blank=True, verbose_name=_("rules overridden"))
    countersign_reasons = ArrayField(
        models.CharField(max_length=32, choices=CountersignReason), default=list, blank=True
    )

    # Both raise `msgspec.ValidationError` unless `is_approval`.
    quoted_terms = DecodedColumn[Terms]("terms_before", Terms)
    approved_terms = DecodedColumn[Terms]("terms", Terms)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        verbose_name = _("review")
        verbose_name_plural = _("reviews")
        constraints = [
            models.UniqueConstraint(
                fields=["evaluation"], condition=models.Q(outcome__in=FINAL_OUTCOMES), name="one_final_review"
            )
        ]
        indexes = [
            models.Index(
                name="review_precedents",
                fields=["precedent_key", "-reviewed_at"],
                condition=~models.Q(precedent_key=""),
            )
        ]
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return f"{self.policy} {self.outcome}"

    @property
    def is_approval(self) -> bool:
        return self.outcome in APPROVAL_OUTCOMES

    @property
    def needs_countersignature(self) -> bool:
        """Whether the approval has countersignature reasons. It remains true after countersigning."""
        return bool(self.countersign_reasons)

    @property
    def awaits_countersignature(self) -> bool:
        return self.needs_countersignature and not hasattr(self, "countersignature")

    @property
    def has_expired(self) -> bool:
        return self.valid_until is not None and self.valid_until < timezone.localdate()

    @property
    def last_day_to_bind(self) -> date:
        """The earlier of the approval's `valid_until` and the policy's end date."""
        return min(filter(None, [self.valid_until, self.policy.end_date]))

    @property
    def changed_terms(self) -> TermChanges:
        return self.approved_terms.diff(self.quoted_terms) if self.is_approval else {}

    def compute_terms_fingerprint(self) -> str:
        return compute_fingerprint(
            {
                "evaluationId": self.evaluation_id,
                "submissionSha256": self.evaluation.submission_sha256,
                "terms": self.terms,
                "validUntil": self.valid_until,
            }
        )


class Countersignature(models.Model):
    team_path = "review__policy__team"
    sealed = True

    id = models.UUIDField(primary_key=True, default=uuid7, editable=False)
    review = models.OneToOneField(Review, models.PROTECT, related_name="countersignature", verbose_name=_("review"))
    signer = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("countersigned by")
    )
    signed_at = models.DateTimeField(_("countersigned"), default=timezone.now)
    comment = models.TextField(_("reason"), max_length=MAX_COMMENT_LENGTH)
    authority_limit = NumberField(_("authority limit"))
    currency = CurrencyField(_("currency"))

    objects = ScopedQuerySet.as_manager()

    class Meta:
        verbose_name = _("countersignature")
        verbose_name_plural = _("countersignatures")
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return str(self.review)


class ConditionQuerySet(ScopedQuerySet["Condition"]):
    def open(self) -> Self:
        return self.filter(cleared_at=None)

    def outstanding(self) -> Self:
        """Return the open conditions of open or bound policies."""
        return self.open().filter(policy__status__in=[Status.OPEN, Status.BOUND])

    def overdue(self) -> Self:
        return self.outstanding().filter(due_date__lt=timezone.localdate())


class Condition(models.Model):
    """A condition or an information request. It belongs to the policy, so it persists across evaluations."""

    team_path = "policy__team"

    id = models.UUIDField(primary_key=True, default=uuid7, editable=False)
    policy = models.ForeignKey("book.Policy", models.PROTECT, related_name="conditions", verbose_name=_("policy"))
    kind = models.CharField(_("kind"), max_length=16, choices=ConditionKind)
    text = models.TextField(_("wording"), max_length=MAX_CONDITION_LENGTH)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", verbose_name=_("owner"))
    due_date = models.DateField(_("due"))
    before_binding = models.BooleanField(_("before binding"))
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    cleared_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("cleared by")
    )
    cleared_at = models.DateTimeField(_("cleared"), null=True, blank=True)
    cleared_note = models.TextField(_("how it was met"), max_length=MAX_COMMENT_LENGTH, blank=True)
    # Cleared because it is no longer required, not because it was met.
    withdrawn = models.BooleanField(_("withdrawn"), default=False)

    objects = ConditionQuerySet.as_manager()

    class Meta:
        verbose_name = _("condition")
        verbose_name_plural = _("conditions")
        ordering = ["created_at"]
        indexes = [models.Index(name="open_conditions", fields=["due_date"], condition=models.Q(cleared_at=None))]
        triggers = [
            pgtrigger.Trigger(
                name="cleared_once",
                when=pgtrigger.Before,
                operation=pgtrigger.Update | pgtrigger.Delete,
                func="""
                    IF TG_OP = 'DELETE' OR OLD.cleared_at IS NOT NULL
                       OR (NEW.policy_id, NEW.kind, NEW.text, NEW.before_binding)
                       <> (OLD.policy_id, OLD.kind, OLD.text, OLD.before_binding)
                    THEN RAISE EXCEPTION 'A condition can be handed over or cleared, but not reworded or deleted';
                    END IF;
                    RETURN NEW;
                """,
            ),
            build_no_truncate_trigger(),
        ]

    def __str__(self) -> str:
        return f"{self.policy} {self.kind}"
