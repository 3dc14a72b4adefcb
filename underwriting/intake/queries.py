"""Permission-checked reads of imports."""

from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.models import User
from governance.roles import Perm
from underwriting.book.models import ImportBatch
from underwriting.book.models.imports import SHARED_IMPORT_KINDS
from underwriting.intake.importers.results import ImportResult


def get_import(actor: User, pk: int) -> ImportBatch:
    batch = ImportBatch.objects.visible_to(actor).exclude(imported_at=None).filter(pk=pk).first()
    if batch is None:
        raise NotFound("IMPORT_NOT_FOUND", _("There is no such import."))
    return batch


def can_read_file(actor: User, batch: ImportBatch) -> bool:
    return batch.kind in SHARED_IMPORT_KINDS or actor.can(Perm.SEE_CONTACTS)


def get_visible_result(actor: User, batch: ImportBatch) -> ImportResult:
    """Return the result of `batch`, redacted unless `actor` can read the file.

    Findings and examples quote the file's cells, including addresses.
    """
    result: ImportResult = batch.result
    if can_read_file(actor, batch):
        return result
    return result | {
        "columns": [column | {"examples": []} for column in result.get("columns", ())],
        "skipped": [finding | {"message": finding["code"]} for finding in result["skipped"]],
        "issues": [finding | {"message": finding["code"]} for finding in result["issues"]],
    }


def get_original_file(actor: User, batch: ImportBatch) -> bytes:
    if batch.kind not in SHARED_IMPORT_KINDS:
        actor.require(Perm.SEE_CONTACTS)
    return batch.content
