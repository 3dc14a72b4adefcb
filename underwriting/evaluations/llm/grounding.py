"""Validation that an answer is grounded in the model's input. Uses neither the database nor the network."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from underwriting.evaluations.llm.answers import Answer, Point, Reply
from underwriting.evaluations.llm.cover_promises import find_promises
from underwriting.evaluations.llm.figures import KnownFigures
from underwriting.evaluations.llm.quotations import (
    INLINE_QUOTATION,
    MULTIWORD_PHRASE,
    is_quoted_from,
    normalize_for_matching,
)
from underwriting.evaluations.llm.sentences import DOCUMENT_REFERENCE, iter_sentences
from underwriting.evaluations.llm.verdicts import find_approval_refusal, find_risk_levels, find_verdicts


@dataclass(frozen=True)
class Violation:
    """A reason to reject an answer.

    `advice` is sent to the model in the repair request. Only `code` is stored, because `advice` repeats rejected text.
    """

    code: str
    advice: str


class GroundingValidator:
    """Validates answers against the data message.

    The question is untrusted user input, so it is not a source of facts.
    """

    def __init__(self, data: dict[str, Any]) -> None:
        sources = {name: value for name, value in data.items() if name not in ("question", "evidence")}
        self.decision: str | None = data.get("decision")
        self.risk_level: str | None = data.get("evaluation", data).get("riskLevel")
        self.passages = {
            str(passage["chunkId"]): normalize_for_matching(passage["excerpt"]) for passage in data["evidence"]
        }
        self.source_texts = [normalize_for_matching(text) for text in _iter_strings(sources)]
        self.quotable_texts = [normalize_for_matching(text) for text in _iter_strings(data["evidence"])] + [
            normalize_for_matching(data["question"])
        ]
        self.figures = KnownFigures()
        self.figures.add_value(sources)
        self.figures.add_value([{**passage, "chunkId": None} for passage in data["evidence"]])

    def find_violations(self, answer: Reply) -> list[Violation]:
        """Return every violation in `answer`. An empty list means that it is accepted."""
        decision, points, actions = self.decision, answer.reasons, []
        violations: list[Violation] = []
        if isinstance(answer, Answer):
            decision, points, actions = answer.decision, answer.reasons + answer.concerns, answer.recommended_actions
            violations += self._check_decision(answer)

        violations += self._check_quotations(answer.summary)
        violations += [
            *self._check_figures_and_promises(answer.summary),
            *self._check_verdicts(answer.summary, decision),
        ]
        for point in points:
            violations += self._check_citation(point)
            violations += self._check_quotations(point.text)
            # A point may quote a source text that claims approval or cover, so exclude verified quotations.
            unquoted_text = INLINE_QUOTATION.sub(
                lambda match: "…" if self._is_verified_quotation(match) else match[0], point.text
            )
            violations += self._check_figures_and_promises(unquoted_text, cited=point.is_cited)
            if not (point.chunk_id and self._is_in_passage(point.text)):
                violations += self._check_verdicts(unquoted_text, decision)
        for action in actions:
            violations += [
                *self._check_figures_and_promises(action, is_action=True),
                *self._check_verdicts(action, decision),
            ]
        return list(dict.fromkeys(violations))

    def _check_decision(self, answer: Answer) -> Iterator[Violation]:
        if (self.decision, answer.decision) == ("APPROVE", "MANUAL_REVIEW"):
            if not any(concern.is_cited for concern in answer.concerns):
                yield Violation(
                    "MODEL_DECISION_MISMATCH", "To refer this case, give a concern with a chunkId or a quote."
                )
        elif answer.decision != self.decision:
            yield Violation("MODEL_DECISION_MISMATCH", f"The decision is {self.decision}, not {answer.decision}.")

    def _check_verdicts(self, text: str, decision: str | None) -> Iterator[Violation]:
        # Without a case there is no decision to contradict, but the model still must not approve.
        allowed_verdicts = {decision} if decision else {"MANUAL_REVIEW", "REJECT"}
        contradictions = [
            phrase
            for sentence in iter_sentences(text)
            for verdict, phrase in find_verdicts(sentence).items()
            # A model that refers a case may say what the rules alone would have given.
            if verdict not in allowed_verdicts
            and not (verdict == self.decision and DOCUMENT_REFERENCE.search(sentence))
        ]
        if decision == "APPROVE" and (phrase := find_approval_refusal(text)):
            contradictions.append(phrase)
        if self.risk_level and decision == self.decision:
            contradictions += [phrase for level, phrase in find_risk_levels(text).items() if level != self.risk_level]
        for phrase in contradictions:
            yield Violation("MODEL_DECISION_MISMATCH", f"These words go against the decision: {phrase}")

    def _check_citation(self, point: Point) -> Iterator[Violation]:
        if point.chunk_id is None:
            texts = [*self.source_texts, *self.passages.values()]
        elif point.chunk_id in self.passages:
            texts = [self.passages[point.chunk_id]]
        else:
            yield Violation("MODEL_CITATION_INVENTED", f"No passage has this chunkId: {point.chunk_id}")
            return
        if point.quote and not is_quoted_from(point.quote, texts):
            yield Violation("MODEL_QUOTATION_INVENTED", f"The cited text does not say, word for word: {point.quote}")

    def _check_quotations(self, text: str) -> Iterator[Violation]:
        for match in INLINE_QUOTATION.finditer(text):
            if MULTIWORD_PHRASE.search(match[0]) and not self._is_verified_quotation(match):
                yield Violation("MODEL_QUOTATION_INVENTED", f"Nothing that you were given says: {match[0]}")

    def _is_verified_quotation(self, match: re.Match[str]) -> bool:
        return bool(MULTIWORD_PHRASE.search(match[0])) and is_quoted_from(
            match[0], self.source_texts + self.quotable_texts
        )

    def _check_figures_and_promises(
        self, text: str, *, cited: bool = False, is_action: bool = False
    ) -> Iterator[Violation]:
        for chunk_id in sorted(self.passages, key=len, reverse=True):
            text = re.sub(rf"(?<![\d,.]){re.escape(chunk_id)}(?![,.]?\d)", "…", text)
        for figure in self.figures.find_unsupported(text, allow_durations=is_action):
            yield Violation("MODEL_FIGURE_INVENTED", f"This is in neither the facts nor the passages: {figure}")
        for phrase in find_promises(text, cited=cited, is_in_passage=self._is_in_passage):
            yield Violation("MODEL_PROMISED_COVER", f"These words promise cover or payment: {phrase}")

    def _is_in_passage(self, sentence: str) -> bool:
        return bool(MULTIWORD_PHRASE.search(sentence)) and is_quoted_from(sentence, list(self.passages.values()))


def _iter_strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _iter_strings(item)
