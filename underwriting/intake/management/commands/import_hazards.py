from underwriting.book.models.imports import ImportKind
from underwriting.intake.command import ImportCommand


class Command(ImportCommand):
    help = "Imports hazard ratings by zone, county or postcode, or the zones of postcodes."
    kind = ImportKind.HAZARDS
