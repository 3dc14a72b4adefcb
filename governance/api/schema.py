"""A postprocessing hook that adds the responses and headers common to all operations to the OpenAPI schema."""

from collections.abc import Mapping
from typing import Any

from governance.api.idempotency import KEY_PATTERN, REPLAYED_HEADER

_STRING_SCHEMA = {"type": "string"}
PROBLEM_SCHEMA = {
    "type": "object",
    "description": "An RFC 9457 problem.",
    "required": ["type", "title", "status", "detail", "errorCode", "traceId"],
    "properties": dict.fromkeys(("type", "title", "detail", "instance", "errorCode", "traceId"), _STRING_SCHEMA)
    | {
        "status": {"type": "integer"},
        "violations": {
            "type": "array",
            "items": {"type": "object", "properties": {"field": _STRING_SCHEMA, "message": _STRING_SCHEMA}},
        },
    },
}
ERROR_DESCRIPTIONS = {
    "400": "The request is not valid.",
    "401": "There is no valid token or login.",
    "403": "The caller's roles or authority do not allow this.",
    "404": "There is no such record in the caller's teams.",
    "409": "This conflicts with the record's state, or with an earlier use of the Idempotency-Key.",
    "429": "Too many requests; see Retry-After.",
    "503": "A service that this needs did not answer, or the queue is full.",
}
WRITE_ERROR_DESCRIPTIONS = {
    "408": "The request's body did not arrive in time.",
    "413": "The request is too large.",
    "415": "The body's type is not supported.",
}
IDEMPOTENCY_KEY_PARAMETER = {
    "name": "Idempotency-Key",
    "in": "header",
    "description": "A repeat of the same request with this key gets the first answer, and does nothing more.",
    "schema": {"type": "string", "pattern": f"^{KEY_PATTERN}$"},
}


def add_shared_components(result: dict[str, Any], **kwargs: object) -> Mapping[str, object]:
    result["components"].setdefault("schemas", {})["Problem"] = PROBLEM_SCHEMA
    content = {"application/problem+json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for operations in result["paths"].values():
        for method, operation in operations.items():
            responses = operation["responses"]
            if method == "post":
                operation.setdefault("parameters", []).append(IDEMPOTENCY_KEY_PARAMETER)
                success = responses[min(responses)]
                success.setdefault("headers", {})[REPLAYED_HEADER] = {
                    "schema": {"type": "string", "enum": ["true", "false"]}
                }
                responses.setdefault(
                    "200", success | {"description": "The first answer to this Idempotency-Key, again."}
                )
            for status, description in (
                ERROR_DESCRIPTIONS if method == "get" else ERROR_DESCRIPTIONS | WRITE_ERROR_DESCRIPTIONS
            ).items():
                responses[status] = {"description": description, "content": content}
    return result
