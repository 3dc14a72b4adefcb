"""Matching the claims of two loss runs of one risk, so that a claim in both counts once."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from datetime import date
from decimal import Decimal
from functools import partial
from typing import NamedTuple

from underwriting.geo.placeholders import drop_placeholder

MAX_DATE_CORRECTION_DAYS = 3
_ROW_NUMBER = re.compile(r"\d{1,3}")


class Claim(NamedTuple):
    on: date | None
    currency: str
    number: str  # From `normalize_claim_number`
    is_closed: bool
    paid: Decimal | None
    incurred: Decimal | None


def normalize_claim_number(number: str | None) -> str:
    """Return `number` without case and punctuation, or "" for a placeholder or a row number, which runs reuse."""
    key = re.sub(r"[\W_]+", "", drop_placeholder(number)).upper()
    return "" if _ROW_NUMBER.fullmatch(key) else key


def merge_amounts(older: Decimal | None, newer: Decimal | None, older_paid: Decimal | None) -> Decimal | None:
    """Return `newer`, raised to `older` and `older_paid` where they are known. An unknown `newer` stays unknown."""
    return None if newer is None else max(amount for amount in (newer, older, older_paid) if amount is not None)


def _merge_records(older: Claim, newer: Claim) -> Claim:
    """Keep the later date, so that a correction cannot move a claim out of a window."""
    return newer._replace(
        on=max(filter(None, (older.on, newer.on)), default=None),
        number=newer.number or older.number,
        paid=merge_amounts(older.paid, newer.paid, older.paid),
        incurred=merge_amounts(older.incurred, newer.incurred, older.paid),
    )


def _may_be_same_claim(older: Claim, newer: Claim) -> bool:
    """Compare two claims with equal or nearby dates that no claim number has matched."""
    if older.number and newer.number:
        return False
    return older.on == newer.on or older.incurred == newer.incurred or not older.is_closed


def _get_date_key(claim: Claim, offset_days: int = 0) -> Hashable:
    return claim.currency, claim.on.toordinal() + offset_days if claim.on else None


# In descending order of certainty. A false key matches nothing.
_EXACT_KEYS: tuple[Callable[[Claim], Hashable], ...] = (
    lambda claim: (claim.number, claim.currency, claim.on, claim.incurred),
    lambda claim: claim.number and (claim.number, claim.currency),
    # A broker and an insurer may number one claim differently.
    lambda claim: claim.on and claim.incurred and (claim.on, claim.currency, claim.incurred),
)
_DATE_OFFSETS = sorted(range(-MAX_DATE_CORRECTION_DAYS, MAX_DATE_CORRECTION_DAYS + 1), key=abs)


def merge_claims(older_claims: list[Claim], newer_claims: list[Claim]) -> list[Claim]:
    """Return the union of both lists. Each claim matches at most one of the other list."""
    merged: list[Claim] = []

    def match_claims(
        get_older_key: Callable[[Claim], Hashable],
        get_newer_key: Callable[[Claim], Hashable],
        is_match: Callable[[Claim, Claim], bool] = lambda _older, _newer: True,
    ) -> None:
        nonlocal older_claims, newer_claims
        if not (older_claims and newer_claims):
            return
        by_key: dict[Hashable, list[Claim]] = defaultdict(list)
        for older in older_claims:
            by_key[get_older_key(older)].append(older)
        unmatched = []
        for newer in newer_claims:
            candidates = by_key.get(key, []) if (key := get_newer_key(newer)) else []
            index = next((index for index, older in enumerate(candidates) if is_match(older, newer)), None)
            if index is None:
                unmatched.append(newer)
            else:
                merged.append(_merge_records(candidates.pop(index), newer))
        older_claims, newer_claims = [claim for claims in by_key.values() for claim in claims], unmatched

    for get_key in _EXACT_KEYS:
        match_claims(get_key, get_key)
    for offset_days in _DATE_OFFSETS:
        match_claims(_get_date_key, partial(_get_date_key, offset_days=offset_days), _may_be_same_claim)
    return merged + older_claims + newer_claims
