"""Detect candidate total rows by their labels, their lack of descriptive cells, or their amounts."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from parsers.numbers import estimate_amount
from parsers.tables.headings import normalize_heading
from parsers.tables.range_sums import ZERO
from parsers.tables.report import IGNORE
from parsers.tables.sheet_metadata import DeclaredTotal, classify_total_label, iter_declared_counts
from parsers.tables.table import Line, Table
from parsers.tables.total_labels import OF_WHICH_PATTERN, OTHER_AGGREGATE_PATTERN, TotalLabel, find_total_label
from parsers.tables.units import parse_unit


class TotalCandidate(NamedTuple):
    line: Line
    label: TotalLabel
    has_details: bool = False  # The row is filled in like data, so only its amounts can classify it.

    @property
    def is_total(self) -> bool:
        return self.label.is_certain and not self.has_details


@dataclass
class _RunningTotal:
    """The count and sum of consecutive data rows."""

    row_count: int = 0
    total: Decimal = ZERO

    def add_line(self, line: Line) -> None:
        self.row_count += 1
        self.total += line.total or ZERO


def split_total_candidates(table: Table, lines: list[Line]) -> tuple[list[Line], list[TotalCandidate]]:
    """Split `lines` into certain data rows and candidate totals. Report other rows as skipped."""
    typical_detail_count = table.typical_detail_count
    labels = [find_total_label(line, table.schema) for line in lines]
    last_detailed_index = max((index for index, line in enumerate(lines) if line.detail_count > 1), default=-1)
    last_total_index = max((index for index, label in enumerate(labels) if label.is_certain), default=0) or len(lines)
    data_lines: list[Line] = []
    candidates: list[TotalCandidate] = []
    table_total, section_total = _RunningTotal(), _RunningTotal()
    for index, (line, label) in enumerate(zip(lines, labels, strict=True)):
        is_after_total = index > 0 and labels[index - 1].is_certain
        is_outside_data = index > last_total_index or (
            typical_detail_count > 1 and (is_after_total or index > last_detailed_index)
        )
        ends_section = index + 1 == len(lines) or lines[index + 1].is_after_break
        if line.is_after_break or (candidates and candidates[-1].line is lines[index - 1]):
            section_total = _RunningTotal()
        if table.is_forced_data(line):
            data_lines.append(line)
        elif line.detail_count <= 1 and _skip_non_data_row(
            table, line, may_be_aggregate=is_outside_data or bool(label.text)
        ):
            continue
        elif (
            index > max(last_total_index, last_detailed_index)
            and last_detailed_index >= 0
            and not label.text
            and _is_trailing_non_data(table, line)
        ):
            table.add_skipped_row("OTHER_FIGURE", line.row, _("A figure of another kind:"))
        elif _has_few_details(line, label, typical_detail_count):
            candidates.append(TotalCandidate(line, label))
        elif label.is_certain and (
            not line.has_address_or_loss_date() or any(iter_declared_counts(line.row, table.schema))
        ):
            candidates.append(TotalCandidate(line, label, has_details=True))
        elif line is lines[-1] and _has_non_numeric_last_number(lines):
            candidates.append(
                TotalCandidate(line, TotalLabel(line.get_text("number"), is_certain=True), has_details=True)
            )
        elif _is_sum_of_rows_above(line, table_total, section_total) and (
            ends_section
            or line.detail_count < typical_detail_count
            or line.has_precise_total()
            or is_missing_identifier(line, data_lines)
        ):
            candidates.append(TotalCandidate(line, label, has_details=True))
        else:
            if label.is_certain:
                report_possible_total(table, line, gap=False)
            data_lines.append(line)
            table_total.add_line(line)
            section_total.add_line(line)
    return data_lines, candidates


def report_possible_total(table: Table, line: Line, *, gap: bool) -> None:
    message = _("This row is counted, but may be a total. If it is one, leave it out (--skip-rows %(row)s).")
    table.add_issue("ROW_IN_DOUBT", line, "", message % {"row": line.row.number}, gap=gap)


def _has_few_details(line: Line, label: TotalLabel, typical_detail_count: float) -> bool:
    if not label.text:
        return line.detail_count < min(typical_detail_count / 2, 2)
    other_detail_count = line.detail_count - 1
    return other_detail_count < max(typical_detail_count - 1, 2 if label.is_certain else 1)


def _is_sum_of_rows_above(line: Line, *running_totals: _RunningTotal) -> bool:
    is_equal = line.total and any(
        running_total.row_count > 1 and abs(line.total - running_total.total) <= 1 for running_total in running_totals
    )
    return bool(is_equal) and not _is_identified(line)


def _is_identified(line: Line) -> bool:
    return line.get_text("number").isdigit() or line.has_address_or_loss_date()


def is_missing_identifier(line: Line, data_lines: list[Line]) -> bool:
    """Return whether `line` has no number, street address or date, although `data_lines` have one."""
    return not _is_identified(line) and all(map(_is_identified, data_lines[:20]))


def _has_non_numeric_last_number(lines: list[Line]) -> bool:
    """Return whether the last of `lines` has a word, such as "Combined", where the others have a number."""
    if len(lines) < 3 or not lines[-1].get_text("number").isalpha() or lines[-1].has_address_or_loss_date():
        return False
    return all(line.get_text("number").isdigit() for line in lines[:-1])


def _is_trailing_non_data(table: Table, line: Line) -> bool:
    """Return whether `line`, below the last total, is not data: "Broker fee", unlike "Blanket contents" or "9 Dock
    Road".
    """
    text = str(line.row.list_filled_cells()[0][1])
    return table.typical_detail_count > 1 and not re.search(r"\d", text) and not table.schema.is_component_label(text)


def _skip_non_data_row(table: Table, line: Line, *, may_be_aggregate: bool) -> bool:
    """Skip `line` if it is unused or is an aggregate such as an average or a count. Return whether it was skipped."""
    texts = [
        cell for cell in line.row.cells if isinstance(cell, str) and estimate_amount(cell) is None and cell[0] != "="
    ]
    if not any(line.amounts.values()) and not line.error and all(parse_unit(text) or len(text) < 2 for text in texts):
        table.add_skipped_row("EMPTY", line.row, _("An unused row:"))
        return True
    if not texts or not (may_be_aggregate or OF_WHICH_PATTERN.match(texts[0])):
        return False
    schema, text = table.schema, texts[0]
    heading_match = schema.classify(text)
    is_value = schema.is_component_label(text) and (line.total or 0) > 1000  # "Total buildings" may be either.
    if classify_total_label(text, schema) == "count" and len(line.amounts) == 1 and not is_value:
        index, cell = next(pair for pair in line.row.list_filled_cells() if estimate_amount(pair[1]) is not None)
        table.metadata.declared_totals.append(
            DeclaredTotal("count", text, cell, line.row.number, index, table.sheet.name)
        )
    elif not (
        OTHER_AGGREGATE_PATTERN.search(normalize_heading(text))
        or (heading_match and heading_match.field == IGNORE and heading_match.subject)
    ):
        return False
    table.add_skipped_row("OTHER_FIGURE", line.row, _("A figure of another kind:"))
    return True
