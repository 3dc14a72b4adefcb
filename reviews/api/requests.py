"""Request serializers. They validate structure only; the actions validate business rules."""

from collections.abc import Mapping
from typing import Any, TypedDict

from django.conf import settings
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from governance.api.serializers import CamelSerializer, NormalizedChoiceField
from governance.models import User
from reviews.actions import NewCondition, Proposal
from reviews.actions.conditions import MAX_CONDITIONS
from reviews.documents import FORMATS
from reviews.models.queue import QUEUE_ORDERINGS
from reviews.models.review import MAX_COMMENT_LENGTH, MAX_CONDITION_LENGTH
from reviews.vocabulary import Outcome, State
from underwriting.book.models.fields import MAX_AMOUNT
from underwriting.rules.decisions import Decision

MAX_BULK_EVALUATIONS = 200


class OptionalFieldArguments(TypedDict):
    required: bool
    allow_null: bool


OPTIONAL: OptionalFieldArguments = {"required": False, "allow_null": True}


class UsernameField(serializers.CharField):
    """A username, resolved to a `User`."""

    def run_validation(self, data: Any = serializers.empty) -> Any:
        name = super().run_validation(data)
        if name is None:
            return None
        if user := User.objects.filter(username__iexact=name).first():
            return user
        # Use the same message as for a user outside the team, to prevent username enumeration.
        raise serializers.ValidationError(_("%(name)s cannot take this on for this policy.") % {"name": name[:150]})


class StrictSerializer(CamelSerializer):
    """A serializer that rejects unknown fields, so that a misspelt term or `beforeBinding` is not silently ignored."""

    field_aliases: dict[str, str] = {}

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            normalized = {self.field_aliases.get(name, name): value for name, value in data.items()}
            if len(normalized) < len(data) or not normalized.keys() <= self.fields.keys():
                message = _("Give only these fields, each once: %(fields)s.") % {"fields": ", ".join(self.fields)}
                raise serializers.ValidationError({"non_field_errors": [message]})
            data = normalized
        return super().to_internal_value(data)


def _build_term_field() -> serializers.DecimalField:
    return serializers.DecimalField(max_digits=22, decimal_places=6, min_value=0, max_value=MAX_AMOUNT, **OPTIONAL)


class TermsRequest(StrictSerializer):
    """Terms in the quotation's currency. `limit` is an alias of `sumInsured`."""

    field_aliases = {"limit": "sumInsured"}

    sumInsured = _build_term_field()
    premium = _build_term_field()
    deductible = _build_term_field()
    currency = serializers.CharField(max_length=3, **OPTIONAL)

    def validate_currency(self, code: str | None) -> str | None:
        return code and code.upper()


class ConditionRequest(StrictSerializer):
    field_aliases = {"description": "text"}

    text = serializers.CharField(max_length=MAX_CONDITION_LENGTH)
    owner = UsernameField(**OPTIONAL)
    due_date = serializers.DateField(**OPTIONAL)
    before_binding = serializers.BooleanField(required=False)


_CONDITION_SCHEMA = {
    "type": "object",
    "required": ["text"],
    "properties": {
        "text": {"type": "string"},
        "owner": {"type": "string", "description": "A username; by default the reviewer's."},
        "dueDate": {"type": "string", "format": "date"},
        "beforeBinding": {"type": "boolean", "default": False},
    },
}


@extend_schema_field({"oneOf": [{"type": "string"}, _CONDITION_SCHEMA]})
class ConditionField(serializers.Field[Any, Any, Any, Any]):
    def to_internal_value(self, data: Any) -> NewCondition:
        return NewCondition(**ConditionRequest().run_validation({"text": data} if isinstance(data, str) else data))

    def to_representation(self, value: NewCondition) -> str:
        return value.text


class CommentRequest(CamelSerializer):
    comment = serializers.CharField(max_length=MAX_COMMENT_LENGTH)


class ReviewRequest(CommentRequest):
    """A decision. The reviewer is the authenticated user."""

    outcome = NormalizedChoiceField(Outcome.choices)
    conditions = serializers.ListField(child=ConditionField(), max_length=MAX_CONDITIONS, **OPTIONAL)
    terms = TermsRequest(**OPTIONAL)
    valid_until = serializers.DateField(**OPTIONAL)
    assignee = UsernameField(help_text="To whom to escalate.", **OPTIONAL)


def build_proposal(validated_data: Mapping[str, Any]) -> Proposal:
    return Proposal(**{name: value for name, value in validated_data.items() if value is not None})


class ReconfirmRequest(CamelSerializer):
    review = ReviewRequest(help_text="A decision that was refused as stale or superseded.", **OPTIONAL)


class BulkRequest(CommentRequest):
    evaluation_ids = serializers.ListField(child=serializers.UUIDField(), min_length=1, max_length=MAX_BULK_EVALUATIONS)


class AssignRequest(CamelSerializer):
    assignee = UsernameField(allow_null=True)
    due_date = serializers.DateField(**OPTIONAL)


class HandOverRequest(StrictSerializer):
    owner = UsernameField(**OPTIONAL)
    due_date = serializers.DateField(**OPTIONAL)


class ClearRequest(CamelSerializer):
    note = serializers.CharField(max_length=MAX_COMMENT_LENGTH, help_text="How the condition was met.")


class WithdrawRequest(CamelSerializer):
    note = serializers.CharField(max_length=MAX_COMMENT_LENGTH, help_text="Why it is no longer required.")


class PolicyQuery(CamelSerializer):
    policy_no = serializers.CharField(source="policy__policy_no", required=False)


class ReviewQuery(PolicyQuery):
    evaluation_id = serializers.UUIDField(required=False)
    outcome = NormalizedChoiceField(Outcome.choices, required=False)
    reviewer_id = serializers.CharField(source="reviewer__username", required=False)
    since = serializers.DateField(source="reviewed_at__date__gte", required=False)
    until = serializers.DateField(source="reviewed_at__date__lte", required=False)


class ConditionQuery(PolicyQuery):
    owner = serializers.CharField(source="owner__username", required=False)
    open = serializers.BooleanField(source="cleared_at__isnull", **OPTIONAL)


class QueueQuery(PolicyQuery):
    state = NormalizedChoiceField(State.choices, required=False, help_text="By default, all that wait for a signature.")
    decision = NormalizedChoiceField(Decision.choices, required=False)
    assignee = serializers.CharField(source="assignee__username", required=False)
    order = serializers.ChoiceField(list(QUEUE_ORDERINGS), default="age")


class LanguageQuery(CamelSerializer):
    language = serializers.CharField(default="", help_text=" or ".join(code for code, _name in settings.LANGUAGES))


class PageQuery(LanguageQuery):
    format = serializers.ChoiceField(FORMATS, default="md", help_text="html is the printable version.")


class BordereauQuery(LanguageQuery):
    month = serializers.RegexField(r"^(19|2[0-9])[0-9]{2}-(0[1-9]|1[0-2])$", help_text="Such as 2027-01.")
