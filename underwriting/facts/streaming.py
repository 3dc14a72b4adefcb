"""Facts for a whole book, in batches, for back-tests. They are read from the database only, never from connectors."""

from collections.abc import Callable, Iterable, Iterator
from datetime import date
from functools import partial

from django.db.models import QuerySet

from underwriting.book import snapshots
from underwriting.book.models import Policy
from underwriting.book.registry import get_sources
from underwriting.book.rows import Row, read_rows
from underwriting.facts.context import FactContext
from underwriting.facts.derive import GROUP_DERIVERS, derive_facts, prefetch_reference_data
from underwriting.facts.schedule import build_schedule_enrichment, read_locations
from underwriting.facts.types import LocationFacts, PolicyFactGroups

BATCH_SIZE = 2000


def stream_facts(
    policies: QuerySet[Policy], *, currency: str, today: date, paths: Iterable[str]
) -> Iterator[tuple[int, PolicyFactGroups, Callable[[], list[LocationFacts]]]]:
    """Yield each policy's id, the fact groups that contain `paths`, and a function that loads its locations."""
    group_names = {path.partition(".")[0] for path in paths}
    if "location" in group_names:
        group_names |= {"locations", "disaster"}
    groups = [name for name in GROUP_DERIVERS if name in group_names]
    sources = frozenset(source for name in groups for source in get_sources(name))
    context = FactContext(currency=currency, today=today)

    policy_ids, last_id = policies.order_by("pk").values_list("pk", flat=True), 0
    while batch := list(policy_ids.filter(pk__gt=last_id)[:BATCH_SIZE]):
        rows = read_rows(batch, sources)
        prefetch_reference_data(rows, group_names, context)
        preloaded = (
            snapshots.prefetch_small_snapshots(filter(None, (row.locations_sha256 for row in rows)))
            if "location" in group_names
            else {}
        )
        for row in rows:
            facts = derive_facts(row, groups, context)
            yield row.id, facts, partial(_load_row_locations, row, context, preloaded) if row.schedule else list
        last_id = batch[-1]


def _load_row_locations(row: Row, context: FactContext, preloaded: dict[str, bytes]) -> list[LocationFacts]:
    context.hazard_lookup.load([row])
    return read_locations(build_schedule_enrichment(row, context), preloaded)
