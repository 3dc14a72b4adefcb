"""Comparison of postcodes, zones, states and countries across spellings.

The inputs are `LocationKey` fields. Sealed evaluations depend on how `build_location_key` groups locations, so
spellings are reconciled here, at lookup time.
"""

import gettext
import re
from collections import defaultdict
from functools import cache, lru_cache
from typing import NamedTuple

import pycountry

from underwriting.geo.keys import LocationKey, build_area_key, build_county_key, build_location_key
from underwriting.geo.placeholders import drop_placeholder

_PUNCTUATION = re.compile(r"[\W_]+")
_ZONE_PUNCTUATION = re.compile(r"(?<=\D)[\W_]+|(?<=\d)[\W_]+(?!\d)")
# Formats that can be split into district and unit without a separator, with the countries that use them.
_POSTCODE_FORMATS = (
    (re.compile(r"([A-Z]{1,2}\d[A-Z\d]?)(\d[A-Z]{2})"), ()),  # United Kingdom
    (re.compile(r"([A-Z]\d[A-Z])(\d[A-Z]\d)"), ()),  # Canada
    (re.compile(r"(\d{4})([A-Z]{2})"), ()),  # Netherlands
    (re.compile(r"([A-Z]\d[\dW])([A-Z][A-Z\d]{3})"), ()),  # Ireland
    (re.compile(r"(\d{1,3})(\d{4})"), ("JP",)),
    (re.compile(r"(\d{2,5})(\d{3})"), ("BR", "PT", "PL", "SE")),
    (re.compile(r"(\d{3,5})(\d{4})"), ()),  # ZIP+4, which may have lost its leading zeros
    (re.compile(r"[A-Z]{1,2}(\d{4,5})(\d{4})?"), ()),  # After a state or country code
)
_CHINESE_DIVISION_SUFFIX = re.compile(r"(省|市|特别行政区|(壮族|回族|维吾尔)?自治区)$")
_STATE_AFTER_COUNTY = re.compile(r"(?:[,，(（/]|\s-\s)([^,，(（/]+)$|[\s-]([A-Za-z]{2})\W*$")
_COUNTY_WORDS = re.compile(r"^(COUNTY|PARISH|BOROUGH)OF(?=.)|(?<=.)(COUNTY|CNTY|PARISH)$")
_STATE_DELIMITER = ","
# Resolves a state name that several countries use, if the location names no country.
_PREFERRED_COUNTRIES = ("US", "CN", "CA", "AU")


class Postcode(NamedTuple):
    district: str  # LE13 of LE13 0HL; 10001 of 10001-1234
    unit: str  # Empty if only the district is given
    spellings: tuple[str, ...]  # The keys under which a table may store the whole postcode


@lru_cache(maxsize=65_536)
def parse_postcode(location_key: LocationKey) -> Postcode:
    """Split `location_key.postcode`. Text without a digit, such as "TBD", is not a postcode and yields empty fields."""
    compact = _PUNCTUATION.sub("", re.sub(r"\.0+$", "", location_key.postcode))
    if not any(map(str.isdigit, compact)):
        return Postcode("", "", ())
    district, unit = compact, ""
    if location_key.district != location_key.postcode and any(map(str.isdigit, location_key.district)):
        district = _PUNCTUATION.sub("", location_key.district)
        unit = compact.lstrip("0").removeprefix(district.lstrip("0"))
    else:
        for pattern, countries in _POSTCODE_FORMATS:
            if (not countries or location_key.country in countries) and (match := pattern.fullmatch(compact)):
                district, unit = match[1], match[2] or ""
                break
    district = build_area_key(district)
    joined = (district + unit, f"{district}-{unit}", f"{district.zfill(5)}-{unit}") if unit else (district,)
    return Postcode(district, unit, tuple(dict.fromkeys((location_key.postcode, *joined))))


def normalize_zone(key: str) -> str:
    """Remove punctuation from the zone `key`, except between digits: zone 1.1 is not zone 11."""
    return _ZONE_PUNCTUATION.sub("", key)  # A prefix, as in #10001, is kept.


def delimit_state(location_key: LocationKey, county: str) -> LocationKey:
    """Return `location_key` with a delimiter in its county key if `county` has a qualifier, as in "Monroe, FL".

    Only the text shows where the name ends. Distinct keys stay distinct, and `normalize_location_key` splits the key.
    """
    match = _STATE_AFTER_COUNTY.search(drop_placeholder(county))
    state = build_county_key(match[1] or match[2]) if match else ""
    name = location_key.county.removesuffix(state)
    if name and name != location_key.county and match and (match[1] or _find_state_codes(state)):
        return location_key._replace(county=name + _STATE_DELIMITER + state)
    return location_key


@lru_cache(maxsize=65_536)
def normalize_location_key(location_key: LocationKey) -> LocationKey:
    """Return the stored `location_key` without placeholders, and with a state in its county key moved to `state`."""
    county, _, county_state = location_key.county.partition(_STATE_DELIMITER)
    has_postcode = bool(location_key.postcode.strip("0-"))
    return LocationKey(
        drop_placeholder(location_key.zone),
        drop_placeholder(_COUNTY_WORDS.sub("", county)),
        drop_placeholder(county_state) or drop_placeholder(location_key.state),
        location_key.postcode if has_postcode else "",
        location_key.district if has_postcode else "",
        location_key.country,
    )


@lru_cache(maxsize=65_536)
def list_county_spellings(county: str, state: str) -> tuple[tuple[str, bool], ...]:
    """Return the keys under which a table may name the normalized `county`, each with whether it includes `state`."""
    if not county:
        return ()
    names = [prefix + county for prefix in ("", "COUNTYOF", "PARISHOF", "BOROUGHOF")]
    names += [county + suffix for suffix in ("COUNTY", "CNTY", "PARISH")]
    states = dict.fromkeys(("", build_county_key(state), get_state_code(state, "")))
    return tuple((name + suffix, bool(suffix)) for suffix in states for name in names)


@lru_cache(maxsize=65_536)
def list_county_splits(key: str) -> tuple[tuple[str, str], ...]:
    """Return each county name and state that the undelimited `key` may consist of: MONROEFL may be MONROE in FL."""
    key = re.sub(r"(USA|UNITEDSTATES)$", "", key)
    splits = [(key[:index], key[index:]) for index in range(2, len(key) - 1)]
    subdivisions = _load_subdivisions() if splits else {}
    return tuple(
        (name, state)
        for text, state in (*splits, *((second, first) for first, second in splits))
        if state in subdivisions
        for name in dict.fromkeys((text, re.sub(r"(COUNTY|CNTY|CO|PARISH|BOROUGH)$", "", text)))
    )


def build_name_key(kind: str, code: str, name: str, country: str) -> str:
    """Return a hazard rating's secondary key: a county's name, a postcode's district, or a normalized zone."""
    if kind == "COUNTY":
        return build_county_key(name)
    if kind == "POSTCODE":
        return parse_postcode(build_location_key("", "", "", code or name, country)).district
    return normalize_zone(build_area_key(code or name))


@lru_cache(maxsize=4096)
def can_be_same_country(first: str, second: str) -> bool:
    """Return False only for two different ISO 3166 codes."""
    return first == second or not all(code and pycountry.countries.get(alpha_2=code) for code in (first, second))


@cache
def _load_subdivisions() -> dict[str, dict[str, str]]:
    """Map each spelling of an ISO 3166-2 subdivision to its code in each country that has it."""
    chinese_translation = gettext.translation("iso3166-2", pycountry.LOCALES_DIR, ["zh_CN"], fallback=True)
    subdivisions: dict[str, dict[str, str]] = defaultdict(dict)
    for subdivision in pycountry.subdivisions:
        country, _, code = subdivision.code.partition("-")
        translated = chinese_translation.gettext(subdivision.name)
        spellings = [subdivision.name, translated, _CHINESE_DIVISION_SUFFIX.sub("", translated)]
        if code.isalpha():  # Numeric codes collide with national schemes such as FIPS.
            spellings += [code, subdivision.code]
        if country == "CN":  # "Guangdong Sheng"
            spellings.append(subdivision.name.split()[0])
        for spelling in spellings:
            subdivisions[build_county_key(spelling)][country] = code
    return dict(subdivisions)


def _find_state_codes(state: str) -> dict[str, str]:
    return _load_subdivisions().get(build_county_key(state), {}) if state else {}


@lru_cache(maxsize=4096)
def get_state_code(state: str, country: str) -> str:
    """Return the ISO 3166-2 code of `state` without its country prefix, or "" if it is not recognized."""
    codes = _find_state_codes(state)
    return next((codes[candidate] for candidate in (country, *_PREFERRED_COUNTRIES, *codes) if candidate in codes), "")


@lru_cache(maxsize=4096)
def compare_states(first: str, second: str) -> bool | None:
    """Return whether two spellings name the same state, or None if they cannot be compared."""
    if first and first == second:
        return True
    first_codes, second_codes = _find_state_codes(first), _find_state_codes(second)
    countries = first_codes.keys() & second_codes.keys()
    return any(first_codes[country] == second_codes[country] for country in countries) if countries else None
