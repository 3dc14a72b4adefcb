from typing import Any

from django.utils.translation import gettext as _

from governance.commands import DeskCommand, show_progress
from knowledge import actions


class Command(DeskCommand):
    help = "Builds a new search index with the configured embedding model, then activates it without downtime."

    def handle(self, *args: Any, **options: Any) -> None:
        with show_progress(_("Passages")) as report_progress:
            index = actions.rebuild_index(actor=self.operator, progress=report_progress)
        self.stdout.write(_("Search now uses %(model)s.") % {"model": index.model})
