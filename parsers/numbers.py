"""Parse free-form numbers with their currency, multiplier and decimal mark."""

import re
from collections.abc import Iterable
from decimal import Decimal
from enum import Enum
from typing import NamedTuple

from django.utils.translation import gettext as _

from common.currencies import SYMBOLS
from common.han import HAN_DIGITS, HAN_FINANCIAL_DIGITS, HAN_ONE_TO_TEN
from parsers.chinese_numerals import parse_chinese_numeral
from parsers.tables.cells import Cell, ErrorCell, FormattedNumber, normalize_width
from parsers.tables.report import InvalidCellValue
from parsers.tables.units import MULTIPLIERS, parse_currency

MAX_MAGNITUDE = Decimal(10) ** 15


class Placeholder(Enum):
    """The kind of non-numeric text in a cell where a number is expected."""

    ABSENT = "absent"  # N/A
    NIL = "nil"  # A dash, "none", "included"
    PENDING = "pending"  # TBD, or any other text
    BROKEN = "broken"  # #REF!, or a formula with no value


class Number(NamedTuple):
    value: Decimal
    currency: str = ""
    is_scaled: bool = False  # The cell has its own multiplier, so the table's does not apply.
    resolution: Decimal = Decimal(1)  # The place value of the last digit


_PLACEHOLDERS_BY_TEXT = {
    word: placeholder
    for placeholder, words in {
        Placeholder.ABSENT: "n/a|na|n.a|n/k|null|nan|not applicable|不适用|空|k.a",
        Placeholder.NIL: "none|nil|zero|no|included|incl|inc|excluded|excl|not covered|no cover|no coverage|"
        "not insured|n/c|"
        "included above|leased|tenant|landlord|租赁|无|零|不投保|未投保|不保|已含|已包含",
        Placeholder.PENDING: "tbd|tba|tbc|t.b.d|t.b.a|t.b.c|unknown|unk|not known|not available|not provided|"
        "to follow|?|??|???|"
        "to be advised|to be confirmed|to be determined|待定|待确认|待补充|待核实|待评估|未知|不详|暂无|未提供",
    }.items()
    for word in words.split("|")
}
_DASHES = re.compile(rf"[{SYMBOLS} ]*[-–—―−/\\]+[{SYMBOLS} ]*")
_INCLUDED = re.compile(r"incl(?:uded|\.)? (?:in|with|above|under)\b|已?包?含[在于]", re.IGNORECASE)
_ERROR = re.compile(r"#(?:[A-Z/0_]+[!?]?|#+)$|=|Err:\d+")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]{1,2})?")
_COMMA_GROUPED_AMOUNT = re.compile(rf"([{SYMBOLS}]?)([1-9][0-9]{{0,2}}(?:,[0-9]{{3}}){{0,4}}(?:\.[0-9]{{2}})?)")
_QUALIFIERS = re.compile(
    r"^(?:approx(?:imately)?\.?|about|circa|ca?\.|est(?:imated)?\.?|[~≈'+]|大?约)\s*"
    r"|\s*(?:\(?(?:est(?:imated?)?|approx|rcv?|acv|als)\.?\)?|\((?:incl|excl|不?含)[^\d)]*\)|[*†]+|左右|整|[.,]-+)$",
    re.IGNORECASE,
)
_NUMBER_PARTS = re.compile(
    r"([^\d.,]*(?:\.[^\d.,]+)*?)([.,]?\d(?:[\d.,' ’]*\d)?)\.?(e[-+]?\d{1,3})?(\D*)", re.IGNORECASE
)
_MULTIPLIER_SUFFIX = re.compile(
    rf"({'|'.join(sorted(MULTIPLIERS, key=len, reverse=True))})(?![a-z])\.?(.*)", re.IGNORECASE
)
_DIGIT = rf"[\d{HAN_DIGITS}]"
_NON_DIGIT = rf"[^\d{HAN_DIGITS}]"
_CONTAINS_NUMBER = re.compile(rf"[\d{HAN_FINANCIAL_DIGITS}]|[{HAN_ONE_TO_TEN}两][十百千万亿]")
_CHINESE_COMPOUND = re.compile(
    rf"({_NON_DIGIT}*?)"
    rf"((?:(?:{_DIGIT}+(?:\.{_DIGIT}+)?)?[十拾百佰千仟万亿]){{2,}}(?:(?<=[十拾]){_DIGIT})?|{_DIGIT}+[万亿])"
    rf"({_NON_DIGIT}*)"
)
_AMBIGUOUS_SEPARATOR = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_PATTERNS_BY_DECIMAL_MARK = {
    "point": re.compile(
        r"(?:\d*|[1-9]\d{0,2}(?:[, ]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3}|[1-9]\d{0,3}(?:,\d{4}){2,})(?:\.\d+)?"
    ),
    "comma": re.compile(r"(?:\d*|[1-9]\d{0,2}(?:[. ]\d{3})+)(?:,\d+)?"),
}
_FRACTION_MULTIPLIERS = {"%": Decimal("0.01"), "‰": Decimal("0.001"), "‱": Decimal("0.0001"), "bp": Decimal("0.0001")}
_FRACTION_MULTIPLIERS["bps"] = _FRACTION_MULTIPLIERS["bp"]


def parse_placeholder(cell: Cell) -> Placeholder | None:
    """Return the kind of missing-value placeholder that `cell` contains, or None."""
    if not isinstance(cell, str):
        return None
    if isinstance(cell, ErrorCell) or _ERROR.match(cell):
        return Placeholder.BROKEN
    word = normalize_width(cell).lower().strip(" .()*")
    return Placeholder.NIL if _DASHES.fullmatch(word) or _INCLUDED.match(word) else _PLACEHOLDERS_BY_TEXT.get(word)


def infer_decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """Return the decimal marks ("point", "comma") that the unambiguous numbers in `cells` require."""
    marks: set[str] = set()
    for cell in cells:
        if not isinstance(cell, str) or cell.isdigit() or ("point" in marks and _COMMA_GROUPED_AMOUNT.fullmatch(cell)):
            continue
        if match := _NUMBER_PARTS.fullmatch(normalize_width(cell)):
            candidates = [
                mark
                for mark, pattern in _PATTERNS_BY_DECIMAL_MARK.items()
                if pattern.fullmatch(_normalize_group_separators(match[2]))
            ]
            if len(candidates) == 1:
                marks.add(candidates[0])
    return marks


def _normalize_group_separators(text: str) -> str:
    return text.replace("'", " ").replace("’", " ")


def parse_number(cell: Cell, decimal_mark: str = "", *, allow_fraction: bool = False) -> Number | Placeholder | None:
    """Parse `cell`. `decimal_mark` disambiguates 1.250 and 1,250; `allow_fraction` accepts % and ‰."""
    if cell is None:
        return None
    if type(cell) is float and 0 < cell < 1e15 and cell.is_integer():  # Fast path for most workbook amounts.
        return Number(Decimal(int(cell)))
    if isinstance(cell, float):
        number = _parse_numeric_cell(cell, allow_fraction)
    elif not isinstance(cell, str):
        raise InvalidCellValue(_("this is a date where a number belongs. Correct the cell or the column mapping."))
    elif _PLAIN_NUMBER.fullmatch(cell):
        return Number(Decimal(cell))
    elif decimal_mark != "comma" and (match := _COMMA_GROUPED_AMOUNT.fullmatch(cell)):
        return Number(Decimal(match[2].replace(",", "")), parse_currency(match[1]))
    elif placeholder := parse_placeholder(cell):
        return placeholder
    elif cell.lower().startswith("see ") or not _CONTAINS_NUMBER.search(cell):
        return Placeholder.PENDING
    else:
        number = _parse_number_text(normalize_width(cell), decimal_mark, allow_fraction)
    if not number.value.is_finite() or abs(number.value) >= MAX_MAGNITUDE:
        raise InvalidCellValue(_("this number is too large to be right. Correct the cell."))
    return number


def _parse_numeric_cell(cell: float, allow_fraction: bool) -> Number:
    value = Decimal(f"{cell:.15g}")
    if isinstance(cell, FormattedNumber):
        if cell.number_format.is_scaled:
            return Number(value, is_scaled=True)
        if (
            allow_fraction and cell.number_format.text in _FRACTION_MULTIPLIERS
        ):  # A %-formatted cell already stores the fraction.
            return Number(
                value if cell.number_format.text == "%" else value * _FRACTION_MULTIPLIERS[cell.number_format.text],
                is_scaled=True,
            )
        if suffix := _MULTIPLIER_SUFFIX.fullmatch(cell.number_format.text.lstrip(SYMBOLS)):
            return Number(value * MULTIPLIERS[suffix[1].lower()], parse_currency(suffix[2]), is_scaled=True)
    return Number(value)


def _build_number_error() -> InvalidCellValue:
    return InvalidCellValue(_("this cannot be read as a number. Write it in figures, or write TBD if it is not known."))


def _parse_number_text(text: str, decimal_mark: str, allow_fraction: bool) -> Number:
    text = _QUALIFIERS.sub("", text.replace("−", "-").replace("–", "-")) if len(text) < 80 else ""
    if re.search("[万亿]", text) and (compound := _CHINESE_COMPOUND.fullmatch(text)):
        try:
            ten_thousands = (parse_chinese_numeral(compound[2]) / 10_000).normalize()
        except ValueError:
            raise _build_number_error() from None
        text = f"{compound[1]}{ten_thousands:f}万{compound[3]}"
    if not (match := _NUMBER_PARTS.fullmatch(text)):
        raise _build_number_error()
    leading_text, digits, exponent, trailing_text = match.groups()
    is_negative = (
        "-" in leading_text or trailing_text.rstrip().endswith("-") or ("(" in leading_text and ")" in trailing_text)
    )
    leading_text, trailing_text = (re.sub(r"[-()]", " ", part).strip() for part in (leading_text, trailing_text))
    multiplier = None
    if allow_fraction and trailing_text.lower() in _FRACTION_MULTIPLIERS:
        multiplier, trailing_text = _FRACTION_MULTIPLIERS[trailing_text.lower()], ""
    elif not parse_currency(trailing_text) and (suffix := _MULTIPLIER_SUFFIX.fullmatch(trailing_text)):
        multiplier, trailing_text = MULTIPLIERS[suffix[1].lower()], suffix[2].strip()
    currencies = [parse_currency(part) for part in (leading_text, trailing_text) if part]
    iso_codes = {code for code in currencies if len(code) == 3}
    if "" in currencies or len(iso_codes) > 1:
        raise _build_number_error()
    value = _parse_digits(
        _normalize_group_separators(digits),
        decimal_mark or ("point" if exponent or (multiplier and "." in digits) else ""),
    )
    if value is None:
        raise _build_number_error()
    factor = (multiplier or 1) * Decimal(f"1{exponent or ''}")
    resolution = Decimal(1).scaleb(int(value.as_tuple().exponent)) * factor
    currency = iso_codes.pop() if iso_codes else next(iter(currencies), "")
    return Number(
        -value * factor if is_negative else value * factor,
        currency,
        bool(multiplier) or trailing_text == "元",
        resolution,
    )


def _parse_digits(digits: str, decimal_mark: str) -> Decimal | None:
    if not _AMBIGUOUS_SEPARATOR.fullmatch(digits):
        decimal_mark = next(
            (mark for mark, pattern in _PATTERNS_BY_DECIMAL_MARK.items() if pattern.fullmatch(digits)), ""
        )
        if not decimal_mark:
            return None
    elif not decimal_mark and "." in digits:
        message = _(
            "this may be %(large)s or a little over %(small)s. Say which decimal mark the file uses (--decimal "
            "point or comma)."
        )
        raise InvalidCellValue(message % {"large": digits.replace(".", ""), "small": digits.split(".")[0]})
    if decimal_mark == "comma":
        return Decimal(re.sub("[. ]", "", digits).replace(",", "."))
    return Decimal(re.sub("[, ]", "", digits))


def estimate_magnitude(cell: Cell) -> Decimal:
    return abs(estimate_amount(cell) or Decimal(0))


def estimate_amount(cell: Cell) -> Decimal | None:
    """Return the approximate value of `cell`, or None.

    Use it to classify rows and columns, never for imported values.
    """
    try:
        number = parse_number(
            cell,
            "comma" if isinstance(cell, str) and _AMBIGUOUS_SEPARATOR.search(cell) and "," not in cell else "point",
        )
    except InvalidCellValue:
        return None
    return number.value if isinstance(number, Number) else None
