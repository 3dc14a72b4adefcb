from decimal import Decimal
from typing import TypedDict

from django.db.models import BooleanField, Count, Max, Q, QuerySet, Sum
from django.db.models.expressions import RawSQL
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import NotFound
from common.formatting import format_with_note
from common.jsonio import convert_to_camel_case
from governance.db import execute_prepared
from governance.models import User
from governance.queries import get_first_or_raise
from governance.roles import Perm
from underwriting.book.allocation import POSTCODE_PREFIX
from underwriting.book.documents.parts import get_part
from underwriting.book.documents.schemas import PARTS
from underwriting.book.documents.serialization import mask_change, mask_for_actor
from underwriting.book.formatting import format_zone_title
from underwriting.book.models import BoundValue, Cancellation, HazardRating, Policy, ScheduledAddress
from underwriting.book.rates import Rates
from underwriting.book.rows import IS_CONCURRENT, STORED_SOURCES, Row, read_rows
from underwriting.book.succession import build_succession_condition
from underwriting.book.summaries import ZERO, decode_losses, decode_schedule
from underwriting.book.vocabulary import AreaKind, Status

# Every evaluation runs this statement first, and the ORM takes longer to build it than Postgres takes to execute it.
_COLUMNS = [field.attname for field in Policy._meta.concrete_fields]
_SELECT_BY_NUMBER = f"SELECT {', '.join(_COLUMNS)} FROM book_policy WHERE policy_no = %s"
_CONCURRENT_IDS = f"SELECT o.id FROM book_policy o, book_policy p WHERE p.id = %s AND {IS_CONCURRENT}"
_HAS_NO_BOUND_SUCCESSOR = f"""NOT EXISTS (
    SELECT FROM book_policy renewal, book_policy expiring
    WHERE expiring.id = book_boundvalue.policy_id AND renewal.status = '{Status.BOUND}'
      AND {build_succession_condition("renewal", "expiring")})"""


def build_not_found_error(policy_no: str) -> NotFound:
    return NotFound("POLICY_NOT_FOUND", _("There is no policy %(number)s.") % {"number": policy_no})


def list_policies(actor: User) -> QuerySet[Policy]:
    actor.require(Perm.READ_POLICIES)
    return Policy.objects.visible_to(actor)


def get_policy(actor: User, policy_no: str) -> Policy:
    """Return the policy `policy_no`. Raise `NotFound` if it does not exist or is outside the teams of `actor`.

    Curators may call this too, to test rules and prompts on a policy.
    """
    actor.require(Perm.READ_POLICIES, Perm.CURATE)
    rows = execute_prepared(_SELECT_BY_NUMBER, [policy_no]) if policy_no.isprintable() else []
    policy = Policy.from_db("default", _COLUMNS, rows[0]) if rows else None
    if policy is None or not actor.can_access_team(policy.team_id):
        raise build_not_found_error(policy_no)
    return policy


def find_same_insured_or_address(policy: Policy) -> QuerySet[Policy]:
    """Return the other policies that share the insured or an address with `policy`, in any team, period and status."""
    policy_ids, scheduled_policy_ids = Policy.objects.values("pk"), ScheduledAddress.objects.values("policy")
    address_keys = policy.scheduled_addresses.values("key")
    matching_ids = policy_ids.filter(address_key__in=address_keys).union(
        policy_ids.filter(insured_key=policy.insured_key or None),
        policy_ids.filter(address_key=policy.address_key or None),
        scheduled_policy_ids.filter(key=policy.address_key),
        scheduled_policy_ids.filter(key__in=address_keys),
    )
    return Policy.objects.filter(pk__in=matching_ids).exclude(pk=policy.pk)


def find_clearance_matches(actor: User, policy: Policy) -> QuerySet[Policy]:
    """Return the other open or bound policies for the insured or an address of `policy` that `actor` may see."""
    matches = list_policies(actor) & find_same_insured_or_address(policy)
    return matches.filter(pk__in=RawSQL(_CONCURRENT_IDS, [policy.pk])).order_by("-pk")


def _flatten_row(row: Row) -> dict[str, object]:
    values_by_path: dict[str, object] = {
        f"{part}.{convert_to_camel_case(name)}": value
        for part in PARTS
        for name, value in (get_part(row, part) or {}).items()
    }
    del values_by_path["policy.policyNo"]
    if row.schedule:
        values_by_path["locations"] = decode_schedule(row.schedule).build_digest()
    if row.loss_run:
        values_by_path["losses"] = decode_losses(row.loss_run).build_digest()
    return values_by_path


def list_renewal_changes(actor: User, policy: Policy) -> list[dict[str, object]]:
    """Return the path, before and after of each difference between `policy` and its expiring policy.

    The list is empty if `actor` may not see the expiring policy.
    """
    if not policy.renewal_of_id or not list_policies(actor).filter(pk=policy.renewal_of_id).exists():
        return []
    rows = {row.id: row for row in read_rows([policy.renewal_of_id, policy.pk], STORED_SOURCES)}
    expiring_row, renewal_row = rows[policy.renewal_of_id], rows[policy.pk]
    before, after = _flatten_row(expiring_row), _flatten_row(renewal_row)
    is_list_changed = {
        "locations": expiring_row.locations_sha256 != renewal_row.locations_sha256,
        "losses": expiring_row.losses_sha256 != renewal_row.losses_sha256,
    }
    return [
        mask_change(actor, {"path": path, "before": before.get(path), "after": after.get(path)})
        for path in before | after
        if before.get(path) != after.get(path) or is_list_changed.get(path)
    ]


def get_cancellation(actor: User, policy_no: str) -> Cancellation:
    not_found_error = NotFound("CANCELLATION_NOT_FOUND", _("No cancellation is recorded for this policy."))
    return get_first_or_raise(not_found_error, Cancellation.objects.all(), policy=get_policy(actor, policy_no))


class ZoneTotal(TypedDict):
    name: str
    value: Decimal
    complete: bool


def list_largest_accumulations(actor: User, *, currency: str, limit: int = 10) -> list[ZoneTotal]:
    """Return the `limit` zones with the most unexpired bound value in the teams of `actor`.

    `complete` is false for a zone in which a value is unknown.
    """
    today = timezone.localdate()
    rates = Rates(currency, today)
    # A risk is counted once: its bound renewal replaces it.
    is_latest = RawSQL(_HAS_NO_BOUND_SUCCESSOR, [], BooleanField())
    bound_values = BoundValue.objects.filter(
        is_latest, policy__in=list_policies(actor), end_date__gte=today, expiring=None
    )
    zones: dict[str, ZoneTotal] = {}
    for key, value_currency, name, value, unknown_count in bound_values.values_list("zone", "currency").annotate(
        name=Max("zone_name"), total=Sum("value", default=ZERO), unknown=Count("pk", filter=Q(value=None))
    ):
        zone_total = zones.setdefault(key, {"name": name, "value": ZERO, "complete": True})
        converted = rates.convert(value, value_currency)
        zone_total["value"] += converted or ZERO
        zone_total["complete"] &= converted is not None and not unknown_count
    largest_keys = sorted(zones, key=lambda key: -zones[key]["value"])[:limit]
    named_ratings = (
        HazardRating.objects.filter(key__in=largest_keys)
        .exclude(code="")
        .exclude(name="")
        .exclude(kind=AreaKind.POSTCODE)
    )
    titles = dict(named_ratings.values_list("key", "name").distinct())
    for key in largest_keys:
        name = mask_for_actor(actor, zones[key]["name"], "postcode" if key.startswith(POSTCODE_PREFIX) else "")
        zones[key]["name"] = (
            format_zone_title(key, name) if titles.get(key, name) == name else format_with_note(titles[key], name)
        )
    return [zones[key] for key in largest_keys]
