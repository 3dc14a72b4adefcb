"""The trace id of a request, shared by its error responses, log records and audit events."""

import re
import secrets
from collections.abc import Callable
from contextvars import ContextVar

from django.http import HttpRequest, HttpResponse

trace_id: ContextVar[str] = ContextVar("trace_id", default="")


def start_trace(requested_id: str = "") -> str:
    value = requested_id if re.fullmatch(r"[\x21-\x7e]{1,128}", requested_id) else secrets.token_hex(16)
    trace_id.set(value)
    return value


def build_trace_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    def handle_request(request: HttpRequest) -> HttpResponse:
        value = start_trace(request.META.get("HTTP_X_TRACE_ID", ""))
        response = get_response(request)
        response["X-Trace-Id"] = value
        return response

    return handle_request
