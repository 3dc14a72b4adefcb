"""Read a request's whole body on the event loop, so that a slow client holds no thread and no database connection."""

import asyncio
import logging
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from io import BytesIO
from tempfile import SpooledTemporaryFile
from typing import Any, Self

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.asgi import ASGIRequest
from django.db import Error
from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework.exceptions import AuthenticationFailed

from common.errors import DeskError, RequestTimeout, Unauthenticated, Unavailable
from governance.api.authentication import BearerAuthentication
from governance.api.delegation import run_in_thread
from governance.api.problems import convert_to_desk_error
from governance.body_limits import BODY_ERROR, KB, get_body_limit, get_content_length
from governance.models import User

logger = logging.getLogger(__name__)

MAX_IN_MEMORY_BYTES = 256 * KB
# An idle timeout alone would never end a body that arrives one byte at a time.
MIN_BYTES_PER_SECOND = 1 * KB

_buffered_bytes_by_user: Counter[int] = Counter()


class ClientDisconnected(Exception):
    pass


class _BodyRefused(Exception):
    """The body was rejected. Django's middleware calls `build_error` later, once the request's language is active."""

    def __init__(self, build_error: Callable[[], DeskError]) -> None:
        self.build_error = build_error


class RequestBody:
    """A context manager that owns the buffer `file`, and its share of `settings.BODY_BUFFER_MAX_BYTES`."""

    def __init__(self, scope: Any, receive: Any) -> None:
        self.file = SpooledTemporaryFile(MAX_IN_MEMORY_BYTES)  # noqa: SIM115
        self._scope, self._receive = scope, receive
        self._user_id: int | None = None
        self._reserved_bytes = 0
        self._replayed = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):  # Closing flushes, which fails on a full disk.
            self.file.close()
        if self._user_id is not None:
            _buffered_bytes_by_user[self._user_id] -= self._reserved_bytes

    async def read(self) -> None:
        """Fill `file` and set Content-Length. If the body is refused, the length is 0 and the scope has BODY_ERROR."""
        framing_headers = (b"content-length", b"transfer-encoding")
        headers = [header for header in self._scope["headers"] if header[0] not in framing_headers]
        if len(headers) == len(self._scope["headers"]):
            return
        try:
            size = await self._read_into_file()
        except _BodyRefused as refusal:
            self._scope[BODY_ERROR], size = refusal.build_error, 0
        self._scope["headers"] = [*headers, (b"content-length", b"%d" % size)]

    async def replay(self) -> Any:
        """Return the buffered body on the first call, then delegate to the ASGI `receive`."""
        if self._replayed:
            return await self._receive()
        self._replayed = True
        self.file.seek(0)
        return {"type": "http.request", "body": self.file.read(), "more_body": False}

    async def _read_into_file(self) -> int:
        request = ASGIRequest(self._scope | {"query_string": b""}, BytesIO())
        limit = get_body_limit(request)

        async def check_size(size: int) -> None:
            if size > limit.max_bytes:
                raise _BodyRefused(limit.build_error)
            if size > settings.ANONYMOUS_BODY_MAX_BYTES and self._user_id is None:
                self._user_id = await run_in_thread(partial(_authenticate_sender, request))

        await check_size(get_content_length(request))
        get_time = asyncio.get_running_loop().time
        started_at, size, more_body = get_time(), 0, True
        while more_body:
            deadline = min(get_time(), started_at + size / MIN_BYTES_PER_SECOND) + settings.CLIENT_TIMEOUT
            try:
                async with asyncio.timeout_at(deadline):
                    message = await self._receive()
            except TimeoutError:
                raise _BodyRefused(_build_timeout_error) from None
            if message["type"] == "http.disconnect":
                raise ClientDisconnected
            chunk, more_body = message.get("body", b""), message.get("more_body", False)
            size += len(chunk)
            await check_size(size)
            self._write_chunk(chunk)
        self.file.seek(0)
        return size

    def _write_chunk(self, chunk: bytes) -> None:
        if self._user_id is not None:
            self._reserved_bytes += len(chunk)
            _buffered_bytes_by_user[self._user_id] += len(chunk)
            max_bytes = settings.BODY_BUFFER_MAX_BYTES
            if _buffered_bytes_by_user.total() > max_bytes or _buffered_bytes_by_user[self._user_id] > max_bytes // 2:
                raise _BodyRefused(_build_capacity_error)
        try:
            self.file.write(chunk)
            self.file.flush()
        except OSError as error:
            logger.error("A request body could not be written to a temporary file", extra={"cause": error.strerror})
            raise _BodyRefused(_build_capacity_error) from None


def _authenticate_sender(request: HttpRequest) -> int:
    """Return the id of the active user whose token or session `request` carries. The view authenticates again."""
    try:
        if credentials := BearerAuthentication().authenticate(request):
            return credentials[0].pk
        user_id = SessionStore(request.COOKIES.get(settings.SESSION_COOKIE_NAME)).get(SESSION_KEY)
        if user_id and User.objects.filter(pk=user_id, is_active=True).exists():
            return int(user_id)
    except AuthenticationFailed:
        pass
    except Error as error:
        raise _BodyRefused(partial(convert_to_desk_error, error)) from None
    raise _BodyRefused(_build_authentication_error)


def _build_authentication_error() -> DeskError:
    message = _("A request of this size needs a valid token or login.")
    return Unauthenticated("AUTHENTICATION_REQUIRED", message, headers={"WWW-Authenticate": "Bearer"})


def _build_timeout_error() -> DeskError:
    return RequestTimeout("REQUEST_TIMEOUT", _("The request's body stopped arriving, or arrived too slowly."))


def _build_capacity_error() -> DeskError:
    message = _("The server has no space for this upload now. Send it again shortly.")
    return Unavailable("UPLOAD_CAPACITY_EXCEEDED", message, headers={"Retry-After": "30"})
