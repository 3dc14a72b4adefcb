from argparse import ArgumentParser
from typing import Any

from django.core.management.base import CommandError
from django.utils.translation import gettext as _

from governance.commands import DeskCommand, show_progress
from underwriting.book.models import Policy
from underwriting.book.queries import get_policy
from underwriting.book.vocabulary import Status
from underwriting.evaluations import queries, terminal_output
from underwriting.evaluations.tasks.bulk import evaluate_in_bulk, exclude_approved


class Command(DeskCommand):
    help = "Evaluates policies and stores the recommendations."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("numbers", nargs="*", metavar="NO")
        parser.add_argument("--all", action="store_true", help="every open policy that has no approval")
        parser.add_argument("--question", default="")
        parser.add_argument("--json", action="store_true", help="print one JSON evaluation per line")

    def handle(self, *args: Any, **options: Any) -> None:
        if bool(options["numbers"]) == options["all"]:
            raise CommandError(_("Give either policy numbers or --all."))
        policy_numbers = [get_policy(self.operator, number).policy_no for number in options["numbers"]]
        if options["all"]:
            policies, notice = exclude_approved(Policy.objects.filter(status=Status.OPEN))
            policy_numbers = list(policies.order_by("pk").values_list("policy_no", flat=True))
            if notice:
                self.write_notice(notice)
        if options["all"] and (closed_count := Policy.objects.exclude(status=Status.OPEN).count()):
            message = _("Policies left out because they are not open: %(count)d. Give their numbers to evaluate them.")
            self.write_notice(message % {"count": closed_count})
        format_output = terminal_output.format_summary_line if options["all"] else terminal_output.format_report
        failure_count = 0
        with show_progress(_("Evaluating"), len(policy_numbers)) as report_progress:
            outcomes = evaluate_in_bulk(
                actor=self.operator,
                policy_numbers=policy_numbers,
                question=options["question"],
                replace_approval=not options["all"],
            )
            for done_count, evaluation in enumerate(outcomes, 1):
                if isinstance(evaluation, str):
                    failure_count += 1
                    self.write_notice(evaluation)
                    continue
                document = queries.serialize_evaluation(self.operator, evaluation)
                if options["json"]:
                    self.write_json(document)
                else:
                    self.stdout.write(format_output(document))
                report_progress(done_count)
        if failure_count:
            raise CommandError(
                _("%(failed)d of %(count)d could not be evaluated.")
                % {"failed": failure_count, "count": len(policy_numbers)}
            )
