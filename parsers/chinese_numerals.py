"""Parse and format Chinese numerals with cn2an.

cn2an is imported on first use, because it compiles large regular expressions at import time.
"""

import math
import re
from decimal import Decimal
from functools import lru_cache

from common.han import HAN_DIGITS, HAN_ZEROS

UNIT_VALUES = {
    unit: 10**exponent
    for exponent, units in {1: "十拾", 2: "百佰", 3: "千仟", 4: "万萬", 8: "亿億"}.items()
    for unit in units
}
HAN_UNITS = "".join(UNIT_VALUES)

_DIGIT = rf"[\d{HAN_DIGITS}]"
_SUFFIX = rf"(?:[.点](?P<fraction>{_DIGIT}+))?(?P<units>[十拾百佰千仟]?[万萬亿億]*)"
_TRAILING_SUFFIX = re.compile(rf"{_SUFFIX}$")
# cn2an receives only groups below 10,000. It rejects larger numerals that it formats itself, such as 一亿零一千, and
# it reads 一百二 as 120, whereas 第一百二条 is article 102.
_SUM = re.compile(rf"(.+[亿億])([^亿億]+)|(.+[万萬])([^万萬亿億]+)|(.+[百佰千仟])({_DIGIT}+)")
# A coefficient and its units: 2000.5万, 一点二亿, 15百万. cn2an rejects these, or returns a float.
_PRODUCT = re.compile(rf"(?P<integer>{_DIGIT}*|[^.点万萬亿億]+(?=[.点])|[^.点]+?(?=[万萬亿億])){_SUFFIX}")
_LEADING_ZEROS = re.compile(rf"^[{HAN_ZEROS}]+(?=[^.点])")


@lru_cache(maxsize=4096)
def parse_chinese_numeral(numeral: str) -> Decimal:
    """Return the exact value of `numeral`, which may contain Arabic digits. Raise `ValueError` if it is malformed."""
    numeral = re.sub("^(?=[百佰千仟])", "一", _LEADING_ZEROS.sub("", numeral))
    if terms := _SUM.fullmatch(numeral):
        return sum(map(parse_chinese_numeral, filter(None, terms.groups())), Decimal(0))
    if not (numeral and (match := _PRODUCT.fullmatch(numeral))):
        return _convert_numeral(numeral, "smart")
    coefficient = _parse_integer(match["integer"] or "1")
    if fraction := match["fraction"]:
        coefficient += _parse_integer(fraction).scaleb(-len(fraction))
    return coefficient * _multiply_units(match["units"])


def get_numeral_resolution(numeral: str) -> Decimal:
    """Return the place value of the last digit of `numeral`: 10,000,000 for 一点二亿."""
    match = _TRAILING_SUFFIX.search(numeral)
    assert match  # Every part of the pattern is optional.
    return Decimal(1).scaleb(-len(match["fraction"] or "")) * _multiply_units(match["units"])


@lru_cache(maxsize=4096)
def format_chinese_ordinal(value: int) -> str:
    """Return `value` as a clause or list item number: in Chinese numerals from 1 to 9,999, otherwise in digits."""
    if not 0 < value < 10_000:
        return str(value)
    import cn2an

    return str(cn2an.an2cn(value))


def _parse_integer(numeral: str) -> Decimal:
    if numeral.isdecimal():
        return Decimal(numeral)
    if set(numeral).isdisjoint(HAN_UNITS):
        return _convert_numeral(numeral, "direct")
    return parse_chinese_numeral(numeral)


def _multiply_units(units: str) -> int:
    return math.prod(UNIT_VALUES[unit] for unit in units)


def _convert_numeral(numeral: str, mode: str) -> Decimal:
    import cn2an

    try:
        return Decimal(str(cn2an.cn2an(numeral, mode)))
    except KeyError:  # cn2an raises this for some malformed numerals, such as 二十三十四.
        raise ValueError(f"Malformed Chinese numeral: {numeral!r}") from None
