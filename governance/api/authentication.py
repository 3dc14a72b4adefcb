from typing import Any

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from governance.models import User
from governance.queries import find_user_by_token
from governance.rate_limits import minute_limiter


class BearerAuthentication(BaseAuthentication):
    def authenticate(self, request: Request | HttpRequest) -> tuple[User, None] | None:
        scheme, _space, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
        if scheme.lower() != "bearer":
            return None
        user = find_user_by_token(secret.strip())
        if user is None:
            raise AuthenticationFailed(_("The token is unknown, expired or revoked."))
        return user, None

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class CallerThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: Any) -> bool:
        minute_limiter.require(request.user.pk, settings.REQUESTS_A_MINUTE)
        return True


class BearerScheme(OpenApiAuthenticationExtension):
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
