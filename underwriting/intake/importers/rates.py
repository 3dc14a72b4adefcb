"""Exchange-rate tables with one pair per row, one currency per row, or one currency per column."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from parsers.numbers import Number, estimate_amount, parse_number
from parsers.tables.cells import Sheet, normalize_width
from parsers.tables.header import Column
from parsers.tables.headings import HeadingMatch, HeadingMatcher, Schema
from parsers.tables.reader import read_table
from parsers.tables.report import InvalidCellValue, Options, build_unreadable_error
from parsers.tables.table import Line, Table
from parsers.tables.units import CURRENCY_PATTERN, convert_to_iso_code, find_currencies, parse_currency
from underwriting.book.documents.schemas import Values
from underwriting.intake.importers.parsed_import import ParsedImport, resolve_effective_date

_HEADING_MATCHER = HeadingMatcher(
    {
        "from_currency": "from|from currency|cur from|currency from|from ccy|ccy from|from cur|source currency|source|"
        "base currency|base|base ccy|original currency|原币|原币种|源币种|源货币|基准货币|从",
        "to_currency": "to|to currency|cur to|currency to|to ccy|ccy to|to cur|target currency|target|quote currency|"
        "quote|"
        "quote ccy|counter currency|reporting currency|目标币种|目标货币|折算币种|兑换币种|报价货币|计价货币|"
        "本位币|本币|到",
        "pair": "pair|currency pair|ccy pair|symbol|货币对",
        "currency": "currency code|iso code|iso|code|currency|ccy|currency name|foreign currency|币种代码|货币代码|"
        "币种|货币|"
        "外币|币别|货币名称",
        "rate": "rate|roe|exchange rate|fx rate|rate of exchange|mid|mid rate|spot rate|closing rate|conversion rate|"
        "fx|"
        "close|value|汇率|中间价|汇率中间价|折算率|折算汇率|中行折算价|折算价",
        "units": "units|unit|per|quantity|amount|单位|数量|交易单位",
        "date": "rate date|date|as of|as of date|as at|effective date|valid from|start date|value date|日期|汇率日期|"
        "生效日期|发布日期",
    },
    {"rate": r"\b(?:rate|roe)\b|^(?:(?:currency )?units )?per(?: unit| 1)?$|^(?:to|in|1)$|汇率|中间价"},
)
# Approximate values in US dollars, used only to detect a rate that is inverted or quoted per 100, never to convert.
_APPROXIMATE_USD_VALUES = {
    "USD": 1,
    "EUR": 1.1,
    "GBP": 1.3,
    "CHF": 1.1,
    "CAD": 0.75,
    "AUD": 0.7,
    "SGD": 0.75,
    "CNY": 0.14,
    "HKD": 0.13,
    "JPY": 0.007,
}
_PER_HUNDRED = re.compile(r"per 100\b|\b100 units|100 ?(?:单位)?外币|每 ?(?:100|百)", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _parse_currency_pair(text: str) -> tuple[str, str, int] | None:
    """Return the source, target and unit count in "EUR/USD", "EURUSD", "USD per EUR" or "100日元/人民币", or None."""
    match = re.fullmatch(
        r"(1|100|1000|10000)? ?(?:([A-Za-z]{3})([A-Za-z]{3})|(\D+?) ?(/|-|_|:|>|→| to | per |兑|对| ) ?(.+))",
        normalize_width(text),
    )
    if not match:
        return None
    source, target = (
        convert_to_iso_code(parse_currency(name)) for name in (match[2] or match[4], match[3] or match[6])
    )
    if match[5] == " per " or " per " in text:
        source, target = target, source
    return (source, target, int(match[1] or 1)) if source and target and source != target else None


@lru_cache(maxsize=4096)
def classify_heading(heading: str) -> HeadingMatch | None:
    if _parse_currency_pair(heading) or parse_currency(heading):
        return HeadingMatch("currency_rate")
    heading_match = _HEADING_MATCHER.match_heading(heading)
    if heading_match and heading_match.field in ("to_currency", "units") and find_currencies(heading):
        return HeadingMatch("rate")
    return heading_match._replace(is_uncertain=False) if heading_match else None


def _is_table(fields: set[str]) -> bool:
    currency_fields = fields & {"from_currency", "to_currency", "pair", "currency"}
    return bool(currency_fields and "rate" in fields) or (
        "currency_rate" in fields and bool(currency_fields or "date" in fields)
    )


RATES = Schema(
    name="rates",
    labels={
        "from_currency": gettext_lazy("from currency"),
        "to_currency": gettext_lazy("to currency"),
        "pair": gettext_lazy("currency pair"),
        "currency": gettext_lazy("currency"),
        "rate": gettext_lazy("exchange rate"),
        "currency_rate": gettext_lazy("rate of the currency in the heading"),
        "units": gettext_lazy("units that the rate is for"),
        "date": gettext_lazy("date of the rate"),
    },
    classify=classify_heading,
    is_table=_is_table,
    required_columns=gettext_lazy("columns for the two currencies and the rate"),
    repeatable_fields=("currency_rate",),
)


def read_rates(sheets: list[Sheet], options: Options, default_currency: str) -> ParsedImport[Values]:
    table = read_table(sheets, RATES, options)
    rates: dict[tuple[object, ...], Values] = {}
    for line, column, rate in _iter_rates(table):
        key = rate["from_currency"], rate["to_currency"], rate["rate_date"]
        if rates.setdefault(key, rate)["rate"] != rate["rate"]:
            problem = _("an earlier row gives another rate for this pair and date. Leave one out (--skip-rows).")
            raise table.report.build_cell_error(line.row.number, column.index, line.row.get_cell(column.index), problem)
    if not rates:
        raise build_unreadable_error(_("Sheet “%(sheet)s” has headings but no rates.") % {"sheet": table.sheet.name})
    return ParsedImport.from_table(table, list(rates.values()))


def _iter_rates(table: Table) -> Iterator[tuple[Line, Column, Values]]:
    decimal_mark = table.infer_decimal_mark("rate", "currency_rate")
    header_text = " ".join(
        normalize_width(row.join_text()) for block in table.blocks for row in (*block.rows_above, *block.header)
    )
    default_units = table.options.unit or (100 if _PER_HUNDRED.search(header_text) else None)
    for line in table.lines:
        for column in line.block.list_columns("rate", "currency_rate"):
            cell = line.row.get_cell(column.index)
            try:
                number = parse_number(cell, decimal_mark or _infer_cell_decimal_mark(cell))
                if not isinstance(number, Number):
                    table.report.add_skipped_row("NO_RATE", line.row.number, column.index, _("No rate is given."))
                    continue
                source, target, units = _resolve_currency_pair(table, line, column)
                stated_units = units if units > 1 else estimate_amount(line.get_cell("units")) or default_units
                rate = number.value / (stated_units or 1)
                if rate <= 0 or (source == target and rate != 1):
                    raise InvalidCellValue(
                        _("this cannot be an exchange rate. Correct it, or leave the row out (--skip-rows).")
                    )
                _check_rate_magnitude(table, line, column, source, target, rate, has_stated_units=bool(stated_units))
            except InvalidCellValue as error:
                raise table.report.build_cell_error(line.row.number, column.index, cell, error) from None
            if source == target:
                table.report.add_skipped_row(
                    "NO_RATE", line.row.number, column.index, _("A currency needs no rate to itself.")
                )
            else:
                yield (
                    line,
                    column,
                    {
                        "from_currency": source,
                        "to_currency": target,
                        "rate": rate,
                        "rate_date": resolve_effective_date(table, line),
                    },
                )


def _infer_cell_decimal_mark(cell: object) -> str:
    """Return "point", since rates often have three decimals (1.085).

    Raise `InvalidCellValue` for the ambiguous 1,085.
    """
    if isinstance(cell, str) and re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise InvalidCellValue(
            _(
                "the comma may mark thousands or decimals. Say which decimal mark the file uses (--decimal "
                "point or comma)."
            )
        )
    return "point"


def _read_currency_code(table: Table, line: Line, name: str) -> str:
    text = line.get_text(name)
    code = parse_currency(text) or next(iter(find_currencies(text)), "")
    if text and not code:
        raise table.build_cell_error(line, name, _("this is not a currency. Write its code, such as USD or CNY."))
    return convert_to_iso_code(code)


def _resolve_currency_pair(table: Table, line: Line, column: Column) -> tuple[str, str, int]:
    if pair := _parse_currency_pair(column.heading) or _parse_currency_pair(
        line.get_text("pair") or line.get_text("currency")
    ):
        return pair
    source, target, row_currency = (
        _read_currency_code(table, line, name) for name in ("from_currency", "to_currency", "currency")
    )
    heading_currency = convert_to_iso_code(
        parse_currency(column.heading) or next(iter(find_currencies(column.heading)), "")
    )
    if heading_currency and re.search(
        rf"(?:\bper|^1) (?:1 )?{CURRENCY_PATTERN}", normalize_width(column.heading), re.IGNORECASE
    ):
        source = source or heading_currency
    elif column.field == "currency_rate" and not (row_currency or source):
        row_currency = heading_currency
    elif heading_currency and (
        column.field == "currency_rate"
        or re.search(r"\b(?:to|in|per unit)\b|折|兑|人民币", column.heading.replace("_", " "), re.IGNORECASE)
    ):
        target = target or heading_currency
    elif (
        row_currency
        and source
        and "base" in line.columns["from_currency"].heading.lower()
        and not line.columns["from_currency"].is_user_mapped
    ):
        raise InvalidCellValue(
            _(
                "it is not clear which way this rate converts. Map the columns as from_currency and to_currency "
                "(--column)."
            )
        )
    if not (source and target) and not (row_currency and (source or target)):
        source, target = source or table.options.from_currency, target or table.options.to_currency
    source, target = (source or row_currency, target) if target else (source, row_currency)
    if not (source and target):
        raise InvalidCellValue(
            _(
                "it is not clear which way this rate converts. Name the currency that the rates are in (--to USD), "
                "or the one whose unit they price (--from EUR)."
            )
        )
    return source, target, 1


def _check_rate_magnitude(
    table: Table, line: Line, column: Column, source: str, target: str, rate: Decimal, *, has_stated_units: bool
) -> None:
    if source not in _APPROXIMATE_USD_VALUES or target not in _APPROXIMATE_USD_VALUES:
        return
    ratio = float(rate) * _APPROXIMATE_USD_VALUES[target] / _APPROXIMATE_USD_VALUES[source]
    details = {"source": source, "target": target, "rate": f"{rate.normalize():f}"}
    if not has_stated_units and not 1 / 30 < ratio < 30:
        problem = _(
            "1 %(source)s can hardly be %(rate)s %(target)s. Check the direction, or say how many units the "
            "rate is for "
            "(--unit 100, or --unit 1 if it is right)."
        )
        raise InvalidCellValue(problem % details)
    if not 1 / 1.6 < ratio < 1.6:
        message = _("1 %(source)s is read as %(rate)s %(target)s, which is unusual. Check the direction.") % details
        table.report.add_issue("RATE_IN_DOUBT", line.row.number, column.index, message)
