"""Look up and enforce the limit on a request's body. `settings.BODY_LIMITS` is the table of limits."""

import re
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest
from django.utils.translation import gettext as _

from common.errors import TooLarge

KB, MB = 2**10, 2**20
# ASGI scope key of a function that returns the `DeskError` for a body that the server did not read.
BODY_ERROR = "desk.body_error"

_MULTIPART = "multipart/form-data"
_FORM_TYPES = (_MULTIPART, "application/x-www-form-urlencoded")
# Up to and including the next `,`, `[` or `{` outside a string. One of those precedes each value but the outermost.
_UP_TO_JSON_VALUE = rb'(?:[^",\[{]++|"(?:[^"\\]++|\\.)*+")*+[,\[{]'


@dataclass(frozen=True)
class BodyLimit:
    max_bytes: int
    # A decoded value takes about 100 bytes of memory however short its text, so `max_bytes` alone is too weak a bound.
    max_json_values: int = 20_000
    multipart_only: bool = False
    error_code: str = "PAYLOAD_TOO_LARGE"

    def build_error(self) -> TooLarge:
        size = f"{self.max_bytes // MB} MB" if self.max_bytes >= MB else f"{self.max_bytes // KB} KB"
        return TooLarge(self.error_code, _("The request is larger than this route's %(size)s.") % {"size": size})


def get_body_limit(request: HttpRequest) -> BodyLimit:
    route = f"{request.method} {request.path_info}"
    for pattern, limit in settings.BODY_LIMITS.items():
        if re.fullmatch(pattern, route) and (request.content_type == _MULTIPART or not limit.multipart_only):
            return limit
    return settings.DEFAULT_BODY_LIMIT


def get_content_length(request: HttpRequest) -> int:
    content_length = str(request.META.get("CONTENT_LENGTH") or "").strip()
    return int(content_length) if content_length.isdecimal() else 0


def check_body(request: HttpRequest) -> None:
    """Raise a `DeskError` if the server did not read the body of `request`, or if it exceeds its route's limit."""
    if build_error := request.META.get("asgi.scope", {}).get(BODY_ERROR):
        raise build_error()
    if not (content_length := get_content_length(request)):
        return
    limit = get_body_limit(request)
    if content_length > limit.max_bytes:
        raise limit.build_error()
    may_exceed_value_limit = content_length > limit.max_json_values and request.content_type not in _FORM_TYPES
    if may_exceed_value_limit and _has_more_json_values(request.body, limit.max_json_values):
        message = _("The request holds more than this route's %(count)s JSON values.")
        raise TooLarge("PAYLOAD_TOO_LARGE", message % {"count": f"{limit.max_json_values:,}"})


def _has_more_json_values(body: bytes, max_values: int) -> bool:
    """Return whether `body` has more than `max_values` JSON values. Count without decoding, in constant memory."""
    if sum(map(body.count, (b",", b"[", b"{"))) <= max_values:
        return False
    return re.match(rb"(?:%s){%d}+" % (_UP_TO_JSON_VALUE, max_values + 1), body, re.DOTALL) is not None
