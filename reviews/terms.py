"""The terms of a quotation, and changes to them."""

from decimal import Decimal
from typing import TypedDict, cast

from common.structs import Record, encode_builtins


class TermChanges(TypedDict, total=False):
    """New values for some terms, keyed as in a policy document's quotation. None leaves a term unchanged."""

    sumInsured: Decimal | None
    premium: Decimal | None
    deductible: Decimal | None
    currency: str | None


class Terms(Record, frozen=True, kw_only=True):
    """Terms in the quotation's currency. An unknown term is null."""

    sum_insured: Decimal | None = None
    premium: Decimal | None = None
    deductible: Decimal | None = None
    currency: str

    @property
    def amounts(self) -> dict[str, Decimal | None]:
        """The three amounts, keyed as in `reviews.vocabulary.TERMS`."""
        return {"sumInsured": self.sum_insured, "premium": self.premium, "deductible": self.deductible}

    def diff(self, before: Terms) -> TermChanges:
        """Return the terms that differ from `before`."""
        previous = encode_builtins(before)
        changes = {name: value for name, value in encode_builtins(self).items() if value != previous[name]}
        return cast(TermChanges, changes)


def drop_unset_terms(changes: TermChanges) -> TermChanges:
    """Return `changes` without the terms that are None."""
    return cast(TermChanges, {name: value for name, value in changes.items() if value is not None})
