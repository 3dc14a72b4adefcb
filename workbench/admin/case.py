"""The template context of the case page. The query count does not depend on the size of the case."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.http import HttpRequest
from django.utils.translation import gettext as _

from common.structs import extend_record
from governance.admin.base import get_request_actor
from governance.models import User
from governance.roles import Perm
from reviews import documents, queries
from reviews.case_resources import CaseFile, ScoredHit
from reviews.casefile import build_case_file
from underwriting.assistant.queries import list_case_messages
from underwriting.evaluations.drift import Drift, compute_drift
from underwriting.evaluations.fact_formatting import format_fact_value, get_fact_label, get_hazard_ratings
from underwriting.evaluations.fact_paths import get_fact
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import Evidence, UndeterminedRule
from underwriting.facts.types import PolicyFactGroups
from underwriting.rules.decisions import MAX_SCORE
from workbench.admin import downloads
from workbench.admin.next_step import NextStep
from workbench.admin.policy.overview import list_latest_changes

MAX_DISPLAYED_ROWS = 10
KEY_FACTS = (
    "quotation.sumInsured",
    "quotation.premium",
    "quotation.deductible",
    "policy.occupancy",
    "history.claimCountThreeYears",
    "survey.fireProtectionStatus",
)


class HitBar(ScoredHit, frozen=True):
    start: int
    width: int
    readings: Sequence[tuple[str, str]]
    passages: Sequence[Evidence]


class UndeterminedBar(UndeterminedRule, frozen=True):
    start: int
    width: int
    needs: Sequence[str]


@dataclass(frozen=True)
class ScoreChart:
    base: int
    hits: Sequence[HitBar]
    untested: Sequence[UndeterminedBar]
    clear: int  # The number of rules that were tested and did not hit.
    capped: bool


class DriftRow(NamedTuple):
    label: str
    before: str
    after: str


class DriftPanel(Drift, frozen=True):
    facts: Sequence[DriftRow]


def build_case_context(request: HttpRequest, evaluation: Evaluation) -> dict[str, object]:
    actor, policy = get_request_actor(request), evaluation.policy
    evaluation.refresh_from_db(fields=["inputs", "document"])
    case_file_record = build_case_file(actor, evaluation, row_limit=MAX_DISPLAYED_ROWS)
    document, facts = case_file_record.evaluation, case_file_record.facts
    letters = documents.get_available_letters(evaluation)
    return {
        "evaluation": evaluation,
        "policy": policy,
        "file": case_file_record,
        "document": document,
        "facts": facts,
        "step": NextStep(actor, evaluation),
        "ladder": _build_score_chart(evaluation, case_file_record),
        "key_facts": _format_facts(
            [*KEY_FACTS, *(f"disaster.{peril}" for peril in get_hazard_ratings(facts))], facts, evaluation
        ),
        "traces": [(_("Steps"), document.step_traces), (_("Tools"), document.tool_traces)],
        "reviews": queries.list_reviews(actor).filter(policy=policy).prefetch_related(None),
        "conditions": queries.list_conditions(actor).filter(policy=policy).order_by("-cleared_at", "due_date"),
        "conditions_in_force": set(queries.get_conditions_in_force(policy).values_list("pk", flat=True)),
        "changes": list_latest_changes(actor, policy),
        "others": [run for run in case_file_record.evaluations.rows if run.id != evaluation.pk],
        "drift": _build_drift_panel(actor, evaluation),
        "conversation": list_case_messages(actor, evaluation) if actor.can(Perm.EVALUATE) else [],
        "letters": letters,
        "papers": downloads.list_download_links(letters),
    }


def _format_facts(paths: Iterable[str], facts: PolicyFactGroups, evaluation: Evaluation) -> list[tuple[str, str]]:
    """Return the label and formatted value of each of `paths`. Skip per-location facts, which have no single value."""
    return [
        (get_fact_label(path), format_fact_value(path, get_fact(facts, path), evaluation.currency))
        for path in paths
        for group, _dot, name in [path.partition(".")]
        if name and group != "location"
    ]


def _compute_bar_extent(running_score: int, impact: int) -> tuple[int, int]:
    """Return the start and width of the bar of a rule whose `impact` brings the score to `running_score`."""
    low, high = sorted(min(max(score, 0), MAX_SCORE) for score in (running_score - impact, running_score))
    return low, high - low


def _build_score_chart(evaluation: Evaluation, case_file_record: CaseFile) -> ScoreChart | None:
    """Return the base score, a bar for each hit, and a bar for what each undetermined rule might add."""
    if not case_file_record.score or evaluation.rule_set is None:
        return None
    hits, undetermined_bars, running_score = [], [], case_file_record.score[-1].total
    for hit in case_file_record.score:
        if isinstance(hit, ScoredHit):
            start, width = _compute_bar_extent(hit.total, hit.score_impact)
            fact_values = _format_facts(hit.reads, case_file_record.facts, evaluation)
            passages = [passage for passage in case_file_record.evaluation.evidence if hit.code in passage.supports]
            hits.append(extend_record(hit, HitBar, start=start, width=width, readings=fact_values, passages=passages))
    capped = running_score != evaluation.risk_score
    for rule in case_file_record.evaluation.undetermined_rules:
        running_score += (impact := max(rule.score_impact, 0))
        start, width = _compute_bar_extent(running_score, impact)
        missing_labels = [get_fact_label(path) for path in rule.missing_facts]
        undetermined_bars.append(extend_record(rule, UndeterminedBar, start=start, width=width, needs=missing_labels))
    passed_count = len(evaluation.rule_set.definition["rules"]) - len(hits) - len(undetermined_bars)
    return ScoreChart(case_file_record.score[0].total, hits, undetermined_bars, passed_count, capped)


def _build_drift_panel(actor: User, evaluation: Evaluation) -> DriftPanel | None:
    if evaluation.failed or not evaluation.replayed_from:
        return None
    report = compute_drift(actor, evaluation)
    rows = [
        DriftRow(
            get_fact_label(change.fact),
            format_fact_value(change.fact, change.before, evaluation.replayed_from.currency),
            format_fact_value(change.fact, change.after, evaluation.currency),
        )
        for change in report.changes.facts or ()
        if change.fact != "locations"
    ]
    return extend_record(report, DriftPanel, facts=rows)
