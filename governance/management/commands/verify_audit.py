from itertools import islice
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.translation import gettext as _

from governance import chain
from governance.chain import verification
from governance.commands import DeskCommand, show_progress

MAX_REPORTED_VIOLATIONS = 20


class Command(DeskCommand):
    help = "Seals what is new, and checks that no sealed record was edited, removed or inserted."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--head", help="a head printed earlier and kept elsewhere, to check against")
        parser.add_argument(
            "--unmarked-through",
            type=int,
            default=0,
            metavar="POSITION",
            help="accept records up to this position that were written through a pooler that dropped the writer mark",
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *, head: str | None, unmarked_through: int, json: bool, **options: Any) -> None:
        head_violation = verification.find_head_violation(head) if head is not None else None
        chain.seal_pending_records()
        current_head = chain.get_head()
        record_count = int(current_head.partition(":")[0])
        with show_progress(_("Checking"), record_count) as report_progress:
            chain_violations = verification.find_chain_violations(report_progress, unmarked_through=unmarked_through)
            violations = [*islice(chain_violations, MAX_REPORTED_VIOLATIONS), *filter(None, [head_violation])]
        if json:
            self.write_json(
                {"intact": not violations, "records": record_count, "head": current_head, "faults": violations}
            )
        if violations:
            raise CommandError("\n".join([_("History was altered."), *violations]))
        if not json:
            self.stdout.write(_("All %(count)d sealed records are intact.") % {"count": record_count})
            self.stdout.write(_("Head: %(head)s") % {"head": current_head})
