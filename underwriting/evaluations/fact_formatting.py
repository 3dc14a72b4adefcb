"""Display labels and formatted values of facts."""

from decimal import Decimal

from django.utils.translation import gettext as _

from common.formatting import format_money
from underwriting.book import catalog, formatting
from underwriting.book.vocabulary import KNOWN_RATINGS
from underwriting.facts.types import PolicyFactGroups


def get_fact_label(path: str) -> str:
    if fact := catalog.find_fact(path):
        return str(fact.label)
    return _("Schedule of locations") if path == "locations" else str(catalog.DETAILS.get(path, path))


def format_fact_value(path: str, value: object, currency: str) -> str:
    fact = catalog.find_fact(path)
    if isinstance(value, int | Decimal) and fact and fact.kind == catalog.Kind.MONEY:
        return format_money(value, currency)
    if isinstance(value, Decimal):
        return formatting.format_value(round(value, 6).normalize())
    if isinstance(value, dict):
        group = path.partition(".")[0]
        labelled_items = (
            (formatting.get_field_label(f"{group}.{name}"), formatting.format_value(item))
            for name, item in value.items()
        )
        return (
            formatting.format_amounts(value)
            if path == "locations.totals"
            else "; ".join(map(": ".join, labelled_items))
        )
    return str(value) if path == "locations.oldestYearBuilt" and value else formatting.format_value(value, path)


def get_hazard_ratings(facts: PolicyFactGroups) -> dict[str, str]:
    """Return the rating of each peril in `facts` whose rating is known."""
    hazard = facts.get("disaster", {})
    perils = sorted(hazard.keys() - {"riskZone"})
    return {peril: str(hazard[peril]) for peril in perils if hazard[peril] in KNOWN_RATINGS}
