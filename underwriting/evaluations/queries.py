import uuid
from collections.abc import Sequence

import msgspec
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _
from msgspec.structs import replace

from common.errors import Conflict, NotFound
from common.masking.text import mask_text
from common.structs import extend_record, mask_record
from governance.models import User
from governance.queries import get_first_or_raise
from governance.roles import Perm
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation, Session
from underwriting.evaluations.records import EvaluationRecord, EvaluationResource, Precedent, StoredPrecedent
from underwriting.evaluations.review_backend import get_review_backend

APPROVAL_WOULD_BE_VOIDED = "APPROVAL_WOULD_BE_VOIDED"
_RECORD_DECODER = msgspec.json.Decoder(EvaluationRecord)
_PRECEDENTS_DECODER = msgspec.json.Decoder(list[StoredPrecedent] | None)


def list_evaluations(actor: User) -> QuerySet[Evaluation]:
    actor.require(Perm.READ_POLICIES)
    return Evaluation.objects.visible_to(actor)


def get_evaluation(actor: User, evaluation_id: uuid.UUID | str) -> Evaluation:
    not_found_error = NotFound("EVALUATION_NOT_FOUND", _("There is no such evaluation."))
    return get_first_or_raise(not_found_error, list_evaluations(actor).select_related("policy"), pk=evaluation_id)


def get_session(actor: User, session_id: uuid.UUID | str) -> Session:
    not_found_error = NotFound("SESSION_NOT_FOUND", _("There is no such session."))
    return get_first_or_raise(not_found_error, Session.objects.all(), pk=session_id, owner=actor)


def check_finished(evaluation: Evaluation) -> None:
    if evaluation.failed:
        raise Conflict("EVALUATION_FAILED", _("This evaluation reached no result, so there is nothing to replay."))


def require_no_approval(policy: Policy) -> None:
    """Raise `Conflict` if evaluating `policy` would void its approval."""
    if get_review_backend().find_approved([policy.pk]):
        message = _("Policy %(number)s has an approval, which a new evaluation would void.")
        raise Conflict(APPROVAL_WOULD_BE_VOIDED, message % {"number": policy.policy_no})


def find_latest_evaluation(policy: Policy) -> Evaluation | None:
    return Evaluation.objects.live().filter(policy=policy).first()


def serialize_evaluation(actor: User, evaluation: Evaluation) -> EvaluationResource:
    """Return `evaluation` as `actor` may see it."""
    return _build_resource(actor, evaluation.record, evaluation.input_record.precedents)


def select_json_text(rows: QuerySet[Evaluation]) -> QuerySet[Evaluation, tuple[str, str]]:
    """Return the document and the precedents of `rows` as JSON text, which decodes faster than model instances."""
    return rows.values_list(Cast("document", TextField()), Cast("inputs__precedents", TextField()))


def serialize_json_row(actor: User, document: str, precedents: str) -> EvaluationResource:
    """Return a row of `select_json_text` as `actor` may see it."""
    return _build_resource(actor, _RECORD_DECODER.decode(document), _PRECEDENTS_DECODER.decode(precedents))


def _build_resource(
    actor: User, record: EvaluationRecord, precedents: Sequence[StoredPrecedent] | None
) -> EvaluationResource:
    visible_precedents = [
        Precedent(precedent.evaluation_id, precedent.outcome, precedent.decision)
        for precedent in precedents or ()
        if actor.can_access_team(precedent.team)
    ]
    if not actor.can(Perm.SEE_CONTACTS):
        record = _mask_free_text(record)
    return extend_record(record, EvaluationResource, precedents=visible_precedents)


def _mask_free_text(record: EvaluationRecord) -> EvaluationRecord:
    """Mask the fields of `record` that can contain user-written or model-written text about the insured."""
    response = record.model_response
    return replace(
        record,
        question=mask_text(record.question),
        summary=mask_text(record.summary),
        reasons=list(map(mask_text, record.reasons)),
        recommended_actions=list(map(mask_text, record.recommended_actions)),
        concerns=list(map(mask_record, record.concerns)),
        floors=list(map(mask_record, record.floors)),
        missing_fact_details=list(map(mask_record, record.missing_fact_details)),
        rule_hits=[replace(hit, locations=list(map(mask_text, hit.locations))) for hit in record.rule_hits],
        model_response=replace(response, answer=response.answer and mask_record(response.answer)),
    )
