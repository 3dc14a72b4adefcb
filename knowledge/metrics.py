"""Document-level recall, reciprocal rank and nDCG. Each document counts once, at the rank of its best passage."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING, TypedDict

from knowledge.index.partitions import Scope

if TYPE_CHECKING:
    from knowledge.index.snapshot import Snapshot


class CaseResultJson(TypedDict):
    name: str
    query: str
    expectedDocumentIds: list[str]
    retrievedDocumentIds: list[str]
    firstRelevantRank: int | None
    recallAtK: float
    reciprocalRank: float
    ndcgAtK: float


class ReportJson(TypedDict):
    topK: int
    totalCases: int
    recallAtK: float
    meanReciprocalRank: float
    ndcgAtK: float


@dataclass(frozen=True)
class Case:
    name: str
    query: str
    gains: Mapping[str, float]  # The relevance grade of each expected document, by document id.
    product_code: str | None = None
    document_type: str | None = None


@dataclass(frozen=True)
class CaseResult:
    case: Case
    retrieved_ids: Sequence[str]
    top_k: int

    @property
    def rank(self) -> int | None:
        return next(
            (rank for rank, document_id in enumerate(self.retrieved_ids, 1) if document_id in self.case.gains), None
        )

    @property
    def recall(self) -> float:
        return len(self.case.gains.keys() & self.retrieved_ids) / len(self.case.gains)

    @property
    def reciprocal_rank(self) -> float:
        return 1 / self.rank if self.rank else 0.0

    @property
    def ndcg(self) -> float:
        ideal_gains = sorted(self.case.gains.values(), reverse=True)[: self.top_k]
        return _compute_dcg([self.case.gains.get(document_id, 0) for document_id in self.retrieved_ids]) / _compute_dcg(
            ideal_gains
        )

    def as_json(self) -> CaseResultJson:
        return {
            "name": self.case.name,
            "query": self.case.query,
            "expectedDocumentIds": list(self.case.gains),
            "retrievedDocumentIds": list(self.retrieved_ids),
            "firstRelevantRank": self.rank,
            "recallAtK": self.recall,
            "reciprocalRank": self.reciprocal_rank,
            "ndcgAtK": self.ndcg,
        }


@dataclass(frozen=True)
class Report:
    cases: Sequence[CaseResult]

    @property
    def recall(self) -> float:
        return fmean(case.recall for case in self.cases)

    @property
    def mean_reciprocal_rank(self) -> float:
        return fmean(case.reciprocal_rank for case in self.cases)

    @property
    def ndcg(self) -> float:
        return fmean(case.ndcg for case in self.cases)

    def meets_thresholds(self, minimum_recall: float, minimum_mrr: float) -> bool:
        return round(self.recall, 9) >= minimum_recall and round(self.mean_reciprocal_rank, 9) >= minimum_mrr

    def as_json(self) -> ReportJson:
        return {
            "topK": self.cases[0].top_k,
            "totalCases": len(self.cases),
            "recallAtK": self.recall,
            "meanReciprocalRank": self.mean_reciprocal_rank,
            "ndcgAtK": self.ndcg,
        }


def _compute_dcg(gains: Sequence[float]) -> float:
    return sum(gain / math.log2(rank + 1) for rank, gain in enumerate(gains, 1))


def score_case(
    snapshot: Snapshot, case: Case, *, top_k: int, teams: frozenset[str] | None = None, relevant_only: bool = False
) -> CaseResult:
    from knowledge.index.ranking import Ranking

    ranking = Ranking(snapshot, case.query, Scope(case.product_code, case.document_type, teams))
    slots = [slot for slot in ranking.slots if not relevant_only or ranking.is_relevant(slot)]
    document_ids = dict.fromkeys(source.document_id for source in snapshot.get_sources(slots))
    return CaseResult(case, list(document_ids)[:top_k], top_k)


def score_cases(
    cases: Sequence[Case], *, top_k: int, teams: frozenset[str] | None, relevant_only: bool = False
) -> Report:
    """Score `cases` against the active index."""
    from knowledge.index.snapshot import read_snapshot

    def score_on_active_index(case: Case) -> CaseResult:
        return read_snapshot(
            lambda snapshot: score_case(snapshot, case, top_k=top_k, teams=teams, relevant_only=relevant_only),
            empty=CaseResult(case, [], top_k),
        )

    return Report([score_on_active_index(case) for case in cases])
