"""Serializers of the policy API.

Those of the policy document only describe it in the OpenAPI schema: `documents` parses and builds it much faster.
"""

from typing import Any, TypedDict

from rest_framework import serializers

from governance.api.serializers import CamelSerializer, NormalizedChoiceField
from underwriting.book.documents.schemas import LOCATION, LOSS, PARTS, RecordSchema
from underwriting.book.models import Attachment, FactChange, Gap
from underwriting.book.vocabulary import PERILS, Rating, Status


class CamelModelSerializer(CamelSerializer, serializers.ModelSerializer[Any]):
    pass


def _build_serializer_class(name: str, schema: RecordSchema, **extra_fields: Any) -> Any:
    meta = type("Meta", (), {"model": schema.model, "fields": [*schema.names, *extra_fields]})
    return type(f"{name}Serializer", (CamelModelSerializer,), {"Meta": meta, "__doc__": "", **extra_fields})


class _Optionality(TypedDict):
    required: bool
    allow_null: bool


_RATINGS = {peril: serializers.ChoiceField(Rating.values, required=False, allow_null=True) for peril in PERILS}
_OPTIONAL = _Optionality(required=False, allow_null=True)


class PolicyDocumentSerializer(CamelSerializer):
    """A policy document.

    An omitted field is unknown, but an omitted team, status, renewalOf, locations or losses keeps its stored value.
    """

    policy = _build_serializer_class("PolicyPart", PARTS["policy"])()
    quotation = _build_serializer_class("QuotationPart", PARTS["quotation"])(**_OPTIONAL)
    history = _build_serializer_class("HistoryPart", PARTS["history"])(**_OPTIONAL)
    survey = _build_serializer_class("SurveyPart", PARTS["survey"])(**_OPTIONAL)
    disaster = _build_serializer_class("DisasterPart", PARTS["disaster"], **_RATINGS)(
        help_text="Any other key that holds a rating is a peril too.", **_OPTIONAL
    )
    team = serializers.CharField(max_length=64, **_OPTIONAL)
    status = serializers.ChoiceField(Status.values, **_OPTIONAL)
    renewal_of = serializers.CharField(max_length=64, **_OPTIONAL)
    locations = _build_serializer_class("Location", LOCATION)(many=True, **_OPTIONAL)
    losses = _build_serializer_class("Loss", LOSS)(
        many=True, help_text="Empty: no losses. Null: no loss run.", **_OPTIONAL
    )
    revision = serializers.IntegerField(
        required=False, allow_null=True, help_text="If sent and not current, the response is 409 POLICY_CHANGED."
    )
    ignored = serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="In a response: the fields that were sent and not stored.",
    )


class PolicyFilterSerializer(CamelSerializer):
    status = NormalizedChoiceField(Status.values, required=False)
    product_code = serializers.CharField(required=False)
    team = serializers.CharField(required=False)


class RenewalRequestSerializer(CamelSerializer):
    policy_no = serializers.CharField(max_length=64)


class DifferenceSerializer(CamelSerializer):
    path = serializers.CharField()
    before = serializers.JSONField(allow_null=True)
    after = serializers.JSONField(allow_null=True)


class FactChangeSerializer(DifferenceSerializer, CamelModelSerializer):
    actor = serializers.CharField()

    class Meta:
        model = FactChange
        fields = ["path", "before", "after", "actor", "revision", "created_at"]


class GapSerializer(CamelModelSerializer):
    accepted_by = serializers.CharField(allow_null=True)

    class Meta:
        model = Gap
        fields = ["id", "kind", "message", "cell", "state", "accepted_by", "accepted_at", "reason"]


class GapAcceptanceSerializer(CamelSerializer):
    reason = serializers.CharField(max_length=5000)


class AttachmentSerializer(CamelModelSerializer):
    added_by = serializers.CharField()

    class Meta:
        model = Attachment
        fields = ["id", "kind", "file_name", "dated", "size", "sha256", "added_by", "created_at"]


class AttachmentUploadSerializer(CamelSerializer):
    file = serializers.FileField(max_length=255)
    kind = NormalizedChoiceField(Attachment.Kind.values, default=Attachment.Kind.OTHER)
    dated = serializers.DateField(required=False)
