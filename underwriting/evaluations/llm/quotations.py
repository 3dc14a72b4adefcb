"""Verification that a quotation occurs in a source text."""

import re
import unicodedata

from common.han import HAN
from underwriting.evaluations.llm.sentences import compile_alternatives

# A shorter string occurs in almost any text, so a match proves nothing.
MIN_QUOTATION_BYTES = 4
MIN_FRAGMENT_BYTES = 12

INLINE_QUOTATION = re.compile(r'"([^"]{1,600})"|“([^“”]{1,600})”|「([^「」]{1,600})」')
# Quotation marks around only a few words mark a term, not a quotation.
MULTIWORD_PHRASE = re.compile(rf"\S \S++ \S++ \S|[{HAN}]{{8}}")

_TYPOGRAPHY = re.compile(r"[\s\"'`*_#“”‘’„«»「」『』‐‑–—-]")
_ELLIPSIS = re.compile(r"\[?\.{3,}\]?")
# Normalized text has no spaces, so this also matches "notice". A false match only rejects the quotation.
_NEGATION = compile_alternatives("not|never|except|[不未非无除]")


def normalize_for_matching(text: str) -> str:
    return _TYPOGRAPHY.sub("", unicodedata.normalize("NFKC", text).casefold()).replace("。", ".")


def is_quoted_from(quotation: str, texts: list[str]) -> bool:
    """Return whether `quotation` occurs in one of `texts`, which `normalize_for_matching` has normalized.

    An ellipsis may replace text between two long fragments, unless that text contains a negation.
    """
    normalized = normalize_for_matching(quotation).strip(".,;:")
    if len(normalized.encode()) >= MIN_QUOTATION_BYTES and any(normalized in text for text in texts):
        return True
    fragments = [fragment.strip(".,;:") for fragment in _ELLIPSIS.split(normalized)]
    is_long_enough = all(len(fragment.encode()) >= MIN_FRAGMENT_BYTES for fragment in fragments)
    return is_long_enough and any(_contains_in_order(fragments, text) for text in texts)


def _contains_in_order(fragments: list[str], text: str) -> bool:
    for index, fragment in enumerate(fragments):
        skipped, matched, text = text.partition(fragment)
        if not matched or (index and _NEGATION.search(skipped)):
            return False
    return True
