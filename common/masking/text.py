"""Mask phone, identity and bank numbers, and e-mail and street addresses, in free text.

Every repetition below is bounded or possessive, so the running time is linear in the length of the text.
"""

import re
from typing import Any

import msgspec

from common.currencies import (
    CHINESE_NAME_PATTERN,
    ENGLISH_NAME_PATTERN,
    LOW_VALUE_CODE_PATTERN,
    MAJOR_CODE_PATTERN,
    SYMBOLS,
)
from common.han import HAN
from common.masking.street_addresses import find_street_addresses

PHONE, IDENTITY, BANK, EMAIL = "[phone]", "[identity number]", "[bank number]", "[e-mail]"
ADDRESS = "[address]"

# The start index, the end index and the replacement of a part of a text.
type Span = tuple[int, int, str]

# Maps each character to exactly one character, so that indexes in the folded text are valid in the original.
_ASCII_FOLD_TABLE = (
    {code_point: code_point - 0xFEE0 for code_point in range(0xFF01, 0xFF5F)}
    | dict.fromkeys(map(ord, "\u3000\u00a0\u2007\u2009\u202f"), ord(" "))
    | dict.fromkeys(map(ord, "\u2010\u2011\u2012\u2013\u2014\u2212"), ord("-"))
)

_MAILBOX = r"[\w\u00c0-\u024f.%+'-]"
_EMAIL = re.compile(
    rf"(?<!{_MAILBOX})(?:{_MAILBOX}++|(?<=[{HAN}]))@[\w-]{{1,63}}+(?:\.[\w-]{{1,63}}+){{1,8}}", re.ASCII
)

_LABELS = {
    PHONE: r"\b(?:tel|(?:tele|cell)?phone|mobile|mob|cell|fax|call|contact|whatsapp|wechat)"
    r"|电话|手机|座机|传真|联系方式|致电|微信",
    IDENTITY: r"\b(?:passport|ssn|social security|identity|id|licen[cs]e|national insurance)|身份证|证件|护照|驾驶证",
    BANK: r"\b(?:account|acct|a/c|iban|card|sort code|routing|bank)|[账帐][号户]|卡号|银行卡",
}
_LABEL_SUFFIX = r"(?:[ .:#=\"-]|\b(?:number|num|no|card|is|at|on|me|us|him|her)\b|[号码为是]){0,8}+"
# After a label, a number is personal even if it has no distinctive format: "account 12345678".
_LABELLED_NUMBER = r"\+?\(?(?:[A-Z]{1,2})?\d(?:\d|[ .-]?\(?(?=\d\d)\d|\) ?\d){5,30}+[Xx]?(?![\d%])"

_BIRTH_DATE = r"(?:18|19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_NUMBER_FORMATS = {
    IDENTITY: (
        rf"[1-9]\d{{5}}[ -]?{_BIRTH_DATE}[ -]?\d{{3}}[\dXx]",  # Chinese resident
        r"\d{3}-\d\d-\d{4}|\d{3} \d\d \d{4}",  # US social security
        r"[A-Z]{2} ?\d\d ?\d\d ?\d\d ?[A-D]",  # UK national insurance
        r"[A-Z]{1,2}\d{6} ?\([\dA]\)",  # Hong Kong
    ),
    PHONE: (
        r"(?:\+?(?:00)?86[ -]?)?1[3-9]\d[ .-]?\d{4}[ .-]?\d{4}",  # Chinese mobile
        r"\(?\+[1-9](?:[ .()-]{0,2}\d){7,14}",
        r"(?:1[ .-])?(?:\(\d{3}\) ?|\d{3}[ .-])\d{3}[ .-]\d{4}",
        r"(?:\(0\d{1,4}\) ?|0\d{2,4}[ -]?)\d{3,4}[ -]?\d{3,4}|0\d[ -]\d{4}[ -]\d{4}",
        r"0[1-9](?:[ .]\d\d){4}",
    ),
    BANK: (
        r"\d{13,22}",
        r"(?!(?:(?:19|20)\d\d[ -]){2})\d{4}(?:[ -]\d{4}){3}(?:[ -]?\d{1,3})?",  # but not a row of years
        r"\d{4}[ -]\d{6}[ -]\d{5}|\d{6} \d{13}",
        r"[A-Z]{2}\d\d [A-Z\d]{4}(?: (?=[A-Z]{0,3}\d)[A-Z\d]{1,4}){2,7}",  # IBAN in groups
    ),
}
_IBAN = re.compile(r"\b[A-Z]{2}\d\d[A-Z\d]{11,30}\b", re.ASCII)
_LABEL_PATTERNS = [
    (replacement, re.compile(rf"(?i:(?:{label}){_LABEL_SUFFIX})(?P<number>{_LABELLED_NUMBER})", re.ASCII))
    for replacement, label in _LABELS.items()
]
# A few words may follow the label of a number that has a phone number's length: "call the broker on 4155550132".
_LABEL_PATTERNS += [
    (PHONE, re.compile(rf"(?i:{label})[^\d;。\n]{{0,40}}?(?<![\w-])(?P<number>{number})(?!\w|[.,-]\d)", re.ASCII))
    for label, number in {
        r"\b(?:tel|(?:tele)?phoned?|mobile|(?:call|contact|reach)(?:ed)?|r[ia]ng)\b": r"\d{10,11}|\d{3}-\d{4}",
        r"电话|手机|座机|致电|联系|拨打": r"[2-9]\d{6,7}(?<!000)",
    }.items()
]
# Digits adjacent to letters or other digits are part of a longer token, such as P-13800138000 or 0.13800138000.
_FORMAT_PATTERNS = [
    (replacement, re.compile(rf"(?<!\w)(?<!\w-)(?<!\d\.)(?P<number>{'|'.join(formats)})(?!\w|\.\d)", re.ASCII))
    for replacement, formats in _NUMBER_FORMATS.items()
]

_CURRENCY = f"{MAJOR_CODE_PATTERN}|{LOW_VALUE_CODE_PATTERN}"
_BUSINESS_PREFIX = re.compile(
    rf"(?:[{SYMBOLS}￥]|\b(?:{_CURRENCY}|insured value|sum insured|tiv|premium|deductible|limit|amount|paid|total)"
    r"|\b(?:reserved?|incurred|outstanding|costs?|estimated?|valued?|stock|loan|loss)"
    r"|\b(?:policy|claim|clause|quote|location)(?: (?:number|no|id))?"
    r"|人民币|保额|金额|保费|免赔额|赔款|合计|准备金|损失|价值|保单号?码?|(?:赔案|条款|保单|标的)编?号)"
    r"(?:[ .:#=\x22]|of|is|[为是]){0,4}$",
    re.ASCII | re.IGNORECASE,
)
_CURRENCY_SUFFIX = re.compile(
    rf" ?(?:(?:{_CURRENCY}|{ENGLISH_NAME_PATTERN}|loan|premium|outstanding|overdraft)\b"
    rf"|{CHINESE_NAME_PATTERN}|[万亿日]?元)",
    re.ASCII,
)
_AMOUNT = re.compile(r"\d{3,} [a-z]")
_PHONE_GROUPS = re.compile(r"\(?\+.+|(?:1[ .-])?\(?\d{3,5}(?:\) ?|[ .-])\d{3,4}[ .-]\d{4}")
_DATE = re.compile(r"(?:19|20)\d\d[.-]\d\d?[.-]\d\d?(?!\d)|\d\d?[.-]\d\d?[.-](?:19|20)\d\d(?!\d)")
_UUID = re.compile(r"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
# JSON that is displayed as text has its line breaks escaped.
_ESCAPED_WHITESPACE = re.compile(r"\\[nrt]")
_NUMBER_OR_EMAIL_PREFILTER = re.compile(r"[@＠]|\d(?:\D{0,2}\d){5}")


def mask_text(text: str) -> str:
    """Replace each personal detail in `text` with a placeholder. Amounts, dates, policy and clause numbers are kept."""
    return replace_spans(text, find_personal_details(text))


def find_personal_details(text: str) -> list[Span]:
    folded = text if text.isascii() else text.translate(_ASCII_FOLD_TABLE)
    if "\\" in folded:
        folded = _ESCAPED_WHITESPACE.sub("  ", folded)
    spans = [
        (start, end, ADDRESS)
        for start, end in find_street_addresses(folded)
        if not (_AMOUNT.match(folded, start) and _is_business_number(folded, start, end))
    ]
    return spans + _find_numbers_and_emails(folded) if _NUMBER_OR_EMAIL_PREFILTER.search(folded) else spans


def replace_spans(text: str, spans: list[Span]) -> str:
    """Replace `spans` in `text`. Overlapping spans are merged, and take the replacement of the first."""
    parts, position = [], 0
    for start, end, replacement in sorted(spans, key=lambda span: (span[0], -span[1])):
        if start >= position:
            parts += [text[position:start], replacement]
        position = max(position, end)
    return "".join(parts) + text[position:]


def mask_strings(value: Any) -> Any:
    """Return a copy of the JSON-like `value` with every string value masked. Numbers are amounts, and are kept."""
    if isinstance(value, str):
        return mask_text(value)
    if isinstance(value, dict):
        return {key: mask_strings(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mask_strings(item) for item in value]
    if isinstance(value, msgspec.Struct):
        raise TypeError("A Struct would pass through unmasked. Use mask_record.")
    return value


def _find_numbers_and_emails(text: str) -> list[Span]:
    spans = [(*match.span(), EMAIL) for match in _EMAIL.finditer(text)]
    spans += [(*match.span(), BANK) for match in _IBAN.finditer(text) if _has_valid_iban_checksum(match[0])]
    for replacement, pattern in _LABEL_PATTERNS + _FORMAT_PATTERNS:
        for match in pattern.finditer(text):
            start, end = match.span("number")
            # An amount is never written in a phone number's groups, whatever word comes before it.
            if (replacement == PHONE and _PHONE_GROUPS.fullmatch(text, start, end)) or not _is_business_number(
                text, start, end
            ):
                spans.append((start, end, replacement))
    return spans


def _is_business_number(text: str, start: int, end: int) -> bool:
    return bool(
        _DATE.match(text, start)
        or _UUID.match(text, start)
        or _CURRENCY_SUFFIX.match(text, end)
        or _BUSINESS_PREFIX.search(text, max(0, start - 24), start)
    )


def _has_valid_iban_checksum(code: str) -> bool:
    """Return whether `code` passes the mod-97 check, which distinguishes an IBAN from a policy number of the same
    format.
    """
    return int("".join(str(int(character, 36)) for character in code[4:] + code[:4])) % 97 == 1
