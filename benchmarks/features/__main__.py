"""Time and peak memory of each feature, at a typical size and at ten times that. Linux only.

    python -m benchmarks.features [GROUP…] [--percent 10]

Each group has its own process and desk. The measurements go to standard output as JSON, and to standard error as a
Markdown table.
"""

import argparse
import json
import multiprocessing
import os
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor

from benchmarks.features.measurement import Measurement, measure_group

GROUPS = ("startup", "imports", "publishing", "schedule", "desk", "history")


def format_cells(measurement: Measurement) -> list[str]:
    seconds = measurement["seconds"]
    duration = f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"
    return [measurement["size"], duration, f"{measurement['peakMB']:,} MB"]


def format_table(measurements: list[Measurement]) -> str:
    rows: dict[tuple[str, str], list[str]] = {}
    for measurement in measurements:
        key = measurement["feature"], measurement["interface"]
        rows.setdefault(key, list(key)).extend(format_cells(measurement))
    headings = ["Feature", "Through", "Usual size", "Time", "Peak memory", "Ten times", "Time", "Peak memory"]
    lines = [headings, ["---", "---", *["---", "--:", "--:"] * 2], *rows.values()]
    return "\n".join(f"| {' | '.join(line + [''] * (len(headings) - len(line)))} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.features")
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--percent", type=int, default=100, help="of the sizes, for a shorter run")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"there is no group {', '.join(unknown)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed desk does not recompile at each start.

    results = {}
    failed = []
    for group in options.groups or GROUPS:
        start_time = time.perf_counter()
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
            try:
                results[group] = executor.submit(measure_group, group, options.percent).result()
            except Exception:  # Continue with the other groups.
                traceback.print_exc()
                failed.append(group)
        print(f"{group}: {time.perf_counter() - start_time:.0f} s", file=sys.stderr)
    print(json.dumps(results, indent=2))
    print(
        format_table([measurement for measurements in results.values() for measurement in measurements]),
        file=sys.stderr,
    )
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
