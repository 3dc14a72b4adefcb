"""Assembly of the case file that the case page, the report and the export share."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any, cast

from django.db.models import F
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from common.structs import extend_record
from governance.models import User
from reviews import queries, rejections
from reviews.case_resources import (
    BaseScore,
    BookRow,
    CaseFile,
    EvaluationSummary,
    ExpiringPolicy,
    FactEdit,
    FactGroup,
    FactRow,
    Listing,
    LossListing,
    NamedPrecedent,
    PolicySummary,
    RejectedPolicy,
    ScoredHit,
)
from reviews.resources import serialize_binding, serialize_condition, serialize_queue_entry, serialize_review
from underwriting import facts as book_facts
from underwriting.book import formatting
from underwriting.book.catalog import FACTS
from underwriting.book.documents.schemas import LOSS, convert_keys_to_camel
from underwriting.book.documents.serialization import mask_change, mask_facts, mask_for_actor
from underwriting.book.models import FactChange, Policy
from underwriting.book.queries import list_renewal_changes
from underwriting.book.summaries import LossValues, compute_loss_amounts
from underwriting.evaluations.fact_formatting import format_fact_value, get_fact_label
from underwriting.evaluations.fact_paths import get_fact_group
from underwriting.evaluations.localization import translate_evaluation
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.queries import find_latest_evaluation, list_evaluations, serialize_evaluation
from underwriting.evaluations.records import EvaluationRecord, Precedent
from underwriting.facts.types import PolicyFactGroups
from underwriting.geo.keys import build_area_key

FACT_GROUP_TITLES = {
    "policy": _("Policy"),
    "quotation": _("Quotation"),
    "exposure": _("Amount at risk"),
    "history": _("Claims history"),
    "survey": _("Survey"),
    "disaster": _("Hazards"),
    "locations": _("Schedule"),
    "accumulation": _("Accumulation"),
    "clearance": _("Clearance"),
}
_FACT_ORDER = {path: index for index, path in enumerate(FACTS)}


def build_case_file(actor: User, evaluation: Evaluation, *, row_limit: int | None = 50) -> CaseFile:
    """Build the case file of `evaluation` from stored data only, in the active language and masked for `actor`.

    Each `Listing` has at most `row_limit` rows, or all rows if `row_limit` is None.
    """
    policy, inputs = evaluation.policy, evaluation.input_record
    document = serialize_evaluation(actor, translate_evaluation(evaluation))
    facts = mask_facts(actor, inputs.facts)
    entry = queries.list_cases(actor).filter(policy=policy).first()
    binding = queries.list_bindings(actor).filter(policy=policy).first()
    # Evaluating a policy after it is bound supersedes nothing.
    latest_evaluation = find_latest_evaluation(policy) if evaluation.is_live and not binding else None
    if binding and evaluation.is_live and evaluation.sequence < binding.review.evaluation.sequence:
        latest_evaluation = binding.review.evaluation
    changes = policy.changes.select_related("actor").order_by("-pk")
    losses = policy.losses.order_by(F("loss_date").desc(nulls_last=True), "pk")
    policy_evaluations = list_evaluations(actor).filter(policy=policy)
    locations = mask_for_actor(actor, _list_locations(inputs.schedule_sha256, row_limit))
    differences = [formatting.format_change(difference) for difference in list_renewal_changes(actor, policy)]
    evaluation_rows = policy_evaluations.values_list(
        "id", "created_at", "created_by__username", "decision", "risk_score", "replayed_from"
    )
    insured_name = facts.get("policy", {}).get("insuredName")
    return CaseFile(
        policy=PolicySummary(policy.policy_no, policy.product_code, insured_name, policy.team_id, policy.status),
        evaluation=document,
        evaluated_by=evaluation.created_by.username,
        superseded_by=latest_evaluation.pk if latest_evaluation and latest_evaluation != evaluation else None,
        queue=serialize_queue_entry(actor, entry) if entry else None,
        score=list(_iter_score_steps(evaluation, document)),
        facts=facts,
        fact_groups=list(_iter_fact_groups(_add_zone_name(facts, locations), evaluation.currency)),
        rates=inputs.rates,
        gaps=mask_for_actor(actor, list(inputs.gaps)),
        locations=Listing(document.location_count or 0, locations),
        losses=LossListing(
            count=losses.count(),
            rows=mask_for_actor(actor, [_serialize_loss(loss) for loss in losses.values(*LOSS.names)[:row_limit]]),
            changed_since=changes.filter(revision__gt=evaluation.policy_revision, path__startswith="losses").exists(),
        ),
        expiring=ExpiringPolicy(str(policy.renewal_of), differences) if differences else None,
        rejected_under_other_numbers=_list_other_rejections(actor, policy, row_limit),
        precedents=_list_visible_precedents(actor, document.precedents),
        changes=Listing(
            changes.count(), [_serialize_fact_change(actor, evaluation, change) for change in changes[:row_limit]]
        ),
        reviews=[serialize_review(actor, row) for row in queries.list_reviews(actor).filter(policy=policy).reverse()],
        conditions=[serialize_condition(actor, row) for row in queries.list_conditions(actor).filter(policy=policy)],
        binding=serialize_binding(actor, binding) if binding else None,
        evaluations=Listing(
            policy_evaluations.count(), [EvaluationSummary(*row) for row in evaluation_rows[:row_limit]]
        ),
    )


def _iter_score_steps(evaluation: Evaluation, document: EvaluationRecord) -> Iterator[BaseScore | ScoredHit]:
    if evaluation.rule_set is None or evaluation.failed:
        return
    total = evaluation.rule_set.definition["baseScore"]
    yield BaseScore(gettext("Base score"), score_impact=total, total=total)
    for hit in document.rule_hits:
        total += hit.score_impact
        yield extend_record(hit, ScoredHit, total=total)


def _add_zone_name(facts: PolicyFactGroups, locations: Sequence[BookRow]) -> PolicyFactGroups:
    if not (key := facts.get("accumulation", {}).get("zone")):
        return facts
    spellings = [facts["disaster"].get("riskZone", ""), *(location.get("zone", "") for location in locations)]
    name = next((spelling for spelling in map(str, spellings) if build_area_key(spelling) == key), key)
    return {**facts, "accumulation": {**facts["accumulation"], "zone": formatting.format_zone_title(key, name)}}


def _iter_fact_groups(facts: PolicyFactGroups, currency: str) -> Iterator[FactGroup]:
    for group, title in FACT_GROUP_TITLES.items():
        values = {f"{group}.{name}": value for name, value in get_fact_group(facts, group).items()}
        fact_rows = [
            FactRow(path, get_fact_label(path), format_fact_value(path, values[path], currency))
            for path in sorted(values, key=lambda path: _FACT_ORDER.get(path, len(_FACT_ORDER)))
        ]
        if fact_rows:
            yield FactGroup(group, str(title), fact_rows)


def _list_locations(schedule_sha256: str | None, row_limit: int | None) -> Sequence[BookRow]:
    return (
        book_facts.load_locations(schedule_sha256)
        if row_limit is None
        else _list_largest_locations(schedule_sha256, row_limit)
    )


@lru_cache(maxsize=64)
def _list_largest_locations(schedule_sha256: str | None, row_limit: int) -> Sequence[BookRow]:
    """Return the first `row_limit` locations by descending value, unknown values first.

    The result is cached because a schedule snapshot is immutable and a large one is slow to load.
    """
    locations = book_facts.load_locations(schedule_sha256)
    return sorted(locations, key=lambda location: ("totalValue" in location, -location.get("totalValue", 0)))[
        :row_limit
    ]


def _serialize_loss(loss: dict[str, Any]) -> BookRow:
    paid, incurred = compute_loss_amounts(cast("LossValues", loss))
    return convert_keys_to_camel(loss | {"paid": paid, "incurred": incurred})


def _list_other_rejections(actor: User, policy: Policy, row_limit: int | None) -> list[RejectedPolicy]:
    """Return the rejected submissions of the same risk, without identifying those of other teams."""
    rejected_policies = (
        rejections.find_related_rejections(policy).order_by("pk").values_list("pk", "policy_no", "team")[:row_limit]
    )
    return [
        RejectedPolicy(pk, number) if actor.can_access_team(team) else RejectedPolicy(None, None)
        for pk, number, team in rejected_policies
    ]


def _list_visible_precedents(actor: User, precedents: Sequence[Precedent]) -> list[NamedPrecedent]:
    """Filter `precedents` by scope again, since a policy may have moved to another team."""
    visible = list_evaluations(actor).filter(pk__in=[precedent.evaluation_id for precedent in precedents])
    policy_numbers = dict(visible.values_list("pk", "policy__policy_no"))
    return [
        extend_record(precedent, NamedPrecedent, policy_no=policy_numbers[precedent.evaluation_id])
        for precedent in precedents
        if precedent.evaluation_id in policy_numbers
    ]


def _serialize_fact_change(actor: User, evaluation: Evaluation, change: FactChange) -> FactEdit:
    visible = mask_change(actor, {"path": change.path, "before": change.before, "after": change.after})
    return FactEdit(
        fact=change.path,
        label=formatting.get_field_label(change.path),
        before=visible["before"],
        after=visible["after"],
        before_text=formatting.format_value(visible["before"], change.path),
        after_text=formatting.format_value(visible["after"], change.path),
        changed_by=change.actor.username,
        changed_at=change.created_at,
        after_evaluation=change.revision > evaluation.policy_revision,
    )
