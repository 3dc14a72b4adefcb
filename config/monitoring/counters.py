"""Counters and histograms, accumulated in Postgres as records are sealed.

Every process on every host therefore reports the same totals, a restart resets nothing, and a scrape reads one small
table.
"""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime

import msgspec
from django.utils.dateparse import parse_duration

from common.jsonio import dumps
from governance.db import execute_prepared
from underwriting.evaluations.records import EvaluationRecord

logger = logging.getLogger(__name__)

COUNTERS = {
    "desk_submissions": "Requested evaluations, by status. Replays are excluded.",
    "desk_decisions": "Recommendations, by decision and risk level.",
    "desk_degradations": "Degradations in evaluations, by code.",
    "desk_replays": "Replays with today's sources, by decision.",
    "desk_reviews": "People's decisions, by outcome and relation to the recommendation.",
    "desk_model_tokens": "Tokens that the language model used in evaluations.",
    "desk_model_fallbacks": "Evaluations in which the model's answer was missing or refused.",
    "desk_step_seconds": "Time spent in each of the seven steps.",
    "desk_audit_events": "Audit events by action: policies saved, tasks submitted, logins, refusals, API tokens.",
}
HISTOGRAMS = {
    "desk_evaluation_duration_seconds": ("How long evaluations took.", (0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10, 60)),
    "desk_review_delay_seconds": ("How long cases waited for a person.", (60, 600, 3600, 14400, 86400, 259200, 604800)),
}

Sample = tuple[str, dict[str, str], float]


class SealedEvaluation(msgspec.Struct):
    """The columns that are measured. A seal's content omits nulls."""

    document: EvaluationRecord
    created_at: datetime
    failed: bool
    decision: str
    risk_level: str
    replayed_from_id: str | None = None


class SealedReview(msgspec.Struct):
    outcome: str
    relationship: str
    waited: str


def _measure_evaluation(content: Mapping[str, object]) -> Iterator[Sample]:
    record = msgspec.convert(content, SealedEvaluation)
    document = record.document
    yield "desk_model_tokens", {}, document.model_response.tokens
    yield "desk_model_fallbacks", {}, document.model_response.fallback_used
    if record.replayed_from_id:
        yield "desk_replays", {"decision": record.decision or "FAILED"}, 1
        return
    yield "desk_submissions", {"status": "FAILED" if record.failed else "SUCCEEDED"}, 1
    if not record.failed:
        yield "desk_decisions", {"decision": record.decision, "risk_level": record.risk_level}, 1
    for degradation in document.degradations:
        yield "desk_degradations", {"code": degradation.code}, 1
    for trace in document.step_traces:
        yield "desk_step_seconds", {"step": trace.name}, trace.duration_ms / 1000
    duration = record.created_at - datetime.fromisoformat(document.step_traces[0].started_at)
    yield from _iter_histogram_samples("desk_evaluation_duration_seconds", duration.total_seconds())


def _measure_review(content: Mapping[str, object]) -> Iterator[Sample]:
    record = msgspec.convert(content, SealedReview)
    yield "desk_reviews", {"outcome": record.outcome, "relationship": record.relationship}, 1
    if (delay := parse_duration(record.waited)) is not None:
        yield from _iter_histogram_samples("desk_review_delay_seconds", delay.total_seconds())


def _measure_audit_event(content: Mapping[str, object]) -> Iterator[Sample]:
    yield "desk_audit_events", {"action": str(content["action"])}, 1


def _iter_histogram_samples(name: str, seconds: float) -> Iterator[Sample]:
    bucket = next((str(bound) for bound in HISTOGRAMS[name][1] if seconds <= bound), "+Inf")
    yield name, {"part": bucket}, 1
    yield name, {"part": "sum"}, max(seconds, 0)


MEASURE_FUNCTIONS = {
    "evaluations_evaluation": _measure_evaluation,
    "reviews_review": _measure_review,
    "governance_auditevent": _measure_audit_event,
}


def update_counters(contents: Mapping[tuple[str, str], Mapping[str, object]]) -> None:
    totals: dict[str, float] = defaultdict(float)
    for (kind, pk), record in contents.items():
        try:
            for name, labels, amount in MEASURE_FUNCTIONS[kind](record) if kind in MEASURE_FUNCTIONS else ():
                totals[dumps([name, labels]).decode()] += amount
        except LookupError, TypeError, ValueError:
            # A malformed record must still be sealed, or it would block the hash chain.
            logger.warning("A record could not be measured", extra={"kind": kind, "id": pk})
    execute_prepared(
        "INSERT INTO governance_tally AS t (series, value) SELECT * FROM unnest(%s::text[], %s::float8[])"
        " ON CONFLICT (series) DO UPDATE SET value = t.value + excluded.value",
        [list(totals), list(totals.values())],
    )
