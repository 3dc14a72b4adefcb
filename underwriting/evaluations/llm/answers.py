"""The schema of a model's answer. Parsing tolerates absent fields; the JSON schema sent to the model is strict."""

import re
from typing import Annotated, Literal, Self, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator
from pydantic.alias_generators import to_camel

# Control characters cannot be stored, and invisible ones could hide a word from the checks.
_UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]")


def _strip_unprintable(value: object) -> object:
    return (_UNPRINTABLE.sub("", value).strip() or None) if isinstance(value, str) else value


def _coerce_none_to_list(value: object) -> object:
    return [] if value is None else value


def _coerce_to_point(value: object) -> object:
    return {"text": value} if isinstance(value, str) else value


_BoundedText = Annotated[str, StringConstraints(max_length=4000)]
Text = Annotated[_BoundedText, BeforeValidator(_strip_unprintable)]
OptionalText = Annotated[_BoundedText | None, BeforeValidator(_strip_unprintable)]
Verdict = Literal["APPROVE", "MANUAL_REVIEW", "REJECT"]


class _CamelModel(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True, serialize_by_alias=True)


class Point(_CamelModel):
    """A reason or a concern."""

    text: Text
    chunk_id: OptionalText = None
    quote: OptionalText = None

    @property
    def is_cited(self) -> bool:
        return bool(self.chunk_id or self.quote)


Points = Annotated[
    list[Annotated[Point, BeforeValidator(_coerce_to_point)]],
    Field(max_length=40),
    BeforeValidator(_coerce_none_to_list),
]


class Reply(_CamelModel):
    """An answer to a question, without a decision."""

    summary: Text
    reasons: Points = []


class Answer(Reply):
    decision: Verdict
    recommended_actions: Annotated[list[Text], Field(max_length=40), BeforeValidator(_coerce_none_to_list)] = []
    concerns: Points = []

    @model_validator(mode="after")
    def _escalate_cited_concern(self) -> Self:
        """Change APPROVE to MANUAL_REVIEW if a concern is cited, so that the case cannot be signed in bulk unread."""
        if self.decision == "APPROVE" and any(concern.is_cited for concern in self.concerns):
            self.decision = "MANUAL_REVIEW"
        return self


def _build_object_schema(**properties: object) -> dict[str, object]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


# Inlined, with every key required, because servers support different subsets of JSON Schema.
_TEXT, _TEXT_OR_NULL = {"type": "string"}, {"type": ["string", "null"]}
_POINTS = {"type": "array", "items": _build_object_schema(text=_TEXT, chunkId=_TEXT_OR_NULL, quote=_TEXT_OR_NULL)}
SCHEMAS: dict[type[Reply], dict[str, object]] = {
    Reply: _build_object_schema(summary=_TEXT, reasons=_POINTS),
    Answer: _build_object_schema(
        decision={"type": "string", "enum": list(get_args(Verdict))},
        summary=_TEXT,
        reasons=_POINTS,
        recommendedActions={"type": "array", "items": _TEXT},
        concerns=_POINTS,
    ),
}
