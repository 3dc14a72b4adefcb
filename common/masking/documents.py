"""Mask the personal details in a rendered JSON, HTML, CSV or Markdown document, and keep its syntax intact."""

import html
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from common.jsonio import dumps, loads
from common.masking.text import Span, find_personal_details, replace_spans

_TOKEN_CHARACTERS = r"[A-Za-z0-9_./@-]{0,64}"
_TOKEN_START, _TOKEN_END = re.compile(rf"{_TOKEN_CHARACTERS}\Z"), re.compile(_TOKEN_CHARACTERS)

_JSON_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_HTML_NODE = re.compile(
    r"<!--.*?-->|<script\b.*?</script>|<style\b.*?</style>"
    r"""|(?P<tag><(?:[^>"']++|"[^"]*+"|'[^']*+')*+>)|(?P<text>[^<]++)""",
    re.DOTALL,
)
_HTML_DISPLAYED_ATTRIBUTE = re.compile(r'\s(?:(?:title|alt|aria-label)="|href="mailto:)([^"]*+)"')
_CSV_CELL = re.compile(r'"((?:[^"]++|"")*+)"|([^,"\r\n]++)')
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_MARKDOWN_CELL = re.compile(r"(?:[^|\\\n]++|\\.)++")


@dataclass(frozen=True)
class DocumentFormat:
    # Yields the start and end index of each encoded text in a document.
    find_texts: Callable[[str], Iterator[tuple[int, int]]]
    decode: Callable[[str], str] = str
    encode: Callable[[str], str] = str


def _find_html_texts(document: str) -> Iterator[tuple[int, int]]:
    for node in _HTML_NODE.finditer(document):
        if node.lastgroup == "text":
            yield node.span()
        elif node.lastgroup == "tag":
            yield from (attribute.span(1) for attribute in _HTML_DISPLAYED_ATTRIBUTE.finditer(document, *node.span()))


def _find_csv_texts(document: str) -> Iterator[tuple[int, int]]:
    """Yield the span of each non-numeric cell. CSV amounts have no separators, so some resemble phone numbers."""
    cells = _CSV_CELL.finditer(document)
    return (cell.span(cell.lastindex or 0) for cell in cells if not _NUMBER.fullmatch(cell[0]))


FORMATS_BY_MEDIA_TYPE = {
    "application/json": DocumentFormat(
        lambda document: (literal.span() for literal in _JSON_STRING.finditer(document)),
        decode=lambda literal: loads(literal) if "\\" in literal else literal[1:-1],
        encode=lambda text: dumps(text).decode(),
    ),
    "text/html": DocumentFormat(_find_html_texts, decode=html.unescape, encode=html.escape),
    "text/csv": DocumentFormat(_find_csv_texts),
    "text/markdown": DocumentFormat(lambda document: (cell.span() for cell in _MARKDOWN_CELL.finditer(document))),
}


def mask_document(document: str, media_type: str, find_identifiers: Callable[[set[str]], Collection[str]]) -> str:
    """Return `document` with every text masked.

    A policy number or a username can have the form of a personal detail. `find_identifiers` takes the candidates, and
    returns those that identify a record, which are kept.
    """
    document_format = FORMATS_BY_MEDIA_TYPE[media_type]
    details_by_encoded_text: dict[str, list[Span]] = {}
    occurrences = []
    for start, end in document_format.find_texts(document):
        encoded_text = document[start:end]
        if encoded_text not in details_by_encoded_text:
            details_by_encoded_text[encoded_text] = find_personal_details(document_format.decode(encoded_text))
        if details := details_by_encoded_text[encoded_text]:
            occurrences.append((start, end, document_format.decode(encoded_text), details))
    if not occurrences:
        return document
    identifiers = find_identifiers(
        {name for *_span, text, details in occurrences for detail in details for name in _list_candidates(text, detail)}
    )
    replacements = []
    for start, end, text, details in occurrences:
        if personal_details := [detail for detail in details if _list_candidates(text, detail).isdisjoint(identifiers)]:
            replacements.append((start, end, document_format.encode(replace_spans(text, personal_details))))
    return replace_spans(document, replacements)


def _list_candidates(text: str, detail: Span) -> set[str]:
    """Return the text of `detail`, and the token that encloses it, such as 2027/0123456789."""
    start, end, _label = detail
    prefix, suffix = _TOKEN_START.search(text, max(0, start - 64), start), _TOKEN_END.match(text, end)
    token = text[prefix.start() if prefix else start : suffix.end() if suffix else end]
    return {text[start:end], token.rstrip("."), token.rstrip(".").rpartition("/")[2]}
