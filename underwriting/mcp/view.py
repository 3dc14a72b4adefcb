"""`/mcp` is a Django view, so it shares the REST API's token authentication, host checks, limits and logging."""

from functools import partial
from typing import cast

from django.conf import settings
from django.http import HttpResponse
from django.http.request import split_domain_port, validate_host
from django.utils.translation import gettext as _
from rest_framework.request import Request
from rest_framework.views import APIView

from common.errors import Forbidden, Unavailable
from governance.api.delegation import can_delegate_request, delegate_request
from governance.models import User
from governance.tracing import trace_id


class Mcp(APIView):
    schema = None

    def post(self, request: Request) -> HttpResponse:
        origin = request.headers.get("Origin")
        if origin and not validate_host(split_domain_port(origin.partition("://")[2])[0], settings.ALLOWED_HOSTS):
            raise Forbidden("ACCESS_DENIED", _("The request's origin is not in ALLOWED_HOSTS."))
        if not can_delegate_request(request):
            raise Unavailable("MCP_UNAVAILABLE", _("MCP needs the server that `underwriting-desk serve` starts."))
        from underwriting.mcp.server import Caller, handle_request

        caller = Caller(cast(User, request.user), trace_id.get(), request.LANGUAGE_CODE)
        return delegate_request(request, partial(handle_request, caller))
