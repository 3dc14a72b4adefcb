import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from django.db import Error, connection


@contextmanager
def run_heartbeat(interval_seconds: float, renew: Callable[[], object]) -> Iterator[None]:
    """Call `renew` every `interval_seconds` during the block, in another thread and so outside its transaction."""
    stop_event = threading.Event()

    def renew_periodically() -> None:
        while not stop_event.wait(interval_seconds):
            with suppress(Error), closing(connection):
                renew()

    threading.Thread(target=renew_periodically, daemon=True).start()
    try:
        yield
    finally:
        stop_event.set()
