"""Delegate a request from a view, after authorization, to an ASGI application, which releases the view's thread."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing
from typing import Any

from django.db import connection
from django.http import HttpRequest, HttpResponse

ASGI_DELEGATE = "desk.handover"


def can_delegate_request(request: HttpRequest) -> bool:
    return "asgi.scope" in request.META


def delegate_request(request: HttpRequest, application: Callable[[Any, Any, Any], Awaitable[None]]) -> HttpResponse:
    """Make the ASGI `application` respond to `request`, and return a placeholder response for the view to return."""
    request.META["asgi.scope"][ASGI_DELEGATE] = application
    return HttpResponse()


async def run_in_thread[T](function: Callable[[], T]) -> T:
    """Call the synchronous `function` in a worker thread, then release that thread's database connection."""

    def call_function() -> T:
        with closing(connection):
            return function()

    return await asyncio.to_thread(call_function)
