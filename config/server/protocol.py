"""Uvicorn's HTTP protocol, with a timeout for the phases that an ASGI application does not see."""

import asyncio

from django.conf import settings
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol


class TimeoutProtocol(HttpToolsProtocol):
    """Close a connection that stalls in a request's headers, or in the remainder of a body that was refused.

    Uvicorn starts its keep-alive timer only after a response, and cancels it when any data arrives.
    """

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer(self.timeout_keep_alive)

    def data_received(self, data: bytes | memoryview) -> None:
        super().data_received(data)
        self._start_timer(settings.CLIENT_TIMEOUT)

    def _start_timer(self, seconds: float) -> None:
        if self.timeout_keep_alive_task is None and (self.cycle is None or self.cycle.response_complete):
            self.timeout_keep_alive_task = self.loop.call_later(seconds, self.timeout_keep_alive_handler)
