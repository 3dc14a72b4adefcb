"""The limits of the server's request buffer and thread pool, through their ASGI interfaces."""

import asyncio
import errno
import threading
from io import BytesIO

import pytest

from config.server import request_body
from config.server.request_body import ClientDisconnected, RequestBody
from config.server.threads import WsgiThreadPool
from governance.body_limits import BODY_ERROR, KB


def build_scope():
    headers = [(b"transfer-encoding", b"chunked"), (b"content-type", b"multipart/form-data")]
    request_line = {"method": "POST", "path": "/api/v1/imports/book", "query_string": b"", "http_version": "1.1"}
    return {"type": "http", "headers": headers, **request_line}


def read_body(body, scope):
    """Read `body`, and return the error code stored in `scope`, or None."""
    asyncio.run(body.read())
    return scope[BODY_ERROR]().code if BODY_ERROR in scope else None


def build_body(size):
    async def receive():
        return {"type": "http.request", "body": b"x" * size}

    scope = build_scope()
    return RequestBody(scope, receive), scope


def test_buffered_bodies_are_limited_for_each_user_and_in_total(settings, monkeypatch):
    settings.BODY_BUFFER_MAX_BYTES = 400 * KB
    user_ids = iter([1, 1, 2, 3, 1])
    monkeypatch.setattr(request_body, "_authenticate_sender", lambda request: next(user_ids))

    def upload_body():
        body, scope = build_body(150 * KB)
        with body:
            return read_body(body, scope)

    (first, first_scope), (second, second_scope) = build_body(150 * KB), build_body(150 * KB)
    with first, second:
        assert read_body(first, first_scope) is None
        assert upload_body() == "UPLOAD_CAPACITY_EXCEEDED"
        assert read_body(second, second_scope) is None
        assert upload_body() == "UPLOAD_CAPACITY_EXCEEDED"
    assert upload_body() is None


def test_a_full_temporary_directory_is_a_retryable_refusal(monkeypatch):
    def fail_write(chunk):
        raise OSError(errno.ENOSPC, "No space left on device")

    body, scope = build_body(10)
    with body:
        monkeypatch.setattr(body.file, "write", fail_write)
        assert read_body(body, scope) == "UPLOAD_CAPACITY_EXCEEDED"


def test_a_body_that_arrives_one_byte_at_a_time_times_out(settings):
    settings.CLIENT_TIMEOUT = 0.1
    remaining = list(range(500))

    async def receive():
        await asyncio.sleep(0.01)
        return {"type": "http.request", "body": b"x", "more_body": bool(remaining.pop())}

    scope = build_scope()
    with RequestBody(scope, receive) as body:
        assert read_body(body, scope) == "REQUEST_TIMEOUT"


def test_the_body_of_a_client_that_disconnects_is_not_processed():
    async def receive():
        return {"type": "http.disconnect"}

    with RequestBody(build_scope(), receive) as body, pytest.raises(ClientDisconnected):
        asyncio.run(body.read())


def test_a_full_thread_pool_is_exhausted_only_after_the_timeout(settings):
    started, released = threading.Event(), threading.Event()

    def handle_request(environ, start_response):
        started.set()
        released.wait(60)
        return []

    async def send(message):
        pass

    async def observe_pool():
        pool = WsgiThreadPool(handle_request, 1)
        request = asyncio.create_task(pool.serve_request(build_scope(), BytesIO(), None, send))
        await asyncio.to_thread(started.wait)
        observations = []
        for settings.WEB_POOL_TIMEOUT in (600, 0):
            observations.append(pool.is_exhausted())
        released.set()
        await request
        return [*observations, pool.is_exhausted()]

    assert asyncio.run(observe_pool()) == [False, True, False]
