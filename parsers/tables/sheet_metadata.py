"""Extract metadata from the text outside a table: currency, unit, totals, counts and dates."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from itertools import pairwise, takewhile
from typing import NamedTuple

from common.currencies import SYMBOLS
from common.han import HAN
from parsers import dates
from parsers.numbers import estimate_amount, estimate_magnitude
from parsers.tables.cells import Cell, Row, format_cell, normalize_width
from parsers.tables.headings import Schema, normalize_heading
from parsers.tables.units import (
    CURRENCY_PATTERN,
    NO_UNIT,
    Unit,
    find_currencies,
    is_only_unit,
    normalize_unit_text,
    parse_unit,
)

_UNIT_PREFIX = re.compile(
    r"(?:currency|ccy|\bunits?|\bin|\bare|^all (?:amounts|values|figures)|devise|w[äa]hrung|moneda|币种|币别|幣別|"
    rf"货币|单位|單位|均为|均以|金额为|以)\b[^\w{SYMBOLS}₹]*|[(\[]|\s[-–—]\s|[币幣][种别別][:为]?|[单單]位[:为均]*|均?以|均为",
    re.IGNORECASE,
)
_PHRASE_END = re.compile(
    r"[;)\]。|]|(?<!\brs)\.(?: |$)|\b(?:unless|except|as|at|and|for|only|mostly)\b|除|为单位|计|列示|填|面积|日期",
    re.IGNORECASE,
)
_UNIT_EXCLUSION = re.compile(
    r"\b(?:not|never|don'?t|e\.g|if|deductibles?|premiums?|revenues?|sales|payroll|areas?)\b|不要|勿|例如|免赔",
    re.IGNORECASE,
)
_MULTIPLIER = re.compile(
    r"(?<![\d.,])(?<!\d )(?:\b(?:thousands|millions)\b|000'?s\b|'000|[万千亿]元(?!\)[ :|]*\d))", re.IGNORECASE
)
_TOTAL_KEYWORD = re.compile(r"total|\btiv\b|\btsi\b|sum insured|合计|总|保险金额")
_VALUATION_DATE_PREFIX = re.compile(
    r"valu(?:ed|ation)|evaluat|\bas (?:of|at)\b|run date|data date|截[至止]|评估基?准?日|数据日期|统计日期",
    re.IGNORECASE,
)
_PERIOD_PREFIX = re.compile(
    r"(?:loss|experience|report(?:ing)?|claims?|history|run) (?:period|dates?)|period covered|covering|"
    r"(?:losses|claims) from|^period\b|统计[期区时]间|统计范围|出险期间|数据期间",
    re.IGNORECASE,
)
_LOSS_KEYWORD = re.compile(r"loss|claim|experience|period|years?\b|出险|赔|损失|期间|年度", re.IGNORECASE)
_RANGE_SEPARATOR = re.compile(r"\s*(?:[-–—~至到]+|to|through|thru|until|and)\s*", re.IGNORECASE)
# A year, also as FY2023 or as a policy year such as 2022/23, whose second part is the second group.
_YEAR = re.compile(r"(?<![\d,.#])((?:19|20)\d\d)(?:[/-](\d\d)(?![\d/-]))?(?![\d,]\d|\d)")
_OPEN_ENDED = re.compile(r"\b(?:since|from|to date|present|current|onwards?)\b|以来|至今|起", re.IGNORECASE)
_TRAILING_AMOUNT = re.compile(
    rf"(.*?[a-z{HAN})])(?: is| of|为)?\W*?((?:{CURRENCY_PATTERN} ?)?\d[\d.,]* ?\S{{0,8}})", re.IGNORECASE
)


class DeclaredTotal(NamedTuple):
    field: str  # A money field, or "count"
    label: str
    value: Cell
    row: int
    column: int
    sheet: str
    is_row_maximum: bool = False  # The largest value in a row of totals, which may cover only its column


@dataclass
class SheetMetadata:
    unit: Unit = NO_UNIT
    declared_totals: list[DeclaredTotal] = field(default_factory=list)
    valuation_date: Cell = None
    period_start: Cell = None
    period_ends: list[Cell] = field(default_factory=list)  # Of the loss run's declared periods
    other_period_ends: list[Cell] = field(default_factory=list)  # Of policy periods, and of ranges in titles
    dates: list[Cell] = field(default_factory=list)
    unparsed_unit_rows: list[Row] = field(default_factory=list)  # Rows that may mention an unparsed multiplier

    def fill_dates(self, other: SheetMetadata) -> None:
        """Copy the valuation date and period ends from `other` where they are missing."""
        self.valuation_date = self.valuation_date or other.valuation_date
        self.period_ends = self.period_ends or other.period_ends


def parse_declared_unit(row: Row) -> Unit:
    """Return the unit in a `row` such as "All values in £000" or "单位：万元", but not in "Sterling Risk Partners"."""
    text = normalize_unit_text(row.join_text()[:1000])
    if estimate_amount(text):
        return Unit()
    phrases = [text] + [
        text[prefix.end() : prefix.end() + 60].lstrip(" |:")
        for prefix in _UNIT_PREFIX.finditer(text)
        if not _UNIT_EXCLUSION.search(re.split(r"[|;。]|\. ", text[: prefix.start()])[-1])
        and not _is_single_value_unit(text, prefix.start())
        and not re.match(r"\(1[\d,.]+\)", text[prefix.start() :])  # A negative amount
    ]
    phrases += [
        cell
        for cell in row.cells
        if isinstance(cell, str) and len(cell) < 30 and parse_unit(cell).scale and not estimate_amount(cell)
    ]
    unit = Unit()
    for phrase in phrases:
        for segment in re.split(r"[、/(]|,(?!\d)| {2}|(?<=元) ", _PHRASE_END.split(phrase)[0])[
            : 1 if phrase is text else 3
        ]:
            if is_only_unit(segment):
                unit = unit.merge_defaults(parse_unit(segment.strip()))
    return unit


def _is_single_value_unit(text: str, position: int) -> bool:
    """Return whether the unit at `position` applies only to the next value, as in "总保额（万元）：5000"."""
    return bool(re.match(r"\([^)]*\)[ :|]*\d[\d.,]*(?: \||$)", text[position:]))


def _iter_label_values(row: Row, next_row: Row | None) -> Iterator[tuple[str, Cell, int, int]]:
    """Yield (label, value, row number, column index) for pairs in one cell, adjacent cells or adjacent rows."""
    filled_cells = row.list_filled_cells()[:60]
    for (index, cell), (next_index, next_cell) in pairwise([*filled_cells, (0, None)]):
        if not isinstance(cell, str) or len(cell) > 500:
            continue
        for segment in re.split(rf"[|;。]|,(?!\d)|(?<=[\d元个处笔]) (?=[{HAN}]{{2,}}:)", normalize_width(cell)):
            if match := _TRAILING_AMOUNT.fullmatch(segment.strip()):
                yield match[1], match[2], row.number, index
            elif ":" in segment:
                label, _colon, value = segment.rpartition(":")
                yield label, value.strip(), row.number, index
        if next_cell is not None and estimate_amount(_strip_measure_word(next_cell)) is not None:
            yield cell, next_cell, row.number, next_index
        elif (
            next_row
            and next_row.number == row.number + 1
            and all(estimate_amount(value_cell) is not None for _index, value_cell in next_row.list_filled_cells())
        ):
            yield cell, next_row.get_cell(index), next_row.number, index


def _strip_measure_word(cell: Cell) -> Cell:
    return cell.rstrip("个处笔件起次宗项") if isinstance(cell, str) else cell


def iter_declared_counts(row: Row, schema: Schema) -> Iterator[tuple[str, Cell, int, int]]:
    """Yield the row counts in the text of `row`, such as "Total (22 locations)" or "共 5 个地点"."""
    pattern = (
        r"(?:total\W+(?:of |for |all )?|\(|^(?=\d+ \w+$)|(?:lists|comprises|covers) )"
        rf"(\d{{1,6}}) (?:{schema.row_noun_pattern})\b|"
        r"(?:共计?|合计\(?) ?(\d{1,6}) ?[个处笔件起宗]"
    )
    for index, cell in row.list_filled_cells():
        if isinstance(cell, str) and (match := re.search(pattern, normalize_width(cell), re.IGNORECASE)):
            yield cell, match[1] or match[2], row.number, index


def classify_total_label(label: str, schema: Schema) -> str:
    """Return the money field whose total `label` names, "count" for a row count, or ""."""
    if len(label.split()) > 6 and not re.search(r"prior|previous|expiring|last|largest|any", label, re.IGNORECASE):
        label = re.sub(r"(?i).*(?=\btotal\b)", "", label)  # A sentence that ends in "… a total insured value of"
    text = normalize_heading(label)
    if re.fullmatch(
        rf"(?:total )?(?:(?:number|no|count) (?:of )?)?(?:insured )?(?:{schema.row_noun_pattern})(?: count|总?数量?|"
        r"[个笔件次]数)?",
        text,
    ):
        return "count" if not re.fullmatch(r"location|site|claim|building", text) else ""
    heading_match = schema.classify(label)
    if (
        heading_match
        and heading_match.field in schema.money_fields
        and not heading_match.is_uncertain
        and _TOTAL_KEYWORD.search(text)
    ):
        return heading_match.field
    return ""


def extract_sheet_metadata(rows: Iterable[Row], sheet_name: str, schema: Schema) -> SheetMetadata:
    metadata = SheetMetadata()
    for row, next_row in pairwise([*rows, None]):
        assert row is not None
        metadata.unit = metadata.unit.merge_defaults(parse_declared_unit(row))
        if _MULTIPLIER.search(text := normalize_width(row.join_text())) and not _UNIT_EXCLUSION.search(text):
            metadata.unparsed_unit_rows.append(row)
        for label, value, row_number, column_index in _iter_label_values(row, next_row):
            value = _strip_measure_word(value)
            if estimate_amount(value) is not None and (field_name := classify_total_label(label, schema)):
                if field_name == "count" and find_currencies(format_cell(value)):  # "Total losses: $42,000"
                    field_name = schema.total_field
                declared_total = DeclaredTotal(field_name, label, value, row_number, column_index, sheet_name)
                metadata.declared_totals.append(
                    _select_largest_total(row, declared_total) if field_name == schema.total_field else declared_total
                )
        metadata.declared_totals += [
            DeclaredTotal("count", *count, sheet_name) for count in iter_declared_counts(row, schema)
        ]
        _extract_dates(normalize_width(" ".join(map(format_cell, row.cells)))[:1000].strip(), metadata)
    return metadata


def _select_largest_total(row: Row, declared_total: DeclaredTotal) -> DeclaredTotal:
    """Return `declared_total` with the largest value in `row`, if a plain "Total" precedes one value per column."""
    following_cells = [(index, cell) for index, cell in row.list_filled_cells() if index >= declared_total.column]
    numeric_cells = list(takewhile(lambda pair: estimate_amount(pair[1]) is not None, following_cells))
    if (
        declared_total.row != row.number
        or len(numeric_cells) < 2
        or not re.fullmatch(r"(?:grand )?totals?|[合总]计", normalize_heading(declared_total.label))
    ):
        return declared_total
    column, value = max(numeric_cells, key=lambda pair: estimate_magnitude(pair[1]))
    return declared_total._replace(value=value, column=column, is_row_maximum=True)


def _extract_dates(text: str, metadata: SheetMetadata) -> None:
    metadata.dates += dates.DATE_PATTERN.findall(text)
    if (prefix := _VALUATION_DATE_PREFIX.search(text)) and (
        date_match := dates.DATE_PATTERN.search(text, prefix.end(), prefix.end() + 40)
    ):
        metadata.valuation_date = metadata.valuation_date or date_match[0]
    if (prefix := _PERIOD_PREFIX.search(text)) and len(
        date_texts := dates.DATE_PATTERN.findall(text, prefix.end(), prefix.end() + 70)
    ) > 1:
        metadata.period_start = metadata.period_start or date_texts[0]
        metadata.period_ends.append(date_texts[1])
    else:
        ends: list[Cell] = [
            last[0]
            for first, last in pairwise(dates.DATE_PATTERN.finditer(text))
            if _RANGE_SEPARATOR.fullmatch(text, first.end(), last.start())
        ]
        if not ends and (prefix or _LOSS_KEYWORD.search(text)) and not _VALUATION_DATE_PREFIX.search(text):
            ends += _find_last_year_end(text)
        (metadata.period_ends if prefix else metadata.other_period_ends).extend(ends)


def _find_last_year_end(text: str) -> list[date]:
    """Return the end of the latest year in `text`, however it words the period, unless the period has no end."""
    years = [int(year) + (following > year[2:]) for year, following in _YEAR.findall(text)]
    if not years or (len(years) == 1 and _OPEN_ENDED.search(text)):
        return []
    return [date(max(years), 12, 31)]
