"""Reconcile data rows with total rows, and with the totals and counts that a sheet declares."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal

from django.utils.translation import gettext as _

from parsers.numbers import Number, estimate_amount, parse_number
from parsers.tables.range_sums import ZERO, RangeSums, is_within_rounding
from parsers.tables.report import Finding, InvalidCellValue, format_amount
from parsers.tables.sheet_metadata import DeclaredTotal, iter_declared_counts
from parsers.tables.table import Line, Table
from parsers.tables.total_row_classification import TotalRow
from parsers.tables.units import convert_to_iso_code, parse_unit, resolve_currency

_ONE = Decimal(1)


def check_total_rows(table: Table, totals: list[TotalRow]) -> None:
    sums = RangeSums(table.lines)
    start = 0
    for line, is_reconciled in totals:
        line_index = sums.get_insertion_index(line)
        table.add_skipped_row(
            "TOTAL", line.row, _("A total that agrees with the rows:") if is_reconciled else _("A total:")
        )
        table.reconciled |= is_reconciled
        if not is_reconciled and any(line.amounts.values()):
            _report_total_mismatch(
                table,
                line,
                sums,
                [(start, line_index), (0, len(sums.lines))] if start < line_index else [(0, len(sums.lines))],
            )
        elif not is_reconciled and (line.placeholders or line.error):
            table.add_issue(
                "TOTAL_NOT_CHECKED",
                line,
                "",
                _("This total has no value that can be read, so the rows were not checked against it."),
            )
        start = line_index
    if len(totals) == 1:
        table.metadata.declared_totals += [
            DeclaredTotal("count", *count, table.sheet.name)
            for count in iter_declared_counts(totals[0].line.row, table.schema)
        ]


def _report_total_mismatch(table: Table, line: Line, sums: RangeSums, ranges: list[tuple[int, int]]) -> None:
    def find_mismatches(row_range: tuple[int, int]) -> dict[str, Decimal]:
        computed = {key: sums.sum_range(key, *row_range) for key in line.amounts}
        row_count = row_range[1] - row_range[0]
        return {
            key: computed[key]
            for key, amount in line.amounts.items()
            if not is_within_rounding(amount, computed[key], row_count, line.scale)
        }

    mismatches = min(
        map(find_mismatches, ranges),
        key=lambda column_sums: sum(abs(line.amounts[key] - column_sums[key]) for key in column_sums),
    )
    columns = [column for column in line.block.columns if column.key in mismatches]
    total_columns = [column for column in columns if column.field == table.schema.total_field]
    for column in total_columns or columns:
        declared, computed_sum = line.amounts[column.key], mismatches[column.key]
        message = _("The total of column %(column)s is given as %(stated)s, but its rows add up to %(found)s.")
        parameters = {"column": column.title, "stated": format_amount(declared), "found": format_amount(computed_sum)}
        shortfall = sum(
            (
                line.amounts[mismatched_column.key] - mismatches[mismatched_column.key]
                for mismatched_column in total_columns or columns
            ),
            ZERO,
        )
        figures = {"stated": declared, "found": computed_sum, **_record_expected_total(table, shortfall)}
        table.report.add_issue(
            "TOTAL_MISMATCH", line.row.number, column.index, message % parameters, gap=True, **figures
        )


def _record_expected_total(table: Table, shortfall: Decimal) -> dict[str, object]:
    """Record on `table` the total that would close a gap of `shortfall`, and return it as finding figures."""
    totals = table.sum_by_currency()
    if shortfall <= 0 or len(totals) != 1:
        return {}
    currency, total = totals.popitem()
    table.declared_total = max(table.declared_total or (ZERO, ""), (total + shortfall, currency))
    return {"statedValue": total + shortfall, "currency": currency}


def check_declared_totals(table: Table, declared_totals: Iterable[DeclaredTotal]) -> None:
    for declared_total in declared_totals:
        finding = (
            _check_count(table, declared_total)
            if declared_total.field == "count"
            else _check_amount(table, declared_total)
        )
        if finding:
            table.report.add_issue(
                finding.code, declared_total.row, declared_total.column, finding.message, gap=True, **finding.figures
            )
            table.report.issues[-1].sheet = declared_total.sheet


def _check_count(table: Table, declared_total: DeclaredTotal) -> Finding | None:
    declared_count, row_count = int(estimate_amount(declared_total.value) or 0), len(table.lines)
    # Several rows may be one location's buildings, or one claim's payments.
    distinct_counts = [
        len({line.get_text(name) for line in table.lines} - {""}) for name in table.schema.identity_fields
    ]
    if declared_count in (row_count, *distinct_counts) or declared_count > 10**7:
        return None
    message = _("“%(label)s” gives %(stated)s, but the table has %(found)s rows.")
    figures = {
        "stated": declared_count,
        "found": row_count,
        **({"statedCount": declared_count} if declared_count > row_count else {}),
    }
    return Finding(
        "COUNT_MISMATCH",
        "",
        "",
        message % {"label": declared_total.label[:80], "stated": declared_count, "found": row_count},
        figures=figures,
    )


def _check_amount(table: Table, declared_total: DeclaredTotal) -> Finding | None:
    try:
        number = parse_number(declared_total.value, table.infer_decimal_mark(*table.schema.money_fields) or "point")
    except InvalidCellValue:
        return None
    if not isinstance(number, Number) or not table.lines:
        return None
    sums_by_currency: dict[str, Decimal] = defaultdict(Decimal)
    for line in table.lines:
        sums_by_currency[line.currency] += (
            line.total if declared_total.field == table.schema.total_field else line.values.get(declared_total.field)
        ) or ZERO
    unit, scale = parse_unit(declared_total.label), max(line.scale for line in table.lines)
    declared_currency = number.currency or unit.currency
    currency = convert_to_iso_code(resolve_currency(declared_currency, table.lines[0].currency))
    # A total above a table in thousands may be either in thousands or unscaled.
    candidate_values = [
        number.value * factor
        for factor in ([_ONE] if number.is_scaled else [unit.scale] if unit.scale else [_ONE, scale])
    ]
    sums = [
        sum(sums_by_currency.values(), ZERO),
        *(total for code, total in sums_by_currency.items() if not declared_currency or code == currency),
    ]
    if declared_total.field == table.schema.total_field and table.schema.total_field in table.fields:
        sums.append(sum((line.values.get(declared_total.field, ZERO) for line in table.lines), ZERO))
    for column in table.blocks[0].list_columns(*table.schema.component_fields) if declared_total.is_row_maximum else ():
        if column.index == declared_total.column:
            sums.append(sum((line.amounts.get(column.key, ZERO) for line in table.lines), ZERO))
    tolerance = min(number.resolution / 2, number.value / 200) if number.is_scaled else 0
    if any(
        is_within_rounding(declared, total, len(table.lines), scale) or abs(declared - total) <= tolerance
        for declared in candidate_values
        for total in sums
    ):
        table.reconciled = True
        return None
    declared = min(candidate_values, key=lambda value: abs(value - sums[0]))
    message = _("“%(label)s” is given as %(stated)s, but the rows add up to %(found)s.") % {
        "label": declared_total.label[:80],
        "stated": f"{currency} {format_amount(declared)}",
        "found": " + ".join(f"{code} {format_amount(total)}" for code, total in sums_by_currency.items()),
    }
    expected_figures = _record_expected_total(table, declared - sums[0]) if set(sums_by_currency) == {currency} else {}
    if not expected_figures and declared_total.field == table.schema.total_field and declared > 0:
        table.declared_total = declared, currency
    return Finding(
        "TOTAL_MISMATCH", "", "", message, figures={"stated": declared, "found": sums[0], **expected_figures}
    )
