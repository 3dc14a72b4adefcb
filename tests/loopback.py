"""Test doubles for external systems: real HTTP servers on the loopback address."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from common.jsonio import dumps


class LoopbackRequestHandler(BaseHTTPRequestHandler):
    """Handler for one request. It exposes the request's `path`, `headers` and `body`."""

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with suppress(ConnectionError):  # A client that has timed out closes the socket.
            self.server.respond(self)

    do_GET = do_POST

    def send(self, status, body=b"", headers=None):
        body = body if isinstance(body, bytes) else dumps(body)
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


class LoopbackServer(ThreadingHTTPServer):
    """An HTTP server that runs inside a `with` block.

    A subclass defines `respond()`, which takes the request handler. It can simulate a hang by waiting for `closing`.
    """

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), LoopbackRequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.closing = threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *exc_info):
        self.closing.set()
        self.shutdown()
        self.server_close()


@contextmanager
def bind_closed_port():
    """Yield the URL of a reserved loopback port that refuses connections."""
    with socket.socket() as reserved_socket:
        reserved_socket.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved_socket.getsockname()[1]}"
