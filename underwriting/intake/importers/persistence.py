"""Savers, which write parsed records through the book's actions. Each returns its part of the `ImportResult`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from typing import Any

from django.utils.translation import gettext as _

from governance.models import User
from parsers.tables.report import build_unreadable_error
from underwriting.book import actions
from underwriting.book.actions.edits import commit_edits, lock_policy, start_edit
from underwriting.book.actions.gaps import refresh_gap_states, replace_gaps
from underwriting.book.bulk import iter_batches
from underwriting.book.documents.parsing import parse_rows
from underwriting.book.documents.schemas import LOCATION, LOSS, ErrorCollector, RecordSchema, Values
from underwriting.book.documents.serialization import load_stored_rows
from underwriting.book.models import Gap, Policy
from underwriting.book.summaries import LossRunDates
from underwriting.intake.importers.parsed_import import ParsedImport, normalize_amount
from underwriting.intake.importers.results import (
    GapValues,
    ImportResult,
    PolicyCounts,
)

DEFAULT_PRODUCT = "PROPERTY"
ProgressCallback = Callable[[int, int], None]


@dataclass
class SaveContext:
    actor: User
    policy: Policy | None
    progress: ProgressCallback
    add: bool = False  # Add to the policy's rows instead of replacing them.
    product: str = ""
    team: str = ""


def _consume_records[Record](records: list[Record], progress: ProgressCallback) -> Iterator[Record]:
    """Yield and remove each of `records`.

    The actions make their own copy, so this avoids holding a large file twice.
    """
    total = len(records)
    records.reverse()
    for index in range(total):
        if not index % 1000:
            progress(index, total)
        yield records.pop()


def _get_duplicate_key(record: Values) -> tuple[object, ...]:
    """Return the key by which an added `record` is recognized as a duplicate of a stored row."""
    key_fields = ("number", "building_number", "name", "address", "claim_number", "loss_date", "currency")
    total_amount = sum(
        normalize_amount(value)
        for name, value in record.items()
        if isinstance(value, Decimal) and name.endswith(("_value", "paid", "reserve", "incurred"))
    )
    return total_amount, *(record.get(name) or None for name in key_fields)


def _save_rows(
    parsed: ParsedImport[Values],
    context: SaveContext,
    schema: RecordSchema,
    kind: str,
    replace_rows: Callable[..., bool],
) -> ImportResult:
    assert context.policy
    policy = lock_policy(context.actor, context.policy)
    previous_count = schema.model._default_manager.filter(policy=policy).count()
    if context.add and previous_count:
        return {"changed": _add_rows(parsed, context.actor, policy, schema, kind), "replaced": 0}
    rows = _consume_records(parsed.records, context.progress)
    changed = replace_rows(actor=context.actor, policy=policy, rows=rows, gaps=parsed.gaps)
    return {"changed": changed, "replaced": previous_count if changed else 0}


def _add_rows(parsed: ParsedImport[Values], actor: User, policy: Policy, schema: RecordSchema, kind: str) -> bool:
    """Append the records of `parsed` to `policy`, and return whether any were new.

    The totals that the first file stated still apply, so the added rows may close its gaps.
    """
    existing_rows = load_stored_rows(schema, policy)
    existing_keys = set(map(_get_duplicate_key, existing_rows))
    duplicates = [record for record in parsed.records if _get_duplicate_key(record) in existing_keys]
    if len(duplicates) == len(parsed.records):
        return False
    if duplicates:
        message = _(
            "The policy already has the row at %(source)s. Leave it out (--skip-rows), or replace all the rows."
        )
        raise build_unreadable_error(message % {"source": duplicates[0]["source"]})
    problems = ErrorCollector()
    new_rows = parse_rows(schema, parsed.records, kind.lower(), problems)
    problems.raise_if_invalid()
    edit = start_edit(actor, policy)
    edit.from_file = edit.is_addition = True
    edit.validate_rows(schema, new_rows, kind.lower())
    if schema is LOCATION:
        edit.set_locations([*existing_rows, *new_rows])
    else:
        stored_dates = edit.loss_run.get_dates() if edit.loss_run else LossRunDates()
        dates = stored_dates.extend(parsed.dates)
        edit.set_losses([*existing_rows, *new_rows], None if dates == stored_dates else dates)
    commit_edits(actor, [edit])
    refresh_gap_states([policy.pk])
    Gap.objects.bulk_create(
        Gap(policy=policy, kind=kind, message=gap["message"], cell=gap["cell"]) for gap in parsed.gaps
    )
    return True


def save_schedule(parsed: ParsedImport[Values], context: SaveContext) -> ImportResult:
    value, currency = parsed.stated_total
    replace_rows = partial(actions.replace_locations, stated_value=value, stated_currency=currency)
    return _save_rows(parsed, context, LOCATION, Gap.Kind.LOCATIONS, replace_rows)


def save_loss_run(parsed: ParsedImport[Values], context: SaveContext) -> ImportResult:
    return _save_rows(parsed, context, LOSS, Gap.Kind.LOSSES, partial(actions.replace_losses, **parsed.dates._asdict()))


def save_book(parsed: ParsedImport[Any], context: SaveContext) -> ImportResult:
    _fill_product_codes(parsed.records, context.product or DEFAULT_PRODUCT)
    has_locations = bool(parsed.layout) and "locations" in parsed.records[0]
    policy_numbers = [document["policy"]["policyNo"] for document in parsed.records] if has_locations else []
    saved = actions.save_policies(
        actor=context.actor,
        documents=_consume_records(parsed.records, context.progress),
        merge=bool(parsed.layout),  # A table has only some fields, so the others are kept.
        team=context.team or None,
        from_file=True,
    )
    _record_gaps(context.actor, policy_numbers, parsed.gaps, same_rows=not (saved.created or saved.updated))
    counts: PolicyCounts = {"created": saved.created, "updated": saved.updated, "unchanged": saved.unchanged}
    return {"changed": bool(saved.created or saved.updated), "policies": counts, "ignored": sorted(saved.ignored)}


def _fill_product_codes(documents: list[object], default_product: str) -> None:
    """Set each missing product code in `documents` to that of the stored policy, or else to `default_product`."""
    parts = [
        document["policy"]
        for document in documents
        if isinstance(document, dict) and isinstance(document.get("policy"), dict)
    ]
    for batch in iter_batches([part for part in parts if not part.get("productCode") and not part.get("product_code")]):
        policy_numbers = [
            number for part in batch if isinstance(number := part.get("policyNo"), str) and number.isprintable()
        ]
        products = dict(Policy.objects.filter(policy_no__in=policy_numbers).values_list("policy_no", "product_code"))
        for part in batch:
            part["productCode"] = products.get(str(part.get("policyNo")), default_product)


def _record_gaps(actor: User, policy_numbers: list[str], gaps: list[GapValues], *, same_rows: bool) -> None:
    """Record `gaps` on every policy in `policy_numbers`, since a file's gap cannot be attributed to one account."""
    if len(policy_numbers) > 1:
        gaps = [{"message": gap["message"], "cell": gap["cell"]} for gap in gaps]
    for batch in iter_batches(policy_numbers):
        policies = Policy.objects.filter(policy_no__in=batch)
        for policy in policies if gaps else policies.filter(gaps__kind=Gap.Kind.LOCATIONS).distinct():
            replace_gaps(actor, policy, Gap.Kind.LOCATIONS, gaps, same_rows=same_rows)


def save_hazards(parsed: ParsedImport[Values], context: SaveContext) -> ImportResult:
    ratings, zones = _consume_records(parsed.records, context.progress), parsed.zones
    return {
        "ratings": actions.save_hazards(actor=context.actor, rows=ratings) if parsed.records else 0,
        "postcodeZones": actions.save_postcode_zones(actor=context.actor, rows=zones, replace=True) if zones else 0,
    }


def save_rates(parsed: ParsedImport[Values], context: SaveContext) -> ImportResult:
    return {"rates": actions.save_rates(actor=context.actor, rows=_consume_records(parsed.records, context.progress))}
