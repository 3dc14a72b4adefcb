"""Sentence splitting and negation-aware phrase matching for English and Chinese text."""

import re
import unicodedata
from collections.abc import Iterator


def compile_alternatives(*patterns: str) -> re.Pattern[str]:
    """Compile `patterns` into one case-insensitive alternation.

    Word boundaries are ASCII, because Chinese puts no space before an English word.
    """
    return re.compile("|".join(patterns), re.ASCII | re.IGNORECASE)


ADVERBS = r"(?:(?:\w+ly|now|hereby|therefore|thus|still|also|all|always) ){0,2}"
IS = rf"(?:is|has been|will be|stands) {ADVERBS}"
DOCUMENT_REFERENCE = compile_alternatives(
    r"\b(?:clause|wording|guide|guideline|guidance|passage|section|article|form|rule)s?\b",
    "条款|指引|指南|规则|规定|第.{1,8}条",
)

_SENTENCE_END = re.compile(r"[.!?;](?:\s|$)|[。!?;\n]")
_CLAUSE_END = compile_alternatives(
    r"[,:()—–]| - |\b(?:but|and|so|however|therefore|yet|because|although)\b|但|因此|所以|故"
)
_FALSE_NEGATION = compile_alternatives(
    r"\b(?:no doubt|not only|no matter|no question|without (?:a )?(?:doubt|question)|(?:do not|don't|not to) worry)\b",
    "毫无疑问|不仅|不但|无论|不论|不管",
)
_NEGATION_BEFORE = compile_alternatives(
    r"\b(?:not|never|cannot|nor|neither|nothing|none|whether|against|rather than|instead of|fails? to)\b|n't\b",
    r"\b(?:no|without|avoid)(?: \w+){0,2} ?$|\bno (?:guarantee|promise|assurance|suggestion)",
    "不(?:构成|代表|意味|等于|等同|表示|作为|视为|是|能|得|应|宜|建议|保证|承诺)|并非|无法|不可(?!抗)|是否|能否|难以",
    "(?:不|未|无|非|勿|没有?|暂缓|禁止|拒绝)[予会做作出对任何直接自动]{0,5}$",
)
_NEGATION_WITHIN = compile_alternatives(
    r"(?<!does )(?<!reason )(?<!we should )\bnot\b|\bnever\b|不[予会能]?(?:赔|获赔)"
)


def iter_sentences(text: str) -> Iterator[str]:
    normalized = unicodedata.normalize("NFKC", text).replace("’", "'").replace("*", "")
    for sentence in _SENTENCE_END.split(normalized):
        yield " ".join(_FALSE_NEGATION.sub(" ", sentence).split())


def iter_affirmed_matches(pattern: re.Pattern[str], sentence: str) -> Iterator[tuple[str, str]]:
    """Yield each match of `pattern` in `sentence` that is not negated, with the preceding text of its clause."""
    for match in pattern.finditer(sentence):
        prefix = _CLAUSE_END.split(sentence[max(0, match.start() - 120) : match.start() + 1])[-1][:-1]
        if not (_NEGATION_BEFORE.search(prefix) or _NEGATION_WITHIN.search(match[0])):
            yield match[0], prefix
