"""The entry point of table parsing: select a sheet and parse its table."""

import re

from django.utils.translation import gettext as _

from parsers.numbers import estimate_magnitude
from parsers.tables.cells import Row, Sheet
from parsers.tables.columns import MoneyColumnResolver, deduplicate_columns
from parsers.tables.header import Block, find_blocks, find_fallback_header, validate_column_options
from parsers.tables.headings import Schema
from parsers.tables.layout_rows import remove_layout_rows
from parsers.tables.line_parsing import parse_lines
from parsers.tables.reconcile import check_declared_totals, check_total_rows
from parsers.tables.report import Finding, Options, Report, UnreadableFile, build_unreadable_error
from parsers.tables.sheet_metadata import SheetMetadata, extract_sheet_metadata
from parsers.tables.sheet_selection import NON_DATA_SHEET_NAME, report_other_sheet, report_other_table, select_table
from parsers.tables.table import Line, Table
from parsers.tables.total_row_classification import extract_total_rows
from parsers.tables.unit_resolution import fill_missing_currencies

MAX_COVER_ROWS = 80


def read_table(sheets: list[Sheet], schema: Schema, options: Options, default_currency: str = "") -> Table:
    sheet_names = [sheet.name for sheet in sheets]
    blocks_by_sheet = {sheet.name: find_blocks(sheet, schema, options) for sheet in sheets}
    cover_sheets = [
        sheet
        for sheet in sheets
        if not blocks_by_sheet[sheet.name] and not sheet.hidden and len(sheet.rows) <= MAX_COVER_ROWS
    ]
    requested_sheets = _find_sheets_by_name(sheets, options.sheet) if options.sheet else sheets
    candidates = [sheet for sheet in requested_sheets if blocks_by_sheet[sheet.name]]
    for predicate in (
        lambda sheet: any(block.rows for block in blocks_by_sheet[sheet.name]),
        lambda sheet: not sheet.hidden,
        lambda sheet: not NON_DATA_SHEET_NAME.search(sheet.name),
    ):
        candidates = list(filter(predicate, candidates)) or candidates
    if not candidates:
        raise _build_no_table_error(requested_sheets, sheet_names, schema, options)
    tables = []
    for sheet in candidates:
        table = Table(
            sheet,
            schema,
            options,
            blocks_by_sheet[sheet.name],
            Report(sheet.name, sheet.is_transposed),
            sheet_names=sheet_names,
        )
        try:
            _parse_table(table, cover_sheets, default_currency)
        except UnreadableFile as error:
            if len(candidates) > 1:
                error.message += " " + _("If another sheet is the one to read, name it (--sheet).")
            error.table = table
            raise
        tables.append(table)
    table = select_table([table for table in tables if table.lines] or tables[:1])
    for sheet in sheets:
        if sheet is not table.sheet and any(block.rows for block in blocks_by_sheet[sheet.name]):
            report_other_sheet(
                table,
                sheet,
                blocks_by_sheet[sheet.name],
                next((other for other in tables if other.sheet is sheet), None),
            )
    table.report.skipped.sort(key=lambda finding: int(re.sub(r"\D", "", finding.cell)))
    return table


def _find_sheets_by_name(sheets: list[Sheet], name: str) -> list[Sheet]:
    matches = [sheet for sheet in sheets if sheet.delimited or sheet.name.strip().casefold() == name.strip().casefold()]
    if not matches and name.isdecimal() and 0 < int(name[:6]) <= len(sheets):
        matches = [sheets[int(name[:6]) - 1]]
    if not matches:
        message = _("There is no sheet “%(name)s”. The sheets are: %(names)s.")
        raise build_unreadable_error(message % {"name": name, "names": ", ".join(sheet.name for sheet in sheets)})
    return matches


def _build_no_table_error(
    sheets: list[Sheet], sheet_names: list[str], schema: Schema, options: Options
) -> UnreadableFile:
    sheet = max(sheets, key=lambda sheet: sheet.cell_count, default=Sheet(""))
    block = find_fallback_header(sheet, schema, options)
    message = _(
        "No table was found in sheet “%(sheet)s”. It needs %(needs)s. The likeliest headings are: %(headings)s. "
        "Name the row of headings (--header-row) and what the columns hold (--column LETTER=FIELD)."
    ) % {
        "sheet": sheet.name,
        "needs": schema.required_columns,
        "headings": block.header[0].join_text()[:300] if block else "—",
    }
    error = build_unreadable_error(message, "IMPORT_NO_TABLE")
    error.table = Table(sheet, schema, options, [block] if block else [], Report(sheet.name), sheet_names=sheet_names)
    return error


def _parse_table(table: Table, cover_sheets: list[Sheet], default_currency: str) -> None:
    schema, options, all_blocks = table.schema, table.options, table.blocks
    validate_column_options(all_blocks, schema, options)
    main_block = max(
        all_blocks,
        key=lambda block: (bool(block.rows), schema.is_table(block.fields), len(block.fields), len(block.rows)),
    )
    table.blocks = [block for block in all_blocks if block is main_block or _is_same_table(block, main_block, schema)]
    table.metadata = extract_sheet_metadata(_list_rows_above(table.blocks[0], all_blocks), table.sheet.name, schema)
    for block in table.blocks:
        remove_layout_rows(table, block)
    if not schema.money_fields:
        _parse_non_money_table(table)
    else:
        _parse_money_table(table, cover_sheets, default_currency)
    for block in all_blocks:
        if block not in table.blocks:
            report_other_table(table, block)
    _report_rows_above_header(table)
    _fill_merged_cells(table)


def _list_rows_above(first_block: Block, blocks: list[Block]) -> list[Row]:
    """Return the rows above `first_block`, including earlier `blocks`, because a title area may resemble a table."""
    rows: list[Row] = []
    for block in blocks[: blocks.index(first_block)]:
        rows += [*block.rows_above, *(block.header if len(block.rows) < 2 else ()), *block.rows[:MAX_COVER_ROWS]]
    return [*rows, *first_block.rows_above, *first_block.header[:-1]]


def _is_same_table(block: Block, main_block: Block, schema: Schema) -> bool:
    """Return whether `block` is another section of the table in `main_block`, and not a summary of it."""
    shared_fields = block.fields & main_block.fields
    has_same_record_type = bool(shared_fields & set(schema.identity_fields)) or block.fields == main_block.fields
    return schema.is_table(block.fields) and has_same_record_type and len(shared_fields) >= 0.7 * len(main_block.fields)


def _require_fields(table: Table) -> None:
    if not table.schema.is_table(table.fields):
        header = table.blocks[0].header[-1]
        problem = _("the table needs %(needs)s. Say what the columns hold (--column LETTER=FIELD).")
        raise table.report.build_cell_error(
            header.number,
            header.list_filled_cells()[0][0],
            header.join_text(),
            problem % {"needs": table.schema.required_columns},
        )


def _parse_non_money_table(table: Table) -> None:
    _require_fields(table)
    for block in table.blocks:
        deduplicate_columns(block, table.schema)
        columns_by_field = block.index_columns_by_field()
        for row in block.rows:
            filled_cells = row.list_filled_cells()
            is_remark = (
                len(filled_cells) == 1 and len(block.columns) > 1 and re.search(r"[:：]| .* |^`|.{25}", row.join_text())
            )
            if is_remark or re.fullmatch(
                r"(?:grand |sub-?)?totals?:?|[合小总] ?计", str(filled_cells[0][1]), re.IGNORECASE
            ):
                table.add_skipped_row("TEXT", row, _("A heading or remark:"))
            else:
                table.lines.append(Line(row, block, columns_by_field))


def _parse_money_table(table: Table, cover_sheets: list[Sheet], default_currency: str) -> None:
    cover_metadata = SheetMetadata()
    for sheet in cover_sheets:
        metadata = extract_sheet_metadata(sheet.rows, sheet.name, table.schema)
        cover_metadata.unit = cover_metadata.unit.merge_defaults(metadata.unit)
        cover_metadata.declared_totals += [] if NON_DATA_SHEET_NAME.search(sheet.name) else metadata.declared_totals
        table.metadata.fill_dates(metadata)
        if metadata.unit.scale and metadata.unit.scale != 1 and not (table.metadata.unit.scale or table.options.unit):
            message = _(
                "The unit stated on this sheet is applied to the table. If that is wrong, name the unit (--unit 1)."
            )
            table.report.issues.append(Finding("UNIT_FROM_OTHER_SHEET", sheet.name, "A1", message))
    table.metadata.unit = table.metadata.unit.merge_defaults(cover_metadata.unit)
    for block in table.blocks:
        MoneyColumnResolver(block, table.schema, table.metadata.unit, table.report).resolve_columns()
    _require_fields(table)
    totals = extract_total_rows(table, parse_lines(table, default_currency))
    for line in table.lines:
        if line.error:
            raise line.error
    if table.lines:
        fill_missing_currencies(table, default_currency)
    check_total_rows(table, totals)
    check_declared_totals(table, table.metadata.declared_totals + cover_metadata.declared_totals)
    if hidden_lines := [line for line in table.lines if line.row.number in table.sheet.hidden_rows]:
        message = _("Hidden rows are counted: %(rows)s. If they are not to be, leave them out (--skip-rows).")
        table.add_issue(
            "HIDDEN_ROWS",
            hidden_lines[0],
            "",
            message % {"rows": ", ".join(str(line.row.number) for line in hidden_lines[:30])},
        )
    if table.sheet.has_pictures:
        table.report.add_note(
            _("The sheet holds a picture or chart, which is not read. Check that it lists nothing more.")
        )


def _fill_merged_cells(table: Table) -> None:
    """Copy each vertically merged description to all of its rows. A merged amount or area counts once."""
    merges = [merge for merge in table.sheet.merges if merge.top < merge.bottom]
    lines = {line.row.number: line for line in table.lines} if merges else {}
    for merge in merges:
        top_line = lines.get(merge.top)
        if top_line and not any(
            column.index == merge.left for column in top_line.block.list_columns(*table.schema.money_fields, "area")
        ):
            for row_number in range(merge.top + 1, min(merge.bottom, table.lines[-1].row.number) + 1):
                if line := lines.get(row_number):
                    line.row.cells.extend([None] * (merge.left + 1 - len(line.row.cells)))
                    line.row.cells[merge.left] = top_line.row.get_cell(merge.left)


def _report_rows_above_header(table: Table) -> None:
    """Report rows with amounts above the header, which would otherwise be dropped silently."""
    parsed_row_numbers = {declared_total.row for declared_total in table.metadata.declared_totals}
    for block in table.blocks:
        for row in block.rows_above:
            has_unparsed_amount = row.number not in parsed_row_numbers and any(
                estimate_magnitude(cell) >= 10_000 for cell in row.cells
            )
            if block is not table.blocks[0] or (has_unparsed_amount and len(row.list_filled_cells()) > 2):
                table.add_skipped_row("TEXT", row, _("Above the headings:"))
            has_money_value = any(
                estimate_magnitude(row.get_cell(column.index))
                for column in block.list_columns(*table.schema.money_fields)
            )
            if (
                has_unparsed_amount
                and (has_money_value or not table.schema.money_fields)
                and len(row.list_filled_cells()) > max(3, len(block.columns) / 2)
            ):
                message = _("This row is above the headings and is not counted. If it is data, move it below them.")
                table.report.add_issue("ROW_ABOVE_HEADER", row.number, row.list_filled_cells()[0][0], message, gap=True)
