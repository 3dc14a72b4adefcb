"""Resolve the currency of each row's amounts, and apply their multiplier exactly once."""

import re
from decimal import Decimal
from functools import lru_cache
from statistics import median
from typing import NamedTuple

from django.utils.translation import gettext as _

from common.currencies import DOLLAR
from parsers.numbers import MAX_MAGNITUDE
from parsers.tables.cells import Row, format_cell
from parsers.tables.header import Column
from parsers.tables.report import format_amount
from parsers.tables.sheet_metadata import parse_declared_unit
from parsers.tables.table import Line, Table
from parsers.tables.units import NO_UNIT, Unit, convert_to_iso_code, parse_currency, parse_unit, resolve_currency

_ONE = Decimal(1)
MAX_PLAUSIBLE_MEDIAN = 5 * 10**9
_UNIT_IN_NOTE = re.compile(
    r"\b(?:values?|amounts?|figures|reported|stated) (?:are |is |reported |stated )?in\b|币种|金额.{0,2}为",
    re.IGNORECASE,
)

# The notation of each amount in a row: its column, the currency in the cell's text, the text of its number format, and
# whether it has its own multiplier.
RowNotation = tuple[tuple[Column, str, str, bool], ...]


class _ColumnUnit(NamedTuple):
    column: Column
    scale: Decimal | None
    currency: str  # "" if no source specifies one
    contradicts_row: bool


@lru_cache(maxsize=256)
def _parse_cell_unit(text: str) -> Unit:
    return parse_unit(text).merge_defaults(Unit(parse_currency(text)))


class UnitResolver:
    """Resolves units by precedence: cell, row, column heading, section, sheet, import option, default currency."""

    def __init__(self, table: Table, parsed_lines: list[tuple[Line, RowNotation]], default_currency: str) -> None:
        self.table, self.default_currency = table, default_currency
        self._unit_cache: dict[tuple[RowNotation, Unit, Unit], list[_ColumnUnit]] = {}  # Most rows share a key.
        notations = {notation for _line, notation in parsed_lines}
        self.format_currencies = {
            parse_currency(format_text)
            for notation in notations
            for _column, _cell_currency, format_text, _is_scaled in notation
        } - {""}
        texts = {line.get_text("currency") for line, notation in parsed_lines if notation}
        row_currencies = {_parse_cell_unit(text).currency for text in texts}
        self.row_currencies = row_currencies - {""}
        sheet_currency, option_currency = table.metadata.unit.currency, table.options.currency
        self.context_currency = (
            resolve_currency(sheet_currency, option_currency or default_currency) if sheet_currency else option_currency
        )
        if (
            len(self.format_currencies) == 1
            and sheet_currency
            and convert_to_iso_code(resolve_currency(min(self.format_currencies), self.context_currency))
            != convert_to_iso_code(self.context_currency)
        ):
            message = _("The cells are formatted as %(format)s, but the sheet says %(currency)s, which is used.")
            parameters = {"format": min(self.format_currencies), "currency": convert_to_iso_code(self.context_currency)}
            table.report.add_issue("CURRENCY_IN_DOUBT", table.blocks[0].header[-1].number, 0, message % parameters)

    def apply_units(self, line: Line, notation: RowNotation, section_unit: Unit) -> None:
        """Scale the amounts of `line`, and set its `values`, `currency` and `total`."""
        row_unit = self._parse_row_unit(line)
        if (column_units := self._unit_cache.get((notation, row_unit, section_unit))) is None:
            column_units = self._unit_cache[notation, row_unit, section_unit] = self._resolve_column_units(
                notation, row_unit, section_unit
            )
        amounts, currencies = line.amounts, set()
        for column, scale, currency, contradicts_row in column_units:
            if scale:
                amounts[column.key], line.scale = amounts[column.key] * scale, scale
                if abs(amounts[column.key]) >= MAX_MAGNITUDE:
                    problem = _("with its unit, this number is too large to be right. Correct the cell or the unit.")
                    self._record_error(line, column, problem)
            if amounts[column.key]:
                currencies.add(currency)
                if contradicts_row:
                    problem = _("the row's currency is given as %(currency)s. Correct one or the other.")
                    self._record_error(line, column, problem % {"currency": row_unit.currency})
        if len(explicit_currencies := currencies - {""}) > 1:
            problem = _(
                "this row mixes %(currencies)s. Give each currency its own row, or leave a column out "
                "(--column %(letter)s=ignore)."
            )
            last_column = column_units[-1].column
            self._record_error(
                line,
                last_column,
                problem % {"currencies": ", ".join(sorted(explicit_currencies)), "letter": last_column.letter},
            )
        if currencies:
            line.currency = max(currencies)
        else:
            line.currency = (
                column_units[0].currency
                if column_units
                else self._select_currency("", section_unit.currency, row_unit.currency)
            )
        line.values = _sum_by_field(amounts, column_units)
        line.total = self.table.schema.compute_total(line.values)

    def _resolve_column_units(self, notation: RowNotation, row_unit: Unit, section_unit: Unit) -> list[_ColumnUnit]:
        column_units = []
        for column, cell_currency, format_text, is_scaled in notation:
            table = self.table
            scale = (
                table.options.unit
                or row_unit.scale
                or column.unit.scale
                or section_unit.scale
                or table.metadata.unit.scale
            )
            currency = self._select_currency(
                parse_currency(format_text),
                section_unit.currency,
                column.unit.currency,
                row_unit.currency,
                cell_currency,
            )
            contradicts = bool(cell_currency and row_unit.currency) and currency != convert_to_iso_code(
                resolve_currency(row_unit.currency, currency)
            )
            column_units.append(
                _ColumnUnit(column, None if is_scaled or scale == _ONE else scale, currency, contradicts)
            )
        return column_units

    def _record_error(self, line: Line, column: Column, problem: str) -> None:
        line.error = line.error or self.table.report.build_cell_error(
            line.row.number, column.index, line.row.get_cell(column.index), problem
        )

    def _parse_row_unit(self, line: Line) -> Unit:
        unit = NO_UNIT
        if text := line.get_text("currency"):
            if not (unit := _parse_cell_unit(text)):
                problem = _("this is not a currency. Write its code, such as USD or CNY.")
                self._record_error(line, line.columns["currency"], problem)
        elif (note := line.get_cell("notes")) and _UNIT_IN_NOTE.search(format_cell(note)):
            unit = parse_declared_unit(Row(0, [note]))
        return parse_unit(line.get_text("unit")).merge_defaults(unit) if "unit" in line.columns else unit

    def _select_currency(self, format_currency: str, *overrides: str) -> str:
        """Return the effective currency. `overrides` take precedence over `format_currency`, the last one highest."""
        if len(self.format_currencies) < 2 and (
            self.table.metadata.unit.currency or (format_currency == DOLLAR and self.context_currency)
        ):
            format_currency = ""  # A uniform number format is often just the template's default.
        currency = self.context_currency or (min(self.row_currencies) if len(self.row_currencies) == 1 else "")
        for candidate in filter(None, (format_currency, *overrides)):
            currency = resolve_currency(candidate, currency or self.default_currency)
        return convert_to_iso_code(currency)


def _sum_by_field(amounts: dict[str, Decimal], column_units: list[_ColumnUnit]) -> dict[str, Decimal]:
    if all(column_unit.column.key == column_unit.column.field for column_unit in column_units):
        return amounts
    values: dict[str, Decimal] = {}
    for column, *_rest in column_units:
        values[column.field] = values.get(column.field, 0) + amounts[column.key]
    return values


def fill_missing_currencies(table: Table, default_currency: str) -> None:
    """Assign a currency to the lines of `table` that have none, and report the currencies and multipliers applied."""
    explicit_currencies = {line.currency for line in table.lines} - {""}
    lines_without_currency = [line for line in table.lines if not line.currency]
    lines_with_totals = [line for line in lines_without_currency if line.total]
    if lines_with_totals and len(explicit_currencies) > 1 and "currency" in table.fields:
        problem = _(
            "this row names no currency, and the others differ. Fill it in, or give one for such rows (--currency)."
        )
        raise table.build_cell_error(lines_with_totals[0], "currency", problem)
    # By accounting convention, a symbol on the first row applies to all rows. A symbol on a later row does not.
    inherited = table.lines[0].currency if len(explicit_currencies) == 1 else ""
    for line in lines_without_currency:
        line.currency = inherited or default_currency
    if lines_with_totals:
        message = _("Amounts that name no currency are read as %(currency)s. If that is wrong, name it (--currency).")
        if explicit_currencies:
            table.add_issue(
                "CURRENCY_ASSUMED", lines_with_totals[0], "", message % {"currency": lines_with_totals[0].currency}
            )
        else:
            table.report.add_note(message % {"currency": default_currency})
    if table.options.currency and explicit_currencies and table.options.currency not in explicit_currencies:
        message = _("The file's own currency, %(own)s, is used and not %(option)s.")
        table.add_issue(
            "CURRENCY_IN_DOUBT",
            table.lines[0],
            "",
            message % {"own": ", ".join(sorted(explicit_currencies)), "option": table.options.currency},
        )
    for scale in sorted({line.scale for line in table.lines} - {_ONE}):
        table.report.add_note(
            _("Amounts are multiplied by %(scale)s, the unit that is stated.") % {"scale": format_amount(scale)}
        )
    _check_scale(table)


def _check_scale(table: Table) -> None:
    """Report a multiplier that may be missing or wrongly applied, which is an error of a factor of 1,000 or more."""
    is_scaled = any(line.scale != _ONE for line in table.lines)
    for row in table.metadata.unparsed_unit_rows if not is_scaled and not table.options.unit else ():
        message = _("“%(text)s” may state a unit, and none was applied. Name the unit (--unit 1000, or --unit 1).")
        table.report.add_issue(
            "UNIT_IN_DOUBT",
            row.number,
            row.list_filled_cells()[0][0],
            message % {"text": row.join_text()[:120]},
            gap=True,
        )
    median_total = median([line.total for line in table.lines if line.total] or [_ONE])
    if is_scaled and median_total > MAX_PLAUSIBLE_MEDIAN and not table.options.unit:
        message = _(
            "With the stated unit, a usual row comes to %(amount)s. Check that the figures are not already in full."
        )
        table.add_issue(
            "UNIT_IN_DOUBT", table.lines[0], "", message % {"amount": format_amount(median_total)}, gap=True
        )
