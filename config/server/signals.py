import signal
import time


class StopSignal:
    """Records SIGTERM and SIGINT, so that a supervisor can shut down gracefully."""

    def __init__(self) -> None:
        self.received = False
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(signal_number, self._handle_signal)

    def _handle_signal(self, signal_number: int, frame: object) -> None:
        self.received = True

    def wait(self, seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not self.received and time.monotonic() < deadline:
            time.sleep(0.1)
        return self.received
