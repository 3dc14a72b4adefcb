"""The differences between an evaluation and its replay with the current sources."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal
from uuid import UUID

import msgspec
from django.utils.translation import gettext as _
from msgspec import UNSET, UnsetType

from common.errors import NotFound
from common.formatting import join_list, join_sentences
from common.structs import Record, encode_builtins
from governance.models import User
from underwriting.book.documents.serialization import mask_facts
from underwriting.evaluations.fact_formatting import get_fact_label
from underwriting.evaluations.fact_paths import flatten_facts
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import EvaluationInputs, EvaluationRecord
from underwriting.facts.types import PolicyFactGroups
from underwriting.rules.decisions import STRICTNESS, Decision


class ValueChange(Record, frozen=True):
    before: object
    after: object


class SetChange(Record, frozen=True):
    added: Sequence[str]
    removed: Sequence[str]


class FactDrift(ValueChange, frozen=True):
    fact: str


class DriftChanges(Record, frozen=True):
    """Only what changed is present."""

    decision: ValueChange | UnsetType = UNSET
    score: ValueChange | UnsetType = UNSET
    rules: SetChange | UnsetType = UNSET
    undetermined_rules: SetChange | UnsetType = UNSET
    floors: SetChange | UnsetType = UNSET
    evidence: SetChange | UnsetType = UNSET
    rule_set: ValueChange | UnsetType = UNSET
    prompt: ValueChange | UnsetType = UNSET
    model: ValueChange | UnsetType = UNSET
    facts: Sequence[FactDrift] | UnsetType = UNSET


class Drift(Record, frozen=True):
    baseline_evaluation_id: UUID
    replay_evaluation_id: UUID
    policy_no: str
    status: Literal["STABLE", "SOURCE_DRIFT", "DECISION_DRIFT"]
    decision_change: Literal["UNCHANGED", "STRENGTHENED", "WEAKENED"]
    changed: Sequence[str]
    changes: DriftChanges
    explanation: str


def compute_drift(actor: User, replay: Evaluation) -> Drift:
    baseline = replay.replayed_from
    if baseline is None or replay.failed:
        raise NotFound("DRIFT_NOT_FOUND", _("This evaluation is not a finished replay."))
    changes = _compare_evaluations(actor, baseline, replay)
    changed_keys = list(encode_builtins(changes))
    strictness_delta = STRICTNESS[replay.decision] - STRICTNESS[baseline.decision]
    return Drift(
        baseline_evaluation_id=baseline.id,
        replay_evaluation_id=replay.id,
        policy_no=replay.record.policy_no,
        status="DECISION_DRIFT" if strictness_delta else "SOURCE_DRIFT" if changed_keys else "STABLE",
        decision_change="STRENGTHENED" if strictness_delta > 0 else "WEAKENED" if strictness_delta else "UNCHANGED",
        changed=changed_keys,
        changes=changes,
        explanation=join_sentences(_describe_changes(changes, Decision(replay.decision))),
    )


def _compare_evaluations(actor: User, baseline: Evaluation, replay: Evaluation) -> DriftChanges:
    def compare_values(get_value: Callable[[EvaluationRecord], object]) -> ValueChange | UnsetType:
        before, after = get_value(baseline.record), get_value(replay.record)
        return UNSET if before == after else ValueChange(before, after)

    def compare_sets(get_items: Callable[[EvaluationRecord], set[str]]) -> SetChange | UnsetType:
        before, after = get_items(baseline.record), get_items(replay.record)
        return UNSET if before == after else SetChange(sorted(after - before), sorted(before - after))

    return DriftChanges(
        decision=compare_values(lambda record: record.decision),
        score=compare_values(lambda record: record.risk_score),
        rules=compare_sets(lambda record: {hit.code for hit in record.rule_hits}),
        undetermined_rules=compare_sets(lambda record: {rule.code for rule in record.undetermined_rules}),
        floors=compare_sets(lambda record: {floor.code for floor in record.floors}),
        evidence=compare_sets(lambda record: {passage.chunk_id for passage in record.evidence}),
        rule_set=compare_values(lambda record: record.rule_set and record.rule_set.version),
        prompt=compare_values(lambda record: record.model_response.prompt and record.model_response.prompt.version),
        model=compare_values(lambda record: f"{record.model_response.provider}/{record.model_response.model}"),
        facts=_diff_facts(actor, baseline.input_record, replay.input_record) or UNSET,
    )


def _diff_facts(actor: User, baseline: EvaluationInputs, replay: EvaluationInputs) -> list[FactDrift]:
    before, after = (_flatten_with_schedule_hash(inputs.facts, inputs) for inputs in (baseline, replay))
    masked_before, masked_after = (
        _flatten_with_schedule_hash(mask_facts(actor, inputs.facts), inputs) for inputs in (baseline, replay)
    )
    return [
        FactDrift(fact=path, before=masked_before.get(path), after=masked_after.get(path))
        for path in sorted(before | after)
        if before.get(path) != after.get(path)
    ]


def _flatten_with_schedule_hash(facts: PolicyFactGroups, inputs: EvaluationInputs) -> dict[str, object]:
    return flatten_facts(facts) | {"locations": inputs.schedule_sha256}


def _describe_changes(changes: DriftChanges, decision: Decision) -> Iterator[str]:
    if changes.decision:
        yield _("The recommendation moved from “%(before)s” to “%(after)s”.") % {
            "before": Decision(str(changes.decision.before)).label,
            "after": decision.label,
        }
    else:
        yield _("The recommendation is still “%(decision)s”.") % {"decision": decision.label}
    if changes == DriftChanges():
        yield _("Nothing that it rests on has changed.")
    if changes.facts:
        labels = join_list(get_fact_label(change.fact) for change in changes.facts)
        yield _("These facts changed: %(facts)s.") % {"facts": labels}
    for value_change, message in (
        (changes.score, _("The score went from %(before)s to %(after)s.")),
        (changes.rule_set, _("The rule set went from version %(before)s to %(after)s.")),
        (changes.prompt, _("The prompt went from version %(before)s to %(after)s.")),
        (changes.model, _("The model went from %(before)s to %(after)s.")),
    ):
        if value_change:
            values = msgspec.structs.asdict(value_change)
            yield message % {key: _("none") if value is None else value for key, value in values.items()}
    for set_change, added_message, removed_message in (
        (changes.rules, _("Now hit: %(items)s."), _("No longer hit: %(items)s.")),
        (changes.undetermined_rules, _("Can no longer be tested: %(items)s."), _("Can now be tested: %(items)s.")),
        (changes.floors, _("Now referred for: %(items)s."), _("No longer referred for: %(items)s.")),
        (changes.evidence, _("Now cited: %(items)s."), _("No longer cited: %(items)s.")),
    ):
        if set_change and set_change.added:
            yield added_message % {"items": join_list(set_change.added)}
        if set_change and set_change.removed:
            yield removed_message % {"items": join_list(set_change.removed)}
