"""Extraction of the JSON object from a chat completion, which may also contain reasoning or other text."""

import json
import re
from contextlib import suppress
from itertools import islice

from pydantic import BaseModel, NonNegativeInt, ValidationError

from prompts.gateway.errors import UnusableReply

_REASONING = re.compile(r"<(think|thinking|reasoning)>.*?(?:</\1>|\Z)", re.DOTALL | re.IGNORECASE)
_OBJECT_START = re.compile(r'\{\s*"')
_JSON_ONLY = "Reply with one JSON object and nothing else."


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    # `reasoning_content` is deliberately not parsed, so that it can never be stored.
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Message | None = None
    finish_reason: str | None = None


class Usage(BaseModel):
    prompt_tokens: NonNegativeInt | None = None
    completion_tokens: NonNegativeInt | None = None
    total_tokens: NonNegativeInt | None = None

    @property
    def total(self) -> int:
        return self.total_tokens or (self.prompt_tokens or 0) + (self.completion_tokens or 0)


class Completion(BaseModel):
    choices: list[_Choice] | None = None
    usage: Usage | None = None

    @classmethod
    def parse_body(cls, body: bytes) -> Completion:
        try:
            return cls.model_validate_json(body)
        except ValidationError:
            raise UnusableReply("MODEL_BAD_RESPONSE", _JSON_ONLY) from None

    def extract_json_object(self) -> dict[str, object]:
        if self.choices and self.choices[0].finish_reason == "length":
            raise UnusableReply("MODEL_ANSWER_TRUNCATED", "Your reply was cut off. Give a much shorter one.")
        text = self._get_text()
        if not text.strip():
            raise UnusableReply("MODEL_EMPTY_ANSWER", _JSON_ONLY)
        for start in islice(_OBJECT_START.finditer(text), 3):
            with suppress(ValueError, RecursionError):
                json_object: dict[str, object] = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
                return json_object
        raise UnusableReply("MODEL_ANSWER_NOT_JSON", _JSON_ONLY)

    def _get_text(self) -> str:
        message = self.choices[0].message if self.choices else None
        content = (message and message.content) or ""
        if isinstance(content, list):
            content = "".join(part.text for part in content if part.type == "text")
        # Some chat templates put the opening tag in the prompt, so the reply contains only the closing tag.
        return _REASONING.sub("", content).rpartition("</think>")[2]
