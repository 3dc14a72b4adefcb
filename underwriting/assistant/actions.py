import uuid

from django.db import transaction
from django.utils import translation
from django.utils.translation import gettext as _

from common.errors import Conflict, Invalid
from common.formatting import detect_text_language
from common.structs import encode_builtins
from governance import audit
from governance.db import acquire_advisory_lock
from governance.models import User
from governance.roles import Perm
from underwriting.assistant.dialogue import process_message
from underwriting.assistant.intents import Intent
from underwriting.assistant.message_detail import MessageDetail
from underwriting.assistant.queries import (
    ConversationMessage,
    decode_message,
    get_case_session_id,
    load_session_context,
)
from underwriting.assistant.turns import AssistantReply, build_evaluation_citation
from underwriting.book.models import Policy
from underwriting.book.queries import get_policy
from underwriting.evaluations.actions import run_evaluation
from underwriting.evaluations.models import Evaluation, Message, Session
from underwriting.evaluations.queries import get_evaluation, get_session
from underwriting.evaluations.review_backend import get_review_backend
from underwriting.evaluations.steps import check_question

# Opening a session is a write, so read-only roles cannot have one.
SESSION_PERMISSIONS = (Perm.EVALUATE, Perm.CURATE)
MAX_SESSION_MESSAGES = 1000


@transaction.atomic
def open_session(*, actor: User) -> Session:
    actor.require(*SESSION_PERMISSIONS)
    session = Session.objects.create(owner=actor)
    audit.record_event(actor, "session.opened", session)
    return session


def get_or_create_case_session(*, actor: User, evaluation: Evaluation) -> Session:
    actor.require(*SESSION_PERMISSIONS)
    return Session.objects.get_or_create(pk=get_case_session_id(actor, evaluation), owner=actor)[0]


def send_message(
    *,
    actor: User,
    session: Session,
    content: str,
    policy_no: str | None = None,
    evaluation_id: uuid.UUID | str | None = None,
) -> ConversationMessage:
    """Store `content` in `session` and return the assistant's reply, in the language of `content`."""
    actor.require(*SESSION_PERMISSIONS)
    get_session(actor, session.pk)
    check_question(content)
    if not (content := content.strip()):
        raise Invalid.from_field_errors({"content": _("Write a message.")})
    if session.messages.count() >= MAX_SESSION_MESSAGES:
        raise Conflict(
            "SESSION_FULL", _("This session has %(limit)d messages. Start another.") % {"limit": MAX_SESSION_MESSAGES}
        )
    if policy_no:
        actor.require(Perm.READ_POLICIES)
    policy = get_policy(actor, policy_no) if policy_no else None
    evaluation = get_evaluation(actor, evaluation_id) if evaluation_id else None
    if policy and evaluation and evaluation.policy != policy:
        raise Invalid.from_field_errors({"evaluationId": _("This evaluation is of another policy.")})

    with translation.override(detect_text_language(content)):
        exchange = process_message(actor, content, policy, evaluation, load_session_context(actor, session))
    policy = exchange.turn.policy
    if exchange.reply is None:
        new_evaluation = run_evaluation(
            actor=actor, policy_no=str(policy), question=content, session_id=session.pk, replace_approval=False
        )
        return decode_message(new_evaluation.messages.get(role=Message.Role.ASSISTANT))
    with transaction.atomic():
        _lock_session(session)
        session.messages.create(role=Message.Role.USER, content=content, detail={"policyNo": policy and str(policy)})
        audit.record_event(actor, "session.answered", session, intent=exchange.intent.value)
        return _store_reply(session, exchange.intent, exchange.reply, policy, exchange.turn.evaluation)


@transaction.atomic
def confirm_referral(*, actor: User, session: Session, message_id: int) -> ConversationMessage:
    """Execute the referral that message `message_id` proposed.

    Only the last message of `session` can be confirmed, so a proposal is either confirmed once or expires.
    """
    actor.require(Perm.DECIDE)
    get_session(actor, session.pk)
    _lock_session(session)
    last_message = session.messages.last()
    proposal = (
        decode_message(last_message).detail.proposal
        if last_message and str(last_message.pk) == str(message_id)
        else None
    )
    if not proposal:
        raise Conflict("NO_REFERRAL_PROPOSED", _("No referral is waiting to be confirmed. Ask for one again."))
    evaluation = get_evaluation(actor, proposal.evaluation_id)
    get_review_backend().refer_case(actor=actor, evaluation=evaluation, comment=proposal.comment)
    text = _("%(policy)s is referred to a senior underwriter.") % {"policy": evaluation.policy}
    return _store_reply(
        session,
        Intent.REFER_TO_PERSON,
        AssistantReply(text, [build_evaluation_citation(evaluation)]),
        evaluation.policy,
        evaluation,
    )


def _store_reply(
    session: Session, intent: Intent, reply: AssistantReply, policy: Policy | None, evaluation: Evaluation | None
) -> ConversationMessage:
    detail = MessageDetail(
        intent=intent,
        policy_no=policy.policy_no if policy else None,
        citations=reply.citations,
        needs_clarification=reply.needs_clarification,
        written_by_model=reply.written_by_model,
        proposal=reply.proposal,
        model_response=reply.model_response,
        question=reply.question,
        searched=reply.search_query,
    )
    message = session.messages.create(
        role=Message.Role.ASSISTANT,
        content=reply.text,
        evaluation=reply.evaluation or evaluation,
        detail=encode_builtins(detail),
    )
    return decode_message(message)


def _lock_session(session: Session) -> None:
    acquire_advisory_lock(f"session:{session.pk}")
