"""Limits on each HTTP attempt that the SDK makes."""

import asyncio
import ssl
from collections.abc import Callable
from contextlib import aclosing
from functools import cache

import httpx2
from django.conf import settings

from governance.openai_http import replace_headers
from prompts.gateway.errors import ModelFailed

MAX_RESPONSE_BYTES = 1_000_000


@cache
def _get_ssl_context() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class GuardedTransport(httpx2.AsyncHTTPTransport):
    def __init__(self, on_attempt: Callable[[], None]) -> None:
        super().__init__(verify=_get_ssl_context(), proxy=settings.LLM_PROXY or None)
        self._on_attempt = on_attempt

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        self._on_attempt()
        try:
            # The read timeout restarts with every byte, so it does not limit the total duration of a slow response.
            async with asyncio.timeout(settings.LLM_CONNECT_TIMEOUT + settings.LLM_READ_TIMEOUT):
                response = await super().handle_async_request(replace_headers(request, settings.LLM_API_KEY))
                async with aclosing(response):
                    body = await _read_body(response)
        except TimeoutError:
            raise httpx2.ReadTimeout("The response took too long.", request=request) from None
        retry_headers = {name: value for name, value in response.headers.items() if "retry" in name}
        return httpx2.Response(response.status_code, headers=retry_headers, content=body)


async def _read_body(response: httpx2.Response) -> bytes:
    body = bytearray()
    async with aclosing(response.aiter_bytes()) as chunks:
        async for chunk in chunks:
            body += chunk
            if len(body) > MAX_RESPONSE_BYTES:
                raise ModelFailed("MODEL_RESPONSE_TOO_LARGE")
    return bytes(body)
