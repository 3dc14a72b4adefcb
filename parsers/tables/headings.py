"""Table schemas, and the normalization and matching of column headings."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from common.han import HAN
from parsers.tables.cells import normalize_width
from parsers.tables.units import strip_unit

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

_SIMPLIFIED = str.maketrans(
    "額險築價號編稱機設備貨產業營斷總計幣別單構結積層郵區縣國賠決損發點狀態報準類裝潢財資廠標種費經緯註匯兌風級災颱間據約戶棟樓庫電腦傢與數質場處書帳賬淨購",
    "额险筑价号编称机设备货产业营断总计币别单构结积层邮区县国赔决损发点状态报准类装潢财资厂标种费经纬注汇兑风级灾台间据约户栋楼库电脑家与数质场处书账账净购",
)
_ABBREVIATIONS = {
    "number": "no",
    "nbr": "no",
    "location": "loc",
    "building": "bldg",
    "description": "desc",
    "year": "yr",
}


class HeadingMatch(NamedTuple):
    """The classification of a column by its heading."""

    field: str
    rank: int = 0  # Of two columns with the same field and subject, the lower rank is read.
    subject: str = ""  # Money columns with one field and different subjects are summed: stock + machinery.
    is_generic: bool = False  # "Total" or "Amount": a parent heading may determine the field.
    is_uncertain: bool = False  # The column is money only if its cell values confirm it.
    summary: bool = False  # The heading labels the column as the total of its field.
    is_secondary: bool = False  # A limit, or a book or market value
    fallback_field: str = ""  # The field to use if the cells are not money
    component_field: str = ""  # The field to use if the amounts are a component of the row total


@dataclass(frozen=True)
class Schema:
    """The fields and classification rules of one kind of table."""

    name: str
    labels: Mapping[str, StrOrPromise]
    classify: Callable[[str], HeadingMatch | None]
    is_table: Callable[[set[str]], bool]
    required_columns: StrOrPromise  # A description of the required columns, for error messages
    money_fields: tuple[str, ...] = ()
    total_field: str = ""  # The money field that is the sum of `component_fields`
    component_fields: tuple[str, ...] = ()
    compute_total: Callable[[Mapping[str, Decimal]], Decimal | None] = lambda values: None
    allows_small_components: bool = False  # True for payments, which may be a few dollars; false for insured values
    free_text_fields: tuple[str, ...] = ()  # Money fields where text such as "2% of the loss" means unknown
    identity_fields: tuple[str, ...] = ()  # Fields that identify a row
    repeatable_fields: tuple[str, ...] = ()  # Non-money fields that may have several columns
    row_noun_pattern: str = "(?!)"  # Matches the noun in a row count, such as "locations"

    def is_component_label(self, text: str) -> bool:
        heading_match = self.classify(text)
        return bool(heading_match and heading_match.field in self.component_fields)


@lru_cache(maxsize=8192)
def normalize_heading(heading: str) -> str:
    """Return `heading` as lower-case words, without punctuation, currency or multiplier."""
    text = normalize_width(heading)[:200].translate(_SIMPLIFIED)
    text = strip_unit(re.sub(r"(?<=[a-z])(?=[A-Z][A-Za-z]|[0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})|_", " ", text))
    text = "".join(
        character
        for character in unicodedata.normalize("NFKD", text.casefold())
        if not unicodedata.combining(character)
    )
    text = re.sub(r"\b(\w)\.(?=\w\b)|['’]", r"\1", text.replace("#", " no ").replace("%", " percent "))
    text = re.sub(rf"(?<=[{HAN}])\s+(?=[{HAN}])", "", " ".join(re.findall(r"[^\W_]+", text)))
    return re.sub(rf"(?<=[{HAN}])(?=[a-z0-9])|(?<=[a-z0-9])(?=[{HAN}])", " ", text)


def build_heading_key(heading: str) -> str:
    key = re.sub(r"\b(?:of|the|and)\b| ", "", re.sub(r"\b(?:num|nr)\b", "no", normalize_heading(heading)))
    for word, abbreviation in _ABBREVIATIONS.items():
        key = key.replace(word, abbreviation)
    return key


def _iter_heading_variants(heading: str) -> Iterator[str]:
    """Yield `heading`, then `heading` without bracketed text, then each language of a bilingual heading."""
    yield heading
    unbracketed = re.sub(r"[(\[【].*?[)\]】]", " ", normalize_width(heading))
    yield unbracketed
    if re.search(f"[{HAN}]", unbracketed) and re.search("[A-Za-z]{2}", unbracketed):
        yield re.sub(f"[^{HAN}]", "", unbracketed)
        yield re.sub(f"[{HAN}]", "", unbracketed)


class HeadingMatcher:
    """Matches headings to fields.

    `headings` maps each field to its "|"-separated headings, best first. `patterns` maps fields to regular expressions
    for unlisted headings.
    """

    def __init__(self, headings: Mapping[str, str], patterns: Mapping[str, str] | None = None) -> None:
        self._headings = headings
        self._matches_by_key: dict[str, HeadingMatch] = {}
        self._patterns = patterns or {}

    def match_exact(self, heading: str) -> HeadingMatch | None:
        if not self._matches_by_key:
            self._matches_by_key = {
                build_heading_key(name) or name: HeadingMatch(field, rank)
                for field, names in reversed(list(self._headings.items()))
                for rank, name in reversed(list(enumerate(names.split("|"))))
            }
        keys = (build_heading_key(text) or text.lower() for text in _iter_heading_variants(heading))
        return next((self._matches_by_key[key] for key in keys if key in self._matches_by_key), None)

    def match_pattern(self, heading: str) -> HeadingMatch | None:
        text = normalize_heading(heading)
        matches = (field for field, pattern in self._patterns.items() if re.search(pattern, text))
        return next((HeadingMatch(field, rank=1000, is_uncertain=True) for field in matches), None)

    def match_heading(self, heading: str) -> HeadingMatch | None:
        return self.match_exact(heading) or self.match_pattern(heading)
