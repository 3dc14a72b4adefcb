from argparse import ArgumentParser
from typing import Any

from django.utils.translation import gettext as _

from config.demo.loader import load_demo
from config.demo.policies import OUTAGE_POLICY_NO
from config.demo.users import list_credentials
from config.server.supervisor import DEFAULT_BIND, open_listener, run_server
from governance.commands import DeskCommand
from reviews.scenarios import SCENARIOS
from underwriting.evaluations.terminal_output import format_summary_line


class Command(DeskCommand):
    help = "Loads a fictional book, prints its four scenarios and the logins, and serves."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--no-serve", action="store_true")
        parser.add_argument("--bind", default=DEFAULT_BIND, metavar="HOST:PORT", help=f"default {DEFAULT_BIND}")

    def handle(self, *, no_serve: bool, bind: str, **options: Any) -> None:
        if not no_serve:
            open_listener(bind).close()
        evaluations = load_demo(self.operator)
        write_line = self.stdout.write
        write_line(_("Four fictional scenarios:"))
        for document in (evaluation.record for evaluation in evaluations):
            write_line(f"  {format_summary_line(document):<42} {SCENARIOS[document.policy_no][0]}")
        write_line(
            _("%(policy)s shows a clean risk evaluated while the hazard source was down.")
            % {"policy": OUTAGE_POLICY_NO}
        )
        write_line("\n" + _("Log in at %(address)s as:") % {"address": f"http://{bind}/admin/"})
        for user, password in list_credentials():
            password_text = password or _("(changed)")
            write_line(f"  {user.username:<18} {password_text:<18} {user.role_names}")
        write_line("")
        self.stdout.flush()
        if not no_serve:
            run_server(bind=bind, write_line=self.write_notice)
