from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from django.utils import timezone
from django.utils.translation import gettext as _

from config import backups
from governance import audit, chain
from governance.commands import DeskCommand


class Command(DeskCommand):
    help = "Writes the whole database to one file. The server can keep running meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "path", type=Path, metavar="FILE", help="a file, or a directory in which to create a timestamped file"
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *, path: Path, json: bool, **options: Any) -> None:
        if path.is_dir():
            path /= f"underwriting-desk-{timezone.now():%Y%m%dT%H%M%SZ}.dump"
        elif path.exists() and not path.is_file():
            raise CommandError(_("%(path)s is not an ordinary file.") % {"path": path})
        chain.seal_pending_records()
        head = chain.get_head()
        try:
            backups.write_backup(path)
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}") from error
        audit.record_event(self.operator, "desk.backed_up", head=head)
        if json:
            self.write_json({"file": str(path), "bytes": path.stat().st_size, "head": head})
        else:
            self.stdout.write(_("Wrote %(path)s.") % {"path": path})
            self.stdout.write(_("Head: %(head)s") % {"head": head})
