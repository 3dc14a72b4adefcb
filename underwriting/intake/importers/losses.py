"""The importer that reads a loss run as claims."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import cast

from django.utils.translation import gettext as _

from common.currencies import SYMBOLS
from parsers.dates import parse_period_end
from parsers.numbers import Placeholder, estimate_amount, estimate_magnitude
from parsers.tables.cells import Sheet, format_cell, normalize_width
from parsers.tables.range_sums import ZERO, is_within_rounding
from parsers.tables.reader import read_table
from parsers.tables.report import InvalidCellValue, Options, Report, UnreadableFile, format_amount
from parsers.tables.sheet_metadata import extract_sheet_metadata
from parsers.tables.table import Line, Table
from underwriting.book.documents.plausibility import get_latest_past_date
from underwriting.book.documents.schemas import Values
from underwriting.book.summaries import LossRunDates, LossValues
from underwriting.book.vocabulary import LossStatus
from underwriting.intake.importers.cells import RowReader
from underwriting.intake.importers.claim_lines import merge_continuation_lines, transpose_stacked_amounts
from underwriting.intake.importers.loss_headings import AMOUNT_FIELDS, LOSS_COLUMNS, LOSS_RUN
from underwriting.intake.importers.parsed_import import ParsedImport, flag_possible_duplicates

_CLAIM_DETAIL_FIELDS = ("claim_number", "loss_date", "reported_date", "cause", "description", "status", "notes")
_NO_LOSSES = re.compile(
    r"\b(?:no|nil|zero) (?:known |reported |recorded |property |or )*(?:loss(?:es)?|claims?)\b(?! (?:paid|"
    r"payment|made|of|bonus|discount))"
    r"|\b(?:loss|claims?)[ -]free\b|\bnone reported\b|^(?:none|nil|无)$|[无未](?:任何)?(?:发生)?(?:出险|赔案|"
    r"理赔|索赔|保险事故|损失记录)",
    re.IGNORECASE,
)
_OPEN = re.compile(
    r"^(?:o|r|否)$|open|pending|outstanding|active|litig|offen|未结|未决|处理中|理赔中|在办|重开|立案", re.IGNORECASE
)
_CLOSED = re.compile(
    r"^(?:c|f|cl|cwp|是)$|clos|settled|final|paid|denied|declined|withdrawn|结案|已结|已决|已赔|拒赔|注销|销案|撤案",
    re.IGNORECASE,
)
_MULTIPLE_DATES = re.compile(r"various|multiple|several|ongoing|多次", re.IGNORECASE)


def read_loss_run(sheets: list[Sheet], options: Options, default_currency: str) -> ParsedImport[LossValues]:
    for sheet in sheets:
        transpose_stacked_amounts(sheet)
    try:
        table = read_table(sheets, LOSS_RUN, options, default_currency)
    except UnreadableFile as error:
        if error.code != "IMPORT_NO_TABLE" or not (empty_table := _parse_no_loss_letter(sheets, options)):
            raise
        table = empty_table
    table.lines = [line for line in table.lines if not _skip_no_loss_line(table, line)]
    merge_continuation_lines(table)
    _reject_summary_rows(table)
    reader = RowReader(
        table, LOSS_COLUMNS.cell_fields, table.infer_decimal_mark(*LOSS_RUN.money_fields) if table.lines else ""
    )
    losses = [cast("LossValues", reader.read(line) | _read_loss(table, line)) for line in table.lines]
    valuation_date = table.parse_metadata_date(table.metadata.valuation_date, "loss_date")
    valuation_date = valuation_date or max(
        filter(None, (table.parse_line_date(line, "valued_on") for line in table.lines)), default=None
    )
    valuation_date = valuation_date or options.as_of
    period_start = table.parse_metadata_date(table.metadata.period_start, "loss_date")
    if period_start and any(loss["loss_date"] and loss["loss_date"] < period_start for loss in losses):
        period_start = None  # The stated period was one policy year, and the run has earlier losses.
    _check_loss_dates(table, losses, valuation_date)
    flag_possible_duplicates(table, _iter_duplicate_keys(table, losses), "claim_number")
    if not losses:
        _validate_empty_run(table)
    if any(line.values.get("recovery") for line in table.lines):
        table.report.add_note(_("Losses are counted before recoveries."))
    period_end = _find_period_end(table, losses)
    return replace(
        ParsedImport.from_table(table, losses, table.sum_by_currency()),
        dates=LossRunDates(valuation_date, period_start, period_end),
    )


def _find_period_end(table: Table, losses: list[LossValues]) -> date | None:
    """Return the end of the last period that the run states, or the date of a later loss. None if it states none."""
    cells = table.metadata.period_ends or table.metadata.other_period_ends
    ends = [end for cell in cells if (end := table.parse_metadata_date(cell, "loss_date"))]
    return max(ends + [loss["loss_date"] for loss in losses if loss["loss_date"]]) if ends else None


def _parse_no_loss_letter(sheets: list[Sheet], options: Options) -> Table | None:
    """Return an empty table if `sheets` hold only a statement that there were no losses, or else None."""
    rows = [row for sheet in sheets for row in sheet.rows]
    if len(rows) > 40 or any(
        re.search(rf"[{SYMBOLS}]\s?[1-9]|\d,\d{{3}}|[1-9]万|\bexcept\b|other than", row.join_text()) for row in rows
    ):
        return None
    if any(estimate_magnitude(cell) > 2200 for row in rows for cell in row.cells):
        return None
    for sheet in sheets:
        for row in sheet.rows:
            if len(row.join_text()) > 4 and _NO_LOSSES.search(normalize_width(row.join_text())):
                metadata = extract_sheet_metadata(sheet.rows, sheet.name, LOSS_RUN)
                table = Table(
                    sheet, LOSS_RUN, options, [], Report(sheet.name), metadata, sheet_names=[s.name for s in sheets]
                )
                table.add_skipped_row("NO_LOSSES", row, _("No losses:"))
                return table
    return None


def _skip_no_loss_line(table: Table, line: Line) -> bool:
    if any(line.amounts.values()):
        return False
    is_claim = re.search(r"\d{3}", line.get_text("claim_number")) and re.search(r"\d", line.get_text("loss_date"))
    has_no_loss_text = any(
        isinstance(cell, str) and _NO_LOSSES.search(normalize_width(cell)) for cell in line.row.cells
    )
    is_unused_row = line.amounts and all(line.get_cell(name) is None for name in _CLAIM_DETAIL_FIELDS)
    if is_claim or not (has_no_loss_text or is_unused_row or estimate_amount(line.get_cell("count")) == 0):
        return False
    table.add_skipped_row("NO_LOSSES", line.row, _("No losses:"))
    return True


def _validate_empty_run(table: Table) -> None:
    """Raise if `table` has no claims but a row has amounts: a misread run must not pass as a loss-free history."""
    for row in (row for block in table.blocks for row in block.rows):
        amount_match = re.search(rf"[{SYMBOLS}]\s?[1-9]|\d[,.]\d{{3}}|[1-9]万", row.join_text())
        if amount_match and not table.report.gaps and row.number not in table.options.skip_rows:
            problem = _(
                "no claim could be read, yet this row holds figures. Check the column mapping, or leave the row "
                "out (--skip-rows)."
            )
            raise table.report.build_cell_error(row.number, row.list_filled_cells()[0][0], row.join_text(), problem)
    table.report.add_note(_("The loss run lists no losses."))


def _reject_summary_rows(table: Table) -> None:
    for line in table.lines:
        if (estimate_amount(line.get_cell("count")) or 0) > 1 and line.get_cell("claim_number") is None:
            problem = _(
                "this row sums several claims, and a loss run needs a row for each. Ask for the itemised run, type the "
                "history on the policy, or count each row as one claim (--column %(letter)s=ignore)."
            )
            raise table.build_cell_error(line, "count", problem % {"letter": line.columns["count"].letter})


def _read_loss(table: Table, line: Line) -> Values:
    status_text = normalize_width(line.get_text("status")).strip(".")
    is_closed = _CLOSED.search(status_text) or (not status_text and line.get_text("closed_date"))
    status = LossStatus.OPEN.value if _OPEN.search(status_text) else LossStatus.CLOSED.value if is_closed else ""
    return {
        "loss_date": _resolve_loss_date(table, line),
        "description": line.get_text("description") or line.get_text("notes"),
        "status": status,
        "currency": line.currency,
        "source": table.format_source_reference(line),
        **_resolve_amounts(table, line, status),
    }


def _resolve_loss_date(table: Table, line: Line) -> date | None:
    """Return the loss date of `line`. If it is imprecise, use the latest possible date, so the claim counts longest."""
    text = line.get_text("loss_date")
    try:
        period_end = parse_period_end(text)
    except InvalidCellValue as error:
        raise table.build_cell_error(line, "loss_date", error) from None
    if (
        not period_end
        and not _MULTIPLE_DATES.fullmatch(text)
        and (loss_date := table.parse_line_date(line, "loss_date"))
    ):
        return loss_date
    upper_bounds = [
        day for day in (period_end, table.parse_line_date(line, "reported_date")) if day
    ] or _parse_year_end(line.get_text("year"))
    loss_date = min(*upper_bounds, date.today()) if upper_bounds else None
    if loss_date:
        table.add_issue(
            "DATE_ASSUMED",
            line,
            "loss_date",
            _("This claim has no date of loss, so %(date)s is used.") % {"date": loss_date},
        )
    else:
        table.add_issue("DATE_UNKNOWN", line, "loss_date", _("This claim has no date of loss."))
    return loss_date


def _parse_year_end(period: str) -> list[date]:
    """Return a list with December 31 of the last year in `period`, or an empty list if it has no year."""
    years = re.findall(r"(?<!\d)((?:19|20)\d\d)(?:[-/](\d\d)$)?", period)
    return [date(int(year) + (end_year_suffix > year[2:]), 12, 31) for year, end_year_suffix in years[-1:]]


def _resolve_amounts(table: Table, line: Line, status: str) -> Values:
    """Return the paid and reserve amounts of `line`, deriving a missing one from incurred, or else incurred alone."""
    values = line.values
    paid, reserve, stated_incurred = values.get("paid"), values.get("reserve"), values.get("incurred")
    unknown_fields = _report_placeholders(table, line)
    expense, recovery = values.get("expense", ZERO), abs(values.get("recovery", ZERO))
    if paid is None and reserve is None:
        is_nil = (
            any(placeholder is Placeholder.NIL for _column, placeholder in line.placeholders) and not unknown_fields
        )
        line.total = ZERO if line.total is None and is_nil else line.total
        if line.total is None and not unknown_fields:
            table.add_issue("VALUE_UNKNOWN", line, "paid", _("This claim has no amounts, so its cost is unknown."))
        return {"incurred": line.total}
    total = (paid or ZERO) + (reserve or ZERO)
    if stated_incurred is not None:
        matching_expenses = [
            added_expense
            for added_expense in (ZERO, expense)
            for deducted_recovery in (ZERO, recovery)
            if is_within_rounding(stated_incurred, total + added_expense - deducted_recovery, 3, line.scale)
        ]
        if matching_expenses:
            paid, reserve, unknown_fields = (paid or ZERO) + matching_expenses[0], reserve or ZERO, set()
            expense = ZERO
        elif reserve is None and paid is not None and stated_incurred > total:
            reserve, unknown_fields = stated_incurred - paid, set()
        elif paid is None and reserve is not None and stated_incurred > total:
            paid, unknown_fields = stated_incurred - reserve, set()
        else:
            message = _("Incurred is given as %(stated)s, but paid and reserve add up to %(found)s, which is used.")
            details = {"stated": format_amount(stated_incurred), "found": format_amount(total)}
            table.add_issue("ROW_TOTAL_MISMATCH", line, "incurred", message % details, gap=stated_incurred > total)
    elif reserve is None and "reserve" not in line.columns and "estimate" in values and status != LossStatus.CLOSED:
        is_open = status == LossStatus.OPEN or not paid
        reserve = max(values["estimate"] - (paid or ZERO), ZERO) if is_open else ZERO
    if expense:
        message = _(
            "Expenses of %(amount)s are not counted. If they are on top of what was paid, map the column as paid."
        )
        table.add_issue("COLUMN_NOT_COUNTED", line, "expense", message % {"amount": format_amount(expense)})
    # If the other column has an amount, an empty paid or reserve cell means zero.
    is_reserve_pending = status == LossStatus.OPEN and "reserve" in line.columns and line.get_cell("reserve") is None
    paid = paid if paid is not None or "paid" in unknown_fields else ZERO
    reserve = reserve if reserve is not None or "reserve" in unknown_fields or is_reserve_pending else ZERO
    line.total = (paid or ZERO) + (reserve or ZERO)
    return {"paid": paid, "reserve": reserve}


def _report_placeholders(table: Table, line: Line) -> set[str]:
    unknown_fields = set()
    for column, placeholder in line.placeholders:
        if placeholder is not Placeholder.NIL and column.field in AMOUNT_FIELDS:
            unknown_fields.add(column.field)
            message = _("“%(value)s” is not an amount, so this value is unknown.") % {
                "value": format_cell(line.row.get_cell(column.index))[:80]
            }
            is_partial = (
                column.field in line.values and "incurred" not in line.values and placeholder is not Placeholder.ABSENT
            )
            table.report.add_issue("VALUE_UNKNOWN", line.row.number, column.index, message, gap=is_partial)
    return unknown_fields


def _check_loss_dates(table: Table, losses: list[LossValues], valuation_date: date | None) -> None:
    max_date = get_latest_past_date()
    for line, loss in zip(table.lines, losses, strict=True):
        if loss["loss_date"] and loss["loss_date"] > max_date:
            problem = _(
                "this loss is dated in the future. Correct it, or give the order of day and month (--date-order)."
            )
            raise table.build_cell_error(line, "loss_date", problem)
        if loss["loss_date"] and valuation_date and loss["loss_date"] > valuation_date:
            message = _("This loss is dated %(date)s, after the run was valued. Check the order of day and month.")
            table.add_issue("DATE_IN_DOUBT", line, "loss_date", message % {"date": loss["loss_date"]})


def _iter_duplicate_keys(table: Table, losses: list[LossValues]) -> Iterator[tuple[Line, object]]:
    for line, loss in zip(table.lines, losses, strict=True):
        if claim_number := loss.get("claim_number"):
            yield line, claim_number
        if loss["loss_date"] and line.total:
            yield line, (loss["loss_date"], line.total)
