"""Select the table to import from a file that has several, and report the others."""

import re
from decimal import Decimal

from django.utils.translation import gettext as _

from parsers.numbers import estimate_amount
from parsers.tables.cells import Sheet
from parsers.tables.header import Block
from parsers.tables.report import Finding, build_unreadable_error
from parsers.tables.table import Table

NON_DATA_SHEET_NAME = re.compile(
    r"instruction|example|sample|read ?me|guid(?:e|ance)|help|legend|lookup|prior|previous|expiring|last year|"
    r"\bold\b|说明|示例|样例|上年|去年",
    re.IGNORECASE,
)


def _is_summary_of(block: Block, table: Table) -> bool:
    totals = set(table.sum_by_currency().values())
    for column in block.list_columns(*table.schema.money_fields):
        amounts = [
            (estimate_amount(row.get_cell(column.index)) or Decimal(0)) * table.lines[0].scale for row in block.rows
        ]
        if totals & {sum(amounts), *amounts}:
            return True
    return False


def report_other_table(table: Table, block: Block) -> None:
    for row in (*block.header, *block.rows):
        table.add_skipped_row("OTHER_TABLE", row, _("Part of another table:"))
    if block.rows and table.lines and not _is_summary_of(block, table):
        message = _("Another table starts here and is not counted. If it belongs, give it the main table's headings.")
        is_gap = bool(table.schema.money_fields and block.fields & set(table.schema.identity_fields))
        table.report.add_issue(
            "OTHER_TABLE", block.header[0].number, block.header[0].list_filled_cells()[0][0], message, gap=is_gap
        )


def _get_row_identifiers(table: Table) -> set[str]:
    names = [name for name in table.schema.identity_fields if name in table.fields][:1]
    return {line.get_text(name).casefold() for line in table.lines for name in names}


def select_table(tables: list[Table]) -> Table:
    """Return the one of `tables` that is complete and reconciles, or raise `UnreadableFile`.

    Sheets are never combined.
    """
    if len(tables) == 1:
        return tables[0]
    max_field_count = max(len(table.fields) for table in tables)
    complete_tables = [table for table in tables if len(table.fields) > 0.6 * max_field_count]
    valid_tables = [
        table
        for table in complete_tables
        if not table.report.gaps and all(line.total is not None for line in table.lines)
    ]
    for table in sorted(valid_tables, key=lambda table: (-len(table.fields), -len(table.lines))):
        others = [other for other in tables if other is not table]
        if all(_is_superseded_by(other, table, other in valid_tables) for other in others):
            return table
    sheet_descriptions = "; ".join(
        _("“%(sheet)s” (%(rows)s rows)") % {"sheet": table.sheet.name, "rows": len(table.lines)} for table in tables
    )
    error = build_unreadable_error(
        _("More than one sheet may be the one: %(sheets)s. Sheets are never added up. Name one (--sheet).")
        % {"sheets": sheet_descriptions},
        "IMPORT_SHEET_NEEDED",
    )
    error.table = tables[0]
    raise error


def _is_superseded_by(other: Table, table: Table, is_other_valid: bool) -> bool:
    if table.schema.money_fields and (
        other.sum_by_currency() == table.sum_by_currency()
        or any(_is_summary_of(block, table) for block in other.blocks)
    ):
        return (
            len(other.fields) < len(table.fields)
            or _get_row_identifiers(other) == _get_row_identifiers(table)
            or not is_other_valid
        )
    if other.declared_total and {other.declared_total[1]: other.declared_total[0]} == table.sum_by_currency():
        return True
    return table.reconciled and not (is_other_valid and other.reconciled)


def report_other_sheet(table: Table, sheet: Sheet, blocks: list[Block], other: Table | None) -> None:
    cell_reference = f"A{blocks[0].header[0].number}"
    is_summary = bool(table.lines) and any(_is_summary_of(block, table) for block in blocks)
    message = _("Sheet “%(sheet)s” also holds a table, which is not counted.") % {"sheet": sheet.name}
    if is_summary or table.options.sheet or NON_DATA_SHEET_NAME.search(sheet.name):
        table.report.add_note(message)
    else:
        adds_rows = bool(
            other
            and other.lines
            and _get_row_identifiers(other)
            and not _get_row_identifiers(other) & _get_row_identifiers(table)
        )
        table.report.issues.append(Finding("OTHER_SHEET", sheet.name, cell_reference, message, gap=adds_rows))
