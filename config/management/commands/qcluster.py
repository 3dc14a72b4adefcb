import socket
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils.translation import gettext as _

from config.server.queue import run_queue
from governance.commands import DeskCommand
from governance.jobs import count_live_workers


class Command(DeskCommand):
    help = "Runs the task queue alone. Start as many as you need, on any host."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--check", action="store_true", help="only check whether a queue is running on this host")

    def handle(self, *, check: bool, **options: Any) -> None:
        if not check:
            run_queue()
        elif not count_live_workers(host=socket.gethostname()):
            raise CommandError(_("No queue is running on this host."))
