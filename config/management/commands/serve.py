from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.translation import gettext as _

from config.server.supervisor import DEFAULT_BIND, DEFAULT_WORKERS, run_server
from governance.commands import DeskCommand


class Command(DeskCommand):
    help = "Serves the web pages, the API and MCP, and runs the task queue."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--bind", default=DEFAULT_BIND, metavar="HOST:PORT", help=f"default {DEFAULT_BIND}")
        parser.add_argument("--workers", type=int, default=DEFAULT_WORKERS, metavar="N", help="web processes")
        parser.add_argument("--no-queue", action="store_true", help="leave the queue to `qcluster`")

    def handle(self, *, bind: str, workers: int, no_queue: bool, **options: Any) -> None:
        if workers < 1:
            raise CommandError(_("--workers must be 1 or more."))
        run_server(bind=bind, workers=workers, queue=not no_queue, write_line=self.write_notice)
