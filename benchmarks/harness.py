"""Shared benchmark set-up: a temporary desk, and servers on the loopback address."""

import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[1]
MANAGE = [sys.executable, str(ROOT / "manage.py")]


def open_temporary_desk() -> None:
    """Initialize a new desk with its own embedded Postgres, which this process's children share."""
    from tests.isolation import set_isolated_environment

    set_isolated_environment()
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    from config.startup import start_process

    start_process()


def main(benchmark: Callable[..., dict[str, object]]) -> None:
    """Run `benchmark` on a temporary desk, and print its result as JSON.

    Command-line arguments are passed to it as integers, for a smaller run.
    """
    open_temporary_desk()
    print(json.dumps(benchmark(*map(int, sys.argv[1:])), indent=2))


def find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def run_http_server(command: list[str], port: int, **environment: str) -> Iterator[subprocess.Popen[bytes]]:
    """Run the server `command` until the block ends. Yield its process once /health on `port` responds."""
    import httpx2

    with tempfile.TemporaryFile() as log:
        process = subprocess.Popen(command, cwd=ROOT, env=os.environ | environment, stdout=log, stderr=log)
        try:
            deadline = time.monotonic() + 180
            while True:
                try:
                    httpx2.get(f"http://127.0.0.1:{port}/health", timeout=60).raise_for_status()
                    break
                except httpx2.HTTPError:
                    if process.poll() is not None or time.monotonic() > deadline:
                        log.seek(0)
                        raise RuntimeError(f"{command} did not start:\n{log.read().decode()[-3000:]}") from None
                    time.sleep(0.2)
            yield process
        finally:
            process.terminate()
            process.wait()


@contextmanager
def run_desk_server(*options: str, **environment: str) -> Iterator[str]:
    """Run `serve` with `options` on a free port, and yield its URL."""
    port = find_free_port()
    with run_http_server([*MANAGE, "serve", "--bind", f"127.0.0.1:{port}", *options], port, **environment):
        yield f"http://127.0.0.1:{port}"
