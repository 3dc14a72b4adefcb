"""The stored form of the JSON columns of queue entries and bindings. Give a new field the default `UNSET`."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from decimal import Decimal
from uuid import UUID

import msgspec
from msgspec import UNSET, UnsetType

from common.structs import Record
from reviews.terms import Terms
from reviews.vocabulary import Outcome
from underwriting.evaluations.records import Floor, StoredFacts


class ProposedCondition(Record, frozen=True):
    text: str
    owner: str
    due_date: date | None
    before_binding: bool


class ProposedApproval(Record, frozen=True):
    """An approval that exceeded its signer's authority. It can be submitted unchanged as a review."""

    proposed_by: str
    outcome: Outcome
    comment: str
    terms: Terms | None
    valid_until: date | None
    conditions: Sequence[ProposedCondition]


class OpenCondition(Record, frozen=True):
    text: str
    due_date: date


class BindingDocument(Record, frozen=True):
    """The risk as it was bound, as REST, the webhook and the bordereau report it."""

    id: UUID
    evaluation_id: UUID
    review_id: UUID
    policy_no: str
    product_code: str
    insured_name: str | None
    occupancy: str | None
    address: str | None
    start_date: date
    end_date: date
    team: str | None
    terms: Terms
    terms_sha256: str
    location_count: int
    insured_values: Mapping[str, Decimal]
    open_conditions: Sequence[OpenCondition]
    approved_by: str
    countersigned_by: str | None
    bound_by: str
    bound_at: datetime


class BindingCheck(Record, frozen=True):
    """The inputs and results of the decision function when the policy was bound."""

    checked_on: date = msgspec.field(name="date")
    rule_set_sha256: str | None
    facts: StoredFacts
    schedule_sha256: str | None
    rates: Sequence[Mapping[str, object]]
    results: Mapping[str, str]
    floors: Sequence[Floor] | UnsetType = UNSET  # The first release stored none.
