"""Per-location facts.

A schedule's rows are stored once, when it is written. An evaluation stores only a small `ScheduleEnrichment` (exchange
rates, zones and hazard ratings), so a new rate does not duplicate a large schedule.
"""

from collections.abc import Mapping
from decimal import Decimal
from typing import TypedDict, cast

from underwriting.book import snapshots
from underwriting.book.classification import classify_construction, classify_occupancy
from underwriting.book.hazards import list_location_keys
from underwriting.book.rates import AppliedRate, apply_rate
from underwriting.book.registry import Kind, list_copied_fields
from underwriting.book.rows import Row
from underwriting.book.summaries import (
    SQFT_PER_SQM,
    LocationValues,
    compute_location_value,
    compute_value_per_area,
    convert_to_per_sqft,
    decode_schedule,
    get_location_key,
    list_coverage_values,
    round_decimal,
)
from underwriting.facts.context import FactContext, drop_none_values
from underwriting.facts.disaster import get_manual_ratings, rate_location
from underwriting.facts.exposure import COVERAGE_FACTS
from underwriting.facts.types import LocationFacts
from underwriting.geo.keys import LocationKey

_COPIED_FIELDS = {field.name: field.key for field in list_copied_fields("location") if field.kind is not Kind.MONEY}
_COPIED_AMOUNTS = {field.name: field.key for field in list_copied_fields("location") if field.kind is Kind.MONEY}


class ScheduleEnrichment(TypedDict):
    """The data that an evaluation adds to a schedule's rows. It is stored as a snapshot, so its key order is fixed."""

    rows: str  # The hash of the snapshot that holds the rows
    currency: str
    rates: dict[str, AppliedRate | None]
    profiles: list[tuple[str, tuple[tuple[str, str], ...]]]  # A zone, and a rating for each peril
    places: list[int]


def build_schedule_enrichment(row: Row, context: FactContext) -> ScheduleEnrichment:
    """Return the enrichment of `row`'s schedule.

    Manual ratings apply where the hazard tables do not rate a location.
    """
    hazard_lookup, manual_ratings = context.hazard_lookup, get_manual_ratings(row, context)
    profiles: dict[tuple[str, tuple[tuple[str, str], ...]], int] = {}
    profile_indexes = []
    for location_key in list_location_keys(row):
        ratings = rate_location(row, location_key, manual_ratings, context)
        zone = next(iter(hazard_lookup.zones[location_key]), "")
        profile_indexes.append(profiles.setdefault((zone, tuple(sorted(ratings.items()))), len(profiles)))
    return {
        "rows": row.locations_sha256 or "",
        "currency": context.currency,
        "rates": {
            currency: context.rates.get_rate(currency) for currency in decode_schedule(row.schedule or "").values
        },
        "profiles": list(profiles),
        "places": profile_indexes,  # A profile index per location key, in order of first occurrence
    }


def read_locations(enrichment: ScheduleEnrichment, preloaded: Mapping[str, bytes] | None = None) -> list[LocationFacts]:
    profiles = [(zone, dict(ratings)) for zone, ratings in enrichment["profiles"]]
    key_indexes: dict[LocationKey, int] = {}
    locations = []
    for location in snapshots.load_snapshot(enrichment["rows"], preloaded):
        zone, hazard = profiles[
            enrichment["places"][key_indexes.setdefault(get_location_key(location), len(key_indexes))]
        ]
        facts = {fact_key: location[name] for name, fact_key in _COPIED_FIELDS.items() if name in location}
        facts |= drop_none_values(
            {
                "zone": location.get("zone") or zone or None,
                "hazard": hazard,
                "constructionClass": classify_construction(location.get("construction", "")),
                "occupancyClass": classify_occupancy(location.get("occupancy", "")),
            }
        )
        locations.append(cast("LocationFacts", facts | _derive_value_facts(location, enrichment)))
    return locations


def _derive_value_facts(location: LocationValues, enrichment: ScheduleEnrichment) -> dict[str, Decimal]:
    total = compute_location_value(location)
    coverages = list_coverage_values(location, total)
    unit_value = compute_value_per_area(location, coverages[0], total)
    sqft_value = convert_to_per_sqft(unit_value, location.get("area_unit"))
    amounts = drop_none_values({"totalValue": total, **dict(zip(COVERAGE_FACTS, coverages, strict=True))})
    for name, key in _COPIED_AMOUNTS.items():
        if isinstance(amount := location.get(name), int | Decimal):
            amounts[key] = Decimal(amount)
    ratios = drop_none_values(
        {
            "valuePerArea": unit_value,
            "valuePerSqFt": sqft_value,
            "valuePerSqM": sqft_value and sqft_value * SQFT_PER_SQM,
        }
    )
    currency = location["currency"]
    if currency == enrichment["currency"]:
        return amounts | {name: round_decimal(ratio) for name, ratio in ratios.items()}
    rate = enrichment["rates"][currency]
    return {name: apply_rate(value, currency, rate) for name, value in (amounts | ratios).items()} if rate else {}


def load_locations(schedule_sha256: str | None) -> list[LocationFacts]:
    """Return the location facts stored under `schedule_sha256`, as of the evaluation that stored them."""
    return read_locations(snapshots.load_snapshot(schedule_sha256)) if schedule_sha256 else []
