"""Compare search quality with bm25s and LlamaIndex: python -m benchmarks.retrieval

All rankers rank the same passages, with the same vectors, and the desk has one configuration for every set. A question
is scored by the rank of its first relevant result in the top ten: a document in clauses-zh, a passage elsewhere.
"""

import logging
import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import fmean
from typing import Any

from benchmarks import guidelines, harness, llama

TOP_K = 10
CANDIDATE_COUNT = 20

Ranker = Callable[[str], list[int]]


@dataclass
class Collection:
    name: str
    documents: dict[str, tuple[str, str]]  # Each id's title and text.
    # The questions of each set, each with pairs of a relevant document and a phrase that the passage must contain.
    questions: dict[str, list[tuple[str, list[tuple[str, str]]]]]
    by_document: bool = False
    unanswerable: list[str] = field(default_factory=list)


def load_collections() -> Iterator[Collection]:
    corpus = {
        row["_id"]: (row["title"], row["text"])
        for row in guidelines.read_json_lines(guidelines.CLAUSES / "corpus.jsonl")
    }
    queries = {row["_id"]: row["text"] for row in guidelines.read_json_lines(guidelines.CLAUSES / "queries.jsonl")}
    judgments = defaultdict(list)
    for line in (guidelines.CLAUSES / "qrels" / "dev.tsv").read_text().splitlines()[1:]:
        query, document, _grade = line.split()
        judgments[query].append((document, ""))
    yield Collection(
        "clauses", corpus, {"clauses-zh": [(queries[query], judgments[query]) for query in judgments]}, True
    )

    texts = {name: guidelines.read_guideline(name) for name in (*guidelines.FORMS, *guidelines.LAWS)}
    rows = guidelines.read_json_lines(guidelines.PUBLIC_DATA / "retrieval" / "nfip_questions.jsonl")

    def resolve_span(span: dict[str, Any]) -> tuple[str, str]:
        return span["document_id"], texts[span["document_id"]][span["start"] : span["end"]]

    answerable = [
        (row["question"], list(map(resolve_span, row["evidence_spans"]))) for row in rows if row["answerable"]
    ]
    unanswerable = [row["question"] for row in rows if not row["answerable"]]
    yield Collection(
        "forms", {name: ("", texts[name]) for name in guidelines.FORMS}, {"nfip": answerable}, False, unanswerable
    )

    for language, names in (("en", guidelines.FORMS[1:2]), ("zh", guidelines.LAWS)):
        everyday_rows = [row for row in guidelines.read_everyday_questions() if row["document"] in names]
        questions = {
            f"everyday {query_language} on {language}": [
                (row[query_language], [(row["document"], phrase) for phrase in row["answer"].split("|")])
                for row in everyday_rows
            ]
            for query_language in ("en", "zh")
        }
        yield Collection(language, {name: ("", texts[name]) for name in names}, questions)


def build_bm25s_ranker(texts: list[str]) -> Ranker:
    """Return a bm25s ranker over `texts`, with English stemming and stop words.

    bm25s cannot segment Chinese, so Han characters are indexed as unigrams and bigrams.
    """
    import bm25s
    import Stemmer

    logging.getLogger("bm25s").setLevel(logging.WARNING)
    stemmer = Stemmer.Stemmer("english")

    def tokenize_text(text: str) -> list[str]:
        text = unicodedata.normalize("NFKC", text)
        han_runs, other_text = re.findall("[\u4e00-\u9fff]+", text), re.sub("[\u4e00-\u9fff]", " ", text)
        (words,) = bm25s.tokenize(other_text, stopwords="en", stemmer=stemmer, return_ids=False, show_progress=False)
        return words + [token for run in han_runs for token in (*run, *map("".join, pairwise(run)))]

    model = bm25s.BM25()
    model.index(list(map(tokenize_text, texts)), show_progress=False)

    def rank_passages(query: str) -> list[int]:
        (indexes,), (scores,) = model.retrieve([tokenize_text(query)], k=CANDIDATE_COUNT, show_progress=False)
        return indexes[scores > 0].tolist()

    return rank_passages


def build_llama_rankers(name: str, texts: list[str], vectors: Any) -> dict[str, Ranker]:
    """Return the two rankers in LlamaIndex's guide: the store's hybrid mode, and the recommended query fusion."""
    from llama_index.core.llms import MockLLM
    from llama_index.core.retrievers import QueryFusionRetriever

    rows = ((str(number), text, {}, vector) for number, (text, vector) in enumerate(zip(texts, vectors, strict=True)))
    index = llama.load_index(name, rows)
    hybrid = llama.build_hybrid_retriever(index, CANDIDATE_COUNT)
    retrievers = [
        index.as_retriever(vector_store_query_mode=mode, similarity_top_k=CANDIDATE_COUNT)
        for mode in ("default", "sparse")
    ]
    fusion = QueryFusionRetriever(
        retrievers, MockLLM(), similarity_top_k=CANDIDATE_COUNT, num_queries=1, mode="relative_score", use_async=False
    )
    return {
        "llamaindex_hybrid": lambda query: [int(node.node_id) for node in hybrid.retrieve(query)],
        "llamaindex_fusion": lambda query: [int(node.node_id) for node in fusion.retrieve(query)],
    }


def compute_ndcg(chunks: list[Any], answers: list[tuple[str, str]], by_document: bool) -> float:
    def is_relevant(chunk: Any) -> bool:
        content = "".join(chunk.content.split())
        return any(chunk.document.key == key and "".join(phrase.split()) in content for key, phrase in answers)

    relevance_by_id = {chunk.document_id if by_document else chunk.pk: is_relevant(chunk) for chunk in chunks}
    return next(
        (1 / math.log2(rank + 2) for rank, is_hit in enumerate([*relevance_by_id.values()][:TOP_K]) if is_hit), 0.0
    )


def score_collection(collection: Collection) -> dict[str, object]:
    from governance import desk
    from knowledge import actions, queries
    from knowledge.actions.ingestion import IngestItem
    from knowledge.index import writer
    from knowledge.models import Chunk, Index
    from knowledge.search import EvidenceQuery, find_evidence, search_passages

    operator = desk.get_system_user()
    fields = {"type": "PRODUCT_CLAUSE", "product_code": "PROPERTY"}
    items = [
        IngestItem(key, text, fields=fields | ({"title": title} if title else {}))
        for key, (title, text) in collection.documents.items()
    ]
    for version in queries.list_published_versions(operator).exclude(key__in=collection.documents):
        actions.retire_version(version, actor=operator)
    versions = [outcome.version for outcome in actions.ingest_documents(actor=operator, items=items, publish=True)]
    chunks = list(Chunk.objects.filter(document__in=versions).select_related("document"))
    chunk_indexes = {(chunk.document.key, chunk.index): number for number, chunk in enumerate(chunks)}
    (embedded,) = writer.embed_documents(Index.objects.get(), [(versions[0], chunks)])
    texts = [chunk.indexed_text for chunk in chunks]

    def rank_with_desk(query: str) -> list[int]:
        return [
            chunk_indexes[hit.document_id, hit.index]
            for hit in search_passages(actor=operator, query=query, top_k=CANDIDATE_COUNT)
        ]

    def format_evidence_count(questions: list[str]) -> str:
        evidence = find_evidence(list(map(EvidenceQuery, questions)), product_code="PROPERTY", team_id=None)
        return f"{sum(map(bool, evidence.hits))} of {len(questions)}"

    rankers = {"ours": rank_with_desk, "bm25s": build_bm25s_ranker(texts)}
    rankers |= build_llama_rankers(collection.name, texts, embedded.vectors)
    off_subject = (guidelines.BUNDLED_DATA / "off_subject.txt").read_text(encoding="utf-8").splitlines()
    results = {}
    for name, questions in collection.questions.items():
        scores = {
            side: fmean(
                compute_ndcg([chunks[n] for n in rank(query)], answers, collection.by_document)
                for query, answers in questions
            )
            for side, rank in rankers.items()
        }
        queries_by_kind = {"answerable": [query for query, _right in questions], "off_subject": off_subject}
        queries_by_kind["unanswerable"] = collection.unanswerable
        results[name] = {
            "ndcg_at_10": {side: round(value, 3) for side, value in scores.items()},
            "with_evidence": {kind: format_evidence_count(group) for kind, group in queries_by_kind.items() if group},
        }
    return results


def run_benchmark() -> dict[str, object]:
    return {name: scores for collection in load_collections() for name, scores in score_collection(collection).items()}


if __name__ == "__main__":
    harness.main(run_benchmark)
