"""All the facts of one policy, for an evaluation."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from typing import cast

import msgspec
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from underwriting.book import snapshots
from underwriting.book.documents.parsing import parse_part
from underwriting.book.documents.parts import get_part, replace_part
from underwriting.book.documents.schemas import ErrorCollector, Values, drop_blank_values
from underwriting.book.hazards import SEVERITY
from underwriting.book.models import Gap, Policy
from underwriting.book.rates import AppliedRate
from underwriting.book.registry import FIELDS, list_stored_fields
from underwriting.book.rows import Row, read_row
from underwriting.book.table_edits import TableEdits
from underwriting.facts.connectors import PART_BY_TOOL, SourceCall, SourceStatus, call_connectors
from underwriting.facts.context import FactContext
from underwriting.facts.derive import GROUP_DERIVERS, derive_facts, prefetch_reference_data
from underwriting.facts.schedule import build_schedule_enrichment
from underwriting.facts.types import OpenGap, PolicyFactGroups

NO_RECORD_REASONS = {
    "policy": _("The policy system has no record of this policy."),
    "quotation": _("There is no quotation on record."),
    "history": _("There is no loss run or loss history on record."),
    "survey": _("There is no survey on record."),
    "disaster": _("There is no hazard rating on record."),
}
SOURCE_FAILED_REASON = _("The system that holds this fact could not be read (%(code)s).")

_HAZARD_COLUMN_KEYS = frozenset(definition.key for definition in list_stored_fields("disaster"))


@dataclass(frozen=True, slots=True)
class FactSnapshot:
    facts: PolicyFactGroups
    calls: list[SourceCall]
    rates: list[AppliedRate]
    unknown_reasons: dict[str, str]  # By path or group; absent if a value was simply not provided
    gaps: list[OpenGap]
    schedule_sha256: str | None
    submission_sha256: str
    revision: int
    row: Row

    def get_unknown_reason(self, path: str) -> str | None:
        return self.unknown_reasons.get(path) or self.unknown_reasons.get(path.partition(".")[0])


def gather_facts(
    policy: Policy,
    *,
    currency: str,
    today: date,
    terms: Mapping[str, object] | None = None,
    answers: Mapping[str, SourceCall] | None = None,
    ignored_edits: TableEdits | None = None,
) -> FactSnapshot:
    """Return all the facts of `policy`. A failed source makes its facts unknown, and does not raise.

    `terms` overrides premium, deductible and sumInsured, in the quotation's currency. A caller inside a transaction
    passes `answers`, the result of an earlier `call_connectors`. The shared tables are read as if `ignored_edits` had
    not been made.
    """
    answers = call_connectors(policy) if answers is None else answers
    started_at, start_time = timezone.now(), time.perf_counter()
    row = read_row(policy.pk)
    duration_ms = (time.perf_counter() - start_time) * 1000
    for tool, call in answers.items():
        row = replace_part(row, PART_BY_TOOL[tool], call.values)
    parts = {part: get_part(row, part) for part in PART_BY_TOOL.values()}
    submission_sha256 = _hash_submission(parts, row)
    if terms:
        row = _apply_terms(row, terms)

    context = FactContext(currency=currency, today=today, ignored_edits=ignored_edits)
    prefetch_reference_data([row], GROUP_DERIVERS, context)
    facts = derive_facts(row, GROUP_DERIVERS, context)

    calls = []
    for tool, part in PART_BY_TOOL.items():
        if tool in answers:
            call = answers[tool]
            _clear_unavailable_facts(facts, part, call)
        else:
            values = _merge_derived_values(part, parts[part], facts)
            status = SourceStatus.NO_RECORD if values is None else SourceStatus.FOUND
            call = SourceCall(tool, status, started_at, duration_ms, values)
        if call.values is None:
            context.mark_unknown(
                part, SOURCE_FAILED_REASON if call.error_code else NO_RECORD_REASONS[part], code=call.error_code
            )
        calls.append(call)

    enrichment_snapshot = snapshots.pack_snapshot(build_schedule_enrichment(row, context)) if row.schedule else None
    snapshots.store_snapshots([enrichment_snapshot] if enrichment_snapshot else [])
    gaps = Gap.objects.filter(policy=row.id, state=Gap.State.OPEN).order_by("pk") if row.has_gaps else None
    return FactSnapshot(
        facts=facts,
        calls=calls,
        rates=list(context.rates.used_rates.values()),
        unknown_reasons={path: str(reason) % details for path, (reason, details) in context.unknown_reasons.items()},
        gaps=[] if gaps is None else list(gaps.values("id", "kind", "message", "cell")),
        schedule_sha256=enrichment_snapshot.sha256 if enrichment_snapshot else None,
        submission_sha256=submission_sha256,
        revision=row.revision,
        row=row,
    )


def _hash_submission(parts: Mapping[str, Values | None], row: Row) -> str:
    hash_inputs = [
        parts,
        row.renewal_of_id,
        row.locations_sha256,
        row.stated_value,
        row.stated_currency,
        row.losses_sha256,
    ]
    return hashlib.sha256(msgspec.json.encode(hash_inputs, order="sorted")).hexdigest()


def _apply_terms(row: Row, terms: Mapping[str, object]) -> Row:
    problems = ErrorCollector()
    overrides = drop_blank_values(parse_part("quotation", dict(terms), problems) or {})
    quotation = (get_part(row, "quotation") or {}) | overrides
    premium, sum_insured = (repriced := replace_part(row, "quotation", quotation)).premium, repriced.sum_insured
    if row.rate is not None and (premium, sum_insured) != (row.premium, row.sum_insured):
        # The quoted rate was based on the previous premium and sum insured.
        rate = premium / sum_insured if premium is not None and sum_insured and premium <= sum_insured else None
        quotation |= parse_part("quotation", {"rate": rate}, problems) or {}
    problems.raise_if_invalid()
    return replace_part(row, "quotation", drop_blank_values(quotation))


def _clear_unavailable_facts(facts: PolicyFactGroups, part: str, call: SourceCall) -> None:
    """Clear the facts of `part` if `call` has no values, so that a loss run or hazard table does not replace them."""
    groups = cast("dict[str, dict[str, object]]", facts)
    if call.values is None and part != "policy":
        groups[part] = {}
    if call.status == SourceStatus.FAILED:
        for definition in FIELDS.values():
            if part in definition.required_parts:
                groups[definition.group].pop(definition.key, None)


def _merge_derived_values(part: str, values: Values | None, facts: PolicyFactGroups) -> Values | None:
    """Return `values` as the rules see them, where a loss run or a hazard table takes precedence."""
    if part == "history" and facts["history"].get("itemised"):
        return cast("Values", {**facts["history"], "currency": facts["exposure"]["currency"]})
    if part == "disaster":
        group = facts["disaster"]
        ratings = {key: value for key, value in group.items() if key not in _HAZARD_COLUMN_KEYS and value in SEVERITY}
        if any((values or {}).get(peril) != rating for peril, rating in ratings.items()):
            return drop_blank_values({**(values or {}), **ratings, "data_date": group.get("dataDate")})
    return values
