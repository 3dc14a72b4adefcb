"""The locations that differ between two evaluated schedules."""

from collections.abc import Iterator

from django.utils.translation import gettext as _

from governance.models import User
from underwriting.book import snapshots
from underwriting.book.documents.schemas import Values, convert_keys_to_camel
from underwriting.book.documents.serialization import mask_for_actor
from underwriting.book.row_matching import RowPair, match_rows

MAX_LISTED_LOCATIONS = 25


def find_changed_locations(before_sha256: str | None, after_sha256: str | None) -> list[tuple[int, RowPair]]:
    """Return the added, removed and changed rows between two `ScheduleEnrichment` snapshots, each with its ordinal."""
    row_hashes = [sha256 and snapshots.load_snapshot(sha256)["rows"] for sha256 in (before_sha256, after_sha256)]
    if row_hashes[0] == row_hashes[1]:
        return []
    schedules: list[list[Values]] = [snapshots.load_snapshot(sha256) if sha256 else [] for sha256 in row_hashes]
    return [(ordinal, pair) for ordinal, pair in enumerate(match_rows(*schedules), 1) if pair[0] != pair[1]]


def describe_location_counts(changed: list[tuple[int, RowPair]]) -> str:
    added = sum(before is None for _ordinal, (before, _after) in changed)
    removed = sum(after is None for _ordinal, (_before, after) in changed)
    counts = {"added": added, "removed": removed, "changed": len(changed) - added - removed}
    if len(changed) <= MAX_LISTED_LOCATIONS:
        return _("Locations: %(added)s added, %(removed)s removed, %(changed)s changed.") % counts
    message = _("Locations: %(added)s added, %(removed)s removed, %(changed)s changed. The first %(limit)s are listed.")
    return message % (counts | {"limit": MAX_LISTED_LOCATIONS})


def list_location_changes(actor: User, changed: list[tuple[int, RowPair]]) -> Iterator[tuple[str, object, object]]:
    """Yield the path and the two values, masked for `actor`, of each added or removed row and each changed field."""
    for ordinal, (before, after) in changed[:MAX_LISTED_LOCATIONS]:
        old, new = convert_keys_to_camel(before or {}), convert_keys_to_camel(after or {})
        visible_old: Values = mask_for_actor(actor, old)
        visible_new: Values = mask_for_actor(actor, new)
        identity = visible_old or visible_new
        path = f"locations[{identity.get('number') or identity.get('name') or f'#{ordinal}'}]"
        if not (before and after):
            yield path, visible_old or None, visible_new or None
            continue
        for key in old | new:
            if old.get(key) != new.get(key):
                yield f"{path}.{key}", visible_old.get(key), visible_new.get(key)
