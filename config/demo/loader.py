"""Loading of the demo data through the same actions that users call."""

import socket

from django.db import transaction
from django.test import override_settings
from django.utils.translation import gettext as _

from common.errors import Conflict
from config.demo import library, policies, users
from governance import audit
from governance.db import acquire_advisory_lock
from governance.models import Desk, User
from knowledge import embeddings
from knowledge.models import DocumentVersion
from reviews import actions as reviews
from reviews import scenarios
from reviews.vocabulary import Outcome
from underwriting.book.actions import save_policies
from underwriting.book.models import Policy
from underwriting.evaluations.actions import run_evaluation
from underwriting.evaluations.models import Evaluation
from underwriting.rules.decisions import Decision
from underwriting.rules.models import RuleSet

COUNTERSIGN_CASE_INDEX = 19  # A risk in the book that the rules reject.


def load_demo(operator: User) -> list[Evaluation]:
    """Load the demo and return the latest evaluation of each scenario.

    A repeated call adds nothing and preserves users' later changes.
    """
    embeddings.load_configured_model()
    # The background book needs no LLM explanation, and its policies are unknown to any connector.
    with transaction.atomic(), override_settings(LLM_PROVIDER="builtin", FACT_URLS={}):
        acquire_advisory_lock("demo")
        if not scenarios.is_demo_loaded():
            _require_empty_desk()
            library.publish_library(operator)
            _load_book(operator, users.create_demo_users(operator))
            audit.record_event(operator, scenarios.DEMO_LOADED_ACTION, Desk.objects.get())
    return [
        scenario.evaluation or run_evaluation(actor=operator, policy_no=scenario.policy.policy_no)
        for scenario in scenarios.list_loaded_scenarios(operator)
    ]


def _require_empty_desk() -> None:
    if Policy.objects.exists() or DocumentVersion.objects.exists() or RuleSet.objects.filter(version__gt=1).exists():
        raise Conflict(
            "DESK_IN_USE",
            _(
                "This desk has policies, guidelines or rules of its own, and fictional history could never be removed "
                "from it. Set DESK_HOME to a new directory, and leave DATABASE_URL unset, to try the demo."
            ),
        )


def _load_book(operator: User, demo_users: dict[str, User]) -> None:
    book = list(policies.iter_book_documents())
    save_policies(
        actor=operator, documents=[*policies.iter_scenario_documents(), policies.build_outage_document(), *book]
    )
    underwriter, senior = demo_users["demo-underwriter"], demo_users["demo-senior"]
    for index, document in enumerate(book):
        evaluation = run_evaluation(actor=operator, policy_no=document["policy"]["policyNo"])
        signer = underwriter if (evaluation.amount or 0) <= underwriter.authority_limit else senior
        if index == COUNTERSIGN_CASE_INDEX:
            _approve_rejected_risk(underwriter, evaluation)
        elif index % 4 == 2:
            reviews.claim_case(actor=signer, policy=evaluation.policy)
        elif index % 9 != 8:
            _record_demo_decision(signer, evaluation, index)
    _evaluate_during_outage(operator)


def _record_demo_decision(signer: User, evaluation: Evaluation, index: int) -> None:
    if evaluation.record.missing_facts:
        survey = reviews.NewCondition(_("Send a recent survey report."))
        proposal = reviews.Proposal(Outcome.MORE_INFORMATION_REQUIRED, _("We need a survey report."), [survey])
    elif evaluation.decision == Decision.REJECT or evaluation.risk_score >= 45:
        proposal = reviews.Proposal(Outcome.REJECTED, _("Outside our appetite as it stands."))
    elif evaluation.decision == Decision.MANUAL_REVIEW:
        proposal = reviews.Proposal(
            Outcome.APPROVED_WITH_CHANGES,
            _("Acceptable with a higher deductible."),
            terms={"deductible": evaluation.input_record.facts["quotation"]["deductible"] * 2},
        )
    elif index % 11 == 0:
        proposal = reviews.Proposal(Outcome.REJECTED, _("The broker tells us that the building will stand empty."))
    else:
        proposal = reviews.Proposal(Outcome.APPROVED, _("A clean risk on standard terms."))
    reviews.submit_decision(actor=signer, evaluation=evaluation, proposal=proposal)
    if proposal.outcome in (Outcome.APPROVED, Outcome.APPROVED_WITH_CHANGES) and index % 5:
        with override_settings(BIND_WEBHOOK_URL=""):  # Fictional business must not reach a real policy system.
            reviews.bind_policy(actor=signer, evaluation=evaluation)


def _approve_rejected_risk(signer: User, evaluation: Evaluation) -> None:
    repair = reviews.NewCondition(_("Send the certificate for the repaired fire pump."), before_binding=True)
    proposal = reviews.Proposal(Outcome.APPROVED, _("The fire pump is being repaired this week."), [repair])
    reviews.submit_decision(actor=signer, evaluation=evaluation, proposal=proposal)


def _evaluate_during_outage(operator: User) -> None:
    """Evaluate the outage policy with the hazard connector pointed at a bound local port that is not listening."""
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        urls = {"GET_DISASTER_RISK": f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}/{{policyNo}}"}
        with override_settings(FACT_URLS=urls, FACT_MAX_ATTEMPTS=1, FACT_HEADERS={"GET_DISASTER_RISK": {}}):
            run_evaluation(actor=operator, policy_no=policies.OUTAGE_POLICY_NO)
