"""The only write path for a policy's facts: every action collects `Edit`s and commits them here."""

import hashlib
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, NamedTuple, cast

import msgspec
from django.db import connection
from django.db.models import Model
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict
from common.jsonio import convert_to_camel_case, dumps
from governance import audit, desk
from governance.models import AuditEvent, User
from governance.roles import Perm
from underwriting.book import bulk, snapshots
from underwriting.book.actions.blanks import fill_blanks
from underwriting.book.documents.parts import get_part
from underwriting.book.documents.plausibility import validate_rows
from underwriting.book.documents.schemas import LOCATION, LOSS, PARTS, RecordSchema, Values, drop_blank_values
from underwriting.book.documents.serialization import load_stored_rows
from underwriting.book.models import FactChange, LossRun, Policy, Schedule, ScheduledAddress
from underwriting.book.queries import build_not_found_error
from underwriting.book.rows import STORED_SOURCES, Row, read_rows
from underwriting.book.summaries import (
    Digest,
    LocationValues,
    LossRunDates,
    LossSummary,
    LossValues,
    decode_losses,
    decode_schedule,
    summarize_losses,
    summarize_schedule,
)
from underwriting.book.vocabulary import Status
from underwriting.geo.keys import build_address_key, build_insured_key

LISTS = ("locations", "losses")
_POLICY_COLUMNS = (*PARTS["policy"].names, "insured_key", "address_key", "revision")
_AUDIT_COLUMNS = ("actor", "action", "target_type", "target_id", "target", "team", "trace_id")
_SUMMARY_COLUMNS = {
    Schedule: ("sha256", "summary", "places", "stated_value", "stated_currency"),
    LossRun: ("sha256", "summary"),
}


class Change(NamedTuple):
    path: str
    before: object
    after: object


class ReplacedLosses(NamedTuple):
    """A loss run as it was before a change. `summary` is None if there was none."""

    sha256: str | None
    summary: LossSummary | None
    rows: list[Values]


def load_replaced_losses(snapshot_sha256: str) -> ReplacedLosses:
    """Return the loss run in the `replaced_snapshot` of a change."""
    sha256, summary, rows = snapshots.load_snapshot(snapshot_sha256)
    return ReplacedLosses(sha256, decode_losses(summary) if summary else None, _decode_rows(LOSS, rows))


def _decode_rows(shape: RecordSchema, rows: list[Values]) -> list[Values]:
    """Return the `rows` of a snapshot with their columns' types: JSON has no dates, and whole amounts are integers."""
    columns = {column.name: column for column in shape.fields}
    return [{name: columns[name].to_python(value) for name, value in row.items()} for row in rows]


class Edit:
    """Pending changes to one locked policy. For a new policy, `policy` has an id and `row` is None."""

    def __init__(self, policy: Policy, row: Row | None) -> None:
        self.policy = policy
        self.row = row
        self.changes: list[Change] = []
        self.parts: dict[str, Values | None] = {}
        self.summaries: dict[type[Model], tuple[Any, ...] | None] = {}
        self.rows: dict[str, list[Values]] = {}
        self.snapshot: snapshots.PackedSnapshot | None = None
        self.addresses: set[str] = set()
        self.from_file = False
        self.is_addition = False
        self.replaced_loss_rows: list[Values] | None = None

    def get_part(self, name: str) -> Values | None:
        if name in self.parts:
            return self.parts[name]
        return get_part(self.row, name) if self.row else None

    def record_change(self, path: str, before: object, after: object) -> None:
        if self.row:
            if not path.startswith("losses"):  # Claims can still be added after a policy is bound.
                require_unfrozen(self.policy)
            self.changes.append(Change(path, before, after))

    def record_field_changes(self, path: str, before: Values, after: Values) -> None:
        for name in before | after:
            if before.get(name) != after.get(name):
                self.record_change(f"{path}.{convert_to_camel_case(name)}", before.get(name), after.get(name))

    def set_part(self, name: str, values: Values | None) -> None:
        before, after = self.get_part(name), drop_blank_values(values or {}) or None
        if (before or None) != after:
            if self.row:
                self.record_field_changes(name, before or {}, after or {})
            self.parts[name] = after

    def validate_rows(self, schema: RecordSchema, rows: list[Values], path: str) -> None:
        """Raise `Invalid` for blank or implausible `rows`, unless their values are already stored for the policy."""
        validate_rows(rows, cache(lambda: load_stored_rows(schema, self.policy) if self.row else []), path)

    def get_currency(self) -> str:
        """Return the currency of amounts that name none: the quotation's, or else the desk's."""
        return str((self.get_part("quotation") or {}).get("currency") or desk.get_currency())

    def fill_currency(self, rows: list[Values]) -> list[Values]:
        currency = self.get_currency()
        for row in rows:
            row["currency"] = row.pop("currency", currency)  # Always last, so equal rows have equal hashes.
        return rows

    def set_locations(self, rows: list[Values], stated: tuple[Decimal | None, str] | None = None) -> None:
        """Replace the schedule with `rows`.

        `stated` is the broker's own total and its currency. If it is None, the stored total is kept.
        """
        stored_row = self.row
        previous_stated = (stored_row.stated_value, stored_row.stated_currency or "") if stored_row else (None, "")
        stated = stated or previous_stated
        packed = snapshots.pack_snapshot(_strip_source(self.fill_currency(rows))) if rows else None
        if (packed and packed.sha256) == (stored_row and stored_row.locations_sha256) and (
            not rows or stated == previous_stated
        ):
            return
        summary, amounts_by_location = summarize_schedule(cast("list[LocationValues]", rows))
        if stored_row:
            before = stored_row.schedule and _add_stated_total(
                decode_schedule(stored_row.schedule).build_digest(), *previous_stated
            )
            self.record_change(
                "locations", before, _add_stated_total(summary.build_digest(), *stated) if rows else None
            )
        self.rows["locations"], self.snapshot = rows, packed
        self.addresses = {
            build_address_key(f"{row['address']} {row.get('city', '')}") for row in rows if "address" in row
        }
        self.summaries[Schedule] = packed and (
            packed.sha256,
            bulk.encode_json_text(summary),
            bulk.encode_json_text(list(amounts_by_location.items())),
            *stated,
        )

    @cached_property
    def loss_run(self) -> LossSummary | None:
        """The loss run summary from before this edit."""
        return decode_losses(self.row.loss_run) if self.row and self.row.loss_run else None

    def set_losses(self, rows: list[Values] | None, dates: LossRunDates | None = None) -> None:
        """Replace the loss run with `rows`, or remove it if `rows` is None.

        If `dates` is None, keep the stored dates.
        """
        if rows is None:
            return self._write_losses([], None)
        before = self.loss_run
        # Without this date, the first claim on a bound policy would supersede all the claims in its typed history.
        continues_typed_from = None
        if before and (self.policy.is_frozen or not dates):
            continues_typed_from = before.continues_typed_from
        elif self.policy.is_frozen:
            continues_typed_from = self.policy.start_date or timezone.localdate(self.policy.created_at)
        valued_on, start, end = dates or (before.get_dates() if before else LossRunDates())
        losses = cast("list[LossValues]", self.fill_currency(rows))
        if continues_typed_from and any(
            day and day < continues_typed_from for day in (start, *(loss.get("loss_date") for loss in losses))
        ):
            continues_typed_from = None
        return self._write_losses(
            rows, LossSummary(summarize_losses(losses), valued_on, start, continues_typed_from, end)
        )

    def keep_replaced_losses(self) -> None:
        """Read the stored loss rows for `pack_replaced_list`. Call this before any of them is written."""
        if self.replaced_loss_rows is None:
            self.replaced_loss_rows = _strip_source(load_stored_rows(LOSS, self.policy)) if self.loss_run else []

    def pack_replaced_list(self, name: str) -> snapshots.PackedSnapshot:
        """Return the snapshot from which `restore_list` restores the list `name` to its state before this edit."""
        assert self.row
        if name == "locations":
            return snapshots.pack_snapshot(
                [self.row.locations_sha256, self.row.stated_value, self.row.stated_currency or ""]
            )
        return snapshots.pack_snapshot([self.row.losses_sha256, self.row.loss_run, self.replaced_loss_rows or []])

    def restore_list(self, name: str, snapshot_sha256: str | None, *, keeps_filled_cells: bool) -> None:
        """Restore the summaries of the list `name`, which are all that facts are derived from, but not its rows.

        A change that predates snapshots has no `snapshot_sha256`, so the list becomes one row with no known values.
        """
        if snapshot_sha256 is None:
            (self.set_locations if name == "locations" else self.set_losses)([{}])
        elif name == "locations":
            rows_sha256, stated_value, stated_currency = snapshots.load_snapshot(snapshot_sha256)
            rows = snapshots.load_snapshot(rows_sha256) if rows_sha256 else []
            if keeps_filled_cells:
                rows = fill_blanks(_decode_rows(LOCATION, rows), _strip_source(load_stored_rows(LOCATION, self.policy)))
            self.set_locations(rows, (stated_value, stated_currency))
        else:
            sha256, summary, rows = load_replaced_losses(snapshot_sha256)
            if keeps_filled_cells:
                if summary is None:
                    return
                rows = self.fill_currency(fill_blanks(rows, _strip_source(load_stored_rows(LOSS, self.policy))))
                summary = msgspec.structs.replace(summary, days=summarize_losses(cast("list[LossValues]", rows)))
            self.record_change(name, None, None)
            self.summaries[LossRun] = (sha256, bulk.encode_json_text(summary)) if summary else None
        self.rows.pop(name, None)

    def copy_losses(self, policy: Policy) -> None:
        [row] = read_rows([policy.pk], STORED_SOURCES)
        self._write_losses(load_stored_rows(LOSS, policy), decode_losses(row.loss_run) if row.loss_run else None)

    def _write_losses(self, rows: list[Values], summary: LossSummary | None) -> None:
        sha256 = None
        if summary:
            dates = [summary.valued_on, summary.period_start, summary.continues_typed_from]
            dates += [summary.period_end] if summary.period_end else []  # A run without one keeps its fingerprint.
            sha256 = hashlib.sha256(dumps([dates, _strip_source(self.fill_currency(rows))])).hexdigest()
        if sha256 != (self.row and self.row.losses_sha256):
            self.keep_replaced_losses()
            self.record_change(
                "losses", self.loss_run and self.loss_run.build_digest(), summary and summary.build_digest()
            )
            self.rows["losses"] = rows
            self.summaries[LossRun] = (sha256, bulk.encode_json_text(summary)) if summary else None


def _strip_source(rows: list[Values]) -> list[Values]:
    """Return `rows` without `source`. A row's position in a file is not a fact, so it must not affect the hash."""
    return [{name: value for name, value in row.items() if name != "source"} for row in rows]


def _add_stated_total(digest: Digest, value: Decimal | None, currency: str) -> Digest:
    return digest if value is None else {**digest, "stated": {currency: value}}


def require_unfrozen(policy: Policy) -> None:
    if policy.is_frozen:
        message = _("Policy %(number)s has been bound, so all but its losses are frozen. Renew it to change the rest.")
        raise Conflict("POLICY_BOUND", message % {"number": policy.policy_no})


def lock_policy(actor: User, policy: Policy, permission: Perm = Perm.WRITE_POLICIES) -> Policy:
    """Return `policy` reloaded with a row lock. Raise `Forbidden` if `actor` lacks `permission`."""
    actor.require(permission)
    locked_policy = Policy.objects.visible_to(actor).select_for_update(no_key=True).filter(pk=policy.pk).first()
    if locked_policy is None:
        raise build_not_found_error(policy.policy_no)
    return locked_policy


def start_edit(actor: User, policy: Policy, permission: Perm = Perm.WRITE_POLICIES) -> Edit:
    return Edit(lock_policy(actor, policy, permission), read_rows([policy.pk], STORED_SOURCES)[0])


def commit_edits(actor: User, edits: Sequence[Edit]) -> None:
    """Write the facts, the change history and an audit event for each of `edits`, in a fixed number of statements."""
    edits = [edit for edit in edits if edit.changes or not edit.row]
    _write_policies(actor, edits)
    for name, schema in PARTS.items():
        if name != "policy":
            values = [(edit, edit.parts[name]) for edit in edits if name in edit.parts]
            _replace_rows(
                schema.model,
                schema.columns,
                [(edit, [schema.build_row(part)] if part else []) for edit, part in values],
            )
    for name, schema in (("locations", LOCATION), ("losses", LOSS)):
        _replace_rows(
            schema.model,
            schema.columns,
            [(edit, map(schema.build_row, edit.rows[name])) for edit in edits if name in edit.rows],
        )
    write_summaries(edits)
    schedule_edits = [edit for edit in edits if Schedule in edit.summaries]
    _replace_rows(ScheduledAddress, ("key",), [(edit, zip(edit.addresses - {""})) for edit in schedule_edits])
    if any(len(edit.addresses) > bulk.BATCH_SIZE for edit in schedule_edits):
        bulk.analyze_tables(ScheduledAddress)
    snapshots.store_snapshots(edit.snapshot for edit in edits if edit.snapshot)
    _record_changes(actor, edits)
    if loss_edits := [edit for edit in edits if edit.policy.is_frozen and LossRun in edit.summaries]:
        commit_edits(actor, list(_iter_renewal_loss_edits(loss_edits)))


def write_summaries(edits: Sequence[Edit]) -> None:
    """Write the schedule and loss run summaries that `edits` changed."""
    for model, columns in _SUMMARY_COLUMNS.items():
        _replace_rows(model, columns, [(e, filter(None, [e.summaries[model]])) for e in edits if model in e.summaries])


def _iter_renewal_loss_edits(loss_edits: Sequence[Edit]) -> Iterator[Edit]:
    """Yield edits that copy the new claims in `loss_edits` to each open renewal that has no loss run of its own."""
    edits_by_policy_id = {edit.policy.pk: edit for edit in loss_edits}
    open_renewals = Policy.objects.filter(renewal_of__in=edits_by_policy_id, status=Status.OPEN).select_for_update(
        no_key=True
    )
    renewals = open_renewals.in_bulk()
    for row in read_rows(renewals.keys(), STORED_SOURCES):
        source = edits_by_policy_id[row.renewal_of_id or 0]
        if source.row and row.losses_sha256 == source.row.losses_sha256:
            edit = Edit(renewals[row.id], row)
            edit.copy_losses(source.policy)
            yield edit


def _replace_rows(model: Any, columns: Sequence[str], rows: list[tuple[Edit, Any]]) -> None:
    bulk.delete_policy_rows(model, [edit.policy.pk for edit, _rows in rows if edit.row])
    bulk.insert_rows(
        model, ("policy_id", *columns), ((edit.policy.pk, *row) for edit, policy_rows in rows for row in policy_rows)
    )


def _write_policies(actor: User, edits: Sequence[Edit]) -> None:
    created, updated = [], []
    for edit in edits:
        policy, values = edit.policy, edit.get_part("policy") or {}
        policy.revision = edit.row.revision + 1 if edit.row else 1
        keys = build_insured_key(str(values.get("insured_name", ""))), build_address_key(str(values.get("address", "")))
        row = [*PARTS["policy"].build_row(values), *keys, policy.revision, policy.pk]
        if edit.row:
            updated.append(row)
        else:
            created.append([*row, policy.team_id, policy.status, actor.pk, edit.from_file])
    bulk.insert_rows(Policy, (*_POLICY_COLUMNS, "id", "team_id", "status", "created_by_id", "from_file"), created)
    if updated:
        assignments = ", ".join(f"{column} = %s" for column in _POLICY_COLUMNS)
        with connection.cursor() as cursor:
            cursor.executemany(f"UPDATE book_policy SET {assignments}, updated_at = now() WHERE id = %s", updated)


def _encode_json(value: Any) -> str | None:
    return None if value is None else dumps(value).decode()


def get_list_name(path: str) -> str | None:
    """Return the name of the list that `path` refers to, as a whole or by row, or None."""
    return next((name for name in LISTS if path == name or path.startswith(f"{name}[")), None)


def _record_changes(actor: User, edits: Sequence[Edit]) -> None:
    rows: list[tuple[object, ...]] = []
    replaced_lists: list[snapshots.PackedSnapshot] = []
    for edit in edits:
        names = {name for change in edit.changes if (name := get_list_name(change.path))}
        packed_lists = {name: edit.pack_replaced_list(name) for name in names}
        replaced_lists += packed_lists.values()
        for path, before, after in edit.changes:
            packed = packed_lists.get(get_list_name(path) or "")
            restoration = packed and packed.sha256, edit.from_file or None, edit.is_addition or None
            rows.append(
                (
                    edit.policy.pk,
                    actor.pk,
                    edit.policy.revision,
                    path,
                    _encode_json(before),
                    _encode_json(after),
                    *restoration,
                )
            )
    snapshots.store_snapshots(replaced_lists)
    columns = ("policy_id", "actor_id", "revision", "path", "before", "after")
    bulk.insert_rows(FactChange, (*columns, "replaced_snapshot", "from_file", "is_addition"), rows)
    insert_audit_events(
        [
            audit.build_event(
                actor,
                "policy.saved" if edit.row else "policy.created",
                edit.policy,
                revision=edit.policy.revision,
                changed=[change.path for change in edit.changes],
            )
            for edit in edits
        ]
    )


def insert_audit_events(events: Sequence[AuditEvent]) -> None:
    rows = ([*(getattr(event, name) for name in _AUDIT_COLUMNS), _encode_json(event.detail)] for event in events)
    bulk.insert_rows(AuditEvent, (*_AUDIT_COLUMNS, "detail"), rows)
