"""Middleware that enforces request limits and session timeouts, and audits refused requests."""

import time
from collections.abc import Callable

from django.conf import settings
from django.contrib import auth
from django.http import HttpRequest, HttpResponse

from common.errors import DeskError
from governance import audit
from governance.body_limits import check_body
from governance.models import User
from governance.rate_limits import hour_limiter, minute_limiter

ANONYMOUS = "(anonymous)"
MAX_LOGINS_PER_MINUTE = 300
# Above these limits a refusal is only logged, so that a request flood cannot fill the audit table, which is never
# pruned.
MAX_AUDITED_PER_HOUR = 1000
MAX_ANONYMOUS_AUDITED_PER_HOUR = 60


def build_access_middleware(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    from django.contrib.auth.views import redirect_to_login

    from governance.api.problems import build_problem_response

    def handle_request(request: HttpRequest) -> HttpResponse:
        try:
            check_body(request)
            if request.method == "POST" and request.path == "/admin/login/":
                minute_limiter.require(("login", get_client_address(request)), MAX_LOGINS_PER_MINUTE)
        except DeskError as error:
            needs_login = error.status == 401 and request.path.startswith("/admin/")
            response = (
                redirect_to_login(request.get_full_path()) if needs_login else build_problem_response(request, error)
            )
        else:
            if settings.SESSION_COOKIE_NAME in request.COOKIES:
                _enforce_session_timeouts(request)
            response = get_response(request)
        refusal = getattr(request, "refusal", None)
        status = refusal.status if refusal else response.status_code
        if status == 403 or (status == 401 and "HTTP_AUTHORIZATION" in request.META):
            user = request.user if status == 403 and isinstance(request.user, User) else None
            code = refusal.code if refusal else "ACCESS_DENIED"
            audit_refusal(
                user,
                code,
                method=request.method,
                path=_sanitize_path(request.path),
                address=get_client_address(request),
            )
        return response

    return handle_request


def audit_refusal(user: User | None, code: str, **detail: object) -> None:
    if hour_limiter.try_acquire(
        ("refusal", user and user.pk), MAX_AUDITED_PER_HOUR if user else MAX_ANONYMOUS_AUDITED_PER_HOUR
    ):
        audit.record_event(user or ANONYMOUS, "access.refused", errorCode=code, **detail)


def _enforce_session_timeouts(request: HttpRequest) -> None:
    session, now = request.session, int(time.time())
    if "began" not in session:
        return
    if now - session["seen"] > settings.SESSION_COOKIE_AGE or now - session["began"] > settings.LONGEST_LOGIN_SECONDS:
        auth.logout(request)
    elif now - session["seen"] >= 30:  # Saving the session on every request would cost a write.
        session["seen"] = now


def get_client_address(request: HttpRequest | None) -> str:
    return request.META.get("REMOTE_ADDR", "") if request else ""


def _sanitize_path(path: str) -> str:
    return path[:200].replace("\0", "")
