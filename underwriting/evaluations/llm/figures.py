"""Detection of figures, dates and references in a text that are absent from the model's input."""

import re
import unicodedata
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from common.currencies import (
    CHINESE_NAME_PATTERN,
    ENGLISH_NAME_PATTERN,
    MAJOR_CODE_PATTERN,
    SYMBOLS,
    normalize_currency_code,
)
from underwriting.evaluations.llm.numerals import NUMBER, parse_number

# Small counts, as in "four rules hit" or "a 12-month period", are derived from the case rather than copied from it.
MAX_SMALL_COUNT = 12
MAX_SCORE = 100
# In months, the periods over which losses are counted and the age at which hazard data is stale.
STANDARD_PERIOD_MONTHS = (24, 36, 60)
# "2.3 billion" is a valid rounding of 2,331,281,250, but "1 million" misstates 1,200,000.
MAX_RELATIVE_ROUNDING_ERROR = Decimal("0.05")


class FigureKind(Enum):
    PLAIN = auto()
    DURATION = auto()
    CLAIMS = auto()
    EXACT = auto()  # Money, a rate or a clause number: never accepted as a small count.


_FLAGS = re.ASCII | re.IGNORECASE
_DIVISORS = {"%": 100, "percent": 100, "per cent": 100, "百分之": 100, "‰": 1000, "per mille": 1000, "千分之": 1000}
_DIVISORS |= {"‱": 10_000, "basis points": 10_000, "bps": 10_000, "万分之": 10_000}
_FIGURE = re.compile(
    rf"(?:(?P<per>[百千万]分之)|(?P<mark>[{SYMBOLS}]|\b(?:{MAJOR_CODE_PATTERN}|clause|article|section)"
    r"|第(?=.{1,8}条)) ?"
    r"|(?<![a-z\d]))"
    rf"(?P<number>{NUMBER})"
    rf"(?: ?(?P<per_after>{'|'.join(_DIVISORS)})"
    rf"|(?P<money> ?(?:{MAJOR_CODE_PATTERN}|{ENGLISH_NAME_PATTERN}|{CHINESE_NAME_PATTERN}|元))"
    r"|(?P<claims>(?: or more)?(?: (?:paid|prior|past|previous|recent|reported|separate))? (?:claims?|losses)\b"
    r"| ?[次起笔宗](?:及?以上)?的?(?:出险|理赔|赔案|索赔))"
    r"|(?P<duration>[ -]?(?:(?:working |business )?(?:hour|day|week|month)s?\b|个?(?:工作日|小时|天|日|周|月))))?",
    _FLAGS,
)
_CURRENCIES = re.compile(rf"(?<![A-Za-z])(?:{MAJOR_CODE_PATTERN})(?![A-Za-z])|[£€]|{CHINESE_NAME_PATTERN}|人民币")
_FRACTIONS = {"quarter": "0.25", "四分之一": "0.25", "half": "0.5", "一半": "0.5"}
_APPROXIMATION_PREFIX = re.compile(
    r"(?:\b(?:about|roughly|around|approximately|nearly|some|over|under)|[约近~]) ?$", _FLAGS
)
# A figure that follows one of these labels must match that fact, not any other figure of the case.
_FACTS_BY_LABEL = {
    re.compile(rf"(?:{pattern})(?: is| of|:|[为是]|) ?$", _FLAGS): facts
    for pattern, facts in {
        r"\b(?:risk|the|total|overall) score|(?:风险|综合|总)评分": ("riskScore", "worstScore"),
        r"\bpremium|保费": ("premium",),
        r"\bdeductible|免赔额": ("deductible",),
        r"\bsum insured|(?<!累积)(?<!累计)(?<!合计)保额": ("sumInsured", "amount", "totalValue", "total", "bound"),
    }.items()
}
_CLAIMS_PREFIX = re.compile(r"(?:出险|理赔|索赔)(?:次数)?[为达了]? ?$")
_NO_CLAIMS = re.compile(
    r"\b(?:had|been|were|are|with) no (?:prior |past |previous |recent )?claims\b(?! (?:data|history|information|run))"
    "|[三五]年[内来]?(?:无|未|没有|零)(?:出险|赔案|理赔)",
    _FLAGS,
)
_CLAIM_COUNT_FACT = re.compile(r"claim.*count|count.*claim|loss.*count", re.IGNORECASE)
_REFERENCE = re.compile(
    rf"\b(?!(?:{MAJOR_CODE_PATTERN})-?\d)[A-Z]++(?:[-_][A-Z]++){{0,6}}(?:[-_]\d++|\d{{3,}}+)(?:[-_]?[A-Z\d]++){{0,6}}\b"
    r"|(?<![\d.])\d\d?(?:\.\d\d?){2,5}(?!\d)",
    re.ASCII,
)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]{{0,6}}\.?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>(?:19|20)\d\d)"
_DATES = [
    re.compile(rf"(?<!\d){pattern}(?!\d)", _FLAGS)
    for pattern in (
        rf"{_YEAR} ?[-/.年] ?(?P<month>\d\d?) ?[-/.月] ?{_DAY}",
        rf"{_DAY}[-/.](?P<month>\d\d?)[-/.]{_YEAR}",
        rf"{_DAY}[ -](?:of )?{_MONTH},?[ -]{_YEAR}",
        rf"\b{_MONTH} {_DAY},? {_YEAR}",
    )
]
# A full-width comma separates two numbers, unless their digits are full-width too.
_COMMA = re.compile(r"(?<![０-９])，|，(?![０-９])")

# The year, and the day and month in either order: 01/02/2026 is read both ways.
Date = tuple[int, frozenset[int]]


@dataclass(frozen=True)
class Figure:
    text: str
    value: Decimal
    resolution: Decimal
    kind: FigureKind
    # The names of the facts that the preceding label refers to.
    facts: tuple[str, ...]


@dataclass
class KnownFigures:
    numbers: set[Decimal] = field(default_factory=set)
    # Figures that occur in free text, which may refer to any fact.
    text_numbers: set[Decimal] = field(default_factory=set)
    by_fact: dict[str, set[Decimal]] = field(default_factory=dict)
    currencies: set[str] = field(default_factory=set)
    claim_counts: set[Decimal] = field(default_factory=set)
    dates: set[Date] = field(default_factory=set)
    references: set[str] = field(default_factory=set)

    def add_value(self, value: object, name: str = "") -> None:
        """Index the JSON-like `value` under the key `name`: its numbers, its list lengths and the figures in its
        strings.
        """
        if isinstance(value, dict):
            for key, item in value.items():
                self.currencies.update(_find_currencies(key))
                self.add_value(item, key)
        elif isinstance(value, list):
            self.numbers.add(Decimal(len(value)))
            for item in value:
                self.add_value(item, name)
        elif isinstance(value, str):
            self._add_text(value)
        elif isinstance(value, int | float | Decimal) and not isinstance(value, bool):
            number = abs(Decimal(str(value)))
            self.numbers.add(number)
            self.by_fact.setdefault(name, set()).add(number)
            if _CLAIM_COUNT_FACT.search(name):
                self.claim_counts.add(number)

    def _add_text(self, text: str) -> None:
        dates, references, figures = _extract_figures(text)
        self.references.update(references)
        self.dates.update(dates.values())
        self.numbers.update(Decimal(part) for year, day_and_month in dates.values() for part in (year, *day_and_month))
        self.numbers.update(figure.value for figure in figures)
        self.numbers.update(Decimal(fraction) for word, fraction in _FRACTIONS.items() if word in text)
        self.text_numbers.update(figure.value for figure in figures)
        self.currencies.update(_find_currencies(text))
        self.claim_counts.update(figure.value for figure in figures if figure.kind is FigureKind.CLAIMS)

    def find_unsupported(self, text: str, *, allow_durations: bool = False) -> list[str]:
        dates, references, figures = _extract_figures(text)
        return [
            *(sorted(_find_currencies(text) - self.currencies) if figures and self.currencies else []),
            *(_NO_CLAIMS.findall(text) if self.claim_counts and 0 not in self.claim_counts else []),
            *(date_text for date_text, date in dates.items() if date not in self.dates),
            *(
                reference
                for reference in references
                if not any(reference in known_reference for known_reference in self.references)
            ),
            *(
                figure.text
                for figure in figures
                if not (self._is_supported(figure) or (allow_durations and figure.kind is FigureKind.DURATION))
            ),
        ]

    def _is_supported(self, figure: Figure) -> bool:
        value = figure.value
        if figure.kind is FigureKind.CLAIMS:
            return value in self.claim_counts or (value == 1 and any(self.claim_counts))
        if (
            figure.kind is FigureKind.DURATION
            and value in STANDARD_PERIOD_MONTHS
            and re.search("month|月", figure.text)
        ):
            return True
        if fact_values := {number for fact in figure.facts for number in self.by_fact.get(fact, ())}:
            candidates = fact_values | self.text_numbers
        elif figure.kind is not FigureKind.EXACT and (value in range(MAX_SMALL_COUNT + 1) or value == MAX_SCORE):
            return True
        else:
            candidates = self.numbers
        tolerance = min(figure.resolution / 2, value * MAX_RELATIVE_ROUNDING_ERROR)
        return value in candidates or any(abs(candidate - value) <= tolerance for candidate in candidates)


def _find_currencies(text: str) -> set[str]:
    return set(map(normalize_currency_code, _CURRENCIES.findall(text)))


def _extract_figures(text: str) -> tuple[dict[str, Date], list[str], list[Figure]]:
    text = unicodedata.normalize("NFKC", _COMMA.sub("; ", text))
    dates: dict[str, Date] = {}
    for pattern in _DATES:
        dates |= {date_match[0]: _parse_date(date_match) for date_match in pattern.finditer(text)}
        text = pattern.sub(";", text)
    references, figures = _REFERENCE.findall(text), []
    text = _REFERENCE.sub(";", text)
    for match in _FIGURE.finditer(text):
        try:
            figures.append(_parse_figure(text, match))
        except ValueError:
            # A malformed numeral has no value, so it must occur verbatim in the input, like a reference.
            references.append(match["number"])
    return dates, references, figures


def _parse_date(match: re.Match[str]) -> Date:
    month = match["month"].lower()
    return int(match["year"]), frozenset(
        [int(match["day"]), int(month) if month.isdigit() else _MONTHS.index(month) + 1]
    )


def _parse_figure(text: str, match: re.Match[str]) -> Figure:
    value, resolution = parse_number(match["number"])
    divisor = _DIVISORS.get((match["per"] or match["per_after"] or "").lower(), 1)
    if divisor > 1 or match["mark"] or match["money"]:
        kind = FigureKind.EXACT
    elif value <= MAX_SCORE and (match["claims"] or _is_chinese_claim_count(text, match)):
        kind = FigureKind.CLAIMS
    else:
        kind = FigureKind.DURATION if match["duration"] else FigureKind.PLAIN
    prefix = text[max(0, match.start() - 24) : match.start()]
    if _APPROXIMATION_PREFIX.search(prefix):
        # "About 41,000" is to the nearest thousand.
        resolution = max(resolution, Decimal(1).scaleb(int(value.normalize().as_tuple().exponent)))
    is_amount = divisor == 1 and (kind is FigureKind.EXACT or (kind is FigureKind.PLAIN and value > MAX_SMALL_COUNT))
    facts = next((facts for pattern, facts in _FACTS_BY_LABEL.items() if is_amount and pattern.search(prefix)), ())
    return Figure(match[0].strip(), value / divisor, resolution / divisor, kind, facts)


def _is_chinese_claim_count(text: str, match: re.Match[str]) -> bool:
    """Return whether `match` is a claim count that follows its noun, as in 出险两次."""
    has_measure_word = text[match.end() : match.end() + 2].lstrip().startswith(("次", "起", "笔"))
    return has_measure_word and bool(_CLAIMS_PREFIX.search(text, max(0, match.start() - 6), match.start()))
