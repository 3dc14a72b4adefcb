"""Fact derivation, shared by single evaluations and back-tests."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import cast

from underwriting.book.rows import Row
from underwriting.facts import part_facts
from underwriting.facts.context import FactContext
from underwriting.facts.disaster import derive_disaster_facts
from underwriting.facts.exposure import derive_accumulation_facts, derive_exposure_facts, derive_schedule_facts
from underwriting.facts.history import derive_history_facts
from underwriting.facts.types import PolicyFactGroups

GROUP_DERIVERS: dict[str, Callable[[Row, FactContext], object]] = {
    "policy": part_facts.derive_policy_facts,
    "quotation": part_facts.derive_quotation_facts,
    "history": derive_history_facts,
    "survey": part_facts.derive_survey_facts,
    "disaster": derive_disaster_facts,
    "exposure": derive_exposure_facts,
    "locations": derive_schedule_facts,
    "accumulation": derive_accumulation_facts,
    "clearance": part_facts.derive_clearance_facts,
}


def derive_facts(row: Row, groups: Iterable[str], context: FactContext) -> PolicyFactGroups:
    """Return the facts of `row` in `groups`. `prefetch_reference_data` must have been called for both."""
    return cast("PolicyFactGroups", {name: GROUP_DERIVERS[name](row, context) for name in groups})


def prefetch_reference_data(rows: Sequence[Row], groups: Collection[str], context: FactContext) -> None:
    """Load, in bulk, the hazard ratings and bound exposure that `groups` need for `rows`."""
    if "disaster" in groups or "accumulation" in groups:
        context.hazard_lookup.load(rows)
    if "accumulation" in groups:
        context.bound_exposure.load([(row, context.allocate_value(row)) for row in rows])
