"""Request bodies and query strings. Responses are the Structs of `underwriting.evaluations.records`."""

from rest_framework import serializers as s

from governance.api.serializers import CamelSerializer, NormalizedChoiceField
from underwriting.evaluations.steps import MAX_QUESTION_LENGTH
from underwriting.rules.decisions import Decision


class PolicyRequest(CamelSerializer):
    policy_no = s.CharField(max_length=200, help_text="The policy number, such as P-1001.")


class EvaluationRequest(PolicyRequest):
    question = s.CharField(max_length=MAX_QUESTION_LENGTH, required=False, allow_blank=True)
    session_id = s.UUIDField(required=False)


class ImmediateEvaluationRequest(EvaluationRequest):
    replace_approval = s.BooleanField(
        required=False,
        help_text="Whether to evaluate even if that voids the policy's approval. Default: true in REST, false in MCP.",
    )


class EvaluationFilter(CamelSerializer):
    policy_no = s.CharField(source="policy__policy_no", required=False)
    decision = NormalizedChoiceField(Decision.values, required=False)
