import underwriting.book.admin.locations_and_losses
import underwriting.book.admin.records
import underwriting.book.admin.reference  # noqa: F401
