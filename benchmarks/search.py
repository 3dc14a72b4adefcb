"""Compare hybrid search with LlamaIndex's pgvector store: python -m benchmarks.search [CHUNKS]

Both implementations get the same chunks and vectors (see corpus.py), questions, embedder and Postgres. No question is
cached by the implementation that answers it, and embedding it is part of the time.
"""

import time
from collections import Counter
from collections.abc import Callable
from itertools import product
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks import corpus, guidelines, harness, llama

TOP_K = 10
WARM_UP_QUESTIONS = 10
BATCH_SIZE = 10  # Short alternating batches, so that a change in machine speed affects both equally.
# Each name gives the percentage of chunks that the filter keeps.
FILTERS: dict[str, dict[str, str]] = {
    "unfiltered": {},
    "type_25_percent": {"type": "RISK_GUIDE"},
    "product_1_percent": {"product": "NICHE"},
}


def load_questions() -> dict[str, list[str]]:
    everyday_rows = guidelines.read_everyday_questions()
    questions = {language: [row[language] for row in everyday_rows[:40]] for language in ("en", "zh")}
    if guidelines.HAS_PUBLIC_DATA:
        forms = guidelines.read_json_lines(guidelines.PUBLIC_DATA / "retrieval" / "nfip_questions.jsonl")
        questions["en"] += [row["question"] for row in forms]
        questions["zh"] += [
            row["text"] for row in guidelines.read_json_lines(guidelines.CLAUSES / "queries.jsonl")[:40]
        ]
    return questions


def time_searches(
    searchers: dict[str, Callable[[str], list[Any]]], questions: dict[str, list[str]]
) -> dict[str, dict[str, float]]:
    """Return each searcher's mean milliseconds, overall and per language, and its share of results with TOP_K hits."""
    for row, search, language in product(
        guidelines.read_everyday_questions()[-WARM_UP_QUESTIONS:], searchers.values(), questions
    ):
        search(row[language])
    metrics: dict[str, Counter[str]] = {side: Counter() for side in searchers}
    for language, texts in questions.items():
        for offset, (side, search) in product(range(0, len(texts), BATCH_SIZE), searchers.items()):
            start = time.perf_counter()
            full_count = sum(len(search(text)) >= TOP_K for text in texts[offset : offset + BATCH_SIZE])
            milliseconds = (time.perf_counter() - start) * 1000 / len(texts)
            shares = {"ms": milliseconds / len(questions), "full": full_count / len(texts) / len(questions)}
            metrics[side].update({f"{language}_ms": milliseconds, **shares})
    return {side: {name: round(value, 2) for name, value in totals.items()} for side, totals in metrics.items()}


def measure_recall(
    index: Any, peer: Any, documents: list[Any], criteria: dict[str, str], questions: list[str]
) -> dict[str, float]:
    """Return the share of the exact ten nearest chunks that each implementation's vector search finds."""
    from knowledge.index.partitions import Scope
    from knowledge.index.snapshot import Snapshot

    snapshot = Snapshot(index)
    admitted = snapshot.select_passages(Scope(criteria.get("product"), criteria.get("type")))
    candidate_vectors = np.concatenate([document.vectors for document in documents])[admitted.slots].astype(np.float32)
    node_ids = [str(chunk.pk) for document in documents for chunk in document.chunks]
    dense_retriever = peer.as_retriever(similarity_top_k=TOP_K, filters=llama.build_filters(criteria))
    desk_matches, peer_matches = [], []
    for text, vector in zip(questions, index.embedder.embed_queries(questions), strict=True):
        exact = admitted.slots[np.argsort(candidate_vectors @ vector)[-TOP_K:]].tolist()
        nearest_slots = snapshot.quantized_vectors.find_nearest(vector, admitted).tolist()
        retrieved = {node.node_id for node in dense_retriever.retrieve(text)}
        desk_matches += [slot in nearest_slots for slot in exact]
        peer_matches += [node_ids[slot] in retrieved for slot in exact]
    return {"ours": round(fmean(desk_matches), 3), "peer": round(fmean(peer_matches), 3)}


def compare_searches(index: Any, peer: Any, documents: list[Any], criteria: dict[str, str]) -> dict[str, object]:
    from governance import desk
    from knowledge.index import snapshot, writer
    from knowledge.search import search_passages

    operator, questions = desk.get_system_user(), load_questions()
    # Clear the caches, so that one filter's run does not speed up the next.
    snapshot.embed_query.cache_clear()
    writer.add_documents(index, [])
    scope = {"product_code": criteria.get("product"), "document_type": criteria.get("type")}
    searchers = {
        "ours": lambda text: search_passages(actor=operator, query=text, top_k=TOP_K, **scope),
        "peer": llama.build_hybrid_retriever(peer, TOP_K, **criteria).retrieve,
    }
    times = time_searches(searchers, questions)
    return {
        **times,
        "ratio": round(times["peer"]["ms"] / times["ours"]["ms"], 2),
        "recall_of_exact_top_10": measure_recall(index, peer, documents, criteria, questions["en"] + questions["zh"]),
    }


def run_benchmark(chunk_count: int = 100_000) -> dict[str, object]:
    """Return the results for each filter. `ratio` is the peer's mean time over the desk's, at its lowest."""
    documents = list(corpus.generate_documents(chunk_count))
    index = corpus.publish_corpus(documents)
    peer = llama.load_index("search", corpus.iter_rows(documents))
    results = {name: compare_searches(index, peer, documents, criteria) for name, criteria in FILTERS.items()}
    return {
        "chunks": index.next_slot,
        "texts": "public" if guidelines.HAS_PUBLIC_DATA else "own",
        "ratio": min(result["ratio"] for result in results.values()),
        **results,
    }


if __name__ == "__main__":
    harness.main(run_benchmark)
