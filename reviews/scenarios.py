"""The demo's four fictional scenarios, for Home and the API."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _

from common.structs import Record
from governance import audit
from governance.models import Desk, User
from governance.roles import Perm
from underwriting.book.models import Policy
from underwriting.book.queries import list_policies
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import find_latest_evaluation
from underwriting.rules.decisions import Decision, RiskLevel

DEMO_LOADED_ACTION = "demo.loaded"
SCENARIOS = {
    "P-1001": (
        _("A warehouse that keeps flooding"),
        _("A red rainstorm zone, two claims, a large sum and unfinished drainage."),
        ("MANUAL_REVIEW", "HIGH", 70),
    ),
    "P-2001": (
        _("A well-kept office"),
        _("Low hazards, good fire protection and no claims."),
        ("APPROVE", "LOW", 10),
    ),
    "P-3001": (
        _("A warehouse after repairs"),
        _("The drainage is mended, but the zone is still red and the sum is large."),
        ("MANUAL_REVIEW", "MEDIUM", 40),
    ),
    "P-4001": (
        _("A factory without working sprinklers"),
        _("A critical fire defect where the fire hazard is extreme."),
        ("REJECT", "HIGH", 60),
    ),
}


def is_demo_loaded() -> bool:
    return audit.list_events(Desk(pk=1)).filter(action=DEMO_LOADED_ACTION).exists()


class ExpectedResult(Record, frozen=True):
    """The result that a scenario gives as loaded."""

    decision: Decision
    risk_level: RiskLevel
    risk_score: int


@dataclass(frozen=True)
class LoadedScenario:
    name: str
    description: str
    expected: ExpectedResult
    policy: Policy
    evaluation: Evaluation | None


def list_loaded_scenarios(actor: User) -> list[LoadedScenario]:
    """Return each scenario that `actor` may see, with its policy and latest evaluation."""
    if not (actor.can(Perm.READ_POLICIES) and is_demo_loaded()):
        return []
    scenarios = []
    for policy in list_policies(actor).filter(policy_no__in=SCENARIOS).order_by("policy_no"):
        name, description, (decision, risk_level, risk_score) = SCENARIOS[policy.policy_no]
        expected = ExpectedResult(Decision(decision), RiskLevel(risk_level), risk_score)
        scenarios.append(LoadedScenario(str(name), str(description), expected, policy, find_latest_evaluation(policy)))
    return scenarios
