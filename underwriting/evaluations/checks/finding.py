import hashlib
from collections.abc import Mapping
from decimal import Decimal

from underwriting.evaluations.case import Case
from underwriting.evaluations.records import Finding


class CheckInputUnavailable(Exception):
    """The input that a check needs could not be looked up."""


def has_foreign_currency(case: Case) -> bool:
    """Return whether the quotation or the schedule is in another currency than the facts of `case`."""
    quotation, schedule = case.facts.get("quotation", {}), case.facts.get("locations", {})
    currencies = {quotation.get("currency") or case.currency, *schedule.get("totals", ())}
    return currencies != {case.currency}


def format_subject(figures: Mapping[str, Decimal | int | None], *, converted: bool = False) -> str:
    """Return `name=value` pairs. `converted` amounts keep two significant digits, because exchange rates move daily."""
    pairs = []
    for name, figure in figures.items():
        if figure is not None:
            value = Decimal(f"{Decimal(figure):.1e}" if converted else figure)
            pairs.append(f"{name}={value.normalize():f}")
    return ",".join(pairs)


def hash_text(text: str) -> str:
    """Return an identifier of free `text` that ignores case and spacing, and does not disclose contact details."""
    return hashlib.sha256(" ".join(text.casefold().split()).encode()).hexdigest()[:16]


def build_finding(code: str, message: str, /, *, blocking: bool, subject: str, **values: object) -> Finding:
    return Finding(code=code, subject=subject, message=message % values, blocking=blocking)
