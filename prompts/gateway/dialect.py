"""The request parameters that differ between OpenAI-compatible servers."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

FORMAT_ERROR_PATTERN = re.compile(r"response[_ ]format|json[_ ](?:schema|object|mode)", re.IGNORECASE)


@dataclass(frozen=True)
class Dialect:
    """The response format and the name of the token limit parameter that a server accepts."""

    format: str | None = "json_schema"
    limit_field: str = "max_tokens"

    def get_fallback(self, status: int, error_text: str) -> Dialect | None:
        if self.limit_field == "max_tokens" and "max_completion_tokens" in error_text:
            return replace(self, limit_field="max_completion_tokens")
        is_format_error = FORMAT_ERROR_PATTERN.search(error_text)
        if self.format == "json_schema" and (is_format_error or status in (400, 422)):
            return replace(self, format="json_object")
        if self.format == "json_object" and is_format_error:
            return replace(self, format=None)
        return None

    def build_request_fields(self, schema: Mapping[str, object], max_tokens: int) -> dict[str, object]:
        fields: dict[str, object] = {self.limit_field: max_tokens}
        if self.format == "json_schema":
            json_schema = {"name": "answer", "strict": True, "schema": schema}
            fields["response_format"] = {"type": self.format, "json_schema": json_schema}
        elif self.format:
            fields["response_format"] = {"type": self.format}
        return fields
