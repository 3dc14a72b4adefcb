"""Serialized decisions for REST, the case file and the exports.

Free text is masked according to the actor's permissions.
"""

from collections.abc import Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated
from uuid import UUID

from msgspec import Meta
from msgspec.structs import replace

from common.structs import Record, extend_record
from governance.masking import mask_for_reader
from governance.models import User
from reviews.models import Binding, Condition, Countersignature, Delivery, QueueEntry, Review
from reviews.records import BindingDocument, ProposedApproval
from reviews.terms import Terms
from reviews.vocabulary import ConditionKind, CountersignReason, DeliveryStatus, Outcome, Relationship, State
from underwriting.book.documents.serialization import mask_for_actor
from underwriting.rules.decisions import Decision


class ConditionResource(Record, frozen=True):
    id: UUID
    policy_no: str
    kind: ConditionKind
    text: str
    owner: str
    due_date: date
    before_binding: bool
    cleared_by: str | None
    cleared_at: datetime | None
    cleared_note: str
    withdrawn: Annotated[bool, Meta(description="Cleared because it is no longer required, not because it was met.")]


class CountersignatureResource(Record, frozen=True):
    id: UUID
    review_id: UUID
    signer_id: str
    comment: str
    signed_at: datetime


class ReviewResource(Record, frozen=True):
    """`reviewerId` is a username. `amount` is the amount at risk, in the currency of the signer's limit."""

    id: UUID
    evaluation_id: UUID
    policy_no: str
    reviewer_id: str
    outcome: Outcome
    relationship: Relationship
    comment: str
    conditions: Sequence[ConditionResource]
    needs_countersignature: bool
    countersign_reasons: Sequence[CountersignReason]
    countersignature: CountersignatureResource | None
    terms_before: Terms | None
    terms: Terms | None
    terms_sha256: str
    valid_until: date | None
    amount: Decimal | None
    currency: str
    overridden_rules: Sequence[str]
    reconfirms_review_id: UUID | None
    reviewed_at: datetime


class DeliveryResource(Record, frozen=True):
    webhook_id: str
    status: DeliveryStatus
    attempts: int
    last_attempt_at: datetime | None
    next_attempt_at: datetime | None
    error: str
    receipt_status: int | None
    receipt: str


class BindingResource(BindingDocument, frozen=True):
    delivery_status: DeliveryStatus
    delivery: DeliveryResource


class QueueEntryResource(Record, frozen=True):
    policy_no: str
    insured_name: str
    team: str | None
    evaluation_id: UUID
    state: State
    assignee: str | None
    opened_at: datetime
    due_date: date
    inception: date | None
    decision: Decision
    risk_score: int
    worst_case_score: int
    amount: Decimal | None
    currency: str
    proposal: ProposedApproval | None


def serialize_condition(actor: User, condition: Condition) -> ConditionResource:
    return ConditionResource(
        id=condition.pk,
        policy_no=condition.policy.policy_no,
        kind=ConditionKind(condition.kind),
        text=mask_for_reader(actor, condition.text),
        owner=condition.owner.username,
        due_date=condition.due_date,
        before_binding=condition.before_binding,
        cleared_by=condition.cleared_by.username if condition.cleared_by else None,
        cleared_at=condition.cleared_at,
        cleared_note=mask_for_reader(actor, condition.cleared_note),
        withdrawn=condition.withdrawn,
    )


def serialize_countersignature(actor: User, signature: Countersignature) -> CountersignatureResource:
    return CountersignatureResource(
        id=signature.pk,
        review_id=signature.review_id,
        signer_id=signature.signer.username,
        comment=mask_for_reader(actor, signature.comment),
        signed_at=signature.signed_at,
    )


def serialize_review(actor: User, review: Review) -> ReviewResource:
    signature = getattr(review, "countersignature", None)
    return ReviewResource(
        id=review.pk,
        evaluation_id=review.evaluation_id,
        policy_no=review.policy.policy_no,
        reviewer_id=review.reviewer.username,
        outcome=Outcome(review.outcome),
        relationship=Relationship(review.relationship),
        comment=mask_for_reader(actor, review.comment),
        conditions=[serialize_condition(actor, condition) for condition in review.conditions.all()],
        needs_countersignature=review.needs_countersignature,
        countersign_reasons=list(map(CountersignReason, review.countersign_reasons)),
        countersignature=serialize_countersignature(actor, signature) if signature else None,
        terms_before=review.quoted_terms if review.is_approval else None,
        terms=review.approved_terms if review.is_approval else None,
        terms_sha256=review.terms_sha256,
        valid_until=review.valid_until,
        amount=review.amount,
        currency=review.currency,
        overridden_rules=review.overridden_rules,
        reconfirms_review_id=review.reconfirms_id,
        reviewed_at=review.reviewed_at,
    )


def _serialize_delivery(actor: User, delivery: Delivery) -> DeliveryResource:
    return DeliveryResource(
        webhook_id=delivery.webhook_id,
        status=DeliveryStatus(delivery.status),
        attempts=delivery.attempts,
        last_attempt_at=delivery.last_attempt_at,
        next_attempt_at=delivery.next_attempt_at,
        error=delivery.error,
        receipt_status=delivery.receipt_status,
        receipt=mask_for_reader(actor, delivery.receipt),
    )


def mask_binding_document(actor: User, binding: Binding) -> BindingDocument:
    """Return the document of `binding` as `actor` may see it."""
    record = binding.record
    policy_facts = {"insuredName": record.insured_name, "occupancy": record.occupancy, "address": record.address}
    policy_facts = mask_for_actor(actor, {"policy": policy_facts})["policy"]
    return replace(
        record,
        insured_name=policy_facts["insuredName"],
        occupancy=policy_facts["occupancy"],
        address=policy_facts["address"],
        open_conditions=[
            replace(condition, text=mask_for_reader(actor, condition.text)) for condition in record.open_conditions
        ],
    )


def serialize_binding(actor: User, binding: Binding) -> BindingResource:
    delivery = _serialize_delivery(actor, binding.delivery)
    document = mask_binding_document(actor, binding)
    return extend_record(document, BindingResource, delivery_status=delivery.status, delivery=delivery)


def _mask_proposal(actor: User, proposal: ProposedApproval) -> ProposedApproval:
    conditions = [replace(condition, text=mask_for_reader(actor, condition.text)) for condition in proposal.conditions]
    return replace(proposal, comment=mask_for_reader(actor, proposal.comment), conditions=conditions)


def serialize_queue_entry(actor: User, entry: QueueEntry) -> QueueEntryResource:
    return QueueEntryResource(
        policy_no=entry.policy.policy_no,
        insured_name=mask_for_reader(actor, entry.policy.insured_name),
        team=entry.policy.team_id,
        evaluation_id=entry.evaluation_id,
        state=State(entry.state),
        assignee=entry.assignee.username if entry.assignee else None,
        opened_at=entry.opened_at,
        due_date=entry.due_date,
        inception=entry.inception,
        decision=Decision(entry.decision),
        risk_score=entry.risk_score,
        worst_case_score=entry.worst_score,
        amount=entry.amount,
        currency=entry.currency,
        proposal=_mask_proposal(actor, entry.proposed_approval) if entry.proposed_approval else None,
    )
