from collections.abc import Sequence
from dataclasses import dataclass

from governance.models import User
from underwriting.assistant.message_detail import (
    AssistantModelResponse,
    Citation,
    EvaluationCitation,
    PassageCitation,
    ReferralProposal,
)
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import Evidence


@dataclass(frozen=True)
class Turn:
    """A user's question, with the policy and evaluation that it refers to."""

    actor: User
    question: str
    policy: Policy | None
    evaluation: Evaluation | None


@dataclass(frozen=True)
class AssistantReply:
    """The assistant's reply to a `Turn`, before it is stored."""

    text: str
    citations: Sequence[Citation] = ()
    evaluation: Evaluation | None = None
    needs_clarification: bool = False
    written_by_model: bool = False
    proposal: ReferralProposal | None = None
    model_response: AssistantModelResponse | None = None
    # Stored in `MessageDetail` for the next turn.
    question: str = ""
    search_query: str = ""


def request_clarification(text: str, *, question: str = "") -> AssistantReply:
    return AssistantReply(text, needs_clarification=True, question=question)


def build_passage_citation(passage: Evidence) -> Citation:
    return PassageCitation(
        title=passage.title,
        document_id=passage.document_id,
        chunk_id=passage.chunk_id,
        excerpt=passage.excerpt,
        section=passage.section,
        page=passage.page,
        knowledge_version=passage.knowledge_version,
    )


def build_evaluation_citation(evaluation: Evaluation) -> Citation:
    policy_no = evaluation.policy.policy_no
    return EvaluationCitation(f"{policy_no}, {evaluation.created_at:%Y-%m-%d}", policy_no, evaluation.pk)


def build_result_citations(evaluation: Evaluation) -> list[Citation]:
    return [build_evaluation_citation(evaluation), *map(build_passage_citation, evaluation.record.evidence)]
