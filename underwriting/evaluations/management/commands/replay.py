from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal
from uuid import UUID

from django.core.management.base import CommandError
from django.db.models import Max
from django.utils.translation import gettext as _

from common.errors import Unavailable
from common.structs import Record
from governance.commands import DeskCommand, show_progress
from underwriting.evaluations import actions, queries
from underwriting.evaluations.drift import Drift, compute_drift
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.reproduction import reproduce_evaluation

BATCH_SIZE = 500


class FailedReplay(Record, frozen=True):
    baseline_evaluation_id: UUID
    status: Literal["FAILED"]
    explanation: str


class Command(DeskCommand):
    help = "Replays evaluations with today's sources and reports drift, or with --frozen from their stored inputs."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("ids", nargs="*", metavar="ID")
        parser.add_argument("--all", action="store_true", help="each policy's latest; with --frozen, every one")
        parser.add_argument("--frozen", action="store_true", help="stores nothing; fails if one is not reproduced")
        parser.add_argument("--json", action="store_true", help="print one JSON report per line")

    def handle(self, *args: Any, **options: Any) -> None:
        if bool(options["ids"]) == options["all"]:
            raise CommandError(_("Give either evaluation ids or --all."))
        sequences = [queries.get_evaluation(self.operator, evaluation_id).sequence for evaluation_id in options["ids"]]
        sequences = sequences or _list_all_sequences(frozen=options["frozen"])
        counts: Counter[str] = Counter()
        with show_progress(_("Replaying"), len(sequences)) as report_progress:
            for done_count, evaluation in enumerate(_iter_evaluations(sequences), 1):
                status, result, text = (self._reproduce_evaluation if options["frozen"] else self._replay_evaluation)(
                    evaluation
                )
                counts[status] += 1
                if options["json"]:
                    self.write_json(result)
                elif not options["all"] or status not in ("STABLE", "REPRODUCED"):
                    self.stdout.write(f"{evaluation.record.policy_no}  {evaluation.id}  {status}  {text}")
                report_progress(done_count)
        summary = ", ".join(f"{status} {count}" for status, count in sorted(counts.items()))
        summary = _("Replayed %(count)d. %(summary)s") % {"count": len(sequences), "summary": summary}
        if counts["NOT_REPRODUCED"] or counts["FAILED"]:
            raise CommandError(summary)
        (self.write_notice if options["json"] else self.stdout.write)(summary)

    def _reproduce_evaluation(self, evaluation: Evaluation) -> tuple[str, Record, str]:
        result = reproduce_evaluation(evaluation)
        differences = (
            f"{name}: {difference.stored} → {difference.recomputed}" for name, difference in result.differences.items()
        )
        return "REPRODUCED" if result.reproduced else "NOT_REPRODUCED", result, "; ".join(differences)

    def _replay_evaluation(self, evaluation: Evaluation) -> tuple[str, Record, str]:
        result: Drift | FailedReplay
        try:
            result = compute_drift(self.operator, actions.replay_evaluation(actor=self.operator, evaluation=evaluation))
        except Unavailable as error:
            result = FailedReplay(evaluation.id, "FAILED", error.message)
        return result.status, result, result.explanation


def _list_all_sequences(*, frozen: bool) -> list[int]:
    if frozen:
        return list(Evaluation.objects.filter(failed=False).order_by("sequence").values_list("sequence", flat=True))
    latest = Evaluation.objects.live().values("policy").annotate(last=Max("sequence"))
    return sorted(latest.values_list("last", flat=True))


def _iter_evaluations(sequences: list[int]) -> Iterator[Evaluation]:
    """Yield the evaluations numbered `sequences`, loaded in batches.

    No cursor stays open, because a replay releases its database connection while it waits for a model.
    """
    evaluations = Evaluation.objects.select_related("policy").prefetch_related("rule_set").order_by("sequence")
    for start in range(0, len(sequences), BATCH_SIZE):
        yield from evaluations.filter(sequence__in=sequences[start : start + BATCH_SIZE])
