import uuid
from dataclasses import dataclass, replace
from datetime import datetime

import msgspec
from django.utils.translation import gettext as _
from msgspec import UNSET

from governance.masking import mask_for_reader
from governance.models import User
from governance.roles import Perm
from underwriting.assistant.dialogue import SessionContext
from underwriting.assistant.intents import Intent
from underwriting.assistant.message_detail import MessageDetail
from underwriting.assistant.turns import build_result_citations
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation, Message, Session


@dataclass(frozen=True)
class ConversationMessage:
    """A `Message` with its detail decoded."""

    pk: int
    role: str
    content: str
    created_at: datetime
    evaluation: Evaluation | None
    detail: MessageDetail

    @property
    def evaluation_id(self) -> uuid.UUID | None:
        return self.evaluation.pk if self.evaluation else None


def get_case_session_id(actor: User, evaluation: Evaluation) -> uuid.UUID:
    """Return the deterministic id of the one session that `actor` has for `evaluation`."""
    return uuid.uuid5(evaluation.pk, str(actor.pk))


def list_case_messages(actor: User, evaluation: Evaluation) -> list[ConversationMessage]:
    return list_session_messages(actor, get_case_session_id(actor, evaluation))


def list_session_messages(actor: User, session_id: uuid.UUID) -> list[ConversationMessage]:
    """Return the messages of session `session_id`, masked and redacted according to the current access of `actor`."""
    rows = Message.objects.filter(session=session_id, session__owner=actor)
    messages = [decode_message(row) for row in rows.select_related("evaluation__policy").defer("evaluation__inputs")]
    visible_policies = _get_visible_policies(
        actor, {number for message in messages for number in message.detail.policy_numbers}
    )
    return [
        replace(message, content=mask_for_reader(actor, message.content))
        if message.detail.policy_numbers <= visible_policies.keys()
        else replace(message, content=_("This is about a policy that you can no longer see."), detail=MessageDetail())
        for message in messages
    ]


def decode_message(message: Message) -> ConversationMessage:
    """Decode `message`. If an evaluation wrote it, derive its policy, intent and citations from that evaluation."""
    evaluation, detail = message.evaluation, msgspec.convert(message.detail, MessageDetail)
    if evaluation and detail.policy_no is UNSET:
        detail = msgspec.structs.replace(detail, policy_no=evaluation.policy.policy_no)
        if message.role == Message.Role.ASSISTANT:
            detail = msgspec.structs.replace(
                detail, intent=Intent.EVALUATE_POLICY, citations=build_result_citations(evaluation)
            )
    return ConversationMessage(message.pk, message.role, message.content, message.created_at, evaluation, detail)


def load_session_context(actor: User, session: Session) -> SessionContext:
    last_reply = session.messages.filter(role=Message.Role.ASSISTANT).select_related("evaluation__policy").last()
    if last_reply is None:
        return SessionContext()
    detail = decode_message(last_reply).detail
    policy = _get_visible_policies(actor, {detail.policy_no}).get(detail.policy_no) if detail.policy_no else None
    return SessionContext(
        policy=policy,
        evaluation=last_reply.evaluation if policy else None,
        question=detail.question,
        has_proposal=detail.proposal is not None,
        search_query=detail.searched,
    )


def _get_visible_policies(actor: User, policy_numbers: set[str]) -> dict[str, Policy]:
    if not actor.can(Perm.READ_POLICIES):
        return {}
    return Policy.objects.visible_to(actor).in_bulk(policy_numbers, field_name="policy_no")
