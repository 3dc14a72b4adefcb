"""Parse free-form dates. The order of day and month is inferred for a whole column."""

import re
from calendar import monthrange
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache

from django.utils.translation import gettext as _

from parsers.chinese_numerals import parse_chinese_numeral
from parsers.numbers import parse_placeholder
from parsers.tables.cells import Cell, format_cell, normalize_width
from parsers.tables.report import InvalidCellValue

_TIME = r"(?:[ T,]*\d{1,2}[:时]\d.*)?"
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d{1,2}) ?[-/.月] ?(\d{1,2})(?!\d)")
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T?\d{6}Z?)?")
_YEAR_LAST = re.compile(rf"(\d{{1,2}})([-/. ]) ?(\d{{1,2}})\2 ?(\d{{4}}|\d\d)(?!\d){_TIME}")
_NUMERIC_MONTH = re.compile(r"(\d{4}) ?[-/.年] ?(\d{1,2})月?|(\d{1,2})/(\d{4})")
_MONTH_NAME = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_NAMED_MONTH = re.compile(rf"({_MONTH_NAME})(?:[-'](\d\d)|[-, ]+(\d{4}))", re.IGNORECASE)  # "Jan-25", "January 2025"
_SHORT_YEAR_FIRST = re.compile(rf"(\d\d)[-/.年](\d\d?)[-/.月](\d\d?)(?!\d)日?{_TIME}")
_MINGUO = re.compile(r"(?:民國)?(1[0-3]\d)[-/.年](\d\d?)[-/.月](\d\d?)日?")  # Taiwan counts its years from 1912.
_PART_OF_YEAR = re.compile(
    r"(?:(?:q[1-4]|h[12]|fy|spring|summer|autumn|fall|winter|early|mid|late)\W?)?(?:19|20)\d\d"
    r"(?:\W?q[1-4]|[-/](?:20)?\d\d|年(?:度|初|中|底|末|[上下]半年|第?.季度|[春夏秋冬]季?)?)?",
    re.IGNORECASE,
)
DATE_PATTERN = re.compile(
    r"\d{4} ?[-/.年] ?\d{1,2} ?[-/.月] ?\d{1,2}日?|\d{1,2}[-/.]\d{1,2}[-/.](?:\d{4}|\d\d)"
    rf"|\d{{1,2}}(?:st|nd|rd|th)?[ -]{_MONTH_NAME}[ ,-]+\d{{2,4}}|{_MONTH_NAME} \d{{1,2}}(?:st|nd|rd|th)?,? \d{{4}}",
    re.IGNORECASE,
)
_EXCEL_EPOCH = date(1899, 12, 30)


def infer_date_orders(cells: Iterable[Cell]) -> set[str]:
    """Return the date orders ("dmy", "mdy") that the unambiguous dates in `cells` require."""
    orders = set()
    for cell in cells:
        if isinstance(cell, str) and (match := _YEAR_LAST.fullmatch(normalize_width(cell))):
            if int(match[1]) > 12 >= int(match[3]):
                orders.add("dmy")
            elif int(match[3]) > 12 >= int(match[1]):
                orders.add("mdy")
    return orders


def parse_heading_date_order(heading: str) -> str:
    match = re.search(r"\b([dmy])\1?[-/.]([dm])\2?[-/.]([dy])\3", heading.lower())
    order = "".join(match.groups()) if match else ""
    return order if order in ("dmy", "mdy", "ymd") else ""


def has_two_digit_years(cells: Iterable[Cell]) -> bool:
    """Return whether any of `cells` has the form 26/03/15, which in China means 15 March 2026."""
    return any(isinstance(cell, str) and _SHORT_YEAR_FIRST.fullmatch(normalize_width(cell)) for cell in cells)


def parse_period_end(text: str) -> date | None:
    """Return the last day of the period in `text`, such as "July 2025", "Q3 2025" or "2024/25", or None."""
    text = normalize_width(text)
    if (_NUMERIC_MONTH.fullmatch(text) and not _is_year_span(text)) or _NAMED_MONTH.fullmatch(text):
        first_day = parse_date(text)
        return first_day and _get_month_end(first_day.year, first_day.month)
    if not _PART_OF_YEAR.fullmatch(text):
        return None
    year = int(re.findall(r"(?:19|20)\d\d", text)[-1]) + _is_year_span(text)
    if quarter_match := re.search(r"(?i)q([1-4])|([一二三四1-4])季度", text):
        return _get_month_end(year, 3 * int(parse_chinese_numeral(quarter_match[1] or quarter_match[2])))
    return _get_month_end(year, 6 if re.search("(?i)h1|上半年", text) else 12)


def _is_year_span(text: str) -> bool:
    match = re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text)
    return bool(match and int(match[2]) == int(match[1]) + 1 > 12)


def _get_month_end(year: int, month: int) -> date:
    return date(year, month, monthrange(year, month)[1])


def parse_date(cell: Cell, order: str = "") -> date | None:
    if cell is None or isinstance(cell, date):
        return cell
    if parse_placeholder(cell):
        return None
    try:
        parsed_date = _parse_date_text(normalize_width(format_cell(cell))[:60], order)
    except InvalidCellValue:
        raise
    except ValueError, OverflowError:
        parsed_date = None
    if parsed_date is None or not 1900 < parsed_date.year < 2200:
        raise InvalidCellValue(_("this cannot be read as a date. Write it as 2026-03-31."))
    return parsed_date


@lru_cache(maxsize=8192)
def _parse_date_text(text: str, order: str) -> date | None:
    if match := _YEAR_FIRST.match(text) or _COMPACT.fullmatch(text):
        return date(*map(int, match.groups()))
    if match := _MINGUO.fullmatch(text):
        return date(1911 + int(match[1]), int(match[2]), int(match[3]))
    if order == "ymd" and (match := _SHORT_YEAR_FIRST.fullmatch(text)):
        return date(2000 + int(match[1]), int(match[2]), int(match[3]))
    if len(range_dates := DATE_PATTERN.findall(text)) == 2:  # A date range resolves to its start date.
        return _parse_date_text(range_dates[0], order or next(iter(infer_date_orders(range_dates)), ""))
    if re.fullmatch(r"[1-7]\d{4}(?:\.\d+)?", text):
        return _EXCEL_EPOCH + timedelta(days=int(text[:5]))
    if match := _NUMERIC_MONTH.fullmatch(text):
        return date(int(match[1] or match[4]), int(match[2] or match[3]), 1)
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = int(match[1]), int(match[3]), int(match[4])
        if order not in ("dmy", "mdy"):
            order = next(iter(infer_date_orders([text])), "dmy" if match[2] == "." or first == second else "")
        if not order and max(first, second) <= 12:
            raise InvalidCellValue(_("the day or the month may come first. Say which (--date-order dmy or mdy)."))
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        return date(year, second, first) if order == "dmy" else date(year, first, second)
    if re.search(_MONTH_NAME, text, re.IGNORECASE):
        from dateutil import parser

        if month_match := _NAMED_MONTH.fullmatch(text):
            text = f"{month_match[1]} {month_match[3] or '20' + month_match[2]}"
        parsed_datetime = parser.parse(text, default=datetime(1, 1, 1), ignoretz=True, dayfirst=True)
        return parsed_datetime.date()
    return None
