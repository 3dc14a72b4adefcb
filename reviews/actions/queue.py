"""Actions that enqueue, claim and assign cases."""

from datetime import date, timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict
from governance import audit
from governance.db import execute_prepared
from governance.models import User
from governance.roles import Perm
from reviews.actions.checks import require_eligible_user
from reviews.models import QueueEntry
from reviews.vocabulary import ASSIGNABLE_STATES, UNDECIDED_STATES, State
from underwriting.book.actions.edits import lock_policy
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation

_COPIED_COLUMNS = (
    "evaluation_id",
    "evaluated_at",
    "inception",
    "decision",
    "risk_score",
    "worst_score",
    "amount",
    "currency",
)
_UPSERT_ENTRY_SQL = f"""
    INSERT INTO reviews_queueentry AS entry (policy_id, state, opened_at, due_date, {", ".join(_COPIED_COLUMNS)})
    VALUES (%s, '{State.TO_DECIDE}', %s, %s, {", ".join(["%s"] * len(_COPIED_COLUMNS))})
    ON CONFLICT (policy_id) DO UPDATE SET
        {", ".join(f"{column} = excluded.{column}" for column in _COPIED_COLUMNS)},
        state = CASE entry.state WHEN '{State.ESCALATED}' THEN entry.state ELSE excluded.state END,
        opened_at = CASE WHEN entry.state IN {UNDECIDED_STATES} THEN entry.opened_at ELSE excluded.opened_at END,
        due_date = CASE WHEN entry.state IN ('{State.TO_DECIDE}', '{State.ESCALATED}')
            THEN entry.due_date ELSE excluded.due_date END
    WHERE entry.state <> '{State.BOUND}'"""


def get_decision_due_date() -> date:
    return timezone.localdate() + timedelta(days=settings.DECISION_DUE_DAYS)


def enqueue_case(evaluation: Evaluation) -> None:
    """Upsert the queue entry for `evaluation`.

    Use one prepared statement, as this runs in every evaluation's transaction.
    """
    inception = evaluation.input_record.facts.get("policy", {}).get("startDate")
    execute_prepared(
        _UPSERT_ENTRY_SQL,
        [
            *(evaluation.policy_id, evaluation.created_at, get_decision_due_date()),
            *(evaluation.pk, evaluation.created_at, inception and date.fromisoformat(inception)),
            *(evaluation.decision, evaluation.risk_score, evaluation.worst_score),
            *(evaluation.amount, evaluation.currency),
        ],
    )


def set_case_state(policy: Policy, state: State, **fields: object) -> None:
    QueueEntry.objects.filter(policy=policy).update(state=state, **fields)


def _lock_queue_entry(actor: User, policy: Policy) -> QueueEntry:
    policy = lock_policy(actor, policy, Perm.DECIDE)
    entry = QueueEntry.objects.live().filter(policy=policy, state__in=ASSIGNABLE_STATES).first()
    if entry is None:
        raise Conflict("CASE_CLOSED", _("Policy %(number)s has no open case.") % {"number": policy.policy_no})
    return entry


def _set_assignee(actor: User, entry: QueueEntry, assignee: User | None, due_date: date | None = None) -> QueueEntry:
    entry.assignee, entry.due_date = assignee, due_date or entry.due_date
    entry.save(update_fields=["assignee", "due_date"])
    audit.record_event(
        actor, "case.assigned", entry.policy, assignee=assignee and assignee.username, due=entry.due_date
    )
    return entry


def require_not_assigned_to_other(actor: User, entry: QueueEntry) -> None:
    if entry.assignee not in (None, actor):
        message = _("%(name)s already has policy %(number)s.") % {"name": entry.assignee, "number": entry.policy}
        raise Conflict("CASE_ALREADY_ASSIGNED", message)


@transaction.atomic
def claim_case(*, actor: User, policy: Policy) -> QueueEntry:
    entry = _lock_queue_entry(actor, policy)
    require_not_assigned_to_other(actor, entry)
    return _set_assignee(actor, entry, actor)


@transaction.atomic
def assign_case(*, actor: User, policy: Policy, assignee: User | None, due_date: date | None = None) -> QueueEntry:
    """Set the `assignee` and `due_date` of the case.

    Require `Perm.SUPERVISE` unless `actor` only unassigns their own case.
    """
    entry = _lock_queue_entry(actor, policy)
    if assignee or due_date or entry.assignee != actor:
        actor.require(Perm.SUPERVISE)
    if assignee:
        require_eligible_user("assignee", assignee, entry.policy)
    return _set_assignee(actor, entry, assignee, due_date)
