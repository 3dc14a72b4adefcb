from typing import Self

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from common.structs import DecodedColumn
from governance.scope import ScopedQuerySet
from reviews.records import ProposedApproval
from reviews.vocabulary import WAITING_STATES, State
from underwriting.book.models.fields import CurrencyField, NumberField
from underwriting.book.vocabulary import Status
from underwriting.rules.decisions import Decision

QUEUE_ORDERINGS = {"age": "opened_at", "inception": "inception", "risk": "-worst_score"}


class QueueQuerySet(ScopedQuerySet["QueueEntry"]):
    def live(self) -> Self:
        """Return the entries of open policies, and of declined policies that have been re-evaluated since."""
        reconsidered = models.Q(policy__status=Status.DECLINED, policy__updated_at__lt=models.F("evaluated_at"))
        return self.filter(models.Q(policy__status=Status.OPEN) | reconsidered)

    def waiting(self) -> Self:
        """Return the live entries that await a decision or a countersignature."""
        return self.live().filter(state__in=WAITING_STATES)

    def overdue(self) -> Self:
        return self.waiting().filter(due_date__lt=timezone.localdate())


class QueueEntry(models.Model):
    """The workflow state of a policy's case, with sort columns copied from its latest evaluation."""

    team_path = "policy__team"

    policy = models.OneToOneField(
        "book.Policy", models.PROTECT, primary_key=True, related_name="queue_entry", verbose_name=_("policy")
    )
    evaluation = models.ForeignKey(
        "evaluations.Evaluation", models.PROTECT, related_name="+", db_index=False, verbose_name=_("evaluation")
    )
    state = models.CharField(_("status"), max_length=24, choices=State)
    assignee = models.ForeignKey(
        settings.AUTH_USER_MODEL,
        models.PROTECT,
        null=True,
        blank=True,
        related_name="+",
        db_index=False,
        verbose_name=_("assigned to"),
    )
    # Re-evaluating an undecided case does not reset this.
    opened_at = models.DateTimeField(_("waiting since"))
    evaluated_at = models.DateTimeField(_("evaluated"))
    due_date = models.DateField(_("due"))
    inception = models.DateField(_("inception"), null=True, blank=True)
    decision = models.CharField(_("recommendation"), max_length=16, choices=Decision)
    risk_score = models.PositiveSmallIntegerField(_("score"))
    worst_score = models.PositiveSmallIntegerField(_("worst-case score"))
    amount = NumberField(_("amount"))
    currency = CurrencyField(_("currency"))
    # An approval that exceeded its signer's authority, until the next final decision. See `encode_proposal`.
    proposal = ExactJSONField(null=True, blank=True)

    proposed_approval = DecodedColumn[ProposedApproval | None]("proposal", ProposedApproval | None)

    objects = QueueQuerySet.as_manager()

    class Meta:
        verbose_name = _("case")
        verbose_name_plural = _("cases")
        indexes = [
            *(
                models.Index(name=f"queue_by_{name}", fields=[field], condition=models.Q(state__in=WAITING_STATES))
                for name, field in (("age", "opened_at"), ("inception", "inception"), ("risk", "worst_score"))
            ),
            models.Index(
                name="queue_by_assignee", fields=["assignee", "due_date"], condition=models.Q(assignee__isnull=False)
            ),
        ]

    def __str__(self) -> str:
        return str(self.policy)
