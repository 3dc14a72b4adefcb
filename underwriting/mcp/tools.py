"""The MCP tools. Each validates its arguments with the REST serializer and calls the same action as REST."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.utils import translation
from rest_framework import serializers

from governance.api.serializers import CamelSerializer
from governance.models import User
from knowledge.api.serializers import KnowledgeSearch
from knowledge.search import search_passages
from underwriting.evaluations import actions, queries, tools
from underwriting.evaluations.api.serializers import ImmediateEvaluationRequest, PolicyRequest
from underwriting.evaluations.records import EvaluationResource


@dataclass(frozen=True)
class Tool:
    description: str
    serializer_class: type[CamelSerializer]
    action: Callable[..., object]
    read_only: bool = True

    def call(self, actor: User, arguments: Mapping[str, object]) -> object:
        return self.action(actor=actor, **self.serializer_class().run_validation(arguments))

    def build_input_schema(self) -> dict[str, object]:
        fields = self.serializer_class().fields
        return {
            "type": "object",
            "properties": {name: _build_field_schema(field) for name, field in fields.items()},
            "required": [name for name, field in fields.items() if field.required],
        }


def _build_field_schema(field: serializers.Field[Any, Any, Any, Any]) -> dict[str, object]:
    schema: dict[str, object] = {"type": "string"}
    if isinstance(field, serializers.IntegerField):
        schema = {"type": "integer", "minimum": field.min_value, "maximum": field.max_value}
    if isinstance(field, serializers.BooleanField):
        schema = {"type": "boolean"}
    if isinstance(field, serializers.ChoiceField):
        schema["enum"] = list(field.choices)
    if field.help_text:
        schema["description"] = field.help_text
    return schema


class EvaluationIdRequest(CamelSerializer):
    evaluation_id = serializers.CharField()


def _search_knowledge(*, actor: User, **arguments: Any) -> dict[str, object]:
    return {"hits": [hit.as_json() for hit in search_passages(actor=actor, **arguments)]}


def _evaluate_policy(*, actor: User, replace_approval: bool = False, **arguments: Any) -> EvaluationResource:
    return queries.serialize_evaluation(
        actor, actions.run_evaluation(actor=actor, replace_approval=replace_approval, **arguments)
    )


def _get_evaluation(*, actor: User, evaluation_id: str) -> EvaluationResource:
    return queries.serialize_evaluation(actor, queries.get_evaluation(actor, evaluation_id))


with translation.override("en"):
    TOOLS = {
        name.lower(): Tool(str(description), PolicyRequest, partial(tools.invoke_tool, name=name))
        for name, description in tools.TOOLS.items()
    }
TOOLS |= {
    "search_knowledge": Tool(
        "The passages of published clauses, rules and guides that best match a question, in English or Chinese.",
        KnowledgeSearch,
        _search_knowledge,
    ),
    "evaluate": Tool(
        "Evaluates a policy and stores the recommendation, which supersedes the policy's earlier ones. "
        "If that would void an approval, ask the user before you send replaceApproval.",
        ImmediateEvaluationRequest,
        _evaluate_policy,
        read_only=False,
    ),
    "get_evaluation": Tool(
        "A stored evaluation: its decision, reasons, rule hits and evidence.", EvaluationIdRequest, _get_evaluation
    ),
}
