"""JSON export of a full case file."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import msgspec
from django.db.models import Model, Q
from django.http import HttpResponse
from django.utils import timezone, translation

from common.jsonio import dumps
from common.structs import Record, extend_record, mask_record
from governance import audit, chain
from governance.downloads import build_download_headers
from governance.masking import mask_for_reader
from governance.models import AuditEvent, User
from governance.roles import Perm
from reviews.case_resources import CaseFile
from reviews.casefile import build_case_file
from reviews.models import Binding, Countersignature
from reviews.records import BindingCheck
from underwriting.book.documents.schemas import convert_keys_to_camel
from underwriting.book.documents.serialization import mask_facts
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import serialize_evaluation
from underwriting.evaluations.records import EvaluationResource
from underwriting.evaluations.reproduction import Reproduction, reproduce_evaluation
from underwriting.facts.types import PolicyFactGroups


class EvaluationWithInputs(EvaluationResource, frozen=True):
    facts: PolicyFactGroups
    rates: Sequence[Mapping[str, object]]


class AuditEntry(Record, frozen=True):
    id: int
    created_at: datetime
    actor: str
    action: str
    target_type: str
    target_id: str
    trace_id: str
    detail: object


class CaseExport(CaseFile, frozen=True):
    exported_at: datetime
    exported_by: str
    masked: bool
    evaluated_on: str
    rule_set: Mapping[str, object] | None
    prompt: Mapping[str, object] | None
    reproduction: Reproduction | None
    binding_check: BindingCheck | None
    attachments: Sequence[Mapping[str, object]]


class AuditedCaseExport(CaseExport, frozen=True):
    other_evaluations: Sequence[EvaluationWithInputs]
    audit_trail: Sequence[AuditEntry]
    seals: Sequence[object]
    chain_head: str


def export_case(actor: User, evaluation: Evaluation) -> HttpResponse:
    """Export the full case file and the inputs that reproduce its decision.

    With `Perm.READ_AUDIT`, add the audit trail.
    """
    policy, rule_set, prompt = evaluation.policy, evaluation.rule_set, evaluation.prompt
    with translation.override(evaluation.record.language):  # Export the stored text, untranslated.
        case_file_record = build_case_file(actor, evaluation, row_limit=None)
    binding = Binding.objects.filter(policy=policy).first()
    attachments = policy.attachments.order_by("pk").values("kind", "file_name", "dated", "size", "sha256", "created_at")
    case_export = extend_record(
        case_file_record,
        CaseExport,
        exported_at=timezone.now(),
        exported_by=actor.username,
        masked=not actor.can(Perm.SEE_CONTACTS),
        evaluated_on=evaluation.input_record.today,
        rule_set=rule_set.definition if rule_set else None,
        prompt=prompt.get_content_values() if prompt and actor.can(Perm.READ_PROMPTS) else None,
        reproduction=None if evaluation.failed else reproduce_evaluation(evaluation),
        binding_check=_mask_binding_check(actor, binding.recheck_record) if binding else None,
        attachments=mask_for_reader(actor, [convert_keys_to_camel(attachment) for attachment in attachments]),
    )
    if actor.can(Perm.READ_AUDIT):
        case_export = _add_audit_trail(actor, evaluation, binding, case_export)
    audit.record_event(actor, "case.exported", evaluation)
    headers = build_download_headers(f"case-{policy.policy_no}-{evaluation.pk}.json")
    return HttpResponse(dumps(case_export), content_type="application/json", headers=headers)


def _mask_binding_check(actor: User, check: BindingCheck) -> BindingCheck:
    floors = check.floors if actor.can(Perm.SEE_CONTACTS) or not check.floors else list(map(mask_record, check.floors))
    return msgspec.structs.replace(check, facts=mask_facts(actor, check.facts), floors=floors)


def _add_audit_trail(
    actor: User, evaluation: Evaluation, binding: Binding | None, case_export: CaseExport
) -> AuditedCaseExport:
    policy = evaluation.policy
    evaluations = list(policy.evaluations.order_by("sequence"))
    signatures = Countersignature.objects.filter(review__policy=policy)
    sealed_records: list[Model] = [
        *evaluations,
        *policy.reviews.order_by("reviewed_at"),
        *signatures,
        *filter(None, [binding]),
    ]
    targets: dict[str, list[str]] = {}
    for record in (policy, *sealed_records, *policy.conditions.all()):
        targets.setdefault(record._meta.label_lower, []).append(str(record.pk))
    target_filter = Q(
        *(Q(target_type=target_type, target_id__in=ids) for target_type, ids in targets.items()), _connector=Q.OR
    )
    # Access to the policy grants its whole audit trail, including events from when another team owned it.
    events = list(AuditEvent.objects.filter(target_filter).order_by("pk"))
    return extend_record(
        case_export,
        AuditedCaseExport,
        other_evaluations=[
            extend_record(
                serialize_evaluation(actor, other_evaluation),
                EvaluationWithInputs,
                facts=mask_facts(actor, other_evaluation.input_record.facts),
                rates=other_evaluation.input_record.rates,
            )
            for other_evaluation in evaluations
            if other_evaluation != evaluation
        ],
        audit_trail=[
            AuditEntry(
                id=event.pk,
                created_at=event.created_at,
                actor=event.actor,
                action=event.action,
                target_type=event.target_type,
                target_id=event.target_id,
                trace_id=event.trace_id,
                detail=mask_for_reader(actor, event.detail),
            )
            for event in events
        ],
        seals=chain.list_seals(sealed_records),
        chain_head=chain.get_head(),
    )
