"""Formatting lists, phrases and amounts in the active language."""

import re
from collections.abc import Iterable, Mapping
from decimal import Decimal

from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext, pgettext

from common.han import HAN

_HAN_CHARACTER = re.compile(f"[{HAN}]")


def detect_text_language(text: str) -> str:
    """Return "zh-hans" if at least a quarter of the letters in `text` are Chinese, else the active language."""
    letter_count = sum(character.isalpha() for character in text)
    if letter_count and len(_HAN_CHARACTER.findall(text)) * 4 >= letter_count:
        return "zh-hans"
    return translation.get_language() or settings.LANGUAGE_CODE


def join_sentences(parts: Iterable[object]) -> str:
    """Join the non-empty `parts` into one paragraph. No space is added after full-width punctuation."""
    texts = (str(part) for part in parts if part)
    return "".join(text if text.endswith(tuple("。！？：；")) else f"{text} " for text in texts).rstrip(" ")


def join_phrase(parts: Iterable[object]) -> str:
    """Join `parts` of different kinds, such as a name and a date. Chinese uses a different comma for list items."""
    return pgettext("between the parts of a phrase", ", ").join(str(part) for part in parts if part)


def join_list(items: Iterable[object]) -> str:
    return pgettext("between the items of a list", ", ").join(str(item) for item in items if item)


def format_with_label(label: object, value: object) -> str:
    return gettext("%(label)s: %(value)s") % {"label": label, "value": value}


def format_with_note(text: object, note: object) -> str:
    return gettext("%(text)s (%(note)s)") % {"text": text, "note": note}


def format_money(amount: Decimal | int, currency: str) -> str:
    return f"{currency} {Decimal(amount):,.2f}".removesuffix(".00")


def format_money_totals(by_currency: Mapping[str, Decimal | int]) -> str:
    return " + ".join(format_money(total, currency) for currency, total in sorted(by_currency.items()))
