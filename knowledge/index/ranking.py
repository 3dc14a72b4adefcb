"""Hybrid ranking of passages by vector similarity and BM25."""

import math
from collections.abc import Iterator
from itertools import compress

import numpy as np
from django.conf import settings

from knowledge.hits import Hit, Mode
from knowledge.index import prefetch, vectors
from knowledge.index.partitions import Scope
from knowledge.index.snapshot import Snapshot
from knowledge.index.terms import (
    build_clause_term,
    build_document_term,
    build_name_term,
    extract_mention_terms,
    extract_query_terms,
    is_bigram,
    map_stems_to_words,
)
from knowledge.texts import sanitize_text
from parsers.documents import find_clauses

MAX_LEXICAL_CANDIDATES = 50
BIGRAM_WEIGHT = 0.5
NAME_WEIGHT = 0.8
# One match of the rarest term scores this fraction of the model's similarity spread. BM25 therefore dominates for a
# long or precise query, and vector similarity for a short, paraphrased or cross-language one.
LEXICAL_WEIGHT = 0.21
# A passage whose BM25 score exceeds this fraction of a full match is relevant regardless of its vector similarity.
RELEVANT_MATCH_FRACTION = 0.7
MAX_MATCHED_TERMS = 24


class Ranking:
    """The ranked passages for `query` within `scope`, restricted to one document if `document_id` is given."""

    def __init__(self, snapshot: Snapshot, query: str, scope: Scope, document_id: str | None = None) -> None:
        query = sanitize_text(query)
        self.snapshot, self.query = snapshot, query
        self.query_terms = extract_query_terms(query)
        self.references = [*map(build_clause_term, find_clauses(query)), *extract_mention_terms(query)]
        document_terms = [build_document_term(document_id)] if document_id else []
        self.terms = snapshot.get_term_postings(
            [*self.query_terms, *map(build_name_term, self.query_terms), *self.references, *document_terms], scope
        )
        self._compute_lexical_scores()
        selection, vector = snapshot.select_passages(scope), prefetch.get_query_vector(snapshot.index.embedder, query)
        if document_terms:
            document_slots = self.terms[document_terms[0]].slots
            nearest = candidates = document_slots[selection.mask[document_slots]]
        else:
            nearest, candidates = (
                snapshot.quantized_vectors.find_nearest(vector, selection),
                self._select_lexical_candidates(selection.slots),
            )
        self.nearest_slots = frozenset(nearest.tolist())
        slots = np.array(sorted(self.nearest_slots.union(candidates.tolist())), np.int32)
        self._rank(slots, vectors.compute_similarities(snapshot.index, vector, slots).clip(0, 1))

    def _select_lexical_candidates(self, slots: np.ndarray) -> np.ndarray:
        scores = self.lexical_scores.take(slots)
        if self.reference_counts.any():
            scores += self.reference_counts.take(slots) * (scores.max(initial=0) + 1)
        match_indexes = np.flatnonzero(scores > 0)
        if len(match_indexes) > MAX_LEXICAL_CANDIDATES:
            match_indexes = match_indexes[
                np.argpartition(scores[match_indexes], -MAX_LEXICAL_CANDIDATES)[-MAX_LEXICAL_CANDIDATES:]
            ]
        return slots[match_indexes]

    def _compute_lexical_scores(self) -> None:
        self.lexical_scores = np.zeros(self.snapshot.size, np.float32)
        self.reference_counts = np.zeros(self.snapshot.size, np.uint8)
        self.full_match_score = 0.0
        for term in self.query_terms:
            weight = BIGRAM_WEIGHT if is_bigram(term) else 1
            body_postings, name_postings = self.terms[term], self.terms[build_name_term(term)]
            self.full_match_score += weight * body_postings.idf
            if len(body_postings.slots):
                np.add.at(
                    self.lexical_scores,
                    body_postings.slots,
                    body_postings.saturation * np.float32(weight * body_postings.idf),
                )
            if len(name_postings.slots):
                self.lexical_scores[name_postings.slots] += weight * NAME_WEIGHT * name_postings.idf
        for reference in self.references:
            self.reference_counts[self.terms[reference].slots] += 1

    def _rank(self, slots: np.ndarray, similarity: np.ndarray) -> None:
        index, passage_count = self.snapshot.index, self.snapshot.count
        self.similarities = dict(zip(slots.tolist(), similarity.tolist(), strict=True))
        lexical_scores = self.lexical_scores[slots] * (LEXICAL_WEIGHT * index.spread / math.log(passage_count + 2))
        reference_counts = self.reference_counts[slots]
        # Scale to 0..1, with a separate score band for each matched clause number or document id in the query.
        scores = ((similarity + lexical_scores) / (1 + lexical_scores.max(initial=0)) + reference_counts) / (
            1 + reference_counts.max(initial=0)
        )
        order = np.argsort(-scores, kind="stable")
        self.slots: list[int] = slots[order].tolist()
        self.scores = dict(zip(self.slots, scores[order].tolist(), strict=True))

    def is_relevant(self, slot: int) -> bool:
        """Return whether `slot` is relevant by absolute thresholds, independently of the other results."""
        threshold = settings.EMBEDDING_RELEVANCE or self.snapshot.index.relevant_from
        return bool(
            self.reference_counts[slot]
            or self.similarities[slot] >= threshold
            or self.lexical_scores[slot] > RELEVANT_MATCH_FRACTION * self.full_match_score
        )

    def build_hits(self, slots: list[int]) -> list[Hit]:
        return [
            Hit(
                *source,
                score=round(self.scores[slot], 4),
                vector_score=round(self.similarities[slot], 4),
                lexical_score=round(float(self.lexical_scores[slot]), 4),
                mode=self._get_mode(slot),
                matched_terms=matched_terms,
                relevant=self.is_relevant(slot),
            )
            for slot, source, matched_terms in zip(
                slots, self.snapshot.get_sources(slots), self._iter_matched_terms(slots), strict=True
            )
        ]

    def _get_mode(self, slot: int) -> Mode:
        if not self.lexical_scores[slot] and not self.reference_counts[slot]:
            return Mode.VECTOR_ONLY
        return Mode.HYBRID if slot in self.nearest_slots else Mode.LEXICAL_ONLY

    def _iter_matched_terms(self, slots: list[int]) -> Iterator[tuple[str, ...]]:
        """Yield, for each of `slots`, the query's words that its passage contains, rarest first."""
        words_by_stem = map_stems_to_words(self.query)
        words = sorted(
            (word for word in self.query_terms if not is_bigram(word)), key=lambda word: -self.terms[word].idf
        )
        labelled_terms = [(reference, reference[1:]) for reference in self.references]
        labelled_terms += [
            (term, words_by_stem.get(word, word)) for word in words for term in (word, build_name_term(word))
        ]
        labelled_postings = [
            (text, self.terms[term].slots) for term, text in labelled_terms if len(self.terms[term].slots)
        ]
        target_slots = np.array(slots, np.int32)
        closest_slots = [
            term_slots.take(term_slots.searchsorted(target_slots), mode="clip")
            for _text, term_slots in labelled_postings
        ]
        texts = [text for text, _term_slots in labelled_postings]
        for match_mask in (
            np.array(closest_slots).reshape(len(labelled_postings), len(slots)) == target_slots
        ).T.tolist():
            matched = dict.fromkeys(compress(texts, match_mask))
            multi_character_text = "".join([text for text in matched if len(text) > 1])
            yield tuple(
                [text for text in matched if len(text) > 1 or text not in multi_character_text][:MAX_MATCHED_TERMS]
            )
