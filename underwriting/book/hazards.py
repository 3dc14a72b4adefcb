"""Lookup of location keys in the hazard and postcode tables."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta
from enum import IntFlag
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from django.conf import settings
from django.db import connection

from underwriting.book.summaries import decode_location_amounts
from underwriting.book.table_edits import TableEdits, exclude_edits
from underwriting.book.vocabulary import KNOWN_RATINGS, AreaKind, Rating
from underwriting.geo.keys import LocationKey, build_area_key, build_county_key
from underwriting.geo.normalization import (
    can_be_same_country,
    compare_states,
    list_county_spellings,
    list_county_splits,
    normalize_location_key,
    normalize_zone,
    parse_postcode,
)
from underwriting.geo.placeholders import drop_placeholder

if TYPE_CHECKING:
    from underwriting.book.rows import Row

SEVERITY = {rating: rank for rank, rating in enumerate(KNOWN_RATINGS)}
SEVERE_RATINGS = frozenset({Rating.RED.value, Rating.EXTREME.value})
MAX_CACHED_LOCATION_KEYS = 50_000


class LookupKey(IntFlag):
    """The kinds of key of a location or a table row. They can be compared only if they have a kind in common."""

    ZONE = 1
    COUNTY_NAME = 2
    COUNTY_CODE = 4
    POSTCODE = 8


_ROW_MASKS = (*(kind.value for kind in LookupKey), (LookupKey.COUNTY_NAME | LookupKey.COUNTY_CODE).value)
_ROW_MASK = f"""CASE kind
    WHEN '{AreaKind.ZONE}' THEN {LookupKey.ZONE} WHEN '{AreaKind.POSTCODE}' THEN {LookupKey.POSTCODE}
    ELSE (name_key <> '')::int * {LookupKey.COUNTY_NAME} + (key <> name_key)::int * {LookupKey.COUNTY_CODE} END"""
_LATEST_RATINGS = """
    (SELECT DISTINCT ON (kind, key, country, state, peril)
            NULL::int, kind, key, name_key, state, state_name, country, peril, rating, data_date
     FROM book_hazardrating WHERE (key = ANY(%(keys)s) OR name_key = ANY(%(name_keys)s)) AND data_date <= %(latest)s
     ORDER BY kind, key, country, state, peril, data_date DESC)"""
_LATEST_SEVERE_RATINGS = f"""
    SELECT DISTINCT {_ROW_MASK}, '', '', '', state, state_name, country, peril, rating, %(latest)s::date
    FROM book_hazardrating r
    WHERE rating = ANY(%(severe)s) AND {_ROW_MASK} = ANY(%(masks)s) AND data_date <= %(latest)s AND NOT EXISTS (
        SELECT FROM book_hazardrating newer
        WHERE (newer.key, newer.kind, newer.country, newer.state, newer.peril)
              = (r.key, r.kind, r.country, r.state, r.peril)
          AND newer.data_date > r.data_date AND newer.data_date <= %(latest)s)"""


class DatedRating(NamedTuple):
    rating: str  # blank when the table's rating is too old to use
    data_date: date


class _RatingEntry(NamedTuple):
    kind: str
    key: str
    name_key: str
    state: str
    state_name: str
    country: str
    peril: str
    rating: str
    data_date: date


_RatingIndex = dict[tuple[str, str], list[_RatingEntry]]


def list_location_keys(row: Row) -> list[LocationKey]:
    """Where a risk is: at its locations or, with no schedule, in its typed zone, which may be blank."""
    if row.places:
        return [location_key for location_key, _ in decode_location_amounts(row.places)]
    return [get_zone_location_key(row.risk_zone)]


@lru_cache(maxsize=4096)
def get_zone_location_key(zone: str | None) -> LocationKey:
    return LocationKey(zone=build_area_key(drop_placeholder(zone)))


def has_lookup_key(location_key: LocationKey) -> bool:
    return bool(location_key.zone or location_key.county or parse_postcode(location_key).district)


def get_severity(rating: str | None) -> int:
    return SEVERITY.get(rating or "", -1)


def merge_worst(ratings: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Return the worst rating of each peril in `ratings`, which are pairs of peril and rating."""
    return dict(sorted(ratings, key=lambda pair: get_severity(pair[1])))


@lru_cache(maxsize=4096)
def _list_county_names(zone: str) -> tuple[str, ...]:
    """Return the keys of the county names that `zone` may spell, with or without a state after a comma."""
    name, comma, _state = zone.partition(",")
    names = [build_county_key(zone), build_county_key(name)] if comma else [build_county_key(zone)]
    return tuple(dict.fromkeys([*names, *(normalize_location_key(LocationKey(county=key)).county for key in names)]))


def _compare_entry_state(state: str, entry: _RatingEntry) -> bool | None:
    """Return whether `entry` applies in `state`, or None if their states cannot be compared."""
    comparisons = {compare_states(state, spelling) for spelling in (entry.state, entry.state_name) if spelling}
    if not comparisons or True in comparisons:
        return True
    return False if False in comparisons else None


class HazardLookup:
    """The zones and the ratings of each `LocationKey` as of `today`. Call `load` before looking up a key."""

    def __init__(self, today: date, ignored_edits: TableEdits | None = None) -> None:
        self._ignored_edits = ignored_edits
        self.today = today
        self.oldest_usable_date = today - timedelta(days=settings.HAZARD_MAX_AGE_DAYS)
        self.zones: dict[LocationKey, list[str]] = {}
        self.ratings: dict[LocationKey, dict[str, DatedRating]] = {}
        self.zone_names: dict[str, str] = {}  # The original spellings in the postcode table
        self._possible_ratings: dict[LocationKey, dict[str, str]] = {}
        # For locations with no zone of their own or of their policy
        self._unzoned_ratings: dict[LocationKey, dict[str, str]] = {}
        self._severe_entries: dict[int, list[_RatingEntry]] = {}  # By `LookupKey` bit mask
        self._severe_ratings: dict[tuple[int, str, str], dict[str, str]] = {}

    def load(self, rows: Iterable[Row]) -> None:
        if len(self.zones) > MAX_CACHED_LOCATION_KEYS:
            self.zones.clear()
            self.ratings.clear()
            self._possible_ratings.clear()
            self._unzoned_ratings.clear()
        location_keys: set[LocationKey] = set()
        unzoned: set[LocationKey] = set()
        for row in {(row.risk_zone, row.places): row for row in rows}.values():
            if (risk_zone_key := get_zone_location_key(row.risk_zone)).zone:
                location_keys.update(list_location_keys(row), [risk_zone_key])
            else:
                unzoned.update(list_location_keys(row))
        location_keys = {location_key for location_key in location_keys | unzoned if location_key not in self.zones}
        unzoned = {
            location_key
            for location_key in unzoned
            if not location_key.zone and location_key not in self._unzoned_ratings
        }
        if location_keys:
            self._load_zones(location_keys)
        own_masks = {location_key: self._get_key_mask(location_key) for location_key in unzoned}
        masks = {mask for own_mask in set(own_masks.values()) for mask in _ROW_MASKS if not mask & own_mask}
        masks -= self._severe_entries.keys()
        if location_keys or masks:
            self._load_ratings(location_keys, masks)
        for location_key, own_mask in own_masks.items():
            self._unzoned_ratings[location_key] = self._find_unzoned_ratings(location_key, own_mask)

    def is_unlisted_zone(self, location_key: LocationKey) -> bool:
        """Return whether `location_key` has a zone to which no table row applies or may apply."""
        return bool(location_key.zone) and not (self.ratings[location_key] or self._possible_ratings.get(location_key))

    def get_possible_ratings(self, location_key: LocationKey, risk_zone: str | None) -> dict[str, str]:
        """Return the worst ratings of the areas that may contain `location_key` but could not be compared with it."""
        if location_key.zone or get_zone_location_key(risk_zone).zone:
            return self._possible_ratings.get(location_key, {})
        return self._unzoned_ratings[location_key]

    def _get_key_mask(self, location_key: LocationKey) -> int:
        mask = LookupKey.POSTCODE.value if parse_postcode(location_key).district else 0
        if location_key.county:
            mask |= (
                LookupKey.COUNTY_CODE if any(map(str.isdigit, location_key.county)) else LookupKey.COUNTY_NAME
            ).value
        for zone in self.zones[location_key]:  # Postcode tables use county codes as zones.
            mask |= LookupKey.ZONE.value | (LookupKey.COUNTY_CODE.value if zone.isdigit() else 0)
        return mask

    def _find_unzoned_ratings(self, location_key: LocationKey, own_mask: int) -> dict[str, str]:
        """Return the possible ratings of `location_key`, plus those of severe rows that share no bit with `own_mask`.

        A peril for which the tables rate `location_key` has been looked up, so the severe rows do not apply to it.
        """
        if (key := (own_mask, location_key.state, location_key.country)) not in self._severe_ratings:
            self._severe_ratings[key] = merge_worst(
                (entry.peril, entry.rating)
                for mask in _ROW_MASKS
                if not mask & own_mask
                for entry in self._severe_entries[mask]
                if can_be_same_country(entry.country, location_key.country)
                and _compare_entry_state(location_key.state, entry) is not False
            )
        rated_perils = {peril for peril, reading in self.ratings[location_key].items() if reading.rating}
        severe = [(peril, rating) for peril, rating in self._severe_ratings[key].items() if peril not in rated_perils]
        return merge_worst([*severe, *self._possible_ratings.get(location_key, {}).items()])

    def _load_zones(self, location_keys: set[LocationKey]) -> None:
        zones_by_postcode = defaultdict(list)
        postcodes = {location_key: parse_postcode(location_key) for location_key in location_keys}
        if keys := {key for postcode in postcodes.values() for key in (*postcode.spellings, postcode.district) if key}:
            with connection.cursor() as cursor:
                sql = "SELECT key, country, zone FROM book_postcodezone WHERE key = ANY(%s) ORDER BY zone"
                cursor.execute(exclude_edits(sql, self._ignored_edits), [list(keys)])
                for key, country, zone in cursor.fetchall():
                    zones_by_postcode[key].append((country, build_area_key(zone)))
                    self.zone_names[build_area_key(zone)] = zone
        for location_key, postcode in postcodes.items():
            exact_zones, district_zones = (
                [
                    zone
                    for key in group
                    for code, zone in zones_by_postcode.get(key, ())
                    if can_be_same_country(code, location_key.country)
                ]
                for group in (postcode.spellings, [postcode.district])
            )
            self.zones[location_key] = list(
                dict.fromkeys(filter(None, [location_key.zone, *(exact_zones or district_zones)]))
            )

    def _load_ratings(self, location_keys: set[LocationKey], severe_masks: set[int]) -> None:
        """Read the ratings of `location_keys`, and the severe rows with `severe_masks`, in one statement."""
        keys: set[str] = set()
        name_keys: set[str] = set()
        for location_key in location_keys:
            district, unit, spellings = parse_postcode(location_key)
            keys.update(self.zones[location_key], spellings, (location_key.county, district, district + unit[:1]))
            name_keys.update(map(normalize_zone, self.zones[location_key]))
            name_keys.update((location_key.county, *_list_county_names(location_key.zone), "" if unit else district))
            name_keys.update(name for name, _state in list_county_splits(location_key.county))
            name_keys.update(
                name for name, _has_state in list_county_spellings(location_key.county, location_key.state)
            )
        by_key: _RatingIndex = defaultdict(list)
        by_name: _RatingIndex = defaultdict(list)
        self._severe_entries |= {mask: [] for mask in severe_masks}
        sql = f"{_LATEST_RATINGS} UNION ALL {_LATEST_SEVERE_RATINGS}" if severe_masks else _LATEST_RATINGS
        parameters: dict[str, Any] = {
            "keys": list(keys - {""}),
            "name_keys": list(name_keys - {""}),
            "latest": self.today + timedelta(days=1),
            "severe": list(SEVERE_RATINGS),
            "masks": list(severe_masks),
        }
        with connection.cursor() as cursor:
            cursor.execute(exclude_edits(sql, self._ignored_edits), parameters)
            for severe_mask, *columns in cursor.fetchall():
                entry = _RatingEntry._make(columns)
                if severe_mask:
                    self._severe_entries[severe_mask].append(entry)
                    continue
                by_key[entry.kind, entry.key].append(entry)
                by_name[entry.kind, entry.name_key].append(entry)
        for location_key in location_keys:
            matches, candidates = self._match_entries(location_key, by_key, by_name) if by_key else ([], [])
            self.ratings[location_key] = self._select_worst_ratings(matches)
            if candidates:
                dated_ratings = self._select_worst_ratings(candidates).items()
                self._possible_ratings[location_key] = {
                    peril: dated_rating.rating for peril, dated_rating in dated_ratings if dated_rating.rating
                }

    def _match_entries(
        self, location_key: LocationKey, by_key: _RatingIndex, by_name: _RatingIndex
    ) -> tuple[list[_RatingEntry], list[_RatingEntry]]:
        """Return the entries whose areas contain `location_key`, and those whose areas may contain it."""

        def find_entries(index: _RatingIndex, kind: str, key: str) -> list[_RatingEntry]:
            entries = index.get((kind, key), ()) if key else ()
            return [entry for entry in entries if can_be_same_country(entry.country, location_key.country)]

        matches: list[_RatingEntry] = []
        candidates: list[_RatingEntry] = []
        for zone in self.zones[location_key]:
            matches += find_entries(by_name, AreaKind.ZONE, normalize_zone(zone))
            # A zone may be a county's code, as in tables that map postcodes to counties.
            matches += [entry for entry in find_entries(by_key, AreaKind.COUNTY, zone) if entry.key != entry.name_key]
        if not matches:  # The zone may have been typed as a postcode or as a county's name.
            candidates += find_entries(by_key, AreaKind.POSTCODE, location_key.zone)
            for name in _list_county_names(location_key.zone):
                candidates += find_entries(by_name, AreaKind.COUNTY, name)

        matches += [
            entry for entry in find_entries(by_key, AreaKind.COUNTY, location_key.county) if entry.key != entry.name_key
        ]
        is_county_known = any(entry.kind == AreaKind.COUNTY for entry in matches)
        for name, has_state in list_county_spellings(location_key.county, location_key.state):
            for entry in find_entries(by_name, AreaKind.COUNTY, name):  # County names repeat from state to state.
                is_same_state = has_state or _compare_entry_state(location_key.state, entry)
                if is_same_state:
                    matches.append(entry)
                elif is_same_state is None and not is_county_known:
                    candidates.append(entry)
        if not any(entry.kind == AreaKind.COUNTY for entry in matches):
            for name, state in list_county_splits(location_key.county):
                candidates += [
                    entry
                    for entry in find_entries(by_name, AreaKind.COUNTY, name)
                    if _compare_entry_state(state, entry)
                ]

        district, unit, spellings = parse_postcode(location_key)
        for key in {*spellings, district}:
            matches += find_entries(by_key, AreaKind.POSTCODE, key)
        if unit:  # A sector, such as LE13 0
            sectors = find_entries(by_key, AreaKind.POSTCODE, district + unit[:1])
            matches += [entry for entry in sectors if entry.name_key == district]
        else:
            candidates += [
                entry for entry in find_entries(by_name, AreaKind.POSTCODE, district) if entry.key != district
            ]
        return matches, candidates

    def _select_worst_ratings(self, entries: Iterable[_RatingEntry]) -> dict[str, DatedRating]:
        ratings_by_peril: dict[str, list[DatedRating]] = defaultdict(list)
        for entry in entries:
            if entry.rating in SEVERITY:
                is_usable = entry.data_date >= self.oldest_usable_date or entry.rating in SEVERE_RATINGS
                ratings_by_peril[entry.peril].append(DatedRating(entry.rating if is_usable else "", entry.data_date))
        return {
            peril: max(
                dated_ratings, key=lambda dated_rating: (SEVERITY.get(dated_rating.rating, -1), dated_rating.data_date)
            )
            for peril, dated_ratings in ratings_by_peril.items()
        }
