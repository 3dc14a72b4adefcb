"""Serialization of stored policies to documents, and masking of documents and facts."""

from collections.abc import Mapping, Sequence
from typing import Any, TypedDict, cast

from common.masking.text import mask_strings
from governance.models import User
from governance.roles import Perm
from underwriting.book.allocation import POSTCODE_PREFIX
from underwriting.book.documents.parts import get_part
from underwriting.book.documents.schemas import (
    LOCATION,
    LOSS,
    PARTS,
    RecordSchema,
    Values,
    convert_keys_to_camel,
    drop_blank_values,
)
from underwriting.book.models import Policy
from underwriting.book.models.policy import FROZEN_STATUSES
from underwriting.book.registry import FIELDS, Kind, Sensitivity, get_keys
from underwriting.book.rows import STORED_SOURCES, Row, read_rows

MASKED_VALUE = "•••"
# Fields are matched by key, wherever they are nested. If two groups share a key, the stricter sensitivity applies.
_PRIVATE_KEYS = get_keys(Sensitivity.PRIVATE)
_PRIVATE_NON_TEXT_KEYS = frozenset(
    definition.key
    for definition in FIELDS.values()
    if definition.sensitivity is Sensitivity.PRIVATE and definition.kind not in (Kind.TEXT, Kind.LIST)
)
_ZONE_KEYS = get_keys(Sensitivity.ZONE)
_FREE_TEXT_KEYS = get_keys(Sensitivity.FREE_TEXT, Sensitivity.IDENTIFYING)
MASKED_KEYS = _PRIVATE_KEYS | _ZONE_KEYS | _FREE_TEXT_KEYS


class PolicyDocument(TypedDict, total=False):
    """A serialized policy. Each part, location and loss contains its known fields by JSON key."""

    policy: Values
    quotation: Values
    history: Values
    survey: Values
    disaster: Values
    team: str
    status: str
    renewalOf: str
    revision: int
    locations: list[Values]
    losses: list[Values]


def mask_for_actor(actor: User, value: Any, key: str = "") -> Any:
    """Return `value` masked unless `actor` may see contact details.

    `value` is a document, facts or locations, or the value of the single field `key`.
    """
    return value if actor.can(Perm.SEE_CONTACTS) else _mask_value(value, key)


def mask_facts[Groups: Mapping[str, object]](actor: User, facts: Groups) -> Groups:
    """Return `facts` masked for `actor`, and without figures that may include other teams' business."""
    visible_facts = dict(mask_for_actor(actor, facts))
    accumulation = visible_facts.get("accumulation", {})
    if (
        not actor.all_teams
        and accumulation.get("policyCount")
        and Policy.objects.filter(status__in=FROZEN_STATUSES).exclude(team__in=actor.team_codes).exists()
    ):
        visible_facts["accumulation"] = {"zone": accumulation["zone"], "withheld": True}
    return cast("Groups", visible_facts)


def mask_change(actor: User, change: Mapping[str, object]) -> dict[str, object]:
    """Return `change`, which has `path`, `before` and `after`, with both values masked for `actor`."""
    key = str(change["path"]).rpartition(".")[2]
    return {**change, **{side: mask_for_actor(actor, change[side], key) for side in ("before", "after")}}


def _mask_value(value: Any, key: str) -> Any:
    if key in _PRIVATE_KEYS and not isinstance(value, dict):  # "location" is also the key of a group of facts.
        if key in _PRIVATE_NON_TEXT_KEYS or value in (None, ""):
            return "" if value == "" else None
        return [MASKED_VALUE] * len(value) if isinstance(value, list) else MASKED_VALUE
    if key in _ZONE_KEYS and str(value).startswith(POSTCODE_PREFIX):
        return MASKED_VALUE
    if key in _FREE_TEXT_KEYS:
        return mask_strings(value)
    if isinstance(value, dict):
        return {name: _mask_value(member, name) for name, member in value.items()}
    return [_mask_value(member, "") for member in value] if isinstance(value, list) else value


def load_stored_rows(schema: RecordSchema, policy: Policy) -> list[Values]:
    rows = schema.model._default_manager.filter(policy=policy).order_by("pk").values(*schema.names)
    return [drop_blank_values(row) for row in rows.iterator(chunk_size=5000)]


def _build_base_document(policy: Policy, row: Row) -> PolicyDocument:
    parts = {name: convert_keys_to_camel(values) for name in PARTS if (values := get_part(row, name)) is not None}
    renewal_of = policy.renewal_of.policy_no if policy.renewal_of else None
    revision = row.revision + policy.transition_count
    settings = {"team": policy.team_id, "status": policy.status, "renewalOf": renewal_of, "revision": revision}
    return cast("PolicyDocument", {**parts, **drop_blank_values(settings)})


def build_policy_documents(policies: Sequence[Policy]) -> list[PolicyDocument]:
    """Return the documents of `policies` without locations and losses, so saving one leaves those unchanged."""
    rows = {row.id: row for row in read_rows([policy.pk for policy in policies], STORED_SOURCES)}
    return [_build_base_document(policy, rows[policy.pk]) for policy in policies]


def build_policy_document(policy: Policy) -> PolicyDocument:
    [row] = read_rows([policy.pk], STORED_SOURCES)
    document = _build_base_document(policy, row)
    if row.schedule:
        document["locations"] = list(map(convert_keys_to_camel, load_stored_rows(LOCATION, policy)))
    if row.loss_run:
        document["losses"] = list(map(convert_keys_to_camel, load_stored_rows(LOSS, policy)))
    return document
