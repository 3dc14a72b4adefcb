"""The records of a case file. `reviews.casefile` builds them, and the JSON export encodes them unchanged."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from uuid import UUID

from common.structs import Record
from reviews.fact_changes import FactDifference
from reviews.resources import BindingResource, ConditionResource, QueueEntryResource, ReviewResource
from underwriting.evaluations.records import EvaluationResource, Precedent, RuleHit
from underwriting.facts.types import PolicyFactGroups

# A location, loss or renewal difference, with the keys that `underwriting.book` defines.
type BookRow = Mapping[str, object]


class Listing[Row](Record, frozen=True):
    """A truncated list: `rows` holds the first items, and `count` is the total."""

    count: int
    rows: Sequence[Row]


class LossListing(Listing[BookRow], frozen=True):
    changed_since: bool  # An evaluation stores the totals only, so `rows` are the policy's current losses.


class PolicySummary(Record, frozen=True):
    policy_no: str
    product_code: str
    insured_name: str | None
    team: str | None
    status: str


class BaseScore(Record, frozen=True):
    reason: str
    score_impact: int
    total: int
    code: None = None
    decision: None = None


class ScoredHit(RuleHit, frozen=True):
    total: int  # The running total, which is not clamped to 0–100 as the final score is.


class FactRow(Record, frozen=True):
    fact: str
    label: str
    text: str


class FactGroup(Record, frozen=True):
    group: str
    title: str
    rows: Sequence[FactRow]


class ExpiringPolicy(Record, frozen=True):
    policy_no: str
    changes: Sequence[BookRow]


class RejectedPolicy(Record, frozen=True):
    """A rejected submission of the same risk. Both fields are None for a policy of another team."""

    policy_id: int | None
    policy_no: str | None


class NamedPrecedent(Precedent, frozen=True):
    policy_no: str


class FactEdit(FactDifference, frozen=True):
    changed_by: str
    changed_at: datetime
    after_evaluation: bool


class EvaluationSummary(Record, frozen=True):
    id: UUID
    created_at: datetime
    created_by: str
    decision: str
    risk_score: int
    replay_of: UUID | None


class CaseFile(Record, frozen=True):
    policy: PolicySummary
    evaluation: EvaluationResource
    evaluated_by: str
    superseded_by: UUID | None
    queue: QueueEntryResource | None
    score: Sequence[BaseScore | ScoredHit]
    facts: PolicyFactGroups
    fact_groups: Sequence[FactGroup]
    rates: Sequence[Mapping[str, object]]
    gaps: Sequence[Mapping[str, object]]
    locations: Listing[BookRow]
    losses: LossListing
    expiring: ExpiringPolicy | None
    rejected_under_other_numbers: Sequence[RejectedPolicy]
    precedents: Sequence[NamedPrecedent]
    changes: Listing[FactEdit]
    reviews: Sequence[ReviewResource]
    conditions: Sequence[ConditionResource]
    binding: BindingResource | None
    evaluations: Listing[EvaluationSummary]
