"""The current state of an evaluated submission, against which every signature and binding is checked."""

from collections.abc import Mapping
from decimal import Decimal

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from governance import desk
from reviews.results import Results, describe_results, get_results
from reviews.terms import TermChanges, Terms
from reviews.vocabulary import CountersignReason, PreconditionFailure
from underwriting import facts
from underwriting.book.models import Policy
from underwriting.book.rates import Rates
from underwriting.book.rows import read_rows
from underwriting.book.summaries import decode_losses
from underwriting.book.table_edits import TableEdits
from underwriting.book.vocabulary import Status
from underwriting.evaluations.case import Case
from underwriting.evaluations.decision import recompute_decision
from underwriting.evaluations.floors import compute_floors
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import find_latest_evaluation
from underwriting.facts.connectors import SourceCall, SourceStatus
from underwriting.rules.queries import get_published_ruleset

SourceCalls = Mapping[str, SourceCall]


class SubmissionState:
    """The current facts and rule results of a submission, each computed once and cached.

    Before a write, call the connectors, then lock the policy, then construct this object.
    """

    def __init__(
        self,
        evaluation: Evaluation,
        source_calls: SourceCalls,
        policy: Policy | None = None,
        ignored_edits: TableEdits | None = None,
    ) -> None:
        """Initialize the state.

        A counterfactual passes the reverted `policy` and the `ignored_edits` to the shared tables.
        """
        self.evaluation = evaluation
        self.policy = policy or evaluation.policy
        self.source_calls = source_calls
        self.today = timezone.localdate()
        self.rule_set = get_published_ruleset(self.policy.product_code)
        self.currency = self.rule_set.currency if self.rule_set else evaluation.currency
        self._ignored_edits = ignored_edits
        self._snapshots: dict[object, facts.FactSnapshot] = {}
        self._cases: dict[object, Case] = {}

    def get_snapshot(self, changes: TermChanges | None = None, currency: str | None = None) -> facts.FactSnapshot:
        currency = currency or self.currency
        key = currency, frozenset((changes or {}).items())
        if key not in self._snapshots:
            self._snapshots[key] = facts.gather_facts(
                self.policy,
                currency=currency,
                today=self.today,
                terms=changes,
                answers=self.source_calls,
                ignored_edits=self._ignored_edits,
            )
        return self._snapshots[key]

    def get_terms(self, changes: TermChanges | None = None) -> Terms:
        """Return the terms with `changes` applied, in the quotation's currency. An unknown term is None."""
        row = self.get_snapshot(changes).row
        currency = row.currency or desk.get_currency()
        return Terms(sum_insured=row.sum_insured, premium=row.premium, deductible=row.deductible, currency=currency)

    def run_decision(self, changes: TermChanges | None = None) -> Case:
        """Run the decision function on today's facts and published rule set, with `changes` to the terms."""
        key = frozenset((changes or {}).items())
        if key not in self._cases:
            self._cases[key] = recompute_decision(
                self.evaluation, self.get_snapshot(changes), self.rule_set, str(self.today)
            )
        return self._cases[key]

    def get_results(self, changes: TermChanges | None = None) -> Results:
        case = self.run_decision(changes)
        return get_results(case, compute_floors(case))

    def describe_results(self, results: Results, changes: TermChanges | None = None) -> list[str]:
        case = self.run_decision(changes)
        return describe_results(results, case, compute_floors(case))

    def find_backdating_reasons(self) -> set[CountersignReason]:
        """Return why binding today would cover a time that has already passed."""
        row, reasons = self.get_snapshot().row, set()
        if not row.start_date or row.start_date > self.today:
            return set()
        if (self.today - row.start_date).days > settings.BACKDATING_DAYS:
            reasons.add(CountersignReason.BACKDATED)
        # The expiring policy may hold the claim, and a claim without a date may fall in the period. The summaries are
        # read because a counterfactual restores only those.
        rows = [row, *read_rows([row.renewal_of_id] if row.renewal_of_id else [], frozenset({"losses"}))]
        loss_dates = (day.on for source in rows if source.loss_run for day in decode_losses(source.loss_run).days)
        if any(loss_date is None or loss_date >= row.start_date for loss_date in loss_dates):
            reasons.add(CountersignReason.KNOWN_LOSS)
        return reasons

    def get_amount(self, currency: str, changes: TermChanges | None = None) -> Decimal | None:
        """Return the amount at risk in `currency`, with `changes` applied.

        Convert directly from the values' own currencies if possible, because a rate and its inverse need not agree.
        """
        direct_amount: Decimal | None = self.get_snapshot(changes, currency).facts["exposure"].get("amount")
        if direct_amount is not None:
            return direct_amount
        amount_in_rule_currency = self.get_snapshot(changes).facts["exposure"].get("amount")
        return amount_in_rule_currency and Rates(currency, self.today, self._ignored_edits).convert(
            amount_in_rule_currency, self.currency
        )

    def list_rates_used(self, currency: str, changes: TermChanges | None = None) -> list[Mapping[str, object]]:
        """Return the exchange rates used by the rules and by `get_amount` for `currency`."""
        direct_snapshot = self.get_snapshot(changes, currency)
        rates: list[Mapping[str, object]] = [*self.get_snapshot(changes).rates, *direct_snapshot.rates]
        if "amount" not in direct_snapshot.facts["exposure"] and (
            rate := Rates(currency, self.today, self._ignored_edits).get_rate(self.currency)
        ):
            rates.append(rate)
        return rates

    def check_evaluation_current(self) -> PreconditionFailure | None:
        """Return a failure if the policy is closed, the evaluation is superseded or stale, or a failed source prevents
        the check.
        """
        if self.policy.status not in (Status.OPEN, Status.DECLINED):
            message = _("Policy %(number)s is not open. Its status is “%(status)s”.")
            details = {"number": self.policy.policy_no, "status": Status(self.policy.status).label}
            return PreconditionFailure("POLICY_NOT_OPEN", message % details)
        latest_evaluation = find_latest_evaluation(self.policy)
        if latest_evaluation is None or latest_evaluation.pk != self.evaluation.pk:
            return PreconditionFailure("EVALUATION_SUPERSEDED", _("There is a newer evaluation of this policy."))
        if self.get_snapshot().submission_sha256 == self.evaluation.submission_sha256:
            return None
        for call in self.source_calls.values():
            if call.status == SourceStatus.FAILED:
                message = _("The facts cannot be checked, because %(tool)s failed. Try again later.")
                return PreconditionFailure("CRITICAL_TOOL_UNAVAILABLE", message % {"tool": call.tool})
        return PreconditionFailure(
            "EVALUATION_STALE", _("The facts have changed since this evaluation. Evaluate the policy again.")
        )
