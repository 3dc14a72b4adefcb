"""Actions that replace all of a policy's locations or losses, or change one."""

from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal

from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance.models import User
from underwriting.book.actions.edits import Edit, commit_edits, require_unfrozen, start_edit
from underwriting.book.actions.gaps import refresh_gap_states, replace_gaps
from underwriting.book.documents import value_parsers
from underwriting.book.documents.parsing import parse_rows
from underwriting.book.documents.plausibility import validate_rows, validate_values
from underwriting.book.documents.schemas import (
    LOCATION,
    LOSS,
    ErrorCollector,
    RecordSchema,
    Values,
    convert_keys_to_camel,
    drop_blank_values,
)
from underwriting.book.documents.serialization import load_stored_rows
from underwriting.book.models import Gap, Location, Loss, Policy, Schedule
from underwriting.book.summaries import LossRunDates

Rows = Iterable[Mapping[str, object]]


def _parse_valid_rows(schema: RecordSchema, rows: Rows, path: str) -> list[Values]:
    errors = ErrorCollector()
    parsed = parse_rows(schema, rows, path, errors)
    errors.raise_if_invalid()
    return parsed


def _finish_import(actor: User, edit: Edit, kind: str, gaps: Rows) -> bool:
    commit_edits(actor, [edit])
    return replace_gaps(actor, edit.policy, kind, gaps, same_rows=not edit.changes) or bool(edit.changes)


@transaction.atomic
def replace_locations(
    *,
    actor: User,
    policy: Policy,
    rows: Rows,
    stated_value: Decimal | None = None,
    stated_currency: str = "",
    gaps: Rows = (),
    is_copy: bool = False,
) -> bool:
    """Replace the schedule of `policy` with `rows`, and return whether anything changed.

    `is_copy` is as in `save_policy`.
    """
    edit = start_edit(actor, policy)
    errors = ErrorCollector()
    stated = errors.parse_value(
        "statedValue", value_parsers.build_field_parser(Schedule._meta.get_field("stated_value")), stated_value
    )
    locations = _parse_valid_rows(LOCATION, rows, "locations")
    if not is_copy:
        edit.validate_rows(LOCATION, locations, "locations")
        validate_values({"stated_currency": stated_currency}, {}, "locations", errors)
    errors.raise_if_invalid()
    currency = stated_currency or edit.get_currency()
    edit.from_file = not is_copy
    edit.set_locations(locations, (stated, "" if stated is None else currency))
    return _finish_import(actor, edit, Gap.Kind.LOCATIONS, gaps)


@transaction.atomic
def replace_losses(
    *,
    actor: User,
    policy: Policy,
    rows: Rows,
    valued_on: date | None = None,
    period_start: date | None = None,
    period_end: date | None = None,
    gaps: Rows = (),
) -> bool:
    """Replace the loss run of `policy`, and return whether anything changed. Empty `rows` means no losses."""
    edit = start_edit(actor, policy)
    losses = _parse_valid_rows(LOSS, rows, "losses")
    edit.validate_rows(LOSS, losses, "losses")
    edit.from_file = True
    edit.set_losses(losses, LossRunDates(valued_on, period_start, period_end))
    return _finish_import(actor, edit, Gap.Kind.LOSSES, gaps)


@transaction.atomic
def save_item(*, actor: User, item: Location | Loss) -> None:
    """Create or update `item`, which is one location or loss."""
    edit, schema, path, before = _start_item_edit(actor, item)
    [after] = _parse_valid_rows(schema, [{name: getattr(item, name) for name in schema.names}], path)
    validate_rows([after], lambda: [before] if before else [], path)
    edit.fill_currency([after])
    for name, value in zip(schema.columns, schema.build_row(after), strict=True):
        setattr(item, name, value)
    item.save()
    if before is None:
        edit.record_change(f"{path}[{item}]", None, convert_keys_to_camel(after))
    else:
        edit.record_field_changes(f"{path}[{item}]", before, after)
    _finish_item_edit(actor, edit, schema)


@transaction.atomic
def remove_item(*, actor: User, item: Location | Loss) -> None:
    edit, schema, path, before = _start_item_edit(actor, item)
    edit.record_change(f"{path}[{item}]", convert_keys_to_camel(before or {}), None)
    item.delete()
    _finish_item_edit(actor, edit, schema)


def _start_item_edit(actor: User, item: Location | Loss) -> tuple[Edit, RecordSchema, str, Values | None]:
    edit = start_edit(actor, item.policy)
    if isinstance(item, Location):
        require_unfrozen(edit.policy)
    else:
        edit.keep_replaced_losses()
    schema, path = (LOCATION, "locations") if isinstance(item, Location) else (LOSS, "losses")
    if item.pk is None:
        return edit, schema, path, None
    before = schema.model._default_manager.filter(pk=item.pk, policy=edit.policy).values(*schema.names).first()
    if before is None:
        raise NotFound("ROW_NOT_FOUND", _("This row has been removed or replaced in the meantime."))
    return edit, schema, path, drop_blank_values(before)


def _finish_item_edit(actor: User, edit: Edit, schema: RecordSchema) -> None:
    changes = list(edit.changes)
    (edit.set_locations if schema is LOCATION else edit.set_losses)(load_stored_rows(schema, edit.policy))
    # Keep only the new summaries: the row is already written, and its change is recorded field by field.
    edit.changes, edit.rows = changes, {}
    commit_edits(actor, [edit])
    refresh_gap_states([edit.policy.pk])
