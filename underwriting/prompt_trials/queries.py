from collections.abc import Mapping, Sequence
from statistics import mean, median
from typing import NamedTuple

import msgspec

from common.structs import mask_record
from governance.models import User
from governance.roles import Perm
from prompts.models import PromptVersion
from underwriting.book.documents.serialization import mask_for_actor
from underwriting.book.queries import get_policy
from underwriting.evaluations.llm import build_case_input
from underwriting.evaluations.models import Evaluation, PromptTrial
from underwriting.evaluations.steps import EvaluationRun
from underwriting.evaluations.trial_records import TrialOutcome


class TrialTotals(NamedTuple):
    accepted: int
    accepted_first_attempt: int
    tokens: int
    latency_ms: int


class TrialCase(NamedTuple):
    policy_no: str
    outcomes: list[TrialOutcome]


def preview_prompt(
    actor: User, prompt: PromptVersion, policy_no: str, question: str
) -> tuple[str, Mapping[str, object] | None]:
    """Return the instructions that `prompt` renders for `policy_no`, and the data if `actor` may read policies."""
    actor.require(Perm.READ_PROMPTS)
    briefing = build_case_input(EvaluationRun(get_policy(actor, policy_no), question).build_case(), prompt)
    data = briefing.data | {"facts": mask_for_actor(actor, briefing.data["facts"])}
    return briefing.instructions, data if actor.can(Perm.READ_POLICIES) else None


def compute_trial_totals(trial: PromptTrial) -> list[TrialTotals]:
    """Return the totals of the active prompt, then of the candidate."""
    outcomes_by_variant = zip(*((result.baseline, result.candidate) for result in trial.result_records), strict=True)
    return list(map(_sum_outcomes, outcomes_by_variant))


def _sum_outcomes(outcomes: Sequence[TrialOutcome]) -> TrialTotals:
    return TrialTotals(
        accepted=sum(outcome.error_code is None for outcome in outcomes),
        accepted_first_attempt=sum(outcome.error_code is None and outcome.attempts == 1 for outcome in outcomes),
        tokens=round(mean(outcome.tokens for outcome in outcomes)),
        latency_ms=round(median(outcome.latency_ms for outcome in outcomes)),
    )


def list_trial_cases(actor: User, trial: PromptTrial) -> list[TrialCase]:
    """Return the cases in the teams of `actor`, without the model's text unless `actor` may read policies."""
    results = trial.result_records
    evaluations = Evaluation.objects.visible_to(actor).filter(pk__in=[result.evaluation_id for result in results])
    policy_numbers = dict(evaluations.values_list("pk", "policy__policy_no"))

    def mask_outcome(outcome: TrialOutcome) -> TrialOutcome:
        return mask_record(outcome) if actor.can(Perm.READ_POLICIES) else msgspec.structs.replace(outcome, summary=None)

    return [
        TrialCase(policy_numbers[result.evaluation_id], [mask_outcome(result.baseline), mask_outcome(result.candidate)])
        for result in results
        if result.evaluation_id in policy_numbers
    ]
