"""The stored form of `PromptTrial.results`."""

from uuid import UUID

from common.structs import Record
from underwriting.evaluations.records import ModelCost
from underwriting.rules.decisions import Decision


class TrialOutcome(ModelCost, frozen=True):
    """One prompt's result on one case. `error_code` is None if the answer was accepted."""

    decision: Decision | None
    summary: str | None
    error_code: str | None


class TrialResult(Record, frozen=True):
    evaluation_id: UUID
    baseline: TrialOutcome
    candidate: TrialOutcome
