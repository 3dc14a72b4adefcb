"""Run Django on a pool of threads."""

import time
from collections.abc import Callable
from typing import IO, Any

from a2wsgi import WSGIMiddleware
from django.conf import settings

_BODY_FILE = "desk.body_file"


class WsgiThreadPool:
    def __init__(self, handler: Callable[[Any, Any], Any], thread_count: int) -> None:
        self._handler, self._thread_count = handler, thread_count
        self._adapter = WSGIMiddleware(self._call_handler, workers=thread_count)
        self._request_count = 0
        self._last_started_at = time.monotonic()

    async def serve_request(self, scope: Any, body_file: IO[bytes], receive: Any, send: Any) -> None:
        scope[_BODY_FILE] = body_file
        self._request_count += 1
        try:
            await self._adapter(scope, receive, send)
        finally:
            self._request_count -= 1

    def is_exhausted(self) -> bool:
        """Return whether every thread is in use, and none has taken a new request for WEB_POOL_TIMEOUT seconds."""
        stalled = time.monotonic() - self._last_started_at > settings.WEB_POOL_TIMEOUT
        return stalled and self._request_count >= self._thread_count

    def _call_handler(self, environ: Any, start_response: Any) -> Any:
        self._last_started_at = time.monotonic()
        environ["wsgi.input"] = environ["asgi.scope"][_BODY_FILE]
        return self._handler(environ, start_response)
