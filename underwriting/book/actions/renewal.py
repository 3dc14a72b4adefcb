from datetime import timedelta

from dateutil.relativedelta import relativedelta
from django.db import transaction
from django.utils.translation import gettext as _

from common.errors import Conflict
from governance import audit
from governance.db import acquire_advisory_lock
from governance.models import User
from underwriting.book.actions.edits import commit_edits, start_edit
from underwriting.book.actions.gaps import replace_gaps
from underwriting.book.actions.locations_and_losses import replace_locations
from underwriting.book.actions.saving import save_policy
from underwriting.book.documents.schemas import Values
from underwriting.book.documents.serialization import build_policy_document
from underwriting.book.models import Gap, Policy
from underwriting.book.vocabulary import Status


def _compute_next_period(policy: Policy) -> Values:
    """Return the start and end dates of the period after that of `policy`.

    A period of whole months keeps its end date convention: to 31 December, or to 1 January.
    """
    start, end = policy.start_date, policy.end_date
    if not end:
        return {"startDate": None, "endDate": None}
    end_offset = timedelta(days=0 if start and start.day == end.day else 1)
    period_length = relativedelta(end + end_offset, start) if start else relativedelta(years=1)
    return {"startDate": end + end_offset, "endDate": end + end_offset + period_length - end_offset}


@transaction.atomic
def renew_policy(*, actor: User, policy: Policy, policy_no: str) -> Policy:
    """Create an open copy of `policy` for the next period, numbered `policy_no` and linked to `policy`.

    Its unfilled gaps are copied too, so that they are reviewed again.
    """
    edit = start_edit(actor, policy)
    policy, row = edit.policy, edit.row
    assert row
    if renewal := policy.renewals.filter(status__in=[Status.OPEN, Status.BOUND]).first():
        raise Conflict("POLICY_ALREADY_RENEWED", _("It has been renewed as %(number)s.") % {"number": renewal})
    acquire_advisory_lock(f"policy {policy_no.strip()}")
    if Policy.objects.filter(policy_no=policy_no.strip()).exists():
        raise Conflict("POLICY_EXISTS", _("The policy number %(number)s is taken.") % {"number": policy_no})

    document = build_policy_document(policy) | {"status": Status.OPEN, "renewalOf": policy.policy_no}
    document["policy"] |= {"policyNo": policy_no, **_compute_next_period(policy)}
    locations = document.pop("locations", None)
    document.pop("losses", None)
    renewal = save_policy(actor=actor, document=document, is_copy=True)
    Policy.objects.filter(pk=renewal.pk).update(copied_from=policy)

    gaps = policy.gaps.exclude(state=Gap.State.FILLED).values(
        "message", "cell", "stated_value", "currency", "stated_count"
    )
    if locations:
        replace_locations(
            actor=actor,
            policy=renewal,
            rows=locations,
            gaps=gaps.filter(kind=Gap.Kind.LOCATIONS),
            is_copy=True,
            stated_value=row.stated_value,
            stated_currency=row.stated_currency or "",
        )
    loss_edit = start_edit(actor, renewal)
    loss_edit.copy_losses(policy)
    commit_edits(actor, [loss_edit])
    replace_gaps(actor, renewal, Gap.Kind.LOSSES, gaps.filter(kind=Gap.Kind.LOSSES), same_rows=False)
    audit.record_event(actor, "policy.renewed", policy, renewal=renewal.policy_no)
    renewal.refresh_from_db()
    return renewal
