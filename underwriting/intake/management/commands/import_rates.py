from underwriting.book.models.imports import ImportKind
from underwriting.intake.command import ImportCommand


class Command(ImportCommand):
    help = "Imports dated exchange rates."
    kind = ImportKind.RATES
