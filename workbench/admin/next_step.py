"""The stage of a case, which determines the actions on its page."""

from functools import cached_property

from django.conf import settings

from governance.models import User
from reviews import queries
from reviews.vocabulary import ASSIGNABLE_STATES, FINAL_OUTCOMES, Outcome, State
from underwriting.book.vocabulary import Status
from underwriting.evaluations.models import Evaluation
from underwriting.rules.decisions import Decision
from workbench.admin.forms import OUTCOME_ACTION_LABELS
from workbench.case_options import get_case_options


class NextStep:
    def __init__(self, actor: User, evaluation: Evaluation) -> None:
        self.evaluation = evaluation
        self.entry = queries.list_cases(actor).filter(policy=evaluation.policy).first()
        self.review = (
            queries.list_reviews(actor)
            .prefetch_related(None)
            .filter(evaluation=evaluation, outcome__in=FINAL_OUTCOMES)
            .first()
        )
        self.binding = queries.list_bindings(actor).filter(review__evaluation=evaluation).first()
        self._closed_stage = self._get_closed_stage()
        self.options = None if self._closed_stage else get_case_options(actor, evaluation)

    def _get_closed_stage(self) -> str | None:
        evaluation = self.evaluation
        if not evaluation.is_live:
            return "failed" if evaluation.failed else "replay"
        if self.binding:
            return "bound"
        if self.entry and self.entry.evaluation_id != evaluation.pk and not evaluation.policy.is_frozen:
            return "superseded"
        if evaluation.policy.status not in (Status.OPEN, Status.DECLINED):
            return "closed"
        return "rejected" if self.review and not self.review.is_approval else None

    @cached_property
    def stage(self) -> str:
        review = self.review
        if self._closed_stage:
            return self._closed_stage
        if self._is_stale():
            return "stale"
        if review is None:
            return "decide"
        if review.has_expired:
            return "expired"
        return "countersign" if review.awaits_countersignature else "bind"

    def _is_stale(self) -> bool:
        if self.options is None:  # Connectors are not called for a read-only user.
            return self.evaluation.policy.revision != self.evaluation.policy_revision
        return any(
            failure and failure.code == "EVALUATION_STALE"
            for failure in (self.options.decision_failure, *self.options.binding)
        )

    @property
    def is_assignable(self) -> bool:
        """Whether the case can be claimed or assigned."""
        return not self._closed_stage and self.entry is not None and self.entry.state in ASSIGNABLE_STATES

    @property
    def awaits_information(self) -> bool:
        return self.entry is not None and self.entry.state == State.AWAITING_INFORMATION

    @property
    def choices(self) -> list[tuple[str, str]]:
        """The five outcomes with their labels, the most likely first."""
        evaluation = self.evaluation
        if evaluation.decision == Decision.REJECT:
            default_outcome = Outcome.REJECTED
        elif (evaluation.record.missing_facts or evaluation.amount is None) and not self.awaits_information:
            default_outcome = Outcome.MORE_INFORMATION_REQUIRED
        elif self.options and self.options.approval_failure:
            default_outcome = Outcome.ESCALATED
        elif self.entry and self.entry.proposed_approval:
            default_outcome = self.entry.proposed_approval.outcome
        else:
            default_outcome = (
                Outcome.APPROVED if evaluation.decision == Decision.APPROVE else Outcome.APPROVED_WITH_CHANGES
            )
        return sorted(
            ((outcome, str(label)) for outcome, label in OUTCOME_ACTION_LABELS.items()),
            key=lambda choice: choice[0] != default_outcome,
        )

    @property
    def can_resend(self) -> bool:
        return bool(settings.BIND_WEBHOOK_URL)
