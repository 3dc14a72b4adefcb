from underwriting.book.models.imports import ImportKind
from underwriting.intake.command import ImportCommand


class Command(ImportCommand):
    help = "Imports policies from JSON, JSON Lines, a table with a policy a row, or an OED location file."
    kind = ImportKind.BOOK
