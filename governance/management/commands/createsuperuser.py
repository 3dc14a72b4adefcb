from typing import Any

from django.core.management.base import BaseCommand, CommandError


class Command(BaseCommand):
    help = "Not used here, since there are no superusers. See adduser."

    def handle(self, *args: Any, **options: Any) -> None:
        raise CommandError("There are roles here, and no superusers. Run: underwriting-desk adduser NAME --role admin")
