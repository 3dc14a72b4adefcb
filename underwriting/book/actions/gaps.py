"""Actions that record import gaps, detect that they are filled, and accept them."""

from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Invalid
from governance import audit, desk
from governance.models import User
from governance.roles import Perm
from underwriting.book.actions.edits import lock_policy, require_unfrozen
from underwriting.book.models import Gap, Policy
from underwriting.book.rows import STORED_SOURCES, Row, read_rows
from underwriting.book.summaries import decode_losses, decode_schedule

# Brokers round their totals to whole units.
SHORTFALL_TOLERANCE = Decimal(1)


def _has_shortfall(gap: Gap, row: Row) -> bool:
    if gap.kind == Gap.Kind.LOCATIONS:
        digest = decode_schedule(row.schedule).build_digest() if row.schedule else None
    else:
        digest = decode_losses(row.loss_run).build_digest() if row.loss_run else None
    if not digest or digest["count"] < (gap.stated_count or 0):
        return True
    return (
        gap.stated_value is not None
        and (digest["totals"].get(gap.currency) or 0) < gap.stated_value - SHORTFALL_TOLERANCE
    )


def replace_gaps(
    actor: User, policy: Policy, kind: str, gap_values: Iterable[Mapping[str, object]], *, same_rows: bool
) -> bool:
    """Replace the gaps of `kind` on `policy` with `gap_values`, and return whether anything changed.

    If `same_rows` is true and the gaps are identical, they keep their state, even if accepted.
    """
    old_gaps = {(gap.message, gap.cell): gap for gap in policy.gaps.filter(kind=kind)}
    new_gaps = {
        (gap.message, gap.cell): gap for gap in (Gap(policy=policy, kind=kind, **fields) for fields in gap_values)
    }
    if old_gaps.keys() == new_gaps.keys() and (same_rows or not new_gaps):
        return False
    if kind == Gap.Kind.LOCATIONS:
        require_unfrozen(policy)
    [row] = read_rows([policy.pk], STORED_SOURCES)
    for gap in new_gaps.values():
        gap.currency = gap.currency or row.currency or desk.get_currency()
        if not _has_shortfall(gap, row):  # Adding rows cannot fill this gap.
            gap.stated_value = gap.stated_count = None  # type: ignore[assignment]
    policy.gaps.filter(kind=kind).delete()
    Gap.objects.bulk_create(new_gaps.values())
    audit.record_event(actor, "policy.gaps_found", policy, kind=kind, before=len(old_gaps), after=len(new_gaps))
    return True


def refresh_gap_states(policy_ids: Sequence[int]) -> None:
    """Mark each shortfall of `policy_ids` filled if the rows reach its stated value and count, and otherwise open."""
    if not policy_ids:
        return
    gaps = Gap.objects.filter(policy__in=policy_ids).exclude(state=Gap.State.ACCEPTED)
    shortfalls = list(gaps.exclude(stated_value=None, stated_count=None))
    rows = {row.id: row for row in read_rows({gap.policy_id for gap in shortfalls}, STORED_SOURCES)}
    for gap in shortfalls:
        gap.state = Gap.State.OPEN if _has_shortfall(gap, rows[gap.policy_id]) else Gap.State.FILLED
    Gap.objects.bulk_update(shortfalls, ["state"])


@transaction.atomic
def accept_gap(*, actor: User, gap: Gap, reason: str) -> Gap:
    policy = lock_policy(actor, gap.policy, Perm.SUPERVISE)
    if not reason.strip():
        raise Invalid.from_field_errors({"reason": _("Give a reason for accepting the gap.")})
    updated_count = Gap.objects.filter(pk=gap.pk, state=Gap.State.OPEN).update(
        state=Gap.State.ACCEPTED, accepted_by=actor, accepted_at=timezone.now(), reason=reason.strip()
    )
    if not updated_count:
        raise Conflict("GAP_NOT_OPEN", _("This gap is no longer open."))
    audit.record_event(actor, "policy.gap_accepted", policy, gap=gap.message, reason=reason.strip())
    gap.refresh_from_db()
    return gap
