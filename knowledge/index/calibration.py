"""Calibration of the relevance threshold for an embedding model, from the model-labelled sentences in subjects.tsv.

Similarity to a query cannot distinguish a property guideline from a motor one, because both are about underwriting.
Each passage is therefore also classified once, at indexing time, as on or off the subject of property insurance. This
works with any model and any corpus size.
"""

import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from knowledge.embeddings import Embedder
from knowledge.index.terms import extract_terms, fold_text, is_bigram

EXAMPLES_PATH = Path(__file__).with_name("subjects.tsv")
RIDGE_PENALTY = 0.3
# The relevance threshold, as a fraction of the interval from the similarity of unrelated texts to that of related
# texts.
RELEVANCE_FRACTION = 0.43
# The weight of the model-independent keyword score, which decides texts that the classifier scores near 0.
KEYWORD_WEIGHT = 0.35
PROPERTY_KEYWORDS = re.compile(
    r"\b(?:underwrit|insured|peril|premises|sprinkler|suppression|flood|storm|rainstorm|deductible|occupanc|hazard"
    r"|fire\b|building|warehouse|survey|property insur|commercial propert|claims\b)"
    r"|核保|承保|拒保|出险|财产险|财产保险|厂房|仓库|房屋|建筑|存货|消防|喷淋|火灾|洪水|暴雨|台风|查勘|保险标的"
)
OTHER_LINE_KEYWORDS = re.compile(
    r"\b(?:motor|auto|cars?|vehicles?|drivers?|life (?:insur|assur|underwrit|polic)\w*|death"
    r"|medical|travel\w*|trips?)\b"
    r"|车险|机动车|车辆|驾驶|寿险|人寿|身故|疾病|医疗|体检|受益人|年金|意外伤害|旅行|旅游"
)


def _score_keywords(text: str) -> int:
    """Return 1 if the keywords in `text` indicate property insurance, otherwise -1.

    Other lines of insurance share most property keywords, so their own keywords have three times the weight.
    """
    folded = fold_text(text)
    property_count, other_line_count = (
        len(set(PROPERTY_KEYWORDS.findall(folded))),
        len(set(OTHER_LINE_KEYWORDS.findall(folded))),
    )
    return 1 if property_count > 3 * other_line_count else -1


def _extract_word_features(text: str) -> dict[str, float]:
    words = {term for term in extract_terms(text) if len(term) > 1 and not is_bigram(term)}
    return dict.fromkeys(words, max(len(words), 1) ** -0.5)


def _measure_similarity_range(questions: np.ndarray, passages: np.ndarray) -> tuple[float, float]:
    """Return the mean similarity of `passages` to the unrelated `questions`, and to their nearest neighbours."""
    nearest_similarities = np.sort(passages @ passages.T)[:, -2]
    return float((questions @ passages.T).mean()), float(nearest_similarities.mean())


class Calibration:
    def __init__(self, embedder: Embedder) -> None:
        rows = [line.split("\t") for line in EXAMPLES_PATH.read_text(encoding="utf-8").splitlines()]
        labelled = [(label, text) for label, *translations in rows for text in translations]
        texts = [text for label, text in labelled if label != "question"]
        is_property = np.array([label == "property" for label, _text in labelled if label != "question"])
        vectors = embedder.embed_passages(texts)
        questions = embedder.embed_queries([text for label, text in labelled if label == "question"])
        # The examples alternate between the two languages. A monolingual model is calibrated on the language with the
        # wider range.
        ranges = [
            _measure_similarity_range(questions[language::2], vectors[is_property][language::2]) for language in (0, 1)
        ]
        unrelated_similarity, related_similarity = max(ranges, key=lambda bounds: bounds[1] - bounds[0])
        self.dimensions = vectors.shape[1]
        self.spread = related_similarity - unrelated_similarity
        self.relevant_from = unrelated_similarity + RELEVANCE_FRACTION * self.spread
        self._fit(texts, vectors, np.where(is_property, 1.0, -1.0))

    def _fit(self, texts: list[str], vectors: np.ndarray, labels: np.ndarray) -> None:
        """Fit a ridge regression of `labels` on `vectors` and the word features of `texts`, in the dual form."""
        self.centre = vectors.mean(axis=0)
        centred = vectors - self.centre
        variance = (centred**2).sum(axis=1).mean()
        word_features = [_extract_word_features(text) for text in texts]
        overlap = [
            [sum(row[word] * column[word] for word in row.keys() & column) for column in word_features]
            for row in word_features
        ]
        kernel = centred @ centred.T / variance + np.array(overlap) + 1
        dual_coefficients = np.linalg.solve(kernel + RIDGE_PENALTY * np.eye(len(texts)), labels)
        self.vector_weights = dual_coefficients @ centred / variance
        self.bias = dual_coefficients.sum()
        self.word_weights: Counter[str] = Counter()
        for coefficient, weights in zip(dual_coefficients, word_features, strict=True):
            self.word_weights.update({word: coefficient * weight for word, weight in weights.items()})

    def _compute_subject_scores(self, texts: Sequence[str], vectors: np.ndarray) -> np.ndarray:
        word_scores = [
            sum(self.word_weights[word] * weight for word, weight in _extract_word_features(text).items())
            for text in texts
        ]
        keyword_scores = [KEYWORD_WEIGHT * _score_keywords(text) for text in texts]
        scores: np.ndarray = (vectors - self.centre) @ self.vector_weights + word_scores + keyword_scores + self.bias
        return scores

    def classify_passages(self, texts: Sequence[str], vectors: np.ndarray) -> list[bool]:
        """Return whether each passage of a document is about property insurance.

        The first of `texts` and of `vectors` is the title's. The document's mean score contributes to each passage,
        because a passage such as a life policy's cancellation clause does not identify its line of insurance.
        """
        scores = self._compute_subject_scores(texts, vectors)
        # A generic title such as "Guideline" must not lower the scores of its document.
        title_score, passage_scores = max(scores[0], 0), scores[1:]
        is_on_subject: list[bool] = (
            0.5 * passage_scores + 0.3 * passage_scores.mean() + 0.15 * title_score > 0
        ).tolist()
        return is_on_subject


@lru_cache(maxsize=2)
def calibrate_embedder(embedder: Embedder) -> Calibration:
    return Calibration(embedder)
