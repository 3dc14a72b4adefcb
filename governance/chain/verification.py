"""Verify the hash chain's links, the sealed records, and an externally stored head."""

import re
from collections.abc import Callable, Iterator

from django.utils.translation import gettext as _

from common.errors import Invalid
from governance.chain import records
from governance.chain.sealing import BATCH_SIZE, GENESIS_LINK, SEAL_COLUMNS, compute_link
from governance.db import execute_prepared
from governance.models import Seal, Versioned


def find_chain_violations(
    report_progress: Callable[[int], object] = lambda position: None, *, unmarked_through: int = 0
) -> Iterator[str]:
    """Yield a message for each sign of tampering, in chain order.

    A record up to position `unmarked_through` may lack the writer mark, and is still checked for edits.
    """
    last_position, previous_link = 0, GENESIS_LINK
    batch_sql = f"SELECT {SEAL_COLUMNS} FROM governance_seal WHERE position > %s ORDER BY position LIMIT {BATCH_SIZE}"
    while seals := execute_prepared(batch_sql, [last_position]):
        contents = records.load_contents([(seal[1], seal[2]) for seal in seals])
        for *seal, stored_link in seals:
            position, kind, pk, sha256, by_desk, _sealed_at = seal
            content = contents.get((kind, pk))
            if position != last_position + 1:
                yield _("The chain's seal number %(position)d was removed.") % {"position": last_position + 1}
            elif compute_link(previous_link, *seal) != stored_link:
                yield _("The seal of %(record)s was altered.") % _build_message_params(kind, pk)
            if content is None:
                yield _("%(record)s was removed.") % _build_message_params(kind, pk)
            elif not by_desk and position > unmarked_through:
                yield _("%(record)s was inserted from outside the desk.") % _build_message_params(kind, pk)
            elif records.compute_digest(content) != sha256:
                yield _("%(record)s was edited.") % _build_message_params(kind, pk)
            last_position, previous_link = position, stored_link
        report_progress(last_position)
    for kind, model in records.get_sealed_models().items():
        for (pk,) in execute_prepared(_build_missing_seal_sql(kind, issubclass(model, Versioned))):
            yield _(
                "%(record)s has no seal: it was inserted from outside the desk, or its seal was removed."
            ) % _build_message_params(kind, pk)


def _build_missing_seal_sql(kind: str, is_versioned: bool) -> str:
    """Return a query for the rows of table `kind` that have no seal and are not queued for one.

    It is a single statement, so that a record sealed concurrently is visible in one table or the other.
    """
    absent_condition = " AND ".join(
        f"NOT EXISTS (SELECT FROM {table} s WHERE s.kind = '{kind}' AND s.record_id = r.id::text)"
        for table in ("governance_seal", "governance_unsealed")
    )
    published_condition = "status <> 'DRAFT' AND" if is_versioned else ""
    return (
        f"SELECT id::text FROM (SELECT id FROM {kind} r WHERE {published_condition} {absent_condition} OFFSET 0) r"
        " ORDER BY r.id LIMIT 100"
    )


def _build_message_params(kind: str, pk: str) -> dict[str, str]:
    model = records.get_sealed_models().get(kind)
    return {"record": f"{model._meta.object_name if model else kind} {pk} ({kind})"}


def find_head_violation(stored_head: str) -> str | None:
    """Return a message if the chain does not contain `stored_head`, an earlier head with or without its position."""
    match = re.fullmatch(r"(?:(\d{1,18}):)?([0-9a-f]{64})", stored_head.strip().lower())
    if not match:
        raise Invalid.from_field_errors({"head": _("A head is a position, a colon and 64 hexadecimal digits.")})
    if Seal.objects.filter(link=match[2], **({"position": match[1]} if match[1] else {})).exists():
        return None
    return _("The chain does not pass through the head %(head)s: it was rewritten or cut short.") % {"head": match[0]}
