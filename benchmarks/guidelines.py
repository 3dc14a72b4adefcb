"""The public texts and the questions that search is measured on."""

import csv
import json
import os
from pathlib import Path
from typing import Any

BUNDLED_DATA = Path(__file__).parent / "data"
PUBLIC_DATA = Path(os.environ.get("BENCH_DATA") or Path(__file__).parents[2] / "shared" / "data")
FORMS = ("nfip-sfip-dwelling", "nfip-sfip-general-property", "nfip-sfip-rcbap")
LAWS = ("zh_insurance_law_2015", "zh_fire_law_2021")
CLAUSES = PUBLIC_DATA / "retrieval" / "clauses-zh"
HAS_PUBLIC_DATA = CLAUSES.exists()


def read_guideline(name: str) -> str:
    return next((PUBLIC_DATA / "guidelines").glob(f"{name}.*")).read_text(encoding="utf-8")


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def read_everyday_questions() -> list[dict[str, str]]:
    """Return the model-labelled questions in everyday.tsv.

    Each has an English and a Chinese wording, and a phrase from the passage that answers it.
    """
    with (BUNDLED_DATA / "everyday.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))
