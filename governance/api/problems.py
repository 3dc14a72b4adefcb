"""Convert every API error to an RFC 9457 problem response."""

import logging
from http import HTTPStatus
from typing import TYPE_CHECKING, TypedDict

from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.db import InterfaceError, OperationalError
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext as _
from django.views import defaults
from psycopg.errors import ReadOnlySqlTransaction
from rest_framework import exceptions
from rest_framework.authentication import SessionAuthentication
from rest_framework.renderers import BrowsableAPIRenderer
from rest_framework.request import Request
from rest_framework.response import Response

from common.errors import DeskError, Forbidden, Invalid, NotFound, TooLarge, Unavailable
from common.formatting import join_list
from common.jsonio import dumps, loads
from governance.tracing import trace_id

if TYPE_CHECKING:
    from rest_framework.request import Request
    from rest_framework.views import APIView

logger = logging.getLogger(__name__)

ERROR_CODES_BY_STATUS = {401: "AUTHENTICATION_REQUIRED", 403: "ACCESS_DENIED", 429: "RATE_LIMITED"}


def build_problem_response(request: HttpRequest, error: DeskError) -> HttpResponse:
    getattr(request, "_request", request).refusal = error  # type: ignore[union-attr]  # For the logs.
    body = {
        "type": "about:blank",
        "title": HTTPStatus(error.status).phrase,
        "status": error.status,
        "detail": error.message,
        "instance": request.path,
        "errorCode": error.code,
        "traceId": trace_id.get(),
    }
    return HttpResponse(
        dumps(body | error.extra), status=error.status, content_type="application/problem+json", headers=error.headers
    )


def convert_to_desk_error(error: BaseException) -> DeskError:
    """Return `error` as a `DeskError` that is safe to display. An unexpected error is logged, and its text omitted."""
    match error:
        case DeskError():
            return error
        case exceptions.ValidationError() | exceptions.ParseError():
            return Invalid.from_field_errors(error.detail)
        case exceptions.APIException():
            return _convert_api_exception(error)
        case Http404():
            return NotFound("NOT_FOUND", _("There is nothing at this address."))
        case PermissionDenied():
            return Forbidden("ACCESS_DENIED", _("Your roles do not allow this."))
        case RequestDataTooBig():
            return TooLarge("PAYLOAD_TOO_LARGE", _("The request is too large."))
        case SuspiciousOperation():
            return Invalid("BAD_REQUEST", _("The request is malformed, or its host is not in ALLOWED_HOSTS."))
    logger.error("Unexpected error", exc_info=error)
    if isinstance(error, OperationalError | InterfaceError):
        return Unavailable("DATABASE_UNAVAILABLE", _("The database did not answer."), headers={"Retry-After": "5"})
    if isinstance(error.__cause__, ReadOnlySqlTransaction):
        return Unavailable("DATABASE_UNAVAILABLE", _("The database is read-only."), headers={"Retry-After": "5"})
    return _build_internal_error()


def _build_internal_error() -> DeskError:
    return DeskError("INTERNAL_ERROR", _("Something went wrong. The server's log has the cause under this trace id."))


def _convert_api_exception(error: exceptions.APIException) -> DeskError:
    result = DeskError(ERROR_CODES_BY_STATUS.get(error.status_code, error.default_code.upper()), error.detail)
    result.status = error.status_code
    if challenge := getattr(error, "auth_header", None):
        result.headers["WWW-Authenticate"] = challenge
    if retry_after := getattr(error, "wait", None):
        result.headers["Retry-After"] = str(int(retry_after))
    return result


class ExceptionContext(TypedDict):
    """The keys of DRF's exception handler context that are read here."""

    view: APIView
    request: Request


def handle_exception(error: Exception, context: ExceptionContext) -> HttpResponse:
    if isinstance(error, exceptions.UnsupportedMediaType):
        types = join_list(parser.media_type for parser in context["view"].parser_classes)
        error = exceptions.UnsupportedMediaType("", _("Set Content-Type to one of: %(types)s.") % {"types": types})
    request = context["request"]
    response = build_problem_response(request, convert_to_desk_error(error))
    if _is_browsable_api_request(
        request
    ):  # The browsable API renders a POST-only route's form on the 405 page of a GET.
        return Response(loads(response.content), response.status_code)
    return response


def _is_browsable_api_request(request: Request) -> bool:
    renderer = getattr(request, "accepted_renderer", None)
    return isinstance(renderer, BrowsableAPIRenderer) and isinstance(
        request.successful_authenticator, SessionAuthentication
    )


def _is_api_request(request: HttpRequest) -> bool:
    return not request.path.startswith("/admin/")


def handle_forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    if _is_api_request(request):
        return build_problem_response(request, convert_to_desk_error(PermissionDenied()))
    return defaults.permission_denied(request, exception)


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    suspicious_operation = exception if isinstance(exception, SuspiciousOperation) else SuspiciousOperation()
    return build_problem_response(request, convert_to_desk_error(suspicious_operation))


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not _is_api_request(request):
        return defaults.page_not_found(request, exception)
    if request.path.endswith("/"):
        return build_problem_response(
            request, NotFound("NOT_FOUND", _("Leave out the slash at the end of the address."))
        )
    return build_problem_response(request, convert_to_desk_error(Http404()))


def handle_server_error(request: HttpRequest) -> HttpResponse:
    return (
        build_problem_response(request, _build_internal_error())
        if _is_api_request(request)
        else defaults.server_error(request)
    )
