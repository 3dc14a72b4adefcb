"""Actions that write hazard ratings, postcode zones and exchange rates."""

from collections.abc import Callable, Iterable, Mapping

from django.db import transaction
from django.db.models import Q
from django.utils.translation import gettext as _

from governance import audit
from governance.models import User
from governance.roles import Perm
from underwriting.book import bulk
from underwriting.book.actions.bound_values import rebuild_bound_values
from underwriting.book.documents.plausibility import validate_values
from underwriting.book.documents.schemas import (
    ErrorCollector,
    RecordSchema,
    Values,
    drop_blank_values,
    parse_peril_name,
)
from underwriting.book.hazards import SEVERITY
from underwriting.book.models import ExchangeRate, HazardRating, Policy, PostcodeZone
from underwriting.book.table_edits import set_table_editor
from underwriting.book.vocabulary import AreaKind, Rating, Status
from underwriting.geo.keys import build_area_key, build_country_key, build_county_key
from underwriting.geo.normalization import build_name_key

Rows = Iterable[Mapping[str, object]]
HAZARD, POSTCODE, RATE = RecordSchema(HazardRating), RecordSchema(PostcodeZone), RecordSchema(ExchangeRate)


def _parse_reference_rows(
    actor: User, schema: RecordSchema, rows: Rows, derive_columns: Callable[[Values, str, ErrorCollector], Values]
) -> list[Values]:
    actor.require(Perm.WRITE_REFERENCE)
    set_table_editor(actor)
    errors = ErrorCollector()
    parsed_rows = []
    for index, raw in enumerate(rows):
        path = f"rows[{index}]"
        values = schema.parse(raw, path, errors)
        if not errors.violations:
            row = dict(zip(schema.columns, schema.build_row(drop_blank_values(values)), strict=True))
            parsed_rows.append(row | derive_columns(row, path, errors))
    errors.raise_if_invalid()
    return parsed_rows


def _record_audit_event(actor: User, action: str, rows: list[Values]) -> int:
    audit.record_event(actor, action, rows=len(rows), **({"row": rows[0]} if len(rows) == 1 else {}))
    return len(rows)


def _derive_hazard_keys(row: Values, path: str, errors: ErrorCollector) -> Values:
    kind, code, name, country = (str(row[column]) for column in ("kind", "code", "name", "country"))
    key = (build_county_key if kind == AreaKind.COUNTY else build_area_key)(code or name)
    if not key:
        errors.add(f"{path}.code", _("Give the area a code or a name."))
    return {
        "key": key,
        "name_key": build_name_key(kind, code, name, country),
        "peril": errors.parse_value(f"{path}.peril", parse_peril_name, row["peril"]),
        "state": build_area_key(str(row["state"])),
        "state_name": build_area_key(str(row["state_name"])),
        "country": build_country_key(country),
    }


@transaction.atomic
def save_hazards(*, actor: User, rows: Rows) -> int:
    """Upsert the hazard ratings `rows` by area, peril and date. Of two duplicates in `rows`, the worse is kept."""
    parsed_rows = _parse_reference_rows(actor, HAZARD, rows, _derive_hazard_keys)
    parsed_rows.sort(key=lambda row: SEVERITY.get(str(row["rating"]), SEVERITY[Rating.HIGH] + 0.5))
    bulk.upsert_rows(HazardRating, parsed_rows, ("key", "kind", "country", "state", "peril", "data_date"))
    return _record_audit_event(actor, "hazards.saved", parsed_rows)


def _derive_postcode_keys(row: Values, path: str, errors: ErrorCollector) -> Values:
    return {"key": build_area_key(str(row["postcode"])), "country": build_country_key(str(row["country"]))}


@transaction.atomic
def save_postcode_zones(*, actor: User, rows: Rows, replace: bool = False) -> int:
    """Add `rows`. With `replace`, first delete the other zones of the postcodes in `rows`."""
    parsed_rows = _parse_reference_rows(actor, POSTCODE, rows, _derive_postcode_keys)
    for country in {row["country"] for row in parsed_rows if replace}:
        for keys in bulk.iter_batches([row["key"] for row in parsed_rows if row["country"] == country]):
            PostcodeZone.objects.filter(country=country, key__in=keys).delete()
    bulk.upsert_rows(PostcodeZone, parsed_rows, ("key", "country", "zone"))
    _rebuild_scheduled_bound_values()
    return _record_audit_event(actor, "postcode_zones.saved", parsed_rows)


def _rebuild_scheduled_bound_values() -> None:
    scheduled_policies = Policy.objects.filter(
        Q(status=Status.BOUND) | Q(cancellation__isnull=False), schedule__isnull=False
    ).select_for_update(of=["self"], no_key=True)
    for ids in bulk.iter_batches(list(scheduled_policies.order_by("pk").values_list("pk", flat=True))):
        rebuild_bound_values(ids)


def _validate_rate(row: Values, path: str, errors: ErrorCollector) -> Values:
    validate_values(row, {}, path, errors)
    if row["from_currency"] == row["to_currency"] and row["rate"] != 1:
        errors.add(f"{path}.rate", _("A currency is always worth 1 of itself."))
    return {}


@transaction.atomic
def save_rates(*, actor: User, rows: Rows) -> int:
    """Upsert the exchange rates `rows` by currency pair and date."""
    parsed_rows = _parse_reference_rows(actor, RATE, rows, _validate_rate)
    bulk.upsert_rows(ExchangeRate, parsed_rows, ("from_currency", "to_currency", "rate_date"))
    return _record_audit_event(actor, "rates.saved", parsed_rows)


@transaction.atomic
def remove_reference(*, actor: User, row: HazardRating | PostcodeZone | ExchangeRate) -> None:
    actor.require(Perm.WRITE_REFERENCE)
    set_table_editor(actor)
    values = type(row).objects.filter(pk=row.pk).values().first()
    audit.record_event(actor, "reference.removed", row, row=values)
    row.delete()
    if isinstance(row, PostcodeZone):
        _rebuild_scheduled_bound_values()
