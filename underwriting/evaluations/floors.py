"""Floors: reasons other than rules to refer a case. A floor can only raise APPROVE to MANUAL_REVIEW."""

from collections.abc import Sequence

from django.utils.translation import gettext as _

from underwriting.evaluations.case import Case
from underwriting.evaluations.fact_formatting import get_fact_label
from underwriting.evaluations.fact_paths import get_fact
from underwriting.evaluations.records import Floor, ModelAnswer
from underwriting.rules.decisions import Decision, get_strictest_decision


def apply_floors(rules_decision: str, floors: Sequence[Floor]) -> Decision:
    return get_strictest_decision(rules_decision, Decision.MANUAL_REVIEW if floors else Decision.APPROVE)


def compute_floors(case: Case, answer: ModelAnswer | None = None) -> list[Floor]:
    """Return the floors of `case`. `answer` is the language model's accepted answer, if any."""
    floors: list[tuple[str, str, str]] = []
    product = case.facts.get("policy", {}).get("productCode", "")
    if case.rule_set is None:
        floors.append(
            ("NO_RULE_SET", product, _("Product %(product)s has no published rule set.") % {"product": product})
        )
    if not case.evidence:
        floors.append(("NO_EVIDENCE", "evidence", _("No published guideline is relevant to this risk.")))
    floors += [("IMPORT_GAP", str(gap["id"]), str(gap["message"])) for gap in case.gaps]
    # A rating that has both a value and an entry in `case.unknown` is only a lower bound, so passing a rule proves
    # nothing.
    lower_bound_paths = [path for path in case.unknown if path.startswith("disaster.") and get_fact(case.facts, path)]
    floors += [("PARTLY_RATED", path, f"{get_fact_label(path)}: {case.unknown[path]}") for path in lower_bound_paths]
    floors += [(degradation.code, "", degradation.message) for degradation in case.degradations]
    floors += [
        (finding.code, finding.subject or "", finding.message)  # Input format 1 has no subjects.
        for check in case.checks
        for finding in check.findings
        if finding.blocking
    ]
    if answer and answer.decision != Decision.APPROVE and not floors and case.rules.decision == Decision.APPROVE:
        floors.append(("MODEL_CONCERN", "", _("The language model raised a concern that no rule covers.")))
    return [Floor(code=code, subject=subject, message=message) for code, subject, message in dict.fromkeys(floors)]


def get_floored_decision(case: Case) -> Decision:
    """Return the decision of the rules and floors of `case`, before a language model has answered."""
    return apply_floors(case.rules.decision, compute_floors(case))
