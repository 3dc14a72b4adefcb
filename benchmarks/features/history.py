"""The commands that process a whole book or its whole history."""

from collections.abc import Iterator

from benchmarks.features import files
from benchmarks.features.measurement import Measurement, measure_command
from governance import desk
from governance.models import Seal
from tests.underwriting.evaluations.helpers import publish_guideline
from underwriting.book.actions import save_policies
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation

BASE_SIZE = 300


def measure_features(sizes: tuple[int, int]) -> Iterator[Measurement]:
    publish_guideline()
    for count in sizes:
        save_policies(
            actor=desk.get_system_user(), documents=files.generate_policies(range(Policy.objects.count(), count))
        )
        yield measure_command("Evaluate the book", f"{count:,} policies", "evaluate", "--all")
        yield measure_command("Replay the book", f"{count:,} policies", "replay", "--all", expect=f"Replayed {count}.")
        evaluation_count = Evaluation.objects.count()
        arguments = ["replay", "--all", "--frozen"]
        yield measure_command(
            "Frozen replay", f"{evaluation_count:,} evaluations", *arguments, expect=f"REPRODUCED {evaluation_count}"
        )
        seal_measurement = measure_command("Seal and verify the audit", "", "verify_audit")
        size = f"{Seal.objects.count():,} records"
        yield seal_measurement | {"size": size}
        yield measure_command("Verify the audit", size, "verify_audit")
