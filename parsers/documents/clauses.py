"""Parse clause numbers at the start of a paragraph and in a search query."""

import re
import unicodedata
from dataclasses import dataclass

from common.currencies import SYMBOLS
from common.han import HAN, HAN_ONE_TO_TEN, HAN_ORDINALS
from parsers.chinese_numerals import format_chinese_ordinal, parse_chinese_numeral
from parsers.documents.numerals import ROMAN_VALUES, SUPERSCRIPTS

ARTICLE = "条"
DOTTED = "dotted"

# The nesting order of named divisions, outermost first. It does not depend on their numbers.
DIVISION_RANKS = {
    **dict.fromkeys(("编", "篇", "部分", "part", "appendix", "annex", "schedule"), 0),
    **dict.fromkeys(("章", "chapter"), 1),
    "节": 2,
    **dict.fromkeys((ARTICLE, "section", "article", "clause", "rule", "§"), 3),
}

_HAN_NUMBER = f"[{HAN_ORDINALS}]{{1,8}}"
_DIVISION = rf"第\s*({_HAN_NUMBER}|\d{{1,4}})\s*(编|篇|部分|章|节|条)(之[{HAN_ONE_TO_TEN}])?"
_TOKEN = r"(?:\d{1,3}|[A-Za-z]|[IVX]{2,7}|[ivx]{2,7})"
# A number followed by one of these units is a quantity, not a clause number.
_UNIT = r"\s*(?:[%‰倍万亿米吨]|元(?!器|件)|公[里斤顷]|平方|小时|个月|(?i:million|billion|percent|times|m|bn|k|x)\b)"

_DIVISION_PREFIX = re.compile(_DIVISION + r"(?!的|规定|所|中|第|[、,和至及])")
_NAMED_PREFIX = re.compile(
    r"((?i:part|appendix|annex|schedule|chapter|section|article|clause|rule)(?= )|§) ?"
    r"(\d{1,4}(?:\.\d{1,3}){0,5}|[IVX]{1,7}|[A-Z])(?:$|[.:](?!\w)| ?[-–—](?!\d)| (?![a-z]))"
)
_DOTTED_PREFIX = re.compile(
    rf"((?:\d{{1,3}}|[A-Z]|[IVX]{{2,5}}(?:\.[A-Z])?)(?:\.\d{{1,3}}){{1,5}})(?!{_UNIT})"
    rf"(?:[.、]?$|[.、]? (?![a-z\d])|[.、]?(?=[{HAN}]|[A-Z][a-z]))"
)
_ITEM_PREFIX = re.compile(
    rf"\( ?(?P<enclosed>{_TOKEN}|{_HAN_NUMBER}) ?\)"
    rf"|(?P<bare>{_TOKEN}|{_HAN_NUMBER})(?P<stop>、|[.)](?=\s|$|[{HAN}《“]|[A-Z][a-z]))"
)
# A heading needs no punctuation after its number: "4 Flood".
_HEADING_PREFIX = re.compile(rf"(\d{{1,2}})(?!{_UNIT})(?: (?=[A-Z{HAN}])|(?=[A-Z][a-z]))")
_TOC_ENTRY = re.compile(r"(?:[.·…] ?){4}\s*\d{1,4}$")

_CLAUSE_REFERENCE = re.compile(
    rf"{_DIVISION}"
    rf"|(?P<item>{_HAN_NUMBER})、?\((?P<subitem>{_HAN_NUMBER})\)"
    rf"|(?<![a-z\d.{SYMBOLS}])"
    r"(?P<name>(?:section|article|clause|paragraph|para\.?|part|chapter|rule|item|appendix|annex|schedule) |§ ?|第 ?)?"
    r"(?P<path>(?:\d{1,4}|[ivx]{2,7}|[a-z])"
    r"(?:\.(?:\d{1,3}|[ivx]{2,7}|[a-z])|\.? ?\((?:\d{1,3}|[ivx]{2,7}|[a-z])\)){0,8})"
    rf"(?![a-z\d]|\.\d|{_UNIT})",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Marker:
    """One interpretation of a paragraph's number. Siblings have the same `style` and consecutive values."""

    style: str
    value: int
    label: str

    @property
    def rank(self) -> int | None:
        return DIVISION_RANKS.get(self.style)


def normalize_clause_number(number: str) -> str:
    """Return the canonical form of `number`, which is the same for iii.a.8.A.(1) and III.A.8.a(1).

    Letters are upper case before the first numeric part, and lower case after it.
    """
    parts = re.findall(r"[^.()\s]+", number)
    first_numeric_index = next((index for index, part in enumerate(parts) if part.isdecimal()), len(parts))
    return ".".join(part.upper() if index < first_numeric_index else part.lower() for index, part in enumerate(parts))


def parse_markers(text: str, *, is_heading: bool = False) -> list[Marker]:
    """Return every interpretation of the number at the start of `text`: "i." is both a letter and a Roman numeral."""
    prefix = " ".join(unicodedata.normalize("NFKC", text[:48]).replace("*", "").split()).removeprefix("- ")
    is_footnote = text.startswith(tuple(SUPERSCRIPTS))
    if is_footnote or _TOC_ENTRY.search(text[-24:]):
        return []
    if match := _DIVISION_PREFIX.match(prefix):
        return [Marker(match[2], _parse_ordinal(match[1]), _format_division(match))]
    if match := _NAMED_PREFIX.match(prefix):
        if "." in match[2]:
            return [_parse_dotted_marker(match[2])]
        return [Marker(match[1].lower(), _parse_token_markers(match[2], "")[-1].value, match[2])]
    if match := _DOTTED_PREFIX.match(prefix):
        return [_parse_dotted_marker(match[1])]
    if match := _ITEM_PREFIX.match(prefix):
        if match["enclosed"]:
            return _parse_token_markers(match["enclosed"], "()")
        return _parse_token_markers(match["bare"], ")" if match["stop"] == ")" else ".")
    if is_heading and (match := _HEADING_PREFIX.match(prefix)):
        return _parse_token_markers(match[1], ".")
    return []


def parse_row_clause_number(row: str) -> str:
    """Return the clause number at the start of the table row `row`, or an empty string."""
    markers = parse_markers(row[:60].replace("|", " "))
    return markers[0].label if markers and markers[0].style in (DOTTED, ARTICLE) else ""


def find_clauses(query: str) -> list[str]:
    """Return the clause numbers that `query` refers to, in the format of `Passage.clauses`."""
    numbers = []
    for match in _CLAUSE_REFERENCE.finditer(" ".join(unicodedata.normalize("NFKC", query).split())):
        if match[2]:
            numbers.append(_format_division(match))
        elif match["item"]:
            numbers.append(f"{match['item']}（{match['subitem']}）")
        elif _is_clause_reference(name := (match["name"] or "").strip().lower(), match["path"]):
            numbers.append(normalize_clause_number(match["path"]))
            if name == "article" and match["path"].isdecimal():
                numbers.append(f"第{format_chinese_ordinal(int(match['path']))}{ARTICLE}")
    return list(dict.fromkeys(numbers))


def _is_clause_reference(name: str, path: str) -> bool:
    parts = normalize_clause_number(path).split(".")
    if len(parts) == 1:
        # Neither "第3天" nor "schedule a survey" is a clause reference.
        return name not in ("", "第") and path != "a"
    is_abbreviation = all(len(part) == 1 and part.isalpha() for part in parts)
    return bool(name) or not is_abbreviation or (parts[0] in ROMAN_VALUES and path != "i.e")


def _format_division(match: re.Match[str]) -> str:
    value = _parse_ordinal(match[1])
    return f"第{format_chinese_ordinal(value) if value else match[1]}{match[2]}{match[3] or ''}"


def _parse_ordinal(numeral: str) -> int:
    """Return the value of `numeral`, or 0 if it is malformed, as for a malformed Roman numeral."""
    try:
        return int(parse_chinese_numeral(numeral))
    except ValueError:
        return 0


def _parse_dotted_marker(number: str) -> Marker:
    # "4.0 Flood" is section 4.
    if number.endswith(".0") and number[:-2].isdecimal():
        return _parse_token_markers(number[:-2], ".")[0]
    return Marker(DOTTED, int(number.rpartition(".")[2]), number)


def _parse_token_markers(token: str, punctuation: str) -> list[Marker]:
    if token.isdecimal():
        return [Marker("1" + punctuation, int(token), str(int(token)))]
    if token[0] in HAN_ORDINALS:
        return [Marker("一" + punctuation, _parse_ordinal(token), token if punctuation == "." else f"（{token}）")]
    letter, roman = "AI" if token.isupper() else "ai"
    markers = []
    if len(token) == 1:
        markers.append(Marker(letter + punctuation, ord(token) - ord(letter) + 1, token))
    if len(token) > 1 or token.upper() in ROMAN_VALUES:
        markers.append(Marker(roman + punctuation, ROMAN_VALUES.get(token.upper(), 0), token))
    return markers
