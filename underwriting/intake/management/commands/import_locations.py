from underwriting.book.models.imports import ImportKind
from underwriting.intake.command import ImportCommand


class Command(ImportCommand):
    help = "Imports a statement of values as a policy's locations."
    kind = ImportKind.LOCATIONS
