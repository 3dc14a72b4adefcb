"""Enumerations of decisions, risk levels, severities and rule scopes."""

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _


class Decision(TextChoices):
    """Underwriting decisions, ordered from the most lenient to the strictest."""

    APPROVE = "APPROVE", _("Approve")
    MANUAL_REVIEW = "MANUAL_REVIEW", _("Manual review")
    REJECT = "REJECT", _("Reject")

    @property
    def tone(self) -> str:
        """Return the CSS class suffix that sets the decision's colour."""
        return {"APPROVE": "good", "MANUAL_REVIEW": "warn", "REJECT": "bad"}[self.value]


class RiskLevel(TextChoices):
    LOW = "LOW", _("Low")
    MEDIUM = "MEDIUM", _("Medium")
    HIGH = "HIGH", _("High")
    CRITICAL = "CRITICAL", _("Critical")


class Severity(TextChoices):
    INFO = "INFO", _("Information")
    WARNING = "WARNING", _("Warning")
    HIGH = "HIGH", _("High")
    CRITICAL = "CRITICAL", _("Critical")


class Scope(TextChoices):
    POLICY = "policy", _("The policy")
    LOCATION = "location", _("Each location")


MAX_SCORE = 100
STRICTNESS: dict[str, int] = {decision: rank for rank, decision in enumerate(Decision)}


def get_strictest_decision(*decisions: str) -> Decision:
    return Decision(max(decisions, key=STRICTNESS.__getitem__, default=Decision.APPROVE))


def get_risk_level(score: int) -> RiskLevel:
    if score < 30:
        return RiskLevel.LOW
    if score < 60:
        return RiskLevel.MEDIUM
    return RiskLevel.HIGH if score < 80 else RiskLevel.CRITICAL
