from underwriting.book.models.imports import ImportKind
from underwriting.intake.command import ImportCommand


class Command(ImportCommand):
    help = "Imports a loss run as a policy's losses."
    kind = ImportKind.LOSSES
