"""Detect rows that repeat or aggregate other rows' values without a total label."""

import re
from collections.abc import Iterator
from functools import lru_cache

from django.utils.translation import gettext as _

from common.han import HAN_ONE_TO_TEN
from parsers.tables.cells import normalize_width
from parsers.tables.range_sums import is_within_rounding, sum_line_totals
from parsers.tables.table import Line, Table
from parsers.tables.total_labels import find_total_label

_HAN_NUMBER = f"[{HAN_ONE_TO_TEN}]+"
# The levels of a Chinese outline, from the top: 一、 （一） 1、 （1）
_OUTLINE_LEVELS = (rf"{_HAN_NUMBER}[、.]?", rf"\({_HAN_NUMBER}\)", r"\d+[、.]?", r"\(\d+\)")
_NUMBERED_NAME = re.compile(rf"(?:{_HAN_NUMBER}|\d+)[、.]|\((?:{_HAN_NUMBER}|\d+)\)")


def drop_summary_rows(table: Table, lines: list[Line]) -> list[Line]:
    """Return `lines` without trailing summaries: the total split by state or coverage, or the largest rows repeated."""
    summary_lines = {
        line.row.number: line for line in (*_iter_breakdown_lines(table, lines), *_find_repeated_section(table, lines))
    }
    for line in summary_lines.values():
        table.add_skipped_row("SUMMARY", line.row, _("Part of a summary of the rows:"))
    return [line for line in lines if line.row.number not in summary_lines]


def _iter_breakdown_lines(table: Table, lines: list[Line]) -> Iterator[Line]:
    min_detail_count = max(table.typical_detail_count, 2)
    end = len(lines)
    while end and lines[end - 1].detail_count < min_detail_count and not lines[end - 1].has_address_or_loss_date():
        end -= 1
    if not end or len(lines) - end < 2:
        return
    grand_totals = [sum_line_totals(line for line in lines[:end] if not find_total_label(line, table.schema).text)]
    groups: list[list[Line]] = [[]]  # The first group is contiguous with the data, so it is data.
    for line in lines[end:]:
        if find_total_label(line, table.schema).text:
            grand_totals += [line.total] if line.total and not any(groups[1:]) else []
            groups.append([])
        elif line.is_after_break:
            groups.append([line])
        else:
            groups[-1].append(line)
    for group in groups[1:]:
        has_labels = all(
            len(line.row.list_filled_cells()) > len(line.amounts) and not table.is_forced_data(line) for line in group
        )
        total = sum_line_totals(group)
        if (
            has_labels
            and len(group) > 1
            and any(is_within_rounding(grand_total, total, len(group), group[0].scale) for grand_total in grand_totals)
        ):
            yield from group


def _find_repeated_section(table: Table, lines: list[Line]) -> list[Line]:
    """Return the last section of `lines` if it follows a total and contains only exact copies of earlier rows."""
    start = next((index for index in reversed(range(len(lines))) if lines[index].is_after_break), 0)
    if not start or not find_total_label(lines[start - 1], table.schema).is_certain:
        return []
    section = [line for line in lines[start:] if not find_total_label(line, table.schema).is_certain]
    earlier_rows = {tuple(line.row.cells) for line in lines[:start]}
    is_repeated = all(
        line.has_address_or_loss_date() and tuple(line.row.cells) in earlier_rows and not table.is_forced_data(line)
        for line in section
    )
    return lines[start:] if section and is_repeated else []


def drop_parent_rows(table: Table, lines: list[Line]) -> list[Line]:
    """Return `lines` without outline rows that sum their children: 1 above 1.1 and 1.2, or 一 above 1, 2 and 3."""
    outline_numbers = list(map(_get_outline_number, lines))
    if all(number.isdigit() or not number for number in outline_numbers):
        return lines
    data_lines = []
    for index, line in enumerate(lines):
        children = [lines[child_index] for child_index in _find_child_indices(outline_numbers, index)]
        has_enough_children = len(children) > (0 if _get_outline_level(outline_numbers[index]) < 2 else 1)
        if (
            has_enough_children
            and line.total
            and is_within_rounding(line.total, sum_line_totals(children), len(children), line.scale)
        ):
            table.add_skipped_row("TOTAL", line.row, _("A total that agrees with the rows:"))
        else:
            data_lines.append(line)
    return data_lines


def _get_outline_number(line: Line) -> str:
    if "number" in line.columns:
        return normalize_width(line.get_text("number"))
    match = _NUMBERED_NAME.match(normalize_width(line.get_text("name") or line.get_text("coverage")))
    return match[0] if match else ""


def _find_child_indices(outline_numbers: list[str], parent_index: int) -> list[int]:
    """Return the indices of the rows one outline level below `parent_index`."""
    children: list[int] = []
    for index in range(parent_index + 1, len(outline_numbers)):
        if not is_outline_descendant(outline_numbers[index], outline_numbers[parent_index]):
            break
        if not children or not is_outline_descendant(outline_numbers[index], outline_numbers[children[-1]]):
            children.append(index)
    return children


@lru_cache(maxsize=256)
def _get_outline_level(number: str) -> int:
    return next(
        (level for level, pattern in enumerate(_OUTLINE_LEVELS) if re.fullmatch(pattern, number)), len(_OUTLINE_LEVELS)
    )


def is_outline_descendant(number: str, parent: str) -> bool:
    if _get_outline_level(parent) < _get_outline_level(number) < len(_OUTLINE_LEVELS):
        return True
    parent = parent.rstrip(".")
    return (
        bool(parent) and number.startswith(parent) and bool(re.fullmatch(r"[-.][\w.]+|[A-Za-z]", number[len(parent) :]))
    )
