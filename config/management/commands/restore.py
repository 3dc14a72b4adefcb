from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser, call_command
from django.utils.translation import gettext as _

from config import backups
from config.startup import set_up_database
from governance import audit
from governance.commands import DeskCommand


class Command(DeskCommand):
    help = "Loads a backup into an empty desk, brings it up to this version, and verifies its history."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("path", type=Path, metavar="FILE")
        parser.add_argument("--replace", action="store_true", help="discard all existing data")

    def handle(self, *, path: Path, replace: bool, **options: Any) -> None:
        try:
            backups.restore_backup(path, replace=replace)
        except OSError as error:
            raise CommandError(f"{error.filename or path}: {error.strerror}") from error
        set_up_database()
        audit.record_event(self.operator, "desk.restored", file=path.name)
        self.stdout.write(_("Restored %(path)s.") % {"path": path})
        call_command("verify_audit", stdout=self.stdout, stderr=self.stderr)
