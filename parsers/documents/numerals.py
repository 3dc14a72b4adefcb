"""Roman numerals, superscript digits and list item numbers."""

from parsers.chinese_numerals import format_chinese_ordinal

SUPERSCRIPTS = "⁰¹²³⁴⁵⁶⁷⁸⁹"

_SUPERSCRIPT_TABLE = str.maketrans("0123456789", SUPERSCRIPTS)
_ROMAN = (("C", 100), ("XC", 90), ("L", 50), ("XL", 40), ("X", 10), ("IX", 9), ("V", 5), ("IV", 4), ("I", 1))


def convert_to_superscript(text: str) -> str:
    """Return `text` with superscript digits, so that a footnote reference after 5,000 does not produce 5,0001."""
    return text.translate(_SUPERSCRIPT_TABLE)


def format_roman_numeral(value: int) -> str:
    letters = ""
    for symbol, symbol_value in _ROMAN:
        count, value = divmod(value, symbol_value)
        letters += symbol * count
    return letters


# Stops before L, so that clauses C and L are always letters.
ROMAN_VALUES = {format_roman_numeral(value): value for value in range(1, 50)}


def format_list_number(number: int, style: str) -> str:
    """Format the list item `number` in `style`, which is the label of the first item: 1, a, A, i, I or 一."""
    if style == "一":
        return format_chinese_ordinal(number)
    if style not in ("a", "A", "i", "I") or not 0 < number < 400:
        return str(number)
    # The sequence continues after z with aa, then bb.
    letters = (
        format_roman_numeral(number) if style in "iI" else chr(ord("A") + (number - 1) % 26) * ((number + 25) // 26)
    )
    return letters.lower() if style.islower() else letters
