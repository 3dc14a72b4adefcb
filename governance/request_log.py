"""One log record and one span per request."""

import logging
import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse

from governance import telemetry

logger = logging.getLogger("governance.requests")


def build_log_middleware(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[HttpRequest], HttpResponse]:
    """Log each request's route pattern, never its URL: a path or a query string can contain user input."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        started_at = time.perf_counter()
        with telemetry.start_span(str(request.method), request.headers) as attributes:
            response = get_response(request)
            route = f"/{request.resolver_match.route}" if request.resolver_match else ""
            attributes |= {"http.route": route, "http.response.status_code": response.status_code}
        details = {
            "method": request.method,
            "route": route,
            "status": response.status_code,
            "durationMs": round((time.perf_counter() - started_at) * 1000, 1),
        }
        if refusal := getattr(request, "refusal", None):
            details["errorCode"] = refusal.code
        logger.info("Request", extra=details)
        return response

    return handle_request
