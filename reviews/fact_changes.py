"""Facts that changed after a signer last saw them."""

from collections.abc import Iterator

from django.utils.text import Truncator
from django.utils.translation import gettext as _

from common.structs import Record
from governance.models import User
from reviews.schedule_changes import describe_location_counts, find_changed_locations, list_location_changes
from underwriting.book import formatting
from underwriting.book.actions.edits import get_list_name, load_replaced_losses
from underwriting.book.documents.serialization import mask_facts
from underwriting.book.rows import read_rows
from underwriting.book.summaries import decode_losses
from underwriting.evaluations.fact_formatting import format_fact_value, get_fact_label
from underwriting.evaluations.fact_paths import flatten_facts
from underwriting.evaluations.models import Evaluation
from underwriting.facts.types import PolicyFactGroups

MAX_TEXT_LENGTH = 1000
# The facts that a binding states. A change to one must be displayed before signing, even if no result has worsened.
CONTRACT_FACTS = frozenset(
    {
        *(f"policy.{name}" for name in ("productCode", "insuredName", "occupancy", "address", "startDate", "endDate")),
        *(f"quotation.{name}" for name in ("sumInsured", "premium", "deductible", "currency")),
        *("locations.count", "locations.totals", "exposure.statedValue"),
    }
)


class FactDifference(Record, frozen=True):
    fact: str
    label: str
    before: object
    after: object
    before_text: str
    after_text: str

    @property
    def changes_contract(self) -> bool:
        return self.fact in CONTRACT_FACTS or get_list_name(self.fact) == "locations"


def list_fact_changes(
    actor: User, evaluation: Evaluation, facts: PolicyFactGroups, schedule_sha256: str | None
) -> list[FactDifference]:
    """Return what differs between `evaluation` and the current `facts` and schedule, as `actor` may see it."""
    return [
        *_compare_facts(actor, evaluation, facts),
        *_compare_schedules(actor, evaluation.input_record.schedule_sha256, schedule_sha256),
        *_compare_loss_runs(evaluation),
    ]


def _compare_facts(actor: User, evaluation: Evaluation, facts: PolicyFactGroups) -> list[FactDifference]:
    evaluated = evaluation.input_record.facts
    before, after = flatten_facts(mask_facts(actor, evaluated)), flatten_facts(mask_facts(actor, facts))
    return [
        FactDifference(
            fact=path,
            label=get_fact_label(path),
            before=before.get(path),
            after=after.get(path),
            before_text=format_fact_value(path, before.get(path), evaluated["exposure"]["currency"]),
            after_text=format_fact_value(path, after.get(path), facts["exposure"]["currency"]),
        )
        for path in before | after
        if before.get(path) != after.get(path)
    ]


def _compare_schedules(actor: User, before_sha256: str | None, after_sha256: str | None) -> Iterator[FactDifference]:
    if not (changed := find_changed_locations(before_sha256, after_sha256)):
        return
    counts = describe_location_counts(changed)
    yield FactDifference("locations", formatting.get_field_label("locations"), None, counts, "–", counts)
    for path, before, after in list_location_changes(actor, changed):
        is_whole_row = path.endswith("]")
        before_text, after_text = (
            _("Not in the schedule")
            if is_whole_row and value is None
            else Truncator(formatting.format_value(value, path)).chars(MAX_TEXT_LENGTH)
            for value in (before, after)
        )
        yield FactDifference(path, formatting.get_field_label(path), before, after, before_text, after_text)


def _compare_loss_runs(evaluation: Evaluation) -> Iterator[FactDifference]:
    """Yield one difference if the loss run has changed, even if its count and totals have not."""
    changes = evaluation.policy.changes.filter(revision__gt=evaluation.policy_revision, path__startswith="losses")
    if (first_change := changes.order_by("pk").first()) is None:
        return
    [row] = read_rows([evaluation.policy_id], frozenset({"losses"}))
    before = None
    if first_change.replaced_snapshot:
        replaced = load_replaced_losses(first_change.replaced_snapshot)
        if replaced.sha256 == row.losses_sha256:
            return
        before = replaced.summary.build_digest() if replaced.summary else None
    after = decode_losses(row.loss_run).build_digest() if row.loss_run else None
    after_text = _("Changed: %(summary)s") % {"summary": formatting.format_value(after)}
    yield FactDifference(
        "losses", formatting.get_field_label("losses"), before, after, formatting.format_value(before), after_text
    )


def describe_fact_change(change: FactDifference) -> str:
    values = {"label": change.label, "beforeText": change.before_text, "afterText": change.after_text}
    return _("%(label)s: %(beforeText)s → %(afterText)s") % values
