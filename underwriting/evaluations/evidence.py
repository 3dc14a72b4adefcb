"""Retrieval of the passages that support a case, using its rule hits, facts and question as queries."""

import msgspec
from django.db.models import Q
from django.utils.translation import gettext as _

from governance.models import Status
from knowledge.hits import Hit, strip_heading_markers
from knowledge.models import DocumentVersion
from knowledge.search import EvidenceQuery, find_evidence
from underwriting.book.models import Policy
from underwriting.book.vocabulary import Rating
from underwriting.evaluations.case import Case
from underwriting.evaluations.fact_formatting import get_fact_label, get_hazard_ratings
from underwriting.evaluations.models import Evaluation
from underwriting.evaluations.records import Evidence

# Rule hits past this index are searched for only if they cite a guideline. The evidence check reports the rest.
MAX_SEARCHED_HITS = 20


def retrieve_evidence(case: Case, policy: Policy, *, has_custom_question: bool) -> tuple[list[Evidence], list[str]]:
    """Return the passages that support `case`, and the published ones among the guidelines that its rule set cites."""
    compiled = case.rule_set.compiled if case.rule_set else None
    risk_description = _describe_risk(case)
    evidence_queries: list[tuple[EvidenceQuery, str | None]] = [
        (EvidenceQuery(hit.reason, hit.guideline, top_k=1), hit.code)
        for index, hit in enumerate(case.rules.hits)
        if hit.guideline or index < MAX_SEARCHED_HITS
    ]
    if compiled and compiled.guideline:
        evidence_queries.append((EvidenceQuery(risk_description, compiled.guideline, top_k=1), None))
    if has_custom_question:
        evidence_queries.append((EvidenceQuery(case.question), None))
    evidence_queries.append((EvidenceQuery(risk_description, general=True), None))
    # These queries only determine whether each guideline is published.
    publication_queries = (
        [EvidenceQuery(guideline, guideline, top_k=1) for guideline in sorted(compiled.guidelines)] if compiled else []
    )

    results = find_evidence(
        [query for query, _code in evidence_queries] + publication_queries,
        product_code=policy.product_code,
        team_id=policy.team_id,
    )
    passages: dict[str, Evidence] = {}
    for (query, code), hits in zip(evidence_queries, results.hits, strict=False):
        for hit in hits:
            passage = passages.get(hit.chunk_id) or build_evidence(hit)
            passages[hit.chunk_id] = msgspec.structs.replace(
                passage,
                pinned=passage.pinned or query.document_id is not None,
                supports=[*passage.supports, code] if code else passage.supports,
            )
    return list(passages.values()), sorted(results.published)


def filter_published_evidence(case: Case, evaluation: Evaluation) -> tuple[list[Evidence], list[str]]:
    """Return the same pair as `retrieve_evidence`, from the passages of `evaluation` whose documents are still
    published.
    """
    record = evaluation.record
    cited_guidelines = case.rule_set.compiled.guidelines if case.rule_set else frozenset()
    published = set(
        DocumentVersion.objects.filter(
            Q(team=None) | Q(team=evaluation.policy.team_id),
            key__in=cited_guidelines.union(passage.document_id for passage in record.evidence),
            status=Status.PUBLISHED,
        ).values_list("key", flat=True)
    )
    # No search ran for the new hits, so mark them as supported. A new hit already counts as a worse result.
    new_hit_codes = {hit.code for hit in case.rules.hits}.difference(hit.code for hit in record.rule_hits)
    passages = [
        msgspec.structs.replace(passage, supports=[*passage.supports, *sorted(new_hit_codes)])
        for passage in record.evidence
        if passage.document_id in published
    ]
    return passages, sorted(cited_guidelines & published)


def _describe_risk(case: Case) -> str:
    elevated_perils = [
        get_fact_label(f"disaster.{peril}")
        for peril, rating in get_hazard_ratings(case.facts).items()
        if rating not in (Rating.LOW, Rating.MEDIUM)
    ]
    base_query = _("Which commercial buildings and property does this policy provide coverage for?")
    return " ".join(
        [base_query, (case.facts.get("policy", {}).get("occupancy") or "").lower()[:100], *elevated_perils]
    ).strip()


def build_evidence(hit: Hit) -> Evidence:
    return Evidence(
        document_id=hit.document_id,
        chunk_id=hit.chunk_id,
        title=hit.title,
        type=hit.type,
        excerpt=strip_heading_markers(hit.content),
        section=hit.section,
        page=hit.page,
        knowledge_version=hit.version,
        score=hit.score,
        vector_score=hit.vector_score,
        lexical_score=hit.lexical_score,
        retrieval_mode=hit.mode.value,
        matched_terms=list(hit.matched_terms),
        supports=[],
    )
