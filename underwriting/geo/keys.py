"""Normalized keys for comparing names, addresses and area codes across spellings."""

import re
import unicodedata
from typing import NamedTuple

_NOT_ALPHANUMERIC = re.compile(r"[\W_]+")
_LEGAL_FORM_SUFFIX = re.compile(
    r"(\b(CO|COMPANY|CORP|CORPORATION|INC|INCORPORATED|LLC|LLP|LTD|LIMITED|PLC|GMBH)\W*)+$|(股份)?有限(责任)?公司$",
    re.IGNORECASE,
)
_COUNTY_SUFFIX = re.compile(r"\s+(COUNTY|CO\.?|PARISH|BOROUGH)$")
_STREET_ABBREVIATIONS = {
    "STREET": "ST",
    "ROAD": "RD",
    "AVENUE": "AVE",
    "BOULEVARD": "BLVD",
    "DRIVE": "DR",
    "LANE": "LN",
}
_MAX_KEY_LENGTH = 500  # Longer Chinese text would not fit in an index.
_COUNTRIES = {"USA": "US", "UNITEDSTATES": "US", "UK": "GB", "UNITEDKINGDOM": "GB", "CHINA": "CN", "中国": "CN"}


class LocationKey(NamedTuple):
    """The normalized fields of a location that hazard lookup and accumulation use."""

    zone: str = ""
    county: str = ""
    state: str = ""
    postcode: str = ""
    district: str = ""
    country: str = ""


def _normalize_uppercase(text: str) -> str:
    return unicodedata.normalize("NFKC", text).upper().strip()


def build_area_key(code: str) -> str:
    """Return `code` in upper case, without whitespace or, if numeric, leading zeros, which spreadsheets drop."""
    key = "".join(_normalize_uppercase(code).split())
    return (key.lstrip("0") or key) if key.isdigit() else key


def build_county_key(county: str) -> str:
    name = re.sub(r"^SAINT(E?)\b", r"ST\1", _COUNTY_SUFFIX.sub("", _normalize_uppercase(county)))
    return build_area_key(_NOT_ALPHANUMERIC.sub("", unicodedata.normalize("NFD", name)))  # Also removes accents.


def build_country_key(country: str) -> str:
    """Return the two-letter code of `country`, or an empty string, which matches any country."""
    key = _NOT_ALPHANUMERIC.sub("", _normalize_uppercase(country))
    return _COUNTRIES.get(key, key if len(key) == 2 and key.isascii() else "")


def build_location_key(zone: str, county: str, state: str, postcode: str, country: str) -> LocationKey:
    district = re.split(r"[\s-]", _normalize_uppercase(postcode))[0]  # LE13 of LE13 0HL; 10001 of 10001-1234
    return LocationKey(
        build_area_key(zone),
        build_county_key(county),
        build_area_key(state),
        build_area_key(postcode),
        build_area_key(district),
        build_country_key(country),
    )


def strip_legal_form(name: str) -> str:
    return _LEGAL_FORM_SUFFIX.sub("", name).rstrip(", ") or name


def build_insured_key(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", strip_legal_form(_normalize_uppercase(name)))


def build_address_key(address: str) -> str:
    words = _NOT_ALPHANUMERIC.split(_normalize_uppercase(address))
    return "".join([_STREET_ABBREVIATIONS.get(word, word) for word in words])[:_MAX_KEY_LENGTH]
