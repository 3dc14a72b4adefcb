"""Parsing of numbers in prose: 1,200,000, 1.2 million, twenty million, 120万, 一百二十万."""

import re
from decimal import Decimal

from common.han import HAN_DIGITS, HAN_ZEROS
from parsers.chinese_numerals import HAN_UNITS, get_numeral_resolution, parse_chinese_numeral

_ENGLISH = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_ENGLISH_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_WORDS = {word: value for value, word in enumerate(_ENGLISH.split())} | {
    word: 20 + 10 * index for index, word in enumerate(_ENGLISH_TENS.split())
}
_MULTIPLIERS = {
    **dict.fromkeys(["thousand", "k"], 10**3),
    **dict.fromkeys(["million", "m", "mn"], 10**6),
    **dict.fromkeys(["billion", "bn", "b"], 10**9),
    "trillion": 10**12,
}

_DIGITS = (
    r"(?:\d{1,3}(?:,\d{3}){1,8}(?!\d)(?:\.\d++)?|\d{1,3}(?:\.\d{3}){2,8}(?:,\d\d?)?(?!\d)"
    r"|\d{1,3}(?: \d{3}){1,8}(?![\d,]?\d)|\d++(?:\.\d++)?)"
)
_WORD = rf"(?:{'|'.join(_WORDS)})\b"
_SCALE = r"(?:hundred|thousand|million|billion|trillion)\b"
_HAN_DIGIT = f"[{HAN_DIGITS}]"
_HAN_SCALE = f"[{HAN_UNITS}](?![米克瓦分帕伏])"
NUMBER = (
    rf"{_DIGITS}(?: ?(?:{_HAN_SCALE}){{1,3}}(?:(?<=[亿億]){_DIGITS}[千百]?万)?|[ -]?{_SCALE}|(?:k|m|mn|bn|b)\b(?!²))?"
    rf"|\b(?:(?:half )?a {_SCALE}|{_WORD})"
    rf"(?:[ -]{_SCALE}|(?:(?<=ty)[ -]|(?<=red|and|ion) (?:and )?| point ){_WORD}){{0,12}}"
    rf"|(?:{_HAN_DIGIT}|[十拾])(?:{_HAN_DIGIT}|{_HAN_SCALE}|点(?={_HAN_DIGIT})){{0,24}}"
)
_TOKEN = re.compile(rf"{_DIGITS}|[a-z]+|[^\s-]", re.ASCII)
_NONZERO_HAN_DIGIT = f"(?![{HAN_ZEROS}]){_HAN_DIGIT}"
# Exactly two adjacent digits are a range: 两三天 is two or three days, not 23.
_RANGE_LOWER_BOUND = re.compile(rf"(?<![点{HAN_DIGITS}]){_NONZERO_HAN_DIGIT}(?={_NONZERO_HAN_DIGIT}(?!{_HAN_DIGIT}))")


def parse_number(text: str) -> tuple[Decimal, Decimal]:
    """Return the value of `text`, a match of `NUMBER`, and the place value of its last digit: 100,000 for 1.2 million.

    Raise `ValueError` if `text` is a malformed Chinese numeral.
    """
    if not text.isascii():
        numeral = re.sub(_DIGITS, lambda match: f"{_parse_digits(match[0]):f}", text).replace(" ", "")
        return parse_chinese_numeral(_RANGE_LOWER_BOUND.sub("", numeral)), get_numeral_resolution(numeral)
    total = group = current = Decimal(0)
    resolution, decimal_place = Decimal(1), None
    for token in _TOKEN.findall(text.lower().replace("half a", "0.5")):
        if token == "point":
            decimal_place = Decimal(1)
        elif token == "hundred":
            resolution *= 100
            group, current, decimal_place = group + (current or 1) * 100, Decimal(0), None
        elif token in _MULTIPLIERS:
            scale = _MULTIPLIERS[token]
            resolution *= scale
            total = (total + group + current) * scale if total < scale else total + (group + current) * scale
            group, current, decimal_place = Decimal(0), Decimal(0), None
        elif token[0].isdigit():
            current = _parse_digits(token)
            resolution = Decimal(1).scaleb(int(current.as_tuple().exponent))
        elif token != "and":
            digit = _WORDS.get(token, 1)  # the 1 is for "a million"
            decimal_place = decimal_place and decimal_place / 10
            resolution = decimal_place or Decimal(1)
            current += digit * resolution
    return total + group + current, resolution


def _parse_digits(text: str) -> Decimal:
    if text.count(".") > 1:
        text = text.replace(".", "").replace(",", ".")
    return Decimal(text.replace(",", "").replace(" ", ""))
