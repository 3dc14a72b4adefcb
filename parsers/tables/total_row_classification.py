"""Classify candidate total rows as totals or data by checking their sums."""

import re
from collections import Counter
from decimal import Decimal
from typing import NamedTuple

from django.utils.translation import gettext as _

from parsers.tables.headings import normalize_heading
from parsers.tables.range_sums import RangeSums, is_within_rounding
from parsers.tables.summary_rows import drop_parent_rows, drop_summary_rows
from parsers.tables.table import Line, Table
from parsers.tables.total_labels import WHOLE_TABLE_PATTERN, strip_total_keyword
from parsers.tables.total_row_detection import (
    TotalCandidate,
    is_missing_identifier,
    report_possible_total,
    split_total_candidates,
)

# The maximum number of rows that get each of the checks that scan many rows.
_MAX_GROUP_CHECKS = 50
_MAX_SPARSE_ROW_CHECKS = 200


class TotalRow(NamedTuple):
    line: Line
    is_reconciled: bool


def extract_total_rows(table: Table, lines: list[Line]) -> list[TotalRow]:
    """Return the total rows among `lines`, and store the data rows in `table.lines`."""
    data_lines, candidates = split_total_candidates(table, drop_summary_rows(table, lines))
    classifier = _CandidateClassifier(table, data_lines, candidates)
    classifier.classify_sparse_rows(
        [candidate.line for candidate in candidates if not candidate.label.text and not candidate.has_details]
    )
    classifier.classify_unlabelled_rows(
        [candidate.line for candidate in candidates if not candidate.label.text and candidate.has_details]
    )
    classifier.classify_labelled_rows(
        [candidate for candidate in candidates if candidate.label.text and not candidate.is_total]
    )
    sums, totals = classifier.sums, classifier.totals
    totals += [TotalRow(candidate.line, is_reconciled=False) for candidate in candidates if candidate.is_total]
    totals.sort(key=lambda total: total.line.row.number)
    for index, (line, is_reconciled) in enumerate(totals):
        fields = (
            line.columns.keys() - set(table.schema.money_fields) if len(totals) - index <= _MAX_GROUP_CHECKS else ()
        )
        totals[index] = TotalRow(
            line, is_reconciled or bool(sums.count_summed_rows(line)) or sums.is_group_total(line, fields)
        )
    # A matching grand total confirms that every retained row is data.
    has_grand_total = bool(classifier.uncertain_lines) and any(
        sums.count_summed_rows(total.line, len(sums.lines)) for total in totals[-3:]
    )
    for line, is_serious in classifier.uncertain_lines:
        report_possible_total(table, line, gap=is_serious and not has_grand_total)
    table.lines = drop_parent_rows(table, sums.lines)
    return _drop_prior_year_totals(table, totals)


def _get_row_number(line: Line) -> int:
    return line.row.number


class _CandidateClassifier:
    """Classifies the candidates that have inconclusive labels as totals or data."""

    def __init__(self, table: Table, data_lines: list[Line], candidates: list[TotalCandidate]) -> None:
        self.table, self.candidates = table, candidates
        self.sums = RangeSums(data_lines, (candidate.line for candidate in candidates))
        self.totals: list[TotalRow] = []
        self.uncertain_lines: list[tuple[Line, bool]] = []  # Retained rows, each with whether it may be a gap

    def _add_remaining_as_data(self, lines: list[Line]) -> None:
        """Add the `lines` not classified as totals to the data, against which later candidates are checked."""
        total_row_numbers = {_get_row_number(total.line) for total in self.totals}
        if data_lines := [line for line in lines if _get_row_number(line) not in total_row_numbers]:
            self.sums = RangeSums(
                sorted([*self.sums.lines, *data_lines], key=_get_row_number),
                (candidate.line for candidate in self.candidates),
            )

    def _is_last(self, line: Line) -> bool:
        return self.sums.get_insertion_index(line) == len(self.sums.lines)

    def classify_labelled_rows(self, candidates: list[TotalCandidate]) -> None:
        typical_detail_count = self.table.typical_detail_count
        row_counts = [
            self.sums.count_summed_rows(line, 1 if typical_detail_count > 1 or _has_total_suffix(label.text) else 2)
            for line, label, _has_details in candidates
        ]
        has_multiple_matches = sum(map(bool, row_counts)) > 1
        for (line, label, _has_details), row_count in zip(candidates, row_counts, strict=True):
            is_last = self._is_last(line)
            is_likely_total = (
                label.is_certain
                or has_multiple_matches
                or line.detail_count < typical_detail_count
                or line.has_precise_total()
                or (is_last and row_count > 2)
            )
            if row_count and (is_likely_total or self._is_group_label(label.text)):
                self.totals.append(TotalRow(line, is_reconciled=True))
            elif not row_count and line.detail_count <= 1 < typical_detail_count:
                self.totals.append(TotalRow(line, is_reconciled=False))
            else:
                self.uncertain_lines.append(
                    (line, bool(row_count) or ((is_last or label.is_certain) and self.sums.is_near_grand_total(line)))
                )
        self._add_remaining_as_data([candidate.line for candidate in candidates])

    def classify_unlabelled_rows(self, lines: list[Line]) -> None:
        """Classify `lines` that match the sum above them and have text, such as "North", but no total label."""
        typical_detail_count = self.table.typical_detail_count
        matches = [(line, row_count) for line in lines if (row_count := self.sums.count_summed_rows(line, 2))]
        for line, row_count in matches:
            is_sparse, is_last = line.detail_count < typical_detail_count, self._is_last(line)
            is_atypical = (
                is_sparse and line.detail_count <= max(typical_detail_count - 2, 1)
            ) or is_missing_identifier(line, self.sums.lines)
            is_strong_match = row_count > 2 or len(set(line.amounts.values()) - {0}) > 1
            has_multiple_matches = len(matches) > 1
            if (is_atypical and (has_multiple_matches or (is_last and is_strong_match))) or (
                line.has_precise_total() and (is_sparse or is_atypical or has_multiple_matches)
            ):
                self.totals.append(TotalRow(line, is_reconciled=True))
            elif is_sparse or is_atypical or has_multiple_matches or row_count > 2 or line.has_precise_total():
                self.uncertain_lines.append((line, True))
        self._add_remaining_as_data(lines)

    def _is_group_label(self, label: str) -> bool:
        """Return whether `label` names a field or a value elsewhere on the sheet: "Total North", not "Total Wine"."""
        group = strip_total_keyword(label)
        heading_match = self.table.schema.classify(group)
        if (
            _has_total_suffix(label)
            or WHOLE_TABLE_PATTERN.search(group)
            or (heading_match and not heading_match.is_uncertain)
        ):
            return True
        cells = (
            cell
            for row in self.table.sheet.rows[:_MAX_SPARSE_ROW_CHECKS]
            for cell in row.cells
            if isinstance(cell, str)
        )
        return any(f" {group} " in f" {normalize_heading(cell)} " for cell in cells if cell != label)

    def classify_sparse_rows(self, lines: list[Line]) -> None:
        """Classify `lines` that have no label and few descriptive cells.

        Such a row may be another building of the location above, and round values often match by coincidence. A
        matching row is therefore a certain total only if it sums every row since the last total, or if most sparse rows
        also match.
        """
        sums = self.sums
        total_row_numbers = self._find_running_totals(lines) if lines else set()
        remaining_lines = [line for line in lines if _get_row_number(line) not in total_row_numbers]
        checked_lines = remaining_lines[:_MAX_SPARSE_ROW_CHECKS]
        matching_row_numbers = {_get_row_number(line) for line in checked_lines if sums.count_summed_rows(line, 2)}
        if (matching_row_numbers or total_row_numbers) and sum(
            bool(sums.count_summed_rows(line)) for line in checked_lines
        ) >= 0.7 * len(checked_lines):
            total_row_numbers |= {_get_row_number(line) for line in remaining_lines if sums.count_summed_rows(line)}
        for line in lines:
            if _get_row_number(line) in total_row_numbers:
                self.totals.append(TotalRow(line, is_reconciled=True))
            elif not line.detail_count and (
                not line.amounts or (self._is_last(line) and sums.is_near_grand_total(line))
            ):
                self.totals.append(TotalRow(line, is_reconciled=False))
            elif _get_row_number(line) in matching_row_numbers or not line.detail_count:
                self.uncertain_lines.append(
                    (line, _get_row_number(line) in matching_row_numbers or sums.is_near_grand_total(line))
                )
        self._add_remaining_as_data(lines)

    def _find_running_totals(self, sparse_lines: list[Line]) -> set[int]:
        """Return the row numbers of amount-only `sparse_lines` that sum all rows above, or all since the last total."""
        candidate_row_numbers = {
            _get_row_number(line) for line in sparse_lines if not line.detail_count and any(line.amounts.values())
        }
        running_total_numbers: set[int] = set()
        labelled_totals = [candidate.line for candidate in self.candidates if candidate.is_total]
        labelled_row_numbers = set(map(_get_row_number, labelled_totals))
        table_sums, section_sums = _ColumnAccumulator(), _ColumnAccumulator()
        for line in sorted([*self.sums.lines, *sparse_lines, *labelled_totals], key=_get_row_number):
            min_rows = 1 if running_total_numbers else 2
            if _get_row_number(line) in candidate_row_numbers and (
                section_sums.matches_line(line, min_rows) or table_sums.matches_line(line, min_rows)
            ):
                running_total_numbers.add(_get_row_number(line))
            if _get_row_number(line) in running_total_numbers or _get_row_number(line) in labelled_row_numbers:
                section_sums = _ColumnAccumulator()
            else:
                section_sums.add_line(line)
                table_sums.add_line(line)
        return running_total_numbers


class _ColumnAccumulator:
    def __init__(self) -> None:
        self.row_count = 0
        self.amounts: Counter[str] = Counter()

    def add_line(self, line: Line) -> None:
        self.row_count += 1
        self.amounts.update(line.amounts)

    def matches_line(self, line: Line, min_rows: int) -> bool:
        return self.row_count >= min_rows and all(
            is_within_rounding(amount, Decimal(self.amounts[key]), self.row_count, line.scale)
            for key, amount in line.amounts.items()
        )


def _has_total_suffix(label: str) -> bool:
    """Return whether `label` ends in "total", like a pivot table's "Ohio Total"."""
    return normalize_heading(label).endswith("total")


def _drop_prior_year_totals(table: Table, totals: list[TotalRow]) -> list[TotalRow]:
    """Return `totals` without prior-year comparatives, such as "2025 total" directly below "2026 total"."""
    current_totals: list[TotalRow] = []
    for total in totals:
        previous = (
            current_totals[-1]
            if current_totals and current_totals[-1].line.row.number + 1 == total.line.row.number
            else None
        )
        year = _extract_label_year(total.line)
        if (
            previous
            and previous.is_reconciled
            and not total.is_reconciled
            and year
            and year < (_extract_label_year(previous.line) or 9999)
        ):
            table.add_skipped_row("OTHER_FIGURE", total.line.row, _("A figure of another kind:"))
        else:
            current_totals.append(total)
    return current_totals


def _extract_label_year(line: Line) -> int:
    match = re.search(r"\b20\d\d\b", normalize_heading(str(line.row.list_filled_cells()[0][1])))
    return int(match[0]) if match else 0
