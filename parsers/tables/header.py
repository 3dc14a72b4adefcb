"""Detect the tables on a sheet, allowing for title rows, multi-row headers and vertically stacked tables."""

import hashlib
import re
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from common.currencies import MAJOR_CODE_PATTERN
from parsers.numbers import Placeholder, estimate_amount, parse_placeholder
from parsers.tables.cells import Cell, Row, Sheet, format_cell, format_column_letter, normalize_width
from parsers.tables.headings import HeadingMatch, Schema, build_heading_key
from parsers.tables.report import IGNORE, Options, build_unreadable_error
from parsers.tables.units import NO_UNIT, Unit, is_only_unit, parse_unit

MAX_ROWS_BEFORE_HEADER = 300
_NUMERIC_TEXT = re.compile(rf"[^\w]*(?:(?:{MAJOR_CODE_PATTERN}|[A-Z]{{1,2}}\$)\W*)?\d[\d\s.,:/%)-]*\w{{0,2}}\W?")
_YEAR = re.compile(r"(?:19|20)\d\d(?:[-/]\d{2,4})?年?")
_UNIT_LABEL = re.compile(r"\(.*\)|\[.*\]|sq\.? ?(?:ft|m)\.?|m2|%|y/n|平方米|年|(?:dd|mm|yy)[-/.dmy]+", re.IGNORECASE)


@dataclass(eq=False)
class Column:
    index: int
    heading: str = ""
    heading_match: HeadingMatch | None = None
    unit: Unit = NO_UNIT
    field: str = ""  # The mapped field; "" if the column is ignored
    is_user_mapped: bool = False  # The user specified `field`.
    key: str = ""  # Identifies a money column across sections: its field, with an index suffix after the first

    @property
    def letter(self) -> str:
        return format_column_letter(self.index)

    @property
    def title(self) -> str:
        return f"{self.letter} “{self.heading}”" if self.heading else self.letter


@dataclass(eq=False)
class Block:
    """A header and the rows below it."""

    header: list[Row]
    columns: list[Column]
    layout: str  # A hash of the headings, equal for all files that have them
    rows_above: list[Row] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    repeated_headers: list[Row] = field(default_factory=list)

    @property
    def fields(self) -> set[str]:
        return {column.field for column in self.columns if column.field}

    def list_examples(self, column: Column) -> list[str]:
        cells = (row.get_cell(column.index) for row in self.rows[:50])
        return [format_cell(cell)[:40] for cell in cells if cell is not None][:3]

    def index_columns_by_field(self) -> dict[str, Column]:
        return {column.field: column for column in reversed(self.columns) if column.field}

    def list_columns(self, *fields: str) -> list[Column]:
        return [column for column in self.columns if column.field in fields]


def _is_numeric_cell(cell: Cell) -> bool:
    if isinstance(cell, str) and cell.isdigit():
        return not _YEAR.fullmatch(cell) and cell != "000"
    if isinstance(cell, str):
        return (
            bool(_NUMERIC_TEXT.fullmatch(cell))
            and not _YEAR.fullmatch(cell)
            and not (is_only_unit(cell) and not estimate_amount(cell))
        )
    return cell is not None and not _YEAR.fullmatch(format_cell(cell))


def _is_text_row(row: Row) -> bool:
    return not any(map(_is_numeric_cell, row.cells))


def _list_labels(row: Row) -> list[str]:
    return [format_cell(cell) for cell in row.cells if cell is not None]


def _count_known_headings(row: Row, schema: Schema) -> int:
    """Return the number of cells in `row` that `schema` classifies as headings with certainty."""
    return sum(
        bool(heading_match and not heading_match.is_uncertain)
        for heading_match in map(schema.classify, _list_labels(row))
    )


def _is_unit_label(label: str) -> bool:
    return is_only_unit(label) or bool(_UNIT_LABEL.fullmatch(normalize_width(label)) or _YEAR.fullmatch(label))


def _is_group_header(upper: Row, lower: Row, sheet: Sheet) -> bool:
    """Return whether `upper` can name groups of the columns in `lower`, and is not a title or "Insured: Acme"."""
    if upper.number + 1 != lower.number or not _is_text_row(upper) or re.search("[:：]", upper.join_text()):
        return False
    upper_cells, lower_cells = upper.list_filled_cells(), lower.list_filled_cells()
    if len(upper_cells) > 1 or upper_cells[0][0] > lower_cells[0][0]:
        return True
    return any(
        merge.top == upper.number and merge.left < merge.right < lower_cells[-1][0] - 1 for merge in sheet.merges
    )


def _is_header_continuation(header: list[Row], lower: Row, sheet: Sheet, schema: Schema) -> bool:
    labels = _list_labels(lower)
    if (
        header[-1].number + 1 != lower.number
        or not _is_text_row(lower)
        or any(parse_placeholder(label) is Placeholder.PENDING for label in labels)
    ):
        return False
    unit_count = sum(map(_is_unit_label, labels))
    if unit_count == len(labels):
        return len(labels) > 1 or lower.list_filled_cells()[0][0] > header[0].list_filled_cells()[0][0]
    known_count = _count_known_headings(lower, schema) + unit_count
    return (
        bool(schema.money_fields or known_count == len(labels))
        and known_count >= max(2, len(labels) / 2)
        and _is_group_header(header[-1], lower, sheet)
    )


def _list_heading_levels(header: list[Row], sheet: Sheet) -> list[list[str]]:
    """Return each column's headings from top to bottom. A group heading extends over merged or empty adjacent cells."""
    width = max(row.list_filled_cells()[-1][0] for row in header) + 1
    levels: list[list[str]] = [[] for _column in range(width)]
    for depth, row in enumerate(header):
        labels = [format_cell(row.get_cell(index)) for index in range(width)]
        merges = [merge for merge in sheet.merges if merge.top == row.number]
        lower_rows = [
            lower_row
            for lower_row in header[depth + 1 :]
            if not all(map(_is_unit_label, _list_labels(lower_row))) or _YEAR.search(lower_row.join_text())
        ]
        for index in range(1, width if lower_rows else 0):
            if merges:
                extends_group = any(merge.left < index <= merge.right for merge in merges)
            else:
                extends_group = all(
                    any(lower_row.get_cell(column_index) is not None for lower_row in lower_rows)
                    for column_index in (index - 1, index)
                )
            if extends_group and not labels[index]:
                labels[index] = labels[index - 1]
        for index, label in enumerate(labels):
            if label and label not in levels[index]:
                levels[index].append(label)
    return levels


def _classify_heading_levels(levels: list[str], schema: Schema) -> HeadingMatch | None:
    if levels and (last_match := schema.classify(levels[-1])) and last_match.field == "area":
        return last_match
    names = [label for label in levels if not _is_unit_label(label)] or levels
    leaf_match = schema.classify(names[-1]) if names else None
    if len(names) < 2:
        return leaf_match
    combined_match = schema.classify(" ".join(names))
    if leaf_match is None or leaf_match.is_generic:
        return combined_match or leaf_match or schema.classify(names[0])
    if (
        leaf_match.field not in schema.money_fields
        and combined_match
        and combined_match.field in schema.money_fields
        and not combined_match.is_uncertain
    ):
        return combined_match  # One heading, wrapped over the rows: "Business / Personal / Property"
    if (
        leaf_match.field in schema.money_fields
        and combined_match
        and combined_match.field in (IGNORE, leaf_match.field)
    ):
        return combined_match._replace(is_uncertain=leaf_match.is_uncertain, summary=leaf_match.summary)
    return leaf_match


def _build_block(header: list[Row], sheet: Sheet, schema: Schema, options: Options) -> Block:
    columns = []
    for index, levels in enumerate(_list_heading_levels(header, sheet)):
        unit = Unit()
        for label in levels:
            unit = parse_unit(label).merge_defaults(unit)
        heading_match = _classify_heading_levels(levels, schema)
        column = Column(index, " / ".join(levels), heading_match, unit)
        column.field = heading_match.field if heading_match and heading_match.field != IGNORE else ""
        columns.append(column)
    layout = "|".join(f"{column.index}:{build_heading_key(column.heading)}" for column in columns if column.heading)
    block = Block(header, columns, hashlib.sha256(layout.encode()).hexdigest())
    for name, field_name in [*options.layouts.get(block.layout, {}).items(), *options.columns.items()]:
        if mapped_column := _find_column(columns, name):
            mapped_column.field, mapped_column.is_user_mapped = "" if field_name == IGNORE else field_name, True
    return block


def _find_column(columns: list[Column], name: str) -> Column | None:
    """Return the column whose letter or heading is `name`. A letter takes precedence unless it is outside the table."""
    by_heading = next((column for column in columns if column.heading.casefold() == name.casefold()), None)
    if not by_heading and re.fullmatch("[A-Z]{1,2}", name):
        while len(columns) < 702 and all(column.letter != name for column in columns):
            columns.append(Column(len(columns)))
    return next((column for column in columns if column.letter == name), by_heading)


def _find_header_range(position: int, min_start: int, sheet: Sheet, schema: Schema) -> tuple[int, int]:
    rows, start, end = sheet.rows, position, position + 1
    while (
        start > max(min_start, position - 2)
        and schema.money_fields
        and _is_group_header(rows[start - 1], rows[start], sheet)
    ):
        start -= 1
    while end < min(len(rows), position + 3) and _is_header_continuation(rows[start:end], rows[end], sheet, schema):
        end += 1
    return start, end


def _is_new_table_header(row: Row, previous: Row, current: Block, schema: Schema) -> bool:
    """Return whether `row` starts a table below `current`, which requires that it clearly consists of headings."""
    labels = _list_labels(row)
    is_after_break = previous.number + 1 < row.number or len(previous.list_filled_cells()) < len(labels)
    if not (is_after_break or len(set(labels) & set(_list_labels(current.header[-1]))) > 1) or any(
        map(parse_placeholder, labels)
    ):
        return False
    if not schema.money_fields:
        return schema.is_table({heading_match.field for heading_match in map(schema.classify, labels) if heading_match})
    has_money = any(
        heading_match and heading_match.field in schema.money_fields for heading_match in map(schema.classify, labels)
    )
    return has_money and _count_known_headings(row, schema) >= max(2, len(labels) / 2)


def find_blocks(sheet: Sheet, schema: Schema, options: Options) -> list[Block]:
    blocks: list[Block] = []
    rows, position, min_start = sheet.rows, 0, 0
    while position < len(rows) and (blocks or position < MAX_ROWS_BEFORE_HEADER or options.header_row):
        row, current = rows[position], blocks[-1] if blocks else None
        is_requested_header = row.number == options.header_row
        if current and any(row.cells == header_row.cells for header_row in current.header):
            current.repeated_headers.append(row)
        elif is_requested_header or (
            (current or not options.header_row)
            and row.number not in options.keep_rows
            and (
                _is_text_row(row)
                or (not current and sum(map(_is_numeric_cell, row.cells)) * 5 <= len(row.list_filled_cells()))
            )
            and (
                _is_new_table_header(row, rows[position - 1], current, schema)
                if current
                else len(row.list_filled_cells()) > 1
            )
        ):
            start, end = _find_header_range(
                position, position if current or is_requested_header else min_start, sheet, schema
            )
            block = _build_block(rows[start:end], sheet, schema, options)
            if current or is_requested_header or _is_header(block, schema, rows[end : end + 2]):
                block.rows_above = _extract_trailing_titles(current) if current else rows[:start]
                blocks.append(block)
                position = min_start = end
                continue
        elif current:
            current.rows.append(row)
        position += 1
    return blocks


def _is_header(block: Block, schema: Schema, next_rows: list[Row]) -> bool:
    """Return whether `block` has a real header, not a label and value such as "Currency | GBP"."""
    certain_fields = {
        column.field
        for column in block.columns
        if column.field and (column.is_user_mapped or (column.heading_match and not column.heading_match.is_uncertain))
    }
    if not schema.is_table(block.fields) or not certain_fields - {"currency"}:
        return not schema.money_fields and schema.is_table(block.fields) and bool(certain_fields)
    has_amounts = [
        any(_is_numeric_cell(row.get_cell(column.index)) for column in block.list_columns(*schema.money_fields))
        for row in next_rows
    ]
    return not schema.money_fields or schema.is_table(certain_fields) or (bool(has_amounts) and all(has_amounts[:2]))


def _extract_trailing_titles(block: Block) -> list[Row]:
    """Remove and return the trailing text rows of `block`, which are the titles of the next table."""
    start = len(block.rows)
    while start and (len(block.rows[start - 1].list_filled_cells()) == 1 or _is_text_row(block.rows[start - 1])):
        if len(block.rows[start - 1].list_filled_cells()) > 2:
            break
        start -= 1
    block.rows, titles = block.rows[:start], block.rows[start:]
    return titles


def find_fallback_header(sheet: Sheet, schema: Schema, options: Options) -> Block | None:
    """Return the block under the widest text row of `sheet`, for manual mapping when no table was detected."""
    rows = [row for row in sheet.rows[:MAX_ROWS_BEFORE_HEADER] if _is_text_row(row)]
    if not rows:
        return None
    header = max(rows, key=lambda row: len(row.list_filled_cells()))
    block = _build_block([header], sheet, schema, options)
    block.rows = [row for row in sheet.rows if row.number > header.number]
    return block


def validate_column_options(blocks: list[Block], schema: Schema, options: Options) -> None:
    for name, field_name in options.columns.items():
        if field_name != IGNORE and field_name not in schema.labels:
            message = _("“%(field)s” is not a field. Choose from: %(fields)s.")
            raise build_unreadable_error(message % {"field": field_name, "fields": ", ".join([*schema.labels, IGNORE])})
        if not any(_find_column(block.columns, name) for block in blocks):
            raise build_unreadable_error(
                _("There is no column “%(name)s”. Give its letter or its whole heading.") % {"name": name}
            )
