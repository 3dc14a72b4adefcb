"""The start-up cost of a command. This group ignores the sizes."""

import time
from collections.abc import Iterator

from django.conf import settings

from benchmarks.features.measurement import REPEATS, Measurement, build_measurement, measure_command, start_server

BASE_SIZE = 1


def measure_features(sizes: tuple[int, int]) -> Iterator[Measurement]:
    yield measure_command("Help", "", "help", repeats=REPEATS)
    yield measure_command("Start-up, with Postgres running", "", "verify_audit", repeats=REPEATS)
    other_environment = {"DESK_HOME": str(settings.DESK_HOME / "other")}
    yield measure_command("First set-up, after the downloads", "", "verify_audit", **other_environment)
    yield measure_command(
        "Start-up, starting and stopping Postgres", "", "verify_audit", repeats=REPEATS, **other_environment
    )
    yield measure_command("Loading the demo", "", "demo", "--no-serve")
    yield measure_command("One evaluation, with start-up", "", "evaluate", "P-1001", repeats=REPEATS)
    start_time = time.perf_counter()
    with start_server("") as web:
        yield build_measurement(
            "`serve`, until it answers",
            "command",
            "",
            time.perf_counter() - start_time,
            web.read_cpu_seconds(),
            web.read_peak_kb(),
        )
