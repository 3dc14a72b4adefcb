"""Signal receivers that audit logins, logouts and lockouts, and the lockout page."""

import time
from collections.abc import Mapping
from typing import Any

from axes.signals import user_locked_out
from django.conf import settings
from django.contrib import auth
from django.dispatch import receiver
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from governance import audit
from governance.access import ANONYMOUS, MAX_ANONYMOUS_AUDITED_PER_HOUR, get_client_address
from governance.models import User
from governance.rate_limits import hour_limiter


@receiver(auth.user_logged_in)
def _handle_login(request: HttpRequest, user: User, **kwargs: Any) -> None:
    request.session["began"] = request.session["seen"] = int(time.time())
    audit.record_event(user, "login.succeeded", user, address=get_client_address(request))


@receiver(auth.user_logged_out)
def _handle_logout(user: User | None, **kwargs: Any) -> None:
    if user:
        audit.record_event(user, "login.ended", user)


@receiver(auth.user_login_failed)
def _handle_login_failure(credentials: Mapping[str, str], request: HttpRequest | None = None, **kwargs: Any) -> None:
    _audit_unauthenticated_event("login.failed", credentials.get("username", ""), request)


@receiver(user_locked_out)
def _handle_lockout(request: HttpRequest, username: str, **kwargs: Any) -> None:
    _audit_unauthenticated_event("login.locked", username, request)


def _audit_unauthenticated_event(action: str, username: str, request: HttpRequest | None) -> None:
    # An unknown username is not stored: it is often a password entered in the wrong field.
    user = User.objects.filter(username=username).first()
    if hour_limiter.try_acquire((action, user and user.pk), MAX_ANONYMOUS_AUDITED_PER_HOUR):
        audit.record_event(user or ANONYMOUS, action, user, address=get_client_address(request))


def render_lockout_page(request: HttpRequest, *args: Any) -> HttpResponse:
    seconds = int(settings.AXES_COOLOFF_TIME.total_seconds())
    response = render(request, "governance/locked.html", {"minutes": seconds // 60}, status=429)
    response["Retry-After"] = str(seconds)
    return response
