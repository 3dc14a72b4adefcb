from argparse import ArgumentParser
from typing import Any

from governance import actions, queries
from governance.commands import DeskCommand


class Command(DeskCommand):
    help = "Prints a new API token for a user."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--days", type=int, default=actions.DEFAULT_TOKEN_DAYS, help="until it expires")

    def handle(self, *args: Any, **options: Any) -> None:
        user = queries.get_user_by_name(options["name"])
        self.stdout.write(actions.issue_token(actor=self.operator, user=user, days=options["days"]))
