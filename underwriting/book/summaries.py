"""Summaries of a schedule or a loss run, computed on write so that reads never scan its rows."""

from collections.abc import Iterable
from datetime import date, timedelta
from decimal import Decimal
from functools import lru_cache, reduce
from typing import Literal, NamedTuple, NotRequired, TypedDict

from msgspec import Struct, field
from msgspec.json import Decoder

from underwriting.book.claim_matching import Claim, merge_amounts, merge_claims, normalize_claim_number
from underwriting.book.vocabulary import AreaUnit, LossStatus
from underwriting.geo.keys import LocationKey, build_location_key
from underwriting.geo.normalization import delimit_state, normalize_location_key

type Coverage = Literal["building_value", "contents_value", "business_interruption_value", "other_value"]

COVERAGES: tuple[Coverage, ...] = ("building_value", "contents_value", "business_interruption_value", "other_value")
SQFT_PER_SQM = Decimal("10.7639104")
ZERO = Decimal(0)
ROUNDING_TOLERANCE = Decimal("0.001")
# Loss runs cover policy years, so they may start or end slightly inside a window that is counted from today.
WINDOW_GRACE = timedelta(days=92)
# A longer loss run is summarized by date alone, which bounds the size of its summary.
MAX_LISTED_CLAIMS = 1000

Amounts = dict[str, Decimal | None]  # by currency; None is unknown


class LocationValues(TypedDict, total=False):
    """The columns of a location that code reads by name. An unknown one is absent."""

    number: str
    building_number: str
    name: str
    address: str
    city: str
    zone: str
    county: str
    state: str
    postcode: str
    country: str
    year_built: int
    area: Decimal
    area_unit: str
    building_value: Decimal
    contents_value: Decimal
    business_interruption_value: Decimal
    other_value: Decimal
    total_value: Decimal
    value_incomplete: bool
    currency: str


class LossValues(TypedDict, total=False):
    """The columns of a loss that code reads by name. An unknown one is absent or None."""

    claim_number: str
    loss_date: date | None
    status: str
    paid: Decimal | None
    reserve: Decimal | None
    incurred: Decimal | None
    currency: str


class Digest(TypedDict):
    """The row count and totals of a schedule or a loss run, as the edit history records them."""

    count: int
    totals: Amounts
    stated: NotRequired[Amounts]


def add_optional(first: Decimal | None, second: Decimal | None) -> Decimal | None:
    return None if first is None or second is None else first + second


def round_decimal(value: Decimal, decimal_places: int = 2) -> Decimal:
    """Round `value` to `decimal_places`.

    Unlike `round`, this is not limited by the precision of the decimal context.
    """
    return Decimal(f"{Decimal(value):.{decimal_places}f}")


def is_material_difference(first: Decimal, second: Decimal) -> bool:
    """Return whether `first` and `second` differ by more than the relative `ROUNDING_TOLERANCE`."""
    return abs(first - second) > max(abs(first), abs(second)) * ROUNDING_TOLERANCE


class CurrencySummary(Struct):
    """The aggregated values of the locations of a schedule that share a currency."""

    total: Decimal | None = ZERO
    coverages: list[Decimal | None] = field(default_factory=lambda: [ZERO] * len(COVERAGES))
    largest: Decimal = ZERO
    largest_name: str = ""
    lowest_per_sqft: Decimal | None = None


class ScheduleSummary(Struct):
    count: int = 0
    unvalued: int = 0
    unmeasured: int = 0
    undated: int = 0
    oldest_year: int | None = None
    values: dict[str, CurrencySummary] = field(default_factory=dict)

    def build_digest(self) -> Digest:
        return {"count": self.count, "totals": {currency: values.total for currency, values in self.values.items()}}


class LossDay(Struct, array_like=True):
    """The claims of one date in one currency."""

    on: date | None
    currency: str
    count: int = 0
    paid: Decimal | None = ZERO
    incurred: Decimal | None = ZERO
    largest: Decimal | None = ZERO
    # The `Claim` fields from `number` on. Empty in the summary of a long run, or of an earlier release.
    claims: list[tuple[str, bool, Decimal | None, Decimal | None]] = field(default_factory=list)

    def list_claims(self) -> list[Claim]:
        """Return the claims, or an empty list if only the totals of several are known."""
        claims = self.claims or ([("", False, self.paid, self.incurred)] if self.count == 1 else [])
        return [Claim(self.on, self.currency, *claim) for claim in claims]


class LossRunDates(NamedTuple):
    """The dates that a loss run states. None means that it states none."""

    valued_on: date | None = None
    period_start: date | None = None
    period_end: date | None = None

    def extend(self, added: LossRunDates) -> LossRunDates:
        """Return the dates after adding the rows of another run. Only an adjoining period extends this one."""
        start, end = self.period_start, self.period_end
        if not (added.period_start and added.period_end):
            return self
        if (end and added.period_start > end + WINDOW_GRACE) or (start and added.period_end < start - WINDOW_GRACE):
            return self
        is_later = end and added.period_end > end
        return LossRunDates(
            (added.valued_on if is_later else None) or self.valued_on,
            start and min(start, added.period_start),
            added.period_end if is_later else end,
        )


class LossSummary(Struct):
    days: list[LossDay]
    valued_on: date | None = None
    period_start: date | None = None
    # Set while the run has only the claims on business bound from this date, and so adds to the typed history.
    continues_typed_from: date | None = None
    period_end: date | None = None

    def get_dates(self) -> LossRunDates:
        return LossRunDates(self.valued_on, self.period_start, self.period_end)

    def build_digest(self) -> Digest:
        totals: Amounts = {}
        for day in self.days:
            totals[day.currency] = add_optional(totals.get(day.currency, ZERO), day.incurred)
        return {"count": sum(day.count for day in self.days), "totals": totals}


def compute_location_value(location: LocationValues) -> Decimal | None:
    """Return the greater of the stated total and the sum of the coverages of `location`, or None if it is unknown."""
    coverages = [value for name in COVERAGES if (value := location.get(name)) is not None]
    stated_total = location.get("total_value")
    if stated_total is not None:
        return max(stated_total, sum(coverages, ZERO))
    return sum(coverages, ZERO) if coverages and not location.get("value_incomplete") else None


def list_coverage_values(location: LocationValues, total: Decimal | None) -> list[Decimal | None]:
    """Return the value of each coverage of `location`. A blank one is zero if the others sum to `total`, else None."""
    values = [location.get(name) for name in COVERAGES]
    if total is not None and total == sum(filter(None, values)):
        return [value or ZERO for value in values]
    return values


def compute_value_per_area(
    location: LocationValues, building_value: Decimal | None, total: Decimal | None
) -> Decimal | None:
    """Return `building_value` per unit of floor area of `location`.

    `total` is used if there is no building value: a tenant insures no building, and some schedules give only a total.
    """
    value, area = building_value or total, location.get("area")
    return Decimal(value) / area if value is not None and area else None


def convert_to_per_sqft(per_area: Decimal | None, unit: str | None) -> Decimal | None:
    if per_area is None or not unit:
        return None
    return per_area / SQFT_PER_SQM if unit == AreaUnit.SQM else per_area


_build_cached_location_key = lru_cache(maxsize=4096)(build_location_key)


def get_location_key(location: LocationValues) -> LocationKey:
    return _build_cached_location_key(
        location.get("zone", ""),
        location.get("county", ""),
        location.get("state", ""),
        location.get("postcode", ""),
        location.get("country", ""),
    )


def summarize_schedule(locations: Iterable[LocationValues]) -> tuple[ScheduleSummary, dict[LocationKey, Amounts]]:
    summary = ScheduleSummary()
    amounts_by_location: dict[LocationKey, Amounts] = {}
    stored_keys: dict[LocationKey, LocationKey] = {}
    for location in locations:
        currency, total = location["currency"], compute_location_value(location)
        currency_summary = summary.values.get(currency) or summary.values.setdefault(currency, CurrencySummary())
        coverages = list_coverage_values(location, total)
        summary.count += 1
        currency_summary.total = add_optional(currency_summary.total, total)
        currency_summary.coverages = list(map(add_optional, currency_summary.coverages, coverages, strict=True))
        if total is None:
            summary.unvalued += 1
        elif total > currency_summary.largest:
            currency_summary.largest = total
            currency_summary.largest_name = location.get("name") or location.get("number") or f"#{summary.count}"

        value_per_sqft = convert_to_per_sqft(
            compute_value_per_area(location, coverages[0], total), location.get("area_unit")
        )
        if value_per_sqft is None:
            summary.unmeasured += 1
        elif currency_summary.lowest_per_sqft is None or value_per_sqft < currency_summary.lowest_per_sqft:
            currency_summary.lowest_per_sqft = value_per_sqft

        if year := location.get("year_built"):
            summary.oldest_year = min(year, summary.oldest_year or year)
        else:
            summary.undated += 1

        if (location_key := get_location_key(location)) not in stored_keys:
            stored_keys[location_key] = delimit_state(location_key, location.get("county", ""))
        amounts = amounts_by_location.setdefault(stored_keys[location_key], {})
        amounts[currency] = add_optional(amounts.get(currency, ZERO), total)
    return summary, amounts_by_location


def compute_loss_amounts(loss: LossValues) -> tuple[Decimal | None, Decimal | None]:
    """Return the paid and incurred amounts of `loss`.

    A blank reserve is zero on a closed claim and unknown on any other. Incurred is at least paid plus reserve. A
    negative amount is a sign error or net of recoveries, so the gross loss is unknown.
    """
    paid, reserve, incurred = loss.get("paid"), loss.get("reserve"), loss.get("incurred")
    if any(amount is not None and amount < 0 for amount in (paid, reserve, incurred)):
        return (paid if paid is not None and paid >= 0 else None), None
    if reserve is None and loss.get("status") == LossStatus.CLOSED:
        reserve = ZERO
    if paid is None and incurred is not None and reserve is not None:
        paid = incurred - reserve if incurred >= reserve else None
    return paid, add_optional(paid, reserve) if incurred is None else max(incurred, (paid or ZERO) + (reserve or ZERO))


def summarize_losses(losses: Iterable[LossValues]) -> list[LossDay]:
    return _group_claims(
        Claim(
            loss.get("loss_date"),
            loss["currency"],
            normalize_claim_number(loss.get("claim_number")) if index < MAX_LISTED_CLAIMS else "",
            loss.get("status") == LossStatus.CLOSED,
            *compute_loss_amounts(loss),
        )
        for index, loss in enumerate(losses)
    )


def _group_claims(claims: Iterable[Claim]) -> list[LossDay]:
    days: dict[tuple[date | None, str], LossDay] = {}
    claim_count = 0
    for claim_count, (on, currency, number, is_closed, paid, incurred) in enumerate(claims, 1):
        day = days.get((on, currency)) or days.setdefault((on, currency), LossDay(on, currency))
        day.count += 1
        day.paid, day.incurred = add_optional(day.paid, paid), add_optional(day.incurred, incurred)
        day.largest = None if incurred is None or day.largest is None else max(day.largest, incurred)
        if claim_count <= MAX_LISTED_CLAIMS:
            day.claims.append((number, is_closed, paid, incurred))
    if claim_count > MAX_LISTED_CLAIMS:
        for day in days.values():
            day.claims.clear()
    return list(days.values())


def _merge_day_totals(older: LossDay, newer: LossDay) -> LossDay:
    """Return the greatest figures. `newer` resolves an unknown amount only if it has at least as many claims."""
    amounts = (
        None if first is None and newer.count < older.count else merge_amounts(first, second, paid)
        for first, second, paid in (
            (older.paid, newer.paid, older.paid),
            (older.incurred, newer.incurred, older.paid),
            (older.largest, newer.largest, older.paid if older.largest is None else None),
        )
    )
    paid, incurred, largest = amounts
    return LossDay(older.on, older.currency, max(older.count, newer.count), paid, incurred, largest)


def _merge_two_runs(older: list[LossDay], newer: list[LossDay]) -> list[LossDay]:
    if not older or not newer or older == newer:
        return newer or older
    # Where either run has only the totals of a date, both are compared by their totals.
    unlisted = {(day.on, day.currency) for day in (*older, *newer) if day.count > 1 and not day.claims}
    older_claims, newer_claims = (
        [claim for day in days if (day.on, day.currency) not in unlisted for claim in day.list_claims()]
        for days in (older, newer)
    )
    totals: dict[tuple[date | None, str], LossDay] = {}
    for day in (*older, *newer):
        if (key := (day.on, day.currency)) in unlisted:
            totals[key] = _merge_day_totals(totals[key], day) if key in totals else day
    return [*_group_claims(merge_claims(older_claims, newer_claims)), *totals.values()]


def merge_loss_days(runs: Iterable[list[LossDay]]) -> list[LossDay]:
    """Return the union of `runs`, which are ordered from oldest to newest and may repeat a claim."""
    return reduce(_merge_two_runs, runs, [])


def merge_loss_runs(runs: list[LossSummary]) -> list[LossDay]:
    """Merge `runs` in order of valuation date if each has one, and otherwise in the given order."""
    if all(run.valued_on for run in runs):
        runs = sorted(runs, key=lambda run: run.valued_on or date.min)
    return merge_loss_days(run.days for run in runs)


_decode_stored_keys = Decoder(list[tuple[LocationKey, Amounts]]).decode


@lru_cache(maxsize=1)  # One evaluation reads a schedule's location keys several times.
def decode_location_amounts(stored: str) -> list[tuple[LocationKey, Amounts]]:
    """Return the normalized keys. Evaluations refer to them by index, so equal ones are not combined."""
    return [(normalize_location_key(location_key), amounts) for location_key, amounts in _decode_stored_keys(stored)]


decode_schedule = Decoder(ScheduleSummary).decode
decode_losses = Decoder(LossSummary).decode
decode_loss_runs = Decoder(list[LossSummary]).decode
