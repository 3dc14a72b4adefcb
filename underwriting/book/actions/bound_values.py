"""Writing the `BoundValue` rows that accumulation reads."""

from datetime import timedelta
from typing import Any

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from governance import desk
from governance.db import acquire_advisory_lock
from underwriting.book import bulk
from underwriting.book.allocation import ANY_ZONE, allocate_value, collect_zone_names, get_period
from underwriting.book.hazards import HazardLookup
from underwriting.book.models import BoundValue, Cancellation, Policy
from underwriting.book.rates import Rates
from underwriting.book.rows import STORED_SOURCES, read_rows
from underwriting.book.succession import build_succession_condition
from underwriting.geo.normalization import normalize_zone

_COLUMNS = ("policy_id", "zone", "zone_name", "key_kinds", "currency", "value", "start_date", "end_date", "counted")


def _select_zone_totals(policy_id: str) -> str:
    return f"""LATERAL (
        SELECT zone, currency, bit_or(key_kinds) AS key_kinds, sum(value) AS value, bool_or(counted) AS counted,
               max(start_date) AS start_date, min(end_date) AS end_date
        FROM book_boundvalue WHERE policy_id = {policy_id} AND expiring_id IS NULL GROUP BY zone, currency)"""


# While a policy and its successor are both in force, the smaller of the two is subtracted. Only one qualifies.
_INSERT_OVERLAPS = f"""
    INSERT INTO book_boundvalue (expiring_id, {", ".join(_COLUMNS)})
    SELECT expiring.id, renewal.id, r.zone, '', r.key_kinds | e.key_kinds, r.currency, -least(r.value, e.value),
           greatest(r.start_date, e.start_date), least(r.end_date, e.end_date), r.counted AND e.counted
    FROM book_policy renewal JOIN book_policy expiring ON expiring.id = renewal.renewal_of_id,
         {_select_zone_totals("renewal.id")} r, {_select_zone_totals("expiring.id")} e
    WHERE (renewal.id = ANY(%(ids)s) OR renewal.renewal_of_id = ANY(%(ids)s))
      AND {build_succession_condition("renewal", "expiring")}
      AND NOT EXISTS (
          SELECT FROM book_policy other JOIN book_boundvalue ON policy_id = other.id
          WHERE {build_succession_condition("other", "expiring")} AND other.id <> renewal.id
            AND (other.id < renewal.id OR expiring_id IS NOT NULL))
      AND r.zone = e.zone AND r.currency = e.currency AND r.value IS NOT NULL AND e.value IS NOT NULL
      AND r.start_date <= e.end_date AND r.end_date >= e.start_date"""


def rebuild_bound_values(policy_ids: list[int]) -> None:
    """Replace the `BoundValue` rows of the bound policies `policy_ids`. A cancellation shortens the period."""
    rows, today = read_rows(policy_ids, STORED_SOURCES), timezone.localdate()
    hazard_lookup, rates = HazardLookup(today), Rates(desk.get_currency(), today)
    hazard_lookup.load(rows)
    display_names = collect_zone_names(rows, hazard_lookup)
    cancelled_from = dict(Cancellation.objects.filter(policy__in=policy_ids).values_list("policy", "effective_date"))
    values = []
    for row in rows:
        start, end = get_period(row)
        if row.id in cancelled_from:
            if cancelled_from[row.id] <= start:
                continue
            end = min(end, cancelled_from[row.id] - timedelta(days=1))
        allocation = allocate_value(row, hazard_lookup, rates, desk.get_currency())
        for zone, by_kinds in allocation.items():
            # A policy with value in `ANY_ZONE` is counted in every zone through that row.
            counted = zone == ANY_ZONE or ANY_ZONE not in allocation
            for key_kinds, amounts in by_kinds.items():
                for currency, value in amounts.items():
                    keys = normalize_zone(zone), display_names.get(zone, zone), key_kinds
                    values.append((row.id, *keys, currency, value, start, end, counted))
                    counted = False
    BoundValue.objects.filter(Q(policy__in=policy_ids) | Q(expiring__in=policy_ids)).delete()
    bulk.insert_rows(BoundValue, _COLUMNS, values)
    with connection.cursor() as cursor:
        cursor.execute(_INSERT_OVERLAPS, {"ids": policy_ids})


def rebuild_placeholders(**signal_arguments: Any) -> None:
    """After `migrate`, rebuild the policies that have a placeholder row: in `ANY_ZONE`, with no value or currency.

    A migration cannot call `rebuild_bound_values`, which needs the latest schema. Until this has run, every total is
    unknown.
    """
    if BoundValue._meta.db_table not in connection.introspection.table_names():
        return
    placeholders = BoundValue.objects.filter(zone=ANY_ZONE, currency="").order_by("policy")
    for policy_ids in bulk.iter_batches(list(placeholders.values_list("policy", flat=True))):
        with transaction.atomic():
            rebuild_bound_values(policy_ids)


def lock_zones(policy: Policy) -> None:
    """Lock `policy` and block every other binding until the transaction ends.

    One lock covers all zones, because value in `ANY_ZONE` lets any two risks affect each other's accumulation.
    """
    Policy.objects.select_for_update(no_key=True).values("pk").get(pk=policy.pk)
    acquire_advisory_lock("accumulation")
