"""`make bench`: compare the desk with its peers, each comparison in its own process and database."""

import json
import os
import platform
import subprocess
import sys

from benchmarks.harness import ROOT

COMPARISONS = ("evaluation", "search", "backtest")
TARGET_RATIO = 4


def main() -> None:
    details = {}
    for name in sys.argv[1:] or COMPARISONS:
        print(f"Measuring {name}…", file=sys.stderr)
        output = subprocess.run(
            [sys.executable, "-m", f"benchmarks.{name}"], cwd=ROOT, stdout=subprocess.PIPE, check=True
        )
        details[name] = json.loads(output.stdout)
    ratios = {name: result["ratio"] for name, result in details.items() if "ratio" in result}
    machine = {"cores": os.cpu_count(), "architecture": platform.machine(), "python": platform.python_version()}
    results_path = ROOT / "benchmarks" / "results.json"
    results_path.write_text(json.dumps({"ratios": ratios, "machine": machine, "details": details}, indent=2) + "\n")
    for name, ratio in ratios.items():
        print(
            f"{name:<12} {ratio:5.2f} times as fast as the peer{'' if ratio >= TARGET_RATIO else ': BELOW THE TARGET'}"
        )
    print(f"Details are in {results_path}")


if __name__ == "__main__":
    main()
