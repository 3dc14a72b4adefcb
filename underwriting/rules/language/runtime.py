"""Runtime support for compiled conditions."""

from collections.abc import Callable, Iterable
from datetime import date, timedelta
from decimal import Decimal
from functools import reduce, wraps
from operator import and_, or_
from typing import Any

from django.utils.translation import gettext_noop


class Unknown:
    """A value that could not be computed, with the `missing` facts and the `errors` that caused it.

    It propagates through every operator, so a compiled condition is plain Python arithmetic when its facts are known.
    Only `unknown & False` and `unknown | True` have a definite result, as in CEL's three-valued logic.
    """

    __slots__ = ("errors", "missing")

    def __init__(self, missing: Iterable[str] = (), errors: Iterable[str] = ()) -> None:
        self.missing = frozenset(missing)
        self.errors = frozenset(errors)

    def merge(self, other: object = None) -> Unknown:
        if isinstance(other, Unknown) and other is not self:
            return Unknown(self.missing | other.missing, self.errors | other.errors)
        return self

    def __and__(self, other: object) -> Truth:
        return False if other is False else self.merge(other)

    def __or__(self, other: object) -> Truth:
        return True if other is True else self.merge(other)

    def __bool__(self) -> bool:
        raise TypeError("An unknown value is neither true nor false.")

    __rand__, __ror__ = __and__, __or__
    __lt__ = __le__ = __gt__ = __ge__ = __xor__ = __neg__ = merge
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = merge
    __eq__ = __ne__ = merge  # type: ignore[assignment]
    __hash__ = object.__hash__


Truth = bool | Unknown
Number = int | Decimal
Predicate = Callable[[Any], Truth]

DIVISION_BY_ZERO = Unknown(errors=[gettext_noop("The rule divides by zero.")])
OUT_OF_RANGE = Unknown(errors=[gettext_noop("A number or date in the rule is out of range.")])
UNREADABLE = Unknown(errors=[gettext_noop("A fact that the rule reads is not of the expected type.")])
NO_SCHEDULE = Unknown(missing=["locations"])


def wrap_strict(function: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap `function` so that it returns `Unknown` if any argument is `Unknown`."""

    @wraps(function)
    def call_strictly(*arguments: Any) -> Any:
        for argument in arguments:
            if argument.__class__ is Unknown:
                return reduce(Unknown.merge, arguments, argument)
        return function(*arguments)

    return call_strictly


def compute_quotient(dividend: Number | Unknown, divisor: Number | Unknown) -> Decimal | Unknown:
    if isinstance(dividend, Unknown):
        return dividend.merge(divisor)
    if isinstance(divisor, Unknown):
        return divisor
    return Decimal(dividend) / divisor if divisor else DIVISION_BY_ZERO


@wrap_strict
def compute_remainder(dividend: Number, divisor: Number) -> Decimal | Unknown:
    return Decimal(dividend) % divisor if divisor else DIVISION_BY_ZERO


@wrap_strict
def count_days_between(later: str, earlier: str) -> int:
    return (date.fromisoformat(later) - date.fromisoformat(earlier)).days


@wrap_strict
def add_days(iso_date: str, days: Number) -> str:
    return (date.fromisoformat(iso_date) + timedelta(days=int(days))).isoformat()


@wrap_strict
def is_member(value: object, items: list[Any]) -> Truth:
    result: Truth = evaluate_exists(items, lambda item: item == value)
    return result


@wrap_strict
def evaluate_exists(items: list[Any], predicate: Predicate) -> Truth:
    return reduce(or_, map(predicate, items), False)


@wrap_strict
def evaluate_all(items: list[Any], predicate: Predicate) -> Truth:
    return reduce(and_, map(predicate, items), True)


@wrap_strict
def evaluate_exists_one(items: list[Any], predicate: Predicate) -> Truth:
    return sum(map(predicate, items)) == 1


@wrap_strict
def evaluate_filter(items: list[Any], predicate: Predicate) -> list[Any] | Unknown:
    results = [predicate(item) for item in items]
    if unknowns := [result for result in results if isinstance(result, Unknown)]:
        return reduce(Unknown.merge, unknowns)
    return [item for item, result in zip(items, results, strict=True) if result]
