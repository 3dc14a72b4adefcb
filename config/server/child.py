"""Entry point of a child process that `serve` supervises: `web SOCKET` or `qcluster`."""

import asyncio
import gc
import logging
import os
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from django.conf import settings

from config import cli

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10


def run_web_server(descriptor: int) -> None:
    # Uvicorn replaces these handlers while it serves, and raises the signal again after it has shut down.
    for signal_number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(signal_number, lambda signal_number, frame: sys.exit())

    import uvicorn
    import uvloop

    from config.asgi import application
    from config.server.protocol import TimeoutProtocol

    import_module(settings.ROOT_URLCONF)
    gc.freeze()  # The garbage collector then skips the objects of the imported modules.
    threading.Thread(target=_load_embedding_model, daemon=True).start()
    config = uvicorn.Config(
        application,
        http=TimeoutProtocol,
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,  # Longer than a proxy's, so that it never reuses a connection that is being closed.
        timeout_graceful_shutdown=GRACE_SECONDS,
    )

    async def serve_socket() -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(settings.WEB_THREADS))
        await uvicorn.Server(config).serve([socket.socket(fileno=descriptor)])

    uvloop.run(serve_socket())


def _load_embedding_model() -> None:
    from knowledge import embeddings

    try:
        embeddings.load_configured_model()
    except Exception:
        logger.warning("The embedding model is not ready; the first search will try again", exc_info=True)


def _stop_with_parent() -> None:
    """Send SIGTERM to this process on end of standard input, a pipe that closes however the parent exits."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    if sys.argv[1] == "web":
        run_web_server(int(sys.argv[2]))
    else:
        cli.main()
