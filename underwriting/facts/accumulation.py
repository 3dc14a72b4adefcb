"""The peak in-force value of bound business in a zone, across all teams."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from governance.db import execute_prepared, format_int_array
from underwriting.book.allocation import ANY_ZONE, Allocation, KeyKind, get_period, succeeds_expiring
from underwriting.book.rates import Rates
from underwriting.book.summaries import ZERO
from underwriting.geo.normalization import normalize_zone

if TYPE_CHECKING:
    from underwriting.book.rows import Row

MAX_CACHED_ZONES = 50_000
_ALL_MASKS = range(1, sum(KeyKind) + 1)

_POLICY_COUNT = "CASE WHEN NOT counted THEN 0 WHEN expiring_id IS NULL THEN 1 ELSE -1 END"
_VALUED_COUNT = "count(*) FILTER (WHERE value > 0)"
_SUMS = f"currency, coalesce(sum(value), 0), count(*) - count(value), sum({_POLICY_COUNT}), {_VALUED_COUNT}"
# Intervals that start before the requested range, or end after it, are clipped so that they aggregate.
_CLIPPED = "zone, key_kinds, greatest(start_date, %(start)s), least(end_date, %(end)s)"
_OVERLAPS = "start_date <= %(end)s AND end_date >= %(start)s"
_INTERVALS = f"""
    SELECT 'zone', NULL::bigint[], {_CLIPPED}, {_SUMS} FROM book_boundvalue
    WHERE zone = ANY(%(zones)s::text[]) AND {_OVERLAPS} GROUP BY 3, 4, 5, 6, 7
    UNION ALL
    SELECT 'mask', NULL, {_CLIPPED}, {_SUMS} FROM book_boundvalue
    WHERE key_kinds = ANY(%(masks)s::smallint[]) AND {_OVERLAPS} GROUP BY 3, 4, 5, 6, 7
    UNION ALL
    SELECT 'policy', ARRAY[policy_id, expiring_id], zone, key_kinds, start_date, end_date,
           currency, coalesce(value, 0), (value IS NULL)::int, {_POLICY_COUNT}, (value > 0 IS TRUE)::int
    FROM book_boundvalue WHERE policy_id = ANY(%(ids)s::bigint[]) OR expiring_id = ANY(%(ids)s::bigint[])"""


class Exposure(NamedTuple):
    """An aggregate exposure. The field order makes one with an unknown part compare as the greatest."""

    unknown_count: int = 0
    value: Decimal = ZERO
    policy_count: int = 0

    def add(self, other: Exposure, sign: int = 1) -> Exposure:
        return Exposure(self[0] + sign * other[0], self[1] + sign * other[1], self[2] + sign * other[2])


NO_EXPOSURE = Exposure()


class Interval(NamedTuple):
    zone: str
    key_kinds: int
    start: int  # Date ordinals; `stop` is exclusive.
    stop: int
    exposure: Exposure


class Timeline:
    """The in-force exposure of some intervals, as a step function of the day."""

    def __init__(self, intervals: Iterable[Interval]) -> None:
        deltas: dict[int, list[Any]] = defaultdict(lambda: [0, ZERO, 0])
        for _zone, _key_kinds, start, stop, (unknown_count, value, policy_count) in intervals:
            for delta, sign in ((deltas[start], 1), (deltas[stop], -1)):
                delta[0] += sign * unknown_count
                delta[1] += sign * value
                delta[2] += sign * policy_count
        self.days = sorted(deltas)
        # Plain tuples with the fields of `Exposure`, which are several times faster to build.
        columns = zip(NO_EXPOSURE, *(deltas[day] for day in self.days), strict=True)
        self.levels = list(zip(*map(accumulate, columns), strict=True))
        self.maximum = Exposure(*max(self.levels))
        self._peaks: dict[tuple[int, int], Exposure] = {}

    def find_peak(self, start: int, stop: int, excluded: Sequence[Interval] = ()) -> Exposure:
        """Return the greatest exposure on a day in [`start`, `stop`), after subtracting `excluded`."""
        if not excluded:
            steps = bisect_right(self.days, start), bisect_right(self.days, stop - 1) + 1
            if steps not in self._peaks:
                self._peaks[steps] = Exposure(*max(self.levels[slice(*steps)]))
            return self._peaks[steps]
        boundaries = {day for interval in excluded for day in (interval.start, interval.stop) if start < day < stop}
        peaks = []
        for segment_start, segment_stop in pairwise([start, *sorted(boundaries), stop]):
            peak = self.find_peak(segment_start, segment_stop)
            for interval in excluded:
                if interval.start <= segment_start < interval.stop:
                    peak = peak.add(interval.exposure, -1)
            peaks.append(peak)
        return max(peaks)


def _list_incomparable_masks(own_masks: Iterable[int]) -> frozenset[int]:
    return frozenset(mask for own_mask in own_masks for mask in _ALL_MASKS if not mask & own_mask)


class BoundExposure:
    """The bound exposure that overlaps the rows of the last `load`, in the target currency of `rates`."""

    def __init__(self, rates: Rates) -> None:
        self.rates = rates
        self._range: tuple[int, int] | None = None
        self._by_zone: dict[str, list[Interval]] = {}
        self._by_mask: dict[int, list[Interval]] = {}
        self._by_policy: dict[int, list[Interval]] = {}
        self._timelines: dict[str, Timeline] = {}
        self._candidates: dict[frozenset[int], tuple[frozenset[int], list[tuple[str, Timeline]]]] = {}

    def load(self, risks: Collection[tuple[Row, Allocation]]) -> None:
        """Read, in one statement, the bound values that `risks` need and that earlier calls have not cached."""
        if not risks:
            return
        starts, ends = zip(*(get_period(row) for row, _ in risks), strict=True)
        first_day, last_day = min(starts).toordinal(), max(ends).toordinal()
        if self._range:
            first_day, last_day = min(first_day, self._range[0]), max(last_day, self._range[1])
        if (first_day, last_day) != self._range or len(self._by_zone) > MAX_CACHED_ZONES:
            self._range = first_day, last_day
            self._by_zone, self._by_mask, self._timelines, self._candidates = {}, {}, {}, {}

        zones = {ANY_ZONE, *(normalize_zone(zone) for _, allocation in risks for zone in allocation)}
        own_masks = {mask for _, allocation in risks for by_kinds in allocation.values() for mask in by_kinds}
        new_zones, new_masks = zones - self._by_zone.keys(), _list_incomparable_masks(own_masks) - self._by_mask.keys()
        self._by_zone |= {zone: [] for zone in new_zones}
        self._by_mask |= {mask: [] for mask in new_masks}
        self._by_policy = {}
        parameters = {
            "zones": list(new_zones),
            "masks": format_int_array(new_masks),
            "ids": format_int_array(pk for row, _ in risks for pk in (row.id, row.renewal_of_id) if pk),
            "start": date.fromordinal(first_day),
            "end": date.fromordinal(last_day),
        }
        records = execute_prepared(_INTERVALS, parameters)
        for selector, policy_ids, zone, mask, start, end, currency, *sums in records:
            exposure = self._convert(currency, *sums)
            interval = Interval(zone, mask, start.toordinal(), end.toordinal() + 1, exposure)
            if selector == "zone":
                self._by_zone[zone].append(interval)
            elif selector == "mask":
                self._by_mask[mask].append(interval)
            else:
                for policy_id in filter(None, policy_ids):
                    self._by_policy.setdefault(policy_id, []).append(interval)

    def _convert(
        self, currency: str, value: Decimal, unknown_count: int, policy_count: int, valued_count: int
    ) -> Exposure:
        """Convert without rounding, so that one policy can be subtracted from an aggregate."""
        if currency != self.rates.target and value:
            if not (rate := self.rates.get_rate(currency)):
                return Exposure(unknown_count + valued_count, ZERO, policy_count)
            value = value * rate["rate"] if rate["from"] == currency else value / rate["rate"]
        return Exposure(unknown_count, value, policy_count)

    def get_excluded(self, row: Row) -> dict[str, list[Interval]]:
        """Return, by zone, the bound values of `row` itself and of the expiring policy that it succeeds."""
        intervals = self._by_policy.get(row.id, [])
        if row.renewal_of_id and row.renewal_of_id in self._by_policy and succeeds_expiring(row):
            # The overlap between the two policies is listed under both, as one object.
            combined = intervals + self._by_policy[row.renewal_of_id]
            intervals = list({id(interval): interval for interval in combined}.values())
        by_zone: dict[str, list[Interval]] = {}
        for interval in intervals:
            by_zone.setdefault(interval.zone, []).append(interval)
        return by_zone

    def find_peak(self, row: Row, zone: str, own_masks: Iterable[int], excluded: dict[str, list[Interval]]) -> Exposure:
        """Return the peak, in the period of `row`, of the bound value that is or may be in `zone`.

        That is the value allocated to `zone`, all unallocated value, and the largest exposure of any zone that cannot
        be compared with locations that have `own_masks`. `excluded` holds the intervals to subtract, by zone.
        """
        start_date, end_date = get_period(row)
        start, stop, zone = start_date.toordinal(), max(start_date, end_date).toordinal() + 1, normalize_zone(zone)
        zones = {zone, ANY_ZONE}
        if zone not in self._timelines:
            self._timelines[zone] = Timeline(interval for key in zones for interval in self._by_zone[key])
        own_intervals = [interval for key in zones for interval in excluded.get(key, ())] if excluded else ()
        peak = self._timelines[zone].find_peak(start, stop, own_intervals)

        max_candidate_peak = NO_EXPOSURE
        masks, candidates = self._get_candidates(frozenset(own_masks))
        for other_zone, timeline in candidates:
            if timeline.maximum <= max_candidate_peak:
                break
            own_intervals = [interval for interval in excluded.get(other_zone, ()) if interval.key_kinds in masks]
            max_candidate_peak = max(max_candidate_peak, timeline.find_peak(start, stop, own_intervals))
        return peak.add(max_candidate_peak) if candidates else peak

    def _get_candidates(self, own_masks: frozenset[int]) -> tuple[frozenset[int], list[tuple[str, Timeline]]]:
        """Return the masks that are incomparable with `own_masks`, and their zones in descending order of maximum."""
        if own_masks not in self._candidates:
            masks = _list_incomparable_masks(own_masks)
            by_zone = defaultdict(list)
            for mask in masks:
                for interval in self._by_mask[mask]:
                    by_zone[interval.zone].append(interval)
            timelines = [(zone, Timeline(intervals)) for zone, intervals in by_zone.items()]
            self._candidates[own_masks] = masks, sorted(timelines, key=lambda pair: pair[1].maximum, reverse=True)
        return self._candidates[own_masks]
