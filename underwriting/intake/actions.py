"""Atomic file imports that store the original file. Admin, REST and the commands all use these actions."""

import hashlib
import zlib
from collections.abc import Callable
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django.db import transaction
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from common.errors import Conflict, DeskError, Invalid
from governance import audit, desk
from governance.models import Job, User
from governance.roles import Perm
from parsers.tables.cells import clean_text
from parsers.tables.files import check_file_size, read_sheets
from underwriting.book.models import ImportBatch, ImportLayout, Policy
from underwriting.book.models.imports import POLICY_IMPORT_KINDS, ImportKind
from underwriting.book.queries import build_not_found_error
from underwriting.intake.importers import documents, persistence
from underwriting.intake.importers.options_form import build_table_options, replace_option_flags, validate_options
from underwriting.intake.importers.parsed_import import ParsedImport, describe_table
from underwriting.intake.importers.results import ImportResult

PREVIEW_RETENTION = timedelta(days=7)


class Importer(NamedTuple):
    perm: Perm
    reader: str  # Imported lazily: compiling the heading patterns would slow startup.
    save: Callable[
        [ParsedImport[Any], persistence.SaveContext], ImportResult
    ]  # Takes the records that `reader` returns.


IMPORTERS: dict[str, Importer] = {
    ImportKind.LOCATIONS: Importer(Perm.WRITE_POLICIES, "schedule.read_schedule", persistence.save_schedule),
    ImportKind.LOSSES: Importer(Perm.WRITE_POLICIES, "losses.read_loss_run", persistence.save_loss_run),
    ImportKind.BOOK: Importer(Perm.WRITE_POLICIES, "policies.read_policies", persistence.save_book),
    ImportKind.HAZARDS: Importer(Perm.WRITE_REFERENCE, "hazards.read_hazards", persistence.save_hazards),
    ImportKind.RATES: Importer(Perm.WRITE_REFERENCE, "rates.read_rates", persistence.save_rates),
}


def _ignore_progress(done: int, total: int) -> None:
    pass


def import_file(
    *,
    actor: User,
    kind: str,
    name: str,
    data: bytes,
    policy: Policy | None = None,
    choices: dict[str, object] | None = None,
    dry_run: bool = False,
    progress: persistence.ProgressCallback = _ignore_progress,
) -> ImportResult:
    """Import `data` as a file of `kind`. With `dry_run`, perform the whole import and roll it back."""
    batch = _build_batch(actor, kind, name, data, policy, choices or {})
    parsed = _parse_file(batch, data)
    with transaction.atomic():
        result = _save_import(actor, batch, parsed, progress)
        transaction.set_rollback(dry_run)
    return result | {"id": None if dry_run else result["id"], "dryRun": dry_run}


def start_preview(*, actor: User, kind: str, name: str, data: bytes, policy: Policy | None) -> ImportBatch:
    batch = _build_batch(actor, kind, name, data, policy, {})
    ImportBatch.objects.filter(imported_at=None, created_at__lt=timezone.now() - PREVIEW_RETENTION).delete()
    batch.result = _build_preview(batch)
    batch.save()
    return batch


def update_preview(*, actor: User, batch: ImportBatch, choices: dict[str, object]) -> None:
    _authorize_import(actor, batch.kind, batch.policy)
    batch.choices = choices
    ImportBatch.objects.filter(pk=batch.pk, imported_at=None).update(choices=choices, result=_build_preview(batch))


def confirm_preview(
    *, actor: User, batch: ImportBatch, progress: persistence.ProgressCallback = _ignore_progress
) -> ImportResult:
    """Import `batch` as previewed, and store its column overrides for later files with the same headings."""
    _authorize_import(actor, batch.kind, batch.policy)
    parsed = _parse_file(batch, batch.content)
    with transaction.atomic():
        pending_batch = ImportBatch.objects.select_for_update().filter(
            pk=batch.pk, imported_at=None, choices=batch.choices
        )
        if not pending_batch.values_list("pk"):
            raise Conflict("IMPORT_NOT_WAITING", _("This file has been imported or corrected in the meantime."))
        if parsed.layout and batch.choices.get("column"):
            ImportLayout.objects.update_or_create(
                kind=batch.kind,
                team_id=_get_team_id(batch),
                layout=parsed.layout,
                defaults={"columns": parsed.column_overrides},
            )
        return _save_import(actor, batch, parsed, progress)


def run_import_job(job: Job) -> dict[str, int]:
    batch = ImportBatch.objects.get(pk=job.payload["batch"])
    result = (
        batch.result
        if batch.imported_at
        else confirm_preview(actor=job.actor, batch=batch, progress=job.report_progress)
    )
    return {"rows": result["rows"]}


def _authorize_import(actor: User, kind: str, policy: Policy | None) -> None:
    actor.require(IMPORTERS[kind].perm)
    if (kind in POLICY_IMPORT_KINDS) != (policy is not None):
        raise Invalid.from_field_errors(
            {"policy": _("A schedule or a loss run needs a policy, and other files take none.")}
        )
    if policy and not actor.can_access_team(policy.team_id):
        raise build_not_found_error(policy.policy_no)


def _build_batch(
    actor: User, kind: str, name: str, data: bytes, policy: Policy | None, choices: dict[str, object]
) -> ImportBatch:
    _authorize_import(actor, kind, policy)
    check_file_size(len(data))
    validate_options(kind, choices)
    return ImportBatch(
        kind=kind,
        policy=policy,
        file_name=(clean_text(PurePosixPath(name).name) or "import")[-255:],
        size=len(data),
        sha256=hashlib.sha256(data).hexdigest(),
        packed=zlib.compress(data, 1),
        choices=choices,
        created_by=actor,
    )


def _get_team_id(batch: ImportBatch) -> str | None:
    return batch.policy.team_id if batch.policy else None


def _parse_file(batch: ImportBatch, data: bytes) -> ParsedImport[object]:
    if batch.kind == ImportKind.BOOK and documents.is_json(data):
        return documents.read_documents(data)
    layouts = dict(
        ImportLayout.objects.filter(kind=batch.kind, team=_get_team_id(batch)).values_list("layout", "columns")
    )
    options = build_table_options(batch.kind, batch.choices, layouts)
    reader = import_string(f"underwriting.intake.importers.{IMPORTERS[batch.kind].reader}")
    parsed: ParsedImport[object] = reader(read_sheets(data, batch.file_name), options, desk.get_currency())
    return parsed


def _build_preview(batch: ImportBatch) -> ImportResult:
    try:
        parsed = _parse_file(batch, batch.content)
    except DeskError as error:
        return {"error": replace_option_flags(error.message), **describe_table(getattr(error, "table", None))}
    return parsed.result | {"sample": parsed.sample}


def _save_import(
    actor: User, batch: ImportBatch, parsed: ParsedImport[object], progress: persistence.ProgressCallback
) -> ImportResult:
    options = validate_options(batch.kind, batch.choices)
    target = persistence.SaveContext(
        actor, batch.policy, progress, options.get("add", False), options.get("product", ""), options.get("team", "")
    )
    result = parsed.result | IMPORTERS[batch.kind].save(parsed, target)
    if not result.get("changed") and not batch.pk:
        identical_batches = ImportBatch.objects.visible_to(actor).filter(
            kind=batch.kind, policy=batch.policy, sha256=batch.sha256, choices=batch.choices
        )
        if existing_id := identical_batches.exclude(imported_at=None).values_list("pk", flat=True).first():
            return {"id": existing_id, **result}
    batch.result, batch.imported_at = result, timezone.now()
    batch.save()
    audit.record_event(
        actor,
        "import.completed",
        batch,
        kind=batch.kind,
        sha256=batch.sha256,
        rows=result["rows"],
        totals=result["totals"],
    )
    return {"id": batch.pk, **result}
