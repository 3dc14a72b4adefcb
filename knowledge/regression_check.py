"""The regression check that measures a draft's effect on the golden questions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self, TypedDict

from django.conf import settings
from django.utils.translation import gettext as _

from governance.models import Status
from knowledge import metrics
from knowledge.embeddings import Embedder
from knowledge.metrics import Case, CaseResult, Report
from knowledge.models import DocumentVersion, GoldenQuestion

TOP_K = 4
MAX_QUESTIONS_IN_MESSAGE = 5

# The teams whose documents are searched in addition to the shared ones, or None for every team.
type TeamScope = frozenset[str] | None
type Reports = dict[tuple[str, TeamScope], Report]


def build_golden_cases(questions: Iterable[GoldenQuestion]) -> list[Case]:
    return [
        Case(
            question.query,
            question.query,
            dict.fromkeys(question.expected_document_ids, 1),
            question.product_code,
            question.document_type,
        )
        for question in questions
    ]


def measure_by_product(cases: Sequence[Case], teams: frozenset[str] | None = None) -> dict[str, Report]:
    """Score `cases` and return a report for each product code.

    Only relevant passages count, because otherwise every query would retrieve every document of a small corpus.
    """
    cases_by_product = defaultdict(list)
    for case in cases:
        cases_by_product[(case.product_code or "").upper()].append(case)
    return {
        code: metrics.score_cases(product_cases, top_k=TOP_K, teams=teams, relevant_only=True)
        for code, product_cases in cases_by_product.items()
    }


def is_passing(report: Report) -> bool:
    return report.meets_thresholds(settings.GOLDEN_MIN_RECALL, settings.GOLDEN_MIN_MRR)


def _get_replaced_versions(drafts: Collection[DocumentVersion]) -> list[DocumentVersion]:
    published = DocumentVersion.objects.filter(key__in=[draft.key for draft in drafts], status=Status.PUBLISHED)
    return list(published.only("key", "product_code", "team"))


def get_affected_cases(drafts: Collection[DocumentVersion]) -> list[Case]:
    """Return the questions that can find one of `drafts`, or a published version that one of them replaces."""
    codes = {version.product_code.upper() for version in (*drafts, *_get_replaced_versions(drafts))}
    questions = GoldenQuestion.objects.all()
    # An empty code matches every product.
    return build_golden_cases(
        question for question in questions if "" in codes or question.product_code.upper() in {"", *codes}
    )


class RegressionCheck:
    """Scores the affected questions with access to every team, and in each team scope that would lose a document."""

    def __init__(self, drafts: Collection[DocumentVersion], embedder: Embedder) -> None:
        from knowledge.index.snapshot import embed_query

        self.cases = get_affected_cases(drafts)
        new_teams = {draft.key: draft.team_id for draft in drafts}
        self.team_scopes: set[TeamScope] = {None} | {
            frozenset([replaced.team_id] if replaced.team_id else [])
            for replaced in _get_replaced_versions(drafts)
            if new_teams[replaced.key] not in (None, replaced.team_id)
        }
        for case in self.cases:
            embed_query(embedder, case.query)  # Cache now, so that no model call runs under the index lock.

    def measure(self) -> Reports:
        return {
            (product_code, teams): report
            for teams in self.team_scopes
            for product_code, report in measure_by_product(self.cases, teams).items()
        }


class RegressionJson(TypedDict):
    query: str
    rankBefore: int | None
    rankAfter: int | None


@dataclass(frozen=True)
class Regression:
    """A golden question whose recall or reciprocal rank has decreased."""

    before: CaseResult
    after: CaseResult

    @property
    def query(self) -> str:
        return self.before.case.query


@dataclass(frozen=True)
class RegressionResult:
    question_count: int
    regressions: list[Regression]
    blocks_publication: bool

    @classmethod
    def compare_reports(cls, before: Reports, after: Reports) -> Self:
        """Compare the reports `before` and `after` a draft is indexed.

        A question set that is already below the threshold does not block a draft that leaves its scores no lower.
        """
        pairs = [pair for key in before for pair in zip(before[key].cases, after[key].cases, strict=True)]
        # Keyed by identity, because a question is scored once in each team scope but reported only once.
        regressions = {
            id(old.case): Regression(old, new)
            for old, new in pairs
            if new.recall < old.recall or new.reciprocal_rank < old.reciprocal_rank
        }
        blocks_publication = any(
            not after[key].meets_thresholds(
                min(settings.GOLDEN_MIN_RECALL, round(old.recall, 9)),
                min(settings.GOLDEN_MIN_MRR, round(old.mean_reciprocal_rank, 9)),
            )
            for key, old in before.items()
        )
        return cls(len({id(old.case) for old, _new in pairs}), list(regressions.values()), blocks_publication)

    def format_error_message(self) -> str:
        questions = "; ".join(regression.query for regression in self.regressions[:MAX_QUESTIONS_IN_MESSAGE])
        return _(
            "This draft would take the golden questions below their threshold. It breaks %(count)d: %(questions)s"
        ) % {"count": len(self.regressions), "questions": questions}

    def as_json(self) -> list[RegressionJson]:
        return [
            {"query": regression.query, "rankBefore": regression.before.rank, "rankAfter": regression.after.rank}
            for regression in self.regressions
        ]
