"""Translation of a stored evaluation into the active language."""

from copy import copy

from django.utils.translation import get_language, gettext
from msgspec.structs import replace

from underwriting.evaluations.case import Case
from underwriting.evaluations.decision import apply_checks
from underwriting.evaluations.explanation import build_explanation
from underwriting.evaluations.fact_formatting import get_fact_label
from underwriting.evaluations.floors import compute_floors
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import MissingFact, RuleHit, UndeterminedRule
from underwriting.rules.decisions import Decision


def translate_evaluation(evaluation: Evaluation) -> Evaluation:
    """Return `evaluation` with its built-in text regenerated in the active language from the stored inputs.

    Text written by a model or a user is not translated.
    """
    document = evaluation.record
    if evaluation.failed or document.language == get_language():
        return evaluation
    case = Case.from_evaluation(evaluation, get_language())
    case = apply_checks(case)
    floors = compute_floors(case, document.model_response.answer)
    if [floor.code for floor in floors] != [floor.code for floor in document.floors]:
        return evaluation  # This release's checks give different floors, so keep the stored record.
    explanation = (
        document if document.written_by_model else build_explanation(case, Decision(evaluation.decision), floors)
    )
    translated = copy(evaluation)
    translated.record = replace(
        document,
        rule_hits=list(map(RuleHit.from_result, case.rules.hits)),
        undetermined_rules=list(map(UndeterminedRule.from_result, case.rules.undetermined)),
        missing_fact_details=[
            MissingFact(missing.fact, get_fact_label(missing.fact), missing.why and gettext(missing.why))
            for missing in document.missing_fact_details
        ],
        checks=case.checks,
        floors=floors,
        summary=explanation.summary,
        reasons=explanation.reasons,
        recommended_actions=explanation.recommended_actions,
    )
    return translated
