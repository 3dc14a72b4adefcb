"""The types of a condition's subexpressions, and their compatibility checks."""

from dataclasses import dataclass, replace
from datetime import date
from enum import Enum
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from common.suggestions import suggest_name
from underwriting.book import catalog
from underwriting.book.catalog import Kind
from underwriting.book.vocabulary import Rating
from underwriting.rules.language.syntax import ExpressionError, Node


class Type(Enum):
    BOOLEAN = 0, gettext_lazy("true or false")
    NUMBER = 1, gettext_lazy("a number")
    TEXT = 2, gettext_lazy("text")
    DATE = 3, gettext_lazy("a date")
    LIST = 4, gettext_lazy("a list")

    def __str__(self) -> str:
        return str(self.value[1])


TYPES_BY_KIND = {
    Kind.MONEY: Type.NUMBER,
    Kind.NUMBER: Type.NUMBER,
    Kind.BOOLEAN: Type.BOOLEAN,
    Kind.TEXT: Type.TEXT,
    Kind.ENUM: Type.TEXT,
    Kind.DATE: Type.DATE,
    Kind.LIST: Type.LIST,
}
FACT_PATHS = [*catalog.FACTS, *catalog.LOCATION_FACTS]
CURRENT_DATE_NAMES = ("today", "now")
FACT_GROUPS = {path.rpartition(".")[0] for path in FACT_PATHS}


@dataclass(frozen=True)
class Value:
    """A type-checked subexpression, with the Python `source` that evaluates it."""

    node: Node
    source: str
    type: Type
    choices: tuple[str, ...] = ()
    literal: Any = None
    # The members of a list literal. For any other list, one placeholder that has the member type.
    members: tuple[Value, ...] = ()

    def require_type(self, *types: Type) -> Value:
        if self.type not in types:
            message = _("This is %(found)s, where %(wanted)s is needed.")
            raise ExpressionError.at(self.node, message % {"found": self.type, "wanted": types[0]})
        return self

    def as_date(self) -> Value:
        if self.type is Type.TEXT and self.literal is not None:
            if not _is_iso_date(self.literal):
                raise ExpressionError.at(self.node, _('Write a date as year-month-day, such as "2027-01-31".'))
            return replace(self, type=Type.DATE)
        return self.require_type(Type.DATE)


def check_comparable(left: Value, right: Value) -> Type:
    """Return the common type of `left` and `right`. Raise `ExpressionError` if they could never be equal."""
    if Type.DATE in (left.type, right.type):
        left, right = left.as_date(), right.as_date()
    right.require_type(left.type)
    if left.type is Type.LIST:
        raise ExpressionError.at(left.node, _("Lists cannot be compared. Use size(), in, exists() or all()."))
    for fact, other in ((left, right), (right, left)):
        if fact.choices and other.literal is not None and other.literal not in fact.choices:
            if other.literal == Rating.UNKNOWN:
                raise ExpressionError.at(other.node, _("Ask whether a fact is unknown with !has(…)."))
            message = _("%(value)s is not a value of this fact, which is one of %(choices)s.")
            raise ExpressionError.at(
                other.node, message % {"value": repr(other.literal), "choices": ", ".join(fact.choices)}
            )
    return left.type


def build_unknown_fact_error(node: Node, path: str) -> ExpressionError:
    parent = catalog.FACTS.get(path.rpartition(".")[0])
    if path.lower() in ("null", "none", "nil", "unknown"):
        message = _("Ask whether a fact is unknown with !has(…).")
    elif path.lower() in CURRENT_DATE_NAMES:
        message = format_current_date_hint()
    elif parent and parent.kind in (Kind.LIST, Kind.TEXT):
        message = _("There is no fact %(name)s. For a length, write size(…).") % {"name": path}
    elif path == "locations":
        message = _("Count locations with locations.count. To test each one, set the rule's scope to location.")
    elif path in FACT_GROUPS:
        example = next(fact_path for fact_path in FACT_PATHS if fact_path.startswith(f"{path}."))
        message = _("%(name)s is a group. Name one of its facts, such as %(fact)s.") % {"name": path, "fact": example}
    elif suggestion := _suggest_fact_name(path):
        message = _("There is no fact %(name)s. Did you mean %(near)s?") % {"name": path, "near": suggestion}
    else:
        message = _("There is no fact %(name)s. Text goes in quotation marks.") % {"name": path}
    return ExpressionError.at(node, message)


def format_current_date_hint() -> str:
    return _("Days from today are facts of their own, such as policy.daysToEnd and survey.ageDays.")


def _suggest_fact_name(path: str) -> str | None:
    suggestions = {fact_path.lower(): fact_path for fact_path in FACT_PATHS}
    if "." not in path:
        facts = {**catalog.LOCATION_FACTS, **catalog.FACTS}
        suggestions = {fact_path.rpartition(".")[2].lower(): fact_path for fact_path in facts} | {
            "true": "true",
            "false": "false",
        }
        suggestions |= {choice.lower(): f'"{choice}"' for fact in facts.values() for choice in fact.choices}
    return suggest_name(path, suggestions, min_similarity=0.7)


def _is_iso_date(text: str) -> bool:
    try:
        return date.fromisoformat(text).isoformat() == text
    except ValueError:
        return False
