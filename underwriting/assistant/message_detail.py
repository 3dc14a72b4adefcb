"""The stored form of `Message.detail`."""

from collections.abc import Sequence
from typing import Literal
from uuid import UUID

from msgspec import UNSET, UnsetType

from common.structs import Record
from underwriting.assistant.intents import Intent
from underwriting.evaluations.records import ModelCost, PromptUsed


class PassageCitation(Record, frozen=True, tag_field="kind", tag="PASSAGE"):
    title: str
    document_id: str
    chunk_id: str
    excerpt: str
    section: str
    page: int | None
    knowledge_version: int


class EvaluationCitation(Record, frozen=True, tag_field="kind", tag="EVALUATION"):
    title: str
    policy_no: str
    evaluation_id: UUID


class FactCitation(Record, frozen=True, tag_field="kind", tag="FACT"):
    title: str
    policy_no: str
    fact: str
    tool: str | None


type Citation = PassageCitation | EvaluationCitation | FactCitation


class ReferralProposal(Record, frozen=True):
    action: Literal["REFER"]
    evaluation_id: UUID
    comment: str


class AssistantModelResponse(ModelCost, frozen=True):
    model: str
    fallback_used: bool
    error_code: str | None
    prompt: PromptUsed


class MessageDetail(Record, frozen=True):
    """Every field has a default, because a user's message and an evaluation's messages store only some."""

    intent: Intent | None = None
    policy_no: str | UnsetType | None = UNSET  # UNSET in the messages that an evaluation wrote.
    citations: Sequence[Citation] = ()
    needs_clarification: bool = False
    written_by_model: bool = False
    proposal: ReferralProposal | None = None
    model_response: AssistantModelResponse | None = None
    question: str = ""  # The question that a bare policy number would repeat.
    searched: str = ""  # The guideline query that a follow-up question extends.

    @property
    def policy_numbers(self) -> set[str]:
        """Return the numbers of the policies that the message is about or cites."""
        cited_numbers = (citation.policy_no for citation in self.citations if not isinstance(citation, PassageCitation))
        return {number for number in (self.policy_no, *cited_numbers) if number}
