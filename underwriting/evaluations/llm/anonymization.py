"""Anonymization of prompt values, so that the LLM receives neither the insured's identity nor its addresses."""

import re
from collections.abc import Mapping

from common.han import HAN
from underwriting.book.allocation import POSTCODE_PREFIX
from underwriting.book.registry import FIELDS, Sensitivity, get_keys
from underwriting.facts.types import PolicyFacts
from underwriting.geo.keys import strip_legal_form

INSURED_PLACEHOLDER, ADDRESS_PLACEHOLDER = "[insured]", "[address]"

_IDENTIFYING_KEYS = get_keys(Sensitivity.PRIVATE, Sensitivity.IDENTIFYING)
_ZONE_KEYS = get_keys(Sensitivity.ZONE)
_CROSS_TEAM_PATHS = {path for path, definition in FIELDS.items() if definition.sensitivity is Sensitivity.CROSS_TEAM}
_RULE_HIT_KEYS = {"hits", "ruleHits"}
_FREE_TEXT_KEYS = get_keys(Sensitivity.FREE_TEXT) | {"question", "message"}
_PARENTHESIZED_SUFFIX = re.compile(r" ?[(（][^()（）]*[)）]$")
_STREET_ADDRESS = re.compile(
    r"\b\d{1,5}[A-Za-z]? (?:[A-Z][a-z]{1,20} ){1,3}"
    r"(?:Road|Rd|Street|St|Avenue|Ave|Lane|Drive|Boulevard|Blvd|Way|Place|Court|Parkway|Highway)\b"
    rf"|[{HAN}]{{2,3}}(?:路|街|大道|巷|弄) ?\d{{1,5}} ?号",
    re.ASCII,
)


def anonymize_values(values: Mapping[str, object], policy: PolicyFacts) -> dict[str, object]:
    """Return `values` without the insured's name, addresses and postcodes, in structured fields or in free text."""
    insured, address = policy.get("insuredName") or "", policy.get("address") or ""
    placeholders = {
        insured: INSURED_PLACEHOLDER,
        strip_legal_form(_PARENTHESIZED_SUFFIX.sub("", insured)): INSURED_PLACEHOLDER,
        address: ADDRESS_PLACEHOLDER,
    }
    # A one-character phrase would match too much text.
    replacements = [
        (_compile_whole_word_pattern(phrase), placeholder)
        for phrase, placeholder in placeholders.items()
        if len(phrase) > 1
    ]

    def redact_value(value: object, key: str) -> object:
        if isinstance(value, dict):
            safe_items = {name: item for name, item in value.items() if not _is_identifying(name, item, parent_key=key)}
            return {name: redact_value(item, name) for name, item in safe_items.items()}
        if isinstance(value, list | tuple):
            return [redact_value(item, key) for item in value]
        if isinstance(value, str) and key in _FREE_TEXT_KEYS:
            for pattern, placeholder in [*replacements, (_STREET_ADDRESS, ADDRESS_PLACEHOLDER)]:
                value = pattern.sub(placeholder, value)
        return value

    return {key: redact_value(value, key) for key, value in values.items()}


def _is_identifying(key: str, value: object, *, parent_key: str) -> bool:
    # A schedule often names a location by its address.
    is_location_list = key == "locations" and parent_key in _RULE_HIT_KEYS
    is_postcode = key in _ZONE_KEYS and str(value).startswith(POSTCODE_PREFIX)
    # The LLM's response is stored for every reader of the case, and these figures may include other teams' business.
    is_cross_team = f"{parent_key}.{key}" in _CROSS_TEAM_PATHS
    return is_cross_team or key in _IDENTIFYING_KEYS or is_location_list or is_postcode


def _compile_whole_word_pattern(phrase: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(phrase)}(?!\w)", re.ASCII | re.IGNORECASE)
