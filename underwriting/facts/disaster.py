"""Hazard facts: the worst of the manually entered ratings and the hazard tables' ratings for each location."""

from datetime import date
from functools import lru_cache
from typing import cast

from django.utils.translation import gettext_lazy as _
from msgspec.json import decode

from underwriting.book.hazards import (
    SEVERE_RATINGS,
    SEVERITY,
    DatedRating,
    get_severity,
    get_zone_location_key,
    has_lookup_key,
    list_location_keys,
    merge_worst,
)
from underwriting.book.rows import Row
from underwriting.book.vocabulary import Rating
from underwriting.facts.context import FactContext
from underwriting.facts.part_copier import PartCopier, format_date
from underwriting.facts.types import DisasterFacts
from underwriting.geo.keys import LocationKey

type Ratings = dict[str, str]  # By peril

_COPIER = PartCopier("disaster")

STALE_REASON = _("The rating dates from %(date)s, which is too old to rely on.")
UNRATED_REASON = _("The hazard tables do not rate every location for this peril.")
LOWER_BOUND_REASON = _("A location is rated red, and another has no rating and may be worse.")
UNCONFIRMED_REASON = _("A location may lie in an area with a worse rating. Complete its zone, state or postcode.")


@lru_cache(maxsize=4096)
def _decode_known_ratings(ratings_json: str) -> Ratings:
    return {peril: rating for peril, rating in decode(ratings_json).items() if rating in SEVERITY}


def get_manual_ratings(row: Row, context: FactContext) -> Ratings:
    """Return the manually entered ratings, which apply to the whole risk.

    A stale rating is kept only if severe.
    """
    if not row.ratings:
        return {}
    ratings = _decode_known_ratings(row.ratings).copy()
    if row.data_date and row.data_date < context.hazard_lookup.oldest_usable_date:
        for peril in [peril for peril, rating in ratings.items() if rating not in SEVERE_RATINGS]:
            del ratings[peril]
            context.mark_unknown(f"disaster.{peril}", STALE_REASON, date=row.data_date)
    return ratings


def _get_zone_readings(row: Row, context: FactContext) -> dict[str, DatedRating]:
    location_key = get_zone_location_key(row.risk_zone)
    return context.hazard_lookup.ratings[location_key] if location_key.zone else {}


def rate_location(row: Row, location_key: LocationKey, manual_ratings: Ratings, context: FactContext) -> Ratings:
    """Return the ratings of one location, using `manual_ratings` for the perils that the tables do not rate there."""
    hazard_lookup = context.hazard_lookup
    ratings = manual_ratings | {
        peril: reading.rating for peril, reading in hazard_lookup.ratings[location_key].items() if reading.rating
    }
    if not location_key.zone:  # A location without a zone is in the policy's zone.
        for peril, (rating, _date) in _get_zone_readings(row, context).items():
            applies = peril in ratings or rating in SEVERE_RATINGS or not has_lookup_key(location_key)
            if applies and get_severity(rating) > get_severity(ratings.get(peril)):
                ratings[peril] = rating
    possible_ratings = hazard_lookup.get_possible_ratings(location_key, row.risk_zone)
    return {
        peril: rating
        for peril, rating in ratings.items()
        if rating in SEVERE_RATINGS or get_severity(possible_ratings.get(peril)) <= get_severity(rating)
    }


def derive_disaster_facts(row: Row, context: FactContext) -> DisasterFacts:
    facts, oldest_date = get_manual_ratings(row, context), row.data_date
    risk_zone_key = get_zone_location_key(row.risk_zone)
    if row.places or not context.hazard_lookup.is_unlisted_zone(risk_zone_key):
        oldest_date = _apply_hazard_tables(facts, row, risk_zone_key, context)
    group = _COPIER.copy(row, context, cast("DisasterFacts", facts))
    if not risk_zone_key.zone:
        group.pop("riskZone", None)  # A placeholder
    if oldest_date:
        group["dataDate"] = format_date(oldest_date)
        if (age_days := context.get_age_days(oldest_date)) is not None:
            group["ageDays"] = age_days
    return group


def _apply_hazard_tables(facts: Ratings, row: Row, risk_zone_key: LocationKey, context: FactContext) -> date | None:
    """Merge the tables' ratings into the manual ratings in `facts`, and return the date of the oldest rating."""
    oldest_date = row.data_date
    location_keys, zone_readings = list_location_keys(row), _get_zone_readings(row, context)
    location_readings = [
        context.hazard_lookup.ratings[location_key] if has_lookup_key(location_key) else zone_readings
        for location_key in location_keys
    ]
    if zone_readings or any(location_readings):
        has_manual_ratings = bool(facts)
        perils = sorted(set(zone_readings).union(*location_readings))
        oldest_table_date = min(
            _add_table_rating(facts, peril, location_readings, zone_readings.get(peril), context) for peril in perils
        )
        if not has_manual_ratings:
            oldest_date = oldest_table_date
        elif oldest_date:  # Undated manual ratings leave the age unknown, whatever the tables' dates.
            oldest_date = min(oldest_date, oldest_table_date)

    if risk_zone_key.zone and row.places:
        location_keys.append(risk_zone_key)
    possible_ratings = [
        pair
        for location_key in location_keys
        for pair in context.hazard_lookup.get_possible_ratings(location_key, row.risk_zone).items()
    ]
    if possible_ratings:
        _drop_unconfirmed(facts, merge_worst(possible_ratings), context)
    return oldest_date


def _drop_unconfirmed(facts: Ratings, possible_ratings: dict[str, str], context: FactContext) -> None:
    """Mark each rating in `facts` unknown, or a lower bound if severe, where `possible_ratings` has a worse one."""
    worse_ratings = {
        peril: rating for peril, rating in possible_ratings.items() if SEVERITY[rating] > get_severity(facts.get(peril))
    }
    for peril in worse_ratings:
        if facts.get(peril) not in SEVERE_RATINGS:
            facts.pop(peril, None)
        context.mark_unknown(f"disaster.{peril}", UNCONFIRMED_REASON)
    if severe_entries := [
        f"{peril}={rating}" for peril, rating in sorted(worse_ratings.items()) if rating in SEVERE_RATINGS
    ]:
        facts["unconfirmedRatings"] = ", ".join(severe_entries)


def _add_table_rating(
    facts: Ratings,
    peril: str,
    location_readings: list[dict[str, DatedRating]],
    zone_reading: DatedRating | None,
    context: FactContext,
) -> date:
    """Set the worst rating for `peril` in `facts`, and return the date of the oldest reading.

    `zone_reading`, from the policy's zone, can worsen the rating, but is no substitute for an unrated location's.
    """
    readings = [ratings[peril] for ratings in location_readings if peril in ratings]
    is_fully_rated = sum(bool(reading.rating) for reading in readings) == len(location_readings)
    readings += [zone_reading] if zone_reading else []
    oldest_date = min(reading.data_date for reading in readings)
    usable_ratings = [reading.rating for reading in readings if reading.rating]
    worst_rating = max([*usable_ratings, facts.get(peril, "")], key=get_severity)
    path = f"disaster.{peril}"
    if peril in facts or is_fully_rated or worst_rating == Rating.EXTREME:
        facts[peril] = worst_rating
        context.unknown_reasons.pop(path, None)  # Table ratings replace a stale manual rating.
    elif worst_rating == Rating.RED:  # Kept, so that rules on RED still match. The reason causes a referral.
        facts[peril] = worst_rating
        context.mark_unknown(path, LOWER_BOUND_REASON)
    else:
        context.mark_unknown(
            path, STALE_REASON if len(usable_ratings) < len(readings) else UNRATED_REASON, date=oldest_date
        )
    return oldest_date
