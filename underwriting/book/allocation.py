"""Allocation of a risk's value to zones. The same allocation is used for a new risk and for bound business."""

import re
from collections import defaultdict
from collections.abc import Collection
from datetime import date
from decimal import Decimal
from enum import IntFlag
from functools import lru_cache
from typing import TYPE_CHECKING

from underwriting.book.hazards import HazardLookup
from underwriting.book.models import Location
from underwriting.book.rates import Rates
from underwriting.book.succession import is_successor_period
from underwriting.book.summaries import ROUNDING_TOLERANCE, ZERO, Amounts, add_optional, decode_location_amounts
from underwriting.geo.keys import LocationKey, build_area_key, build_insured_key, build_location_key
from underwriting.geo.normalization import (
    delimit_state,
    get_state_code,
    normalize_location_key,
    normalize_zone,
    parse_postcode,
)
from underwriting.geo.placeholders import drop_placeholder

if TYPE_CHECKING:
    from underwriting.book.rows import Row

POSTCODE_PREFIX = "#"  # A postcode is also a zone, and can have the same digits as a county code.
ANY_ZONE = "*"  # The zone of value that cannot be allocated to any other
MAX_MODEST_EXCESS = Decimal("0.1")  # As a fraction of the quoted or stated value


class KeyKind(IntFlag):
    """The kinds of key that a location has. Two locations can be compared only if they have a kind in common."""

    ZONE = 1
    COUNTY = 2
    COUNTY_WITHOUT_STATE = 4
    POSTCODE = 8
    POSTCODE_DISTRICT = 16


# Value by zone, and by the `KeyKind` bit mask of the locations that have that value.
Allocation = dict[str, dict[int, Amounts]]


def get_period(row: Row) -> tuple[date, date]:
    """Return the start and end dates of `row`. An unknown date is unbounded, so that the period overlaps others."""
    return row.start_date or date.min, row.end_date or date.max


def is_same_insured_renewal(row: Row) -> bool:
    """Return whether `row.renewal_of_id` refers to a policy of the same named insured."""
    if not (row.renewal_of_id and row.expiring_insured_key):
        return False
    return row.expiring_insured_key == build_insured_key(row.insured_name or "")


def succeeds_expiring(row: Row) -> bool:
    """Return whether `row` replaces the policy `row.renewal_of_id`, and is not concurrent with it."""
    periods = row.start_date, row.end_date, row.expiring_start_date, row.expiring_end_date
    return is_successor_period(*periods) and is_same_insured_renewal(row)


def _get_county_zone(location_key: LocationKey) -> tuple[str, KeyKind]:
    if not location_key.county or location_key.county.isdigit():  # Postcode tables use county codes as zones.
        return location_key.county, KeyKind.ZONE
    if state := get_state_code(location_key.state, location_key.country):
        return f"{location_key.county}, {state}", KeyKind.COUNTY
    return location_key.county, KeyKind.COUNTY_WITHOUT_STATE


def _get_postcode_zone(location_key: LocationKey) -> tuple[str, KeyKind]:
    district, unit, _spellings = parse_postcode(location_key)
    if district.isdigit():
        return POSTCODE_PREFIX + district, KeyKind.POSTCODE
    return district and POSTCODE_PREFIX + district + unit, KeyKind.POSTCODE if unit else KeyKind.POSTCODE_DISTRICT


@lru_cache(maxsize=65_536)
def _find_zones(
    location_key: LocationKey, mapped_zones: tuple[str, ...], typed_zone: str
) -> tuple[tuple[str, ...], int]:
    """Return the zones that contain `location_key`, and its `KeyKind` bit mask."""
    named_zones = [(zone, KeyKind.ZONE) for zone in (*mapped_zones, "" if location_key.zone else typed_zone)]
    kinds = {
        zone: kind
        for zone, kind in (_get_county_zone(location_key), *named_zones, _get_postcode_zone(location_key))
        if zone
    }
    return tuple(kinds) or (ANY_ZONE,), sum({kind.value for kind in kinds.values()})


def collect_zone_names(rows: Collection[Row], hazard_lookup: HazardLookup) -> dict[str, str]:
    """Return the original spelling of each zone of `rows`, by key. A key has no spaces, case or leading zeros."""
    names = hazard_lookup.zone_names | {build_area_key(row.risk_zone): row.risk_zone for row in rows if row.risk_zone}
    locations = Location.objects.filter(policy__in=[row.id for row in rows if row.places])
    spellings = locations.values_list("zone", "county", "state", "postcode", "country").distinct()
    for zone, county, state, postcode, country in spellings:
        stored_key = build_location_key(zone, county, state, postcode, country)
        location_key = normalize_location_key(delimit_state(stored_key, county))
        county_zone, county_kind = _get_county_zone(location_key)
        names[location_key.zone] = zone
        names[county_zone] = f"{county}, {state}" if county_kind == KeyKind.COUNTY and state else county
        names[_get_postcode_zone(location_key)[0]] = (
            re.split(r"[\s-]", postcode)[0] if location_key.district.isdigit() else postcode
        )
    names.pop(ANY_ZONE, None)  # Typed as a placeholder
    return names


def add_amounts(totals: Amounts, amounts: Amounts) -> None:
    for currency, amount in amounts.items():
        totals[currency] = add_optional(totals.get(currency, ZERO), amount)


def _compute_excess(
    declared_value: Decimal, currency: str, scheduled: Amounts, rates: Rates
) -> tuple[str, Decimal, Decimal]:
    """Return a currency, `declared_value` in it, and its excess over `scheduled`.

    Values that cannot be converted are not subtracted.
    """
    if scheduled.keys() != {currency} and (converted := rates.convert(declared_value, currency)) is not None:
        values = (rates.convert(amount or ZERO, code) or ZERO for code, amount in scheduled.items())
        return rates.target, converted, converted - sum(values, ZERO)
    return currency, declared_value, declared_value - (scheduled.get(currency) or ZERO)


def _compute_unscheduled(row: Row, scheduled: Amounts, rates: Rates, desk_currency: str) -> tuple[Amounts, Decimal]:
    """Return the quoted or stated value beyond `scheduled`, and the greatest fraction of a figure that it is."""
    unscheduled: Amounts = {}
    fraction = ZERO
    for declared_value, code in ((row.sum_insured, row.currency), (row.stated_value, row.stated_currency)):
        if declared_value is not None:
            currency, total, excess = _compute_excess(declared_value, code or desk_currency, scheduled, rates)
            if excess > (unscheduled.get(currency) or ZERO):
                unscheduled[currency] = excess
                fraction = max(fraction, excess / total)
    return unscheduled, fraction


def allocate_value(row: Row, hazard_lookup: HazardLookup, rates: Rates, desk_currency: str) -> Allocation:
    """Return the value of `row` in each of its zones. `hazard_lookup` must have loaded `row`."""
    typed_zone = build_area_key(drop_placeholder(row.risk_zone))
    if not row.places:
        quoted: Amounts = {row.currency or desk_currency: row.sum_insured}
        return {typed_zone: {KeyKind.ZONE.value: quoted}} if typed_zone else {ANY_ZONE: {0: quoted}}

    allocation: Allocation = defaultdict(lambda: defaultdict(dict))
    scheduled: Amounts = {}
    common_zones: set[str] | None = None
    for location_key, amounts in decode_location_amounts(row.places):
        zones, key_kinds = _find_zones(location_key, tuple(hazard_lookup.zones[location_key]), typed_zone)
        common_zones = set(zones) if common_zones is None else common_zones.intersection(zones)
        for totals in (scheduled, *(allocation[zone][key_kinds] for zone in zones)):
            add_amounts(totals, amounts)

    unscheduled, fraction = _compute_unscheduled(row, scheduled, rates, desk_currency)
    if not unscheduled:
        return dict(allocation)
    confining_zones = (common_zones or set()) - {ANY_ZONE}
    if fraction <= (
        MAX_MODEST_EXCESS if confining_zones else ROUNDING_TOLERANCE
    ):  # Any of its zones may hold the excess.
        if typed_zone and fraction > ROUNDING_TOLERANCE:
            allocation.setdefault(typed_zone, {KeyKind.ZONE.value: {}})
        for by_kinds in allocation.values():
            add_amounts(next(iter(by_kinds.values())), unscheduled)
    elif zone := next(
        (key for key in sorted(confining_zones) if normalize_zone(key) == normalize_zone(typed_zone)), ""
    ):
        # The whole schedule agrees with the typed zone, which is the only key that the excess has.
        add_amounts(allocation[zone][KeyKind.ZONE.value], unscheduled)
    else:
        add_amounts(allocation[ANY_ZONE][0], unscheduled)
    return dict(allocation)
