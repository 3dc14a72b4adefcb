"""Parse currencies and multipliers in cells, headings and section titles."""

import re
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from common.currencies import (
    CASE_INSENSITIVE_CODE_PATTERN,
    CIRCULATING_CODES,
    CODES_BY_NAME,
    CODES_BY_SHARED_SYMBOL,
    PREFIXABLE_CODE_PATTERN,
    SYMBOLS,
    UNAMBIGUOUS_CODES,
)
from common.han import HAN
from parsers.tables.cells import normalize_width

_CURRENCY_NAMES = "|".join(
    re.escape(name) for name in sorted(CODES_BY_NAME.keys() - {"元", "圆", "rs"}, key=len, reverse=True)
)
CURRENCY_PATTERN = (
    rf"(?:(?:(?<![a-z])|(?![a-z]))(?:{_CURRENCY_NAMES}|{CASE_INSENSITIVE_CODE_PATTERN.lower()}"
    rf"|(?-i:{'|'.join(sorted(UNAMBIGUOUS_CODES))}))"
    r"(?:(?<![a-z])|(?=[km]\b|mn\b)|s?(?![a-z])))"
)
MULTIPLIERS = {
    name: Decimal(10) ** power
    for power, names in {
        2: "百",
        3: "k thousand thousands tsd 千 仟",
        4: "万 萬 w",
        5: "十万 lakh lakhs",
        6: "m mm mn mil mill mio mln million millions 百万 百萬",
        7: "千万 千萬 crore crores",
        8: "亿 億",
        9: "b bn billion billions mrd 十亿",
    }.items()
    for name in names.split()
}
_HAN_SCALE = "[十百千]?[万萬]|[亿億]|[千仟]"
_WORD_SCALE = "thousands?|millions?|billions?|tsd|mio|mln|lakhs?|crores?"
_SCALE = re.compile(
    rf"(?<![\d.,])(?<!\d )(?<!\d[.,] )(?:(?P<han>{_HAN_SCALE})(?=元|圆|{CURRENCY_PATTERN}|\s*(?:\)|$))"
    rf"|(?:\bin |\(|^|{CURRENCY_PATTERN} ?|units?:? )(?P<word>{_WORD_SCALE})\b"
    rf"(?! (?!of|unless|except|{CURRENCY_PATTERN})[a-z])"
    rf"|(?:{CURRENCY_PATTERN} ?|\(|\bin )(?P<short>k|mm|mn|m|bn)(?![\w/-])(?! ?\d)"
    rf"|\b(?P<before>[kmt]) ?(?:€|\$|£|(?:{PREFIXABLE_CODE_PATTERN})\b)"
    r"|(?P<zeros>['’`]?000(?:[,']000)?)(?:['’]?s)?(?![\d,.]\d|\d))"
    rf"|(?:[x×*] ?|\bin |\(|(?:^|{CURRENCY_PATTERN} ?)(?=1[,.]?000['’]?s))(?P<times>1(?:0|[,.]?000[,.]?000|"
    r"0?[,.]?000))(?<!10)(?:['’]?s)?(?![\d,.])",
    re.IGNORECASE,
)
_YUAN = re.compile(rf"(?:^|[(:/\s]|人民币|(?<![\d.])(?:{_HAN_SCALE}))[元圆](?![{HAN}])|以{_HAN_SCALE}元")
_YUAN_NAME = "(?:rmb|cny|yuan)"
_TEN_THOUSAND = "(?:10,?000|['’]0000|10 ?k|ten thousand)"
_WAN_YUAN = re.compile(
    rf"万 元|(?:(?<=\()|(?<=unit: ))(?:{_YUAN_NAME} ?{_TEN_THOUSAND}|{_TEN_THOUSAND} ?{_YUAN_NAME})(?=\)|$| \|)",
    re.IGNORECASE,
)
_CURRENCY = re.compile(rf"{CURRENCY_PATTERN}|(?<=\b[kmt])(?:{PREFIXABLE_CODE_PATTERN})\b", re.IGNORECASE)


class Unit(NamedTuple):
    currency: str = ""  # An ISO code, or DOLLAR or YEN while the symbol is unresolved
    scale: Decimal | None = None

    def merge_defaults(self, defaults: Unit) -> Unit:
        return Unit(resolve_currency(self.currency, defaults.currency), self.scale or defaults.scale)

    def __bool__(self) -> bool:
        return bool(self.currency or self.scale)


NO_UNIT = Unit()


@lru_cache(maxsize=4096)
def parse_currency(text: str) -> str:
    """Return the currency that the whole of `text` names, or ""."""
    name = normalize_width(text).strip(" .()").lower()
    stripped_name = name.strip(f"{SYMBOLS} ")
    if stripped_name.upper() in CIRCULATING_CODES:
        return stripped_name.upper()
    return (
        CODES_BY_NAME.get(name)
        or CODES_BY_NAME.get(name.removesuffix("s"))
        or CODES_BY_NAME.get(name.replace(" ", ""), "")
    )


def normalize_unit_text(text: str) -> str:
    """Normalize variants in `text`: spaced-out Chinese characters, and "RMB 10,000" as a translation of 万元."""
    return _WAN_YUAN.sub("万元", normalize_width(text)).replace("单 位", "单位")


def find_currencies(text: str) -> list[str]:
    currencies = (
        parse_currency(name) or parse_currency(name[:-1]) for name in _CURRENCY.findall(normalize_width(text))
    )
    return list(dict.fromkeys(filter(None, currencies)))


@lru_cache(maxsize=4096)
def parse_unit(text: str) -> Unit:
    """Return the currency and multiplier in `text`, such as "Value (£000s)" or "保额（万元）"."""
    text = normalize_unit_text(text)
    currencies = find_currencies(text)
    iso_codes = [code for code in currencies if code not in CODES_BY_SHARED_SYMBOL]
    has_yuan = bool(_YUAN.search(text))
    currency = next(iter(iso_codes or (["CNY"] if has_yuan else currencies)), "")
    match = _SCALE.search(text)
    if not match:
        return Unit(currency, Decimal(1) if has_yuan else None)
    if digits := match["zeros"] or match["times"]:
        return Unit(currency, Decimal(10) ** digits.count("0"))
    name = (match["han"] or match["word"] or match["short"] or match["before"]).lower()
    return Unit(currency, MULTIPLIERS["k" if name == "t" else name])


def is_only_unit(text: str) -> bool:
    return not re.search(r"\w", re.sub(r"\b(?:of|in|s|omitted)\b|元", "", strip_unit(text))) and bool(parse_unit(text))


def strip_unit(text: str) -> str:
    text = _SCALE.sub(" ", normalize_unit_text(text).replace("(单位:", "("))
    return _CURRENCY.sub(" ", re.sub(rf"(?<![{HAN}])[元圆]|(?<=人民币)元", " ", text))


def resolve_currency(currency: str, context_currency: str) -> str:
    """Return `context_currency` if `currency` is empty or a symbol ($, ¥) that it shares; otherwise `currency`."""
    return (
        context_currency if not currency or context_currency in CODES_BY_SHARED_SYMBOL.get(currency, ()) else currency
    )


def convert_to_iso_code(currency: str) -> str:
    return CODES_BY_SHARED_SYMBOL[currency][0] if currency in CODES_BY_SHARED_SYMBOL else currency
