"""The ASGI application. Django runs on a thread pool; network I/O runs on the event loop and occupies no thread."""

import asyncio
import os
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler

from config.server import pool
from config.server.threads import WsgiThreadPool
from config.startup import start_process

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
start_process()
pool.enable_pool()

# These modules import models, so they must be imported after `start_process` has set up Django.
from config.server.request_body import ClientDisconnected, RequestBody  # noqa: E402
from governance import health  # noqa: E402
from governance.api.delegation import ASGI_DELEGATE  # noqa: E402

_handler = WSGIHandler()
_request_threads = WsgiThreadPool(_handler, settings.WEB_THREADS)
_health_threads = WsgiThreadPool(_handler, 2)  # So that /health answers while every request thread is in use.


async def application(scope: Any, receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        return
    with RequestBody(scope, receive) as body, suppress(ClientDisconnected):
        await body.read()
        if scope["path"] == health.PATH:
            exhausted = {"threads": _request_threads.is_exhausted(), "connections": pool.is_exhausted()}
            scope[health.EXHAUSTED_POOLS] = [name for name, is_exhausted in exhausted.items() if is_exhausted]
            await _health_threads.serve_request(scope, body.file, body.replay, send)
        else:
            await _serve_request(scope, body, send)


async def _serve_request(scope: Any, body: RequestBody, send: Any) -> None:
    middleware_headers: list[tuple[bytes, bytes]] = []
    timed_out = False

    async def send_django_response(message: Any) -> None:
        nonlocal timed_out
        if ASGI_DELEGATE in scope:
            headers = message.get("headers", ())
            middleware_headers.extend(header for header in headers if not header[0].startswith(b"content-"))
        elif not timed_out:
            if message.get("status") == 408:  # WSGI does not let Django set this hop-by-hop header.
                message["headers"].append((b"connection", b"close"))
            try:
                async with asyncio.timeout(settings.CLIENT_TIMEOUT):
                    await send(message)
            except TimeoutError:
                # Discarding the remainder frees the thread. Uvicorn then closes the incomplete response's connection.
                timed_out = True

    async def send_with_middleware_headers(message: Any) -> None:
        if "headers" in message:
            message = message | {"headers": [*message["headers"], *middleware_headers]}
        await send(message)

    await _request_threads.serve_request(scope, body.file, body.replay, send_django_response)
    if ASGI_DELEGATE in scope:
        await scope[ASGI_DELEGATE](scope, body.replay, send_with_middleware_headers)
