"""Extraction of BM25 terms from passages and queries, in English and Chinese."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache
from itertools import pairwise

import Stemmer

from common.han import HAN

LETTER = rf"[^\W_{HAN}]"
TOKEN = re.compile(rf"([{HAN}]+)|({LETTER}+(?:[-._/]{LETTER}+)*)|[,.;:!?。]")
SEPARATOR = re.compile(r"[-._/]")
NOISE = re.compile(r"(?<=\d),(?=\d{3})|['’](?:s|t|re|ll|ve|d|m)\b")
MAX_TOKEN_LENGTH = 80
STOP_WORDS = frozenset(
    "a about am an and any are as at be been being but by can could did do does for from had has have how i if in "  # noqa: SIM905
    "into is it its may me much must my of on or our shall should so such than that the their them then there these "
    "they this those to under us was we were what when where which who whom why will with would you your".split()
)
# Policy wordings rarely contain interrogatives, so these would otherwise be the query's terms with the highest IDF.
QUESTION_WORDS = re.compile(
    "为什么|什么样?|怎么[样办]?|怎样|如何|哪[些里个种]?|谁|多[少久长]|是否|能否|是不是|有没有|请问|您好|[吗呢]"
)


def fold_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


@lru_cache(maxsize=50_000)
def stem_word(word: str) -> str:
    # A stemmer is not thread-safe, and creating one takes a microsecond.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def extract_terms(text: str) -> list[str]:
    """Return the terms of `text`: Han unigrams and bigrams, word stems and their bigrams, and identifiers, whole and
    split.
    """
    terms: list[str] = []
    previous_stem = ""
    for han, token in TOKEN.findall(NOISE.sub("", fold_text(text))):
        if not token:
            terms += han
            terms += map("".join, pairwise(han))
            previous_stem = ""
            continue
        parts = SEPARATOR.split(token[:MAX_TOKEN_LENGTH])
        if len(parts) > 1:
            terms.append(token[:MAX_TOKEN_LENGTH])
        for word in parts:
            if word and word not in STOP_WORDS:
                terms.append(current_stem := stem_word(word))
                if previous_stem:
                    terms.append(f"{previous_stem} {current_stem}")
                previous_stem = current_stem
    return terms


def extract_query_terms(query: str) -> list[str]:
    return list(dict.fromkeys(extract_terms(QUESTION_WORDS.sub(" ", query))))


def is_bigram(term: str) -> bool:
    return " " in term


# Field terms share the postings table with body terms, under a prefix that no body term starts with.
def build_name_term(term: str) -> str:
    return f"^{term}"


def build_clause_term(number: str) -> str:
    return f"§{number[:MAX_TOKEN_LENGTH]}"


def build_document_term(document_id: str) -> str:
    return f"@{document_id}"


def build_mention_term(document_id: str) -> str:
    """Return the term that matches `document_id` in a query, regardless of case and character width."""
    return f"#{fold_text(document_id)}"


def extract_mention_terms(query: str) -> list[str]:
    """Return a mention term for each possible document id in `query`.

    A plain word is a candidate only if it is the whole query, because a common word such as "flood" may be a file name.
    """
    folded = fold_text(query).strip()
    words = [token for _han, token in TOKEN.findall(folded) if token and not (token.isalpha() or token.isdecimal())]
    return [build_mention_term(word) for word in dict.fromkeys([folded, *words]) if len(word) <= 2 * MAX_TOKEN_LENGTH]


def map_stems_to_words(text: str) -> dict[str, str]:
    """Return a mapping from each stem in `text` to a word that has that stem."""
    return {stem_word(word): word for _han, token in TOKEN.findall(fold_text(text)) for word in SEPARATOR.split(token)}


def find_word_spans(text: str, words: Collection[str]) -> list[tuple[int, int]]:
    """Return the (start, end) spans of `words` in `text`, in any inflection.

    Adjacent or overlapping spans are merged.
    """
    stems = {stem_word(word) for word in words}
    spans = [match.span() for match in re.finditer(f"{LETTER}+", text) if stem_word(fold_text(match[0])) in stems]
    for word in words:
        if re.search(f"[{HAN}]|{SEPARATOR.pattern}", word):
            spans += [match.span() for match in re.finditer(re.escape(word), text, re.IGNORECASE)]
    merged_spans: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged_spans and start <= merged_spans[-1][1]:
            merged_spans[-1] = (merged_spans[-1][0], max(end, merged_spans[-1][1]))
        else:
            merged_spans.append((start, end))
    return merged_spans
