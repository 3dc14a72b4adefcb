from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from governance.commands import DeskCommand, show_progress
from knowledge import beir

TOP_K = 10


class Command(DeskCommand):
    help = "Scores search on a BEIR directory, in a temporary index. The desk's documents are neither used nor changed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("directory", type=Path)
        parser.add_argument("--split", help="the file in qrels/ to use (default: dev, or else test)")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, directory: Path, split: str | None, json: bool, **options: Any) -> None:
        records = beir.read_records(directory / "corpus.jsonl")
        cases = beir.read_cases(directory, split)
        with show_progress(_("Passages")) as report_progress:
            report = beir.evaluate_retrieval(records, cases, top_k=TOP_K, progress=report_progress)
        if json:
            self.write_json({**report.as_json(), "documents": len(records)})
            return
        self.stdout.write(
            _("%(questions)d questions, %(documents)d documents") % {"questions": len(cases), "documents": len(records)}
        )
        for name, value in (("Recall", report.recall), ("MRR", report.mean_reciprocal_rank), ("nDCG", report.ndcg)):
            self.stdout.write(f"{name}@{TOP_K}".ljust(11) + f"{value:.4f}")
