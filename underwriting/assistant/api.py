from collections.abc import Sequence
from datetime import datetime
from uuid import UUID

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from common.structs import Record, extend_record
from governance.api.serializers import CamelSerializer
from governance.api.struct_schema import describe_struct
from governance.api.views import DeskView
from governance.models import User
from governance.roles import Perm
from underwriting.assistant import actions
from underwriting.assistant.intents import Intent
from underwriting.assistant.message_detail import AssistantModelResponse, Citation, ReferralProposal
from underwriting.assistant.queries import ConversationMessage, list_session_messages
from underwriting.evaluations.models import Session
from underwriting.evaluations.queries import get_session
from underwriting.evaluations.steps import MAX_QUESTION_LENGTH


class MessageRequest(CamelSerializer):
    content = serializers.CharField(max_length=MAX_QUESTION_LENGTH)
    policy_no = serializers.CharField(max_length=64, required=False, allow_blank=True)
    evaluation_id = serializers.CharField(max_length=64, required=False, allow_blank=True)


class ReferralRequest(CamelSerializer):
    message_id = serializers.IntegerField(help_text="The id of the answer that proposed the referral.")


class MessageResource(Record, frozen=True):
    id: int
    role: str
    content: str
    created_at: datetime
    evaluation_id: UUID | None
    citations: Sequence[Citation]
    written_by_model: bool

    @staticmethod
    def from_message(message: ConversationMessage) -> MessageResource:
        return MessageResource(
            id=message.pk,
            role=message.role,
            content=message.content,
            created_at=message.created_at,
            evaluation_id=message.evaluation_id,
            citations=message.detail.citations,
            written_by_model=message.detail.written_by_model,
        )


class AssistantAnswer(MessageResource, frozen=True):
    intent: Intent
    answer: str
    needs_clarification: bool
    proposal: ReferralProposal | None
    model_response: AssistantModelResponse | None


class SessionResource(Record, frozen=True):
    id: UUID
    created_at: datetime
    messages: Sequence[MessageResource]


def _serialize_session(actor: User, session: Session) -> SessionResource:
    messages = list(map(MessageResource.from_message, list_session_messages(actor, session.pk)))
    return SessionResource(session.pk, session.created_at, messages)


def _build_answer_response(message: ConversationMessage, status: int) -> Response:
    answer = extend_record(
        MessageResource.from_message(message),
        AssistantAnswer,
        intent=message.detail.intent,
        answer=message.content,
        needs_clarification=message.detail.needs_clarification,
        proposal=message.detail.proposal,
        model_response=message.detail.model_response,
    )
    return Response(answer, status=status)


class Sessions(DeskView):
    perms = {"POST": actions.SESSION_PERMISSIONS}

    @extend_schema(request=None, responses={201: describe_struct(SessionResource)})
    def post(self, request: Request) -> Response:
        """Start a conversation with the assistant, which only you can read."""
        session = actions.open_session(actor=self.actor)
        return Response(
            _serialize_session(self.actor, session), status=201, headers={"Location": f"{request.path}/{session.pk}"}
        )


class SessionDetail(DeskView):
    perms = {"GET": Perm.SEARCH}

    @extend_schema(responses=describe_struct(SessionResource))
    def get(self, request: Request, id: str) -> Response:
        return Response(_serialize_session(self.actor, get_session(self.actor, id)))


class Messages(DeskView):
    perms = {"POST": actions.SESSION_PERMISSIONS}
    serializer_class = MessageRequest

    @extend_schema(responses=describe_struct(AssistantAnswer))
    def post(self, request: Request, id: str) -> Response:
        """Send a message to the assistant. It never approves or binds, and only proposes a referral."""
        session = get_session(self.actor, id)
        return _build_answer_response(
            actions.send_message(actor=self.actor, session=session, **self.validate_input(MessageRequest)), 200
        )


class Referrals(DeskView):
    perms = {"POST": Perm.DECIDE}
    serializer_class = ReferralRequest

    @extend_schema(responses={201: describe_struct(AssistantAnswer)})
    def post(self, request: Request, id: str) -> Response:
        """Confirm the referral that the session's last message proposed."""
        session = get_session(self.actor, id)
        return _build_answer_response(
            actions.confirm_referral(actor=self.actor, session=session, **self.validate_input(ReferralRequest)), 201
        )


urlpatterns = [
    path("sessions", Sessions.as_view()),
    path("sessions/<str:id>", SessionDetail.as_view()),
    path("sessions/<str:id>/messages", Messages.as_view()),
    path("sessions/<str:id>/referrals", Referrals.as_view()),
]
