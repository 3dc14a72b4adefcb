"""Resolve ambiguous column mappings from the cell values and the sums between columns."""

import re
from collections import Counter, defaultdict
from datetime import date
from itertools import combinations

from django.utils.translation import gettext as _

from common.errors import TooLarge
from parsers.numbers import estimate_amount
from parsers.tables.column_sample import ColumnSample
from parsers.tables.header import Block, Column
from parsers.tables.headings import HeadingMatch, Schema
from parsers.tables.report import IGNORE, Report
from parsers.tables.units import Unit, is_only_unit, parse_unit

MAX_MONEY_COLUMNS = 100
_TEXT_FIELDS = (
    "name",
    "address",
    "occupancy",
    "construction",
    "protection",
    "sprinklered",
    "coverage",
    "notes",
    "cause",
)


def deduplicate_columns(block: Block, schema: Schema) -> None:
    """Keep one column of `block` per descriptive field, preferring user-mapped, non-empty, then best-ranked columns."""

    def get_sort_key(column: Column) -> tuple[bool, bool, int]:
        is_empty = all(row.get_cell(column.index) is None for row in block.rows)
        return not column.is_user_mapped, is_empty, column.heading_match.rank if column.heading_match else 0

    for name in block.fields - {*schema.money_fields, *schema.repeatable_fields}:
        if len(candidates := block.list_columns(name)) > 1:
            for column in sorted(candidates, key=get_sort_key)[1:]:
                # Next to "Loc no", a "Location" column holds location names.
                has_text = name == "number" and any(
                    re.search(r"[^\W\d]{3}", text) for text in block.list_examples(column)
                )
                column.field = "name" if has_text and "name" not in block.fields else ""


def _get_heading_match(column: Column) -> HeadingMatch:
    return column.heading_match or HeadingMatch(column.field)


def _get_component_field(column: Column) -> str:
    return _get_heading_match(column).component_field or _get_heading_match(column).field or "other"


def _extract_heading_year(column: Column) -> int:
    return max(map(int, re.findall(r"(?<!\d)(?:19|20)\d\d(?!\d)", column.heading)), default=0)


class MoneyColumnResolver:
    def __init__(self, block: Block, schema: Schema, unit: Unit, report: Report) -> None:
        self.block, self.schema, self.unit, self.report = block, schema, unit, report
        self._add_headerless_columns()
        self.sample = ColumnSample(block, unit)
        # If all amounts are small, magnitude cannot distinguish money from a count.
        self.has_only_small_amounts = all(
            number < 10_000 for column in self._list_inferred_columns() for number in self.sample.list_numbers(column)
        )
        self.excluded_columns: list[Column] = []

    def resolve_columns(self) -> None:
        for column in self.block.columns:
            if column.field in _TEXT_FIELDS and not column.is_user_mapped and self.sample.is_clearly_money(column):
                column.field, column.heading_match = "", None
        for column in self._list_inferred_columns():
            if not self._is_money_column(column):
                fallback_field = _get_heading_match(column).fallback_field
                has_text = any(isinstance(cell, str) and len(cell) > 3 for cell in self.sample.list_cells(column))
                fallback_field = "name" if has_text and fallback_field == "building_number" else fallback_field
                column.field = "" if fallback_field in {IGNORE, *self.block.fields} else fallback_field
        if len(self.block.list_columns(*self.schema.money_fields)) > MAX_MONEY_COLUMNS:
            raise TooLarge(
                "IMPORT_TOO_LARGE",
                _("The table has more than %(limit)s columns of money.") % {"limit": MAX_MONEY_COLUMNS},
            )
        deduplicate_columns(self.block, self.schema)
        self._map_unit_columns()
        self._exclude_converted_columns()
        self._exclude_alternative_columns()
        self._drop_subtotals()
        is_reconciled = self._reconcile_with_total_column()
        self._report_columns(is_reconciled)
        field_counts: Counter[str] = Counter()
        for column in self.block.list_columns(*self.schema.money_fields):
            column.key = f"{column.field}:{field_counts[column.field]}" if field_counts[column.field] else column.field
            field_counts[column.field] += 1

    def _map_unit_columns(self) -> None:
        """Map columns that contain only currencies or units, such as 万元, regardless of their headings."""
        for column in self.block.columns:
            texts = {str(cell) for cell in self.sample.list_cells(column)}
            if (
                not column.field
                and not column.is_user_mapped
                and texts
                and all(is_only_unit(text) and estimate_amount(text) is None for text in texts)
            ):
                name = "unit" if any(parse_unit(text).scale for text in texts) else "currency"
                column.field = "" if name in self.block.fields else name

    def _add_headerless_columns(self) -> None:
        width = len(self.block.columns)
        extra_indices = {
            index
            for row in self.block.rows
            if len(row.cells) > width
            for index, _cell in row.list_filled_cells()
            if index >= width
        }
        self.block.columns += [Column(index) for index in sorted(extra_indices)]

    def _list_inferred_columns(self) -> list[Column]:
        return [column for column in self.block.list_columns(*self.schema.money_fields) if not column.is_user_mapped]

    def _is_money_column(self, column: Column) -> bool:
        cells, numbers, heading_match = (
            self.sample.list_cells(column),
            self.sample.list_numbers(column),
            _get_heading_match(column),
        )
        if (heading_match.is_uncertain or heading_match.fallback_field) and any(
            number >= 10_000 and not number % 1000 for number in numbers
        ):
            return True  # Even if most other cells are text such as "by landlord"
        if (
            heading_match.is_uncertain
            and (self.schema.allows_small_components or self.has_only_small_amounts)
            and heading_match.field in self.schema.component_fields
        ):
            return any(numbers) and len(numbers) * 2 >= len(cells)
        if heading_match.is_uncertain:
            return self.sample.is_likely_money(column)
        if not heading_match.fallback_field or not cells:
            return (
                bool(numbers)
                or not cells
                or any(re.search(r"\d", str(cell)) for cell in cells)
                or not heading_match.rank
            )
        # Under a plain "Building" or "Pools" heading, small integers are identifiers or counts.
        has_small_integers = any(numbers) and all(number == int(number) and 0 <= number < 100 for number in numbers)
        is_numbering = heading_match.fallback_field != IGNORE and min(numbers, default=0) == 1
        is_count = has_small_integers and (
            is_numbering or not (column.unit or self.unit.scale or self.has_only_small_amounts)
        )
        return len(numbers) * 2 >= len(cells) and not is_count

    def _exclude_column(self, column: Column) -> None:
        column.field = ""
        self.excluded_columns.append(column)

    def _exclude_converted_columns(self) -> None:
        """Exclude columns that repeat original-currency values in another currency."""
        columns = [column for column in self._list_inferred_columns() if self.sample.list_cells(column)]
        if not columns or len({column.unit.currency for column in columns}) < 2:
            return
        original_columns = [column for column in columns if not column.unit.currency]
        reference_column = original_columns[0] if original_columns else columns[0]
        if not reference_column.unit.currency and "currency" not in self.block.fields:
            return
        for column in columns:
            counterparts = [
                other
                for other in columns
                if other.unit.currency == reference_column.unit.currency and self._is_same_kind(other, column)
            ]
            if not counterparts and column.field == self.schema.total_field:
                counterparts = [reference_column]
            is_converted = column.unit.currency not in ("", reference_column.unit.currency)
            if is_converted and any(self.sample.has_overlap(column, counterpart) for counterpart in counterparts):
                self._exclude_column(column)

    def _is_same_kind(self, first: Column, second: Column) -> bool:
        return first.field == second.field and _get_heading_match(first).subject == _get_heading_match(second).subject

    def _exclude_alternative_columns(self) -> None:
        """Keep one of each set of alternatives: prior and current year, value and limit, or cost and book value."""
        current_year = date.today().year
        latest_year = max(
            (
                _extract_heading_year(column)
                for column in self._list_inferred_columns()
                if self.sample.list_cells(column)
            ),
            default=0,
        )
        columns_by_kind: dict[tuple[str, str], list[Column]] = defaultdict(list)
        for column in self.block.list_columns(*self.schema.money_fields):
            columns_by_kind[
                column.field, "" if column.field == self.schema.total_field else _get_heading_match(column).subject
            ].append(column)

        def get_sort_key(column: Column) -> tuple[bool, bool, int, int]:
            year = _extract_heading_year(column) or (current_year if latest_year < current_year else latest_year - 1)
            return (
                not column.is_user_mapped,
                not any(self.sample.list_numbers(column)),
                -year,
                _get_heading_match(column).rank,
            )

        for (name, _subject), candidates in columns_by_kind.items():
            best, *others = sorted(candidates, key=get_sort_key)
            if name == self.schema.total_field and not best.is_user_mapped:  # "Total" may sum only some components.
                tied_columns = [column for column in candidates if get_sort_key(column)[:3] == get_sort_key(best)[:3]]
                components = self.block.list_columns(*self.schema.component_fields)
                best = next((column for column in tied_columns if self.sample.is_sum_of(column, components)), best)
                others = [column for column in candidates if column is not best]
            for column in others:
                if column.is_user_mapped or (
                    column.unit.currency != best.unit.currency and not self.sample.has_overlap(column, best)
                ):
                    continue
                if (
                    get_sort_key(column) == get_sort_key(best)
                    and self.sample.has_overlap(column, best)
                    and not self.sample.is_sum_of(column, [best], 1)
                ):
                    self._resolve_tie(best, column)
                elif get_sort_key(column) != get_sort_key(best) or self.sample.has_overlap(column, best):
                    self._exclude_column(column)
        for column in self._list_inferred_columns():
            if 0 < _extract_heading_year(column) < latest_year:
                self._exclude_column(column)

    def _resolve_tie(self, first: Column, second: Column) -> None:
        """Exclude one of two equivalent columns, or raise, unless a total column can show whether both count."""
        if first.field == self.schema.total_field and self.block.list_columns(*self.schema.component_fields):
            self._exclude_column(min(second, first, key=lambda column: sum(self.sample.list_numbers(column))))
        elif first.field not in (self.schema.total_field, *self.schema.component_fields) and self.block.list_columns(
            *self.schema.component_fields
        ):
            self._exclude_column(first)  # Of a claim's initial and revised estimates, keep the later.
        elif first.field == self.schema.total_field or not self.block.list_columns(self.schema.total_field):
            problem = _(
                "column %(other)s seems to hold the same thing with other figures. Leave one out (--column "
                "%(letter)s=ignore), "
                "or name both to add them up (--column %(letter)s=%(field)s --column %(first)s=%(field)s)."
            ) % {"other": first.title, "letter": second.letter, "first": first.letter, "field": first.field}
            raise self.report.build_cell_error(self.block.header[-1].number, second.index, second.heading, problem)

    def _drop_subtotals(self) -> None:
        """Avoid double counting between a subtotal column, such as "Total paid", and the columns that it sums."""
        for column in self._list_inferred_columns():
            if column.field not in self.schema.component_fields:
                continue
            components = self.block.list_columns(*self.schema.component_fields)
            siblings = [other for other in components if other is not column and other.field == column.field]
            filled_siblings = [other for other in siblings if any(self.sample.list_scaled_amounts(other))]
            index = components.index(column)
            adjacent_groups = [components[start:index] for start in range(index - 1)] + [
                components[index + 1 : end] for end in range(index + 3, len(components) + 1)
            ]
            heading_match = _get_heading_match(column)
            if (
                heading_match.summary
                and siblings
                and not heading_match.subject
                and any(self.sample.list_numbers(column))
            ):
                for other in siblings:
                    if not other.is_user_mapped:
                        self._exclude_column(other)
            elif (
                heading_match.summary
                and any(self.sample.is_sum_of(column, group) for group in [siblings, *adjacent_groups])
            ) or (len(filled_siblings) > 1 and self._is_implicit_subtotal(column, filled_siblings)):
                self._exclude_column(column)

    def _is_implicit_subtotal(self, column: Column, others: list[Column]) -> bool:
        """Return whether `column` sums `others` in enough rows to exclude coincidence, and no total includes it."""
        components = self.block.list_columns(*self.schema.component_fields)
        if any(
            self.sample.is_sum_of(total_column, components)
            for total_column in self.block.list_columns(self.schema.total_field)
        ):
            return False
        has_enough_samples = len(self.sample.rows) > 2 or len(set(self.sample.list_numbers(others[0]))) > 1
        return has_enough_samples and self.sample.is_sum_of(column, others, 1)

    def _list_unmapped_money_columns(self) -> list[Column]:
        unmapped = (
            column
            for column in self.block.columns
            if not column.field and not column.is_user_mapped and column not in self.excluded_columns
        )
        return [
            column
            for column in unmapped
            if (not column.heading_match or column.heading_match.field in self.schema.money_fields)
            and self.sample.is_likely_money(column)
        ]

    def _reconcile_with_total_column(self) -> bool:
        """Adjust the component columns to match the total column, and return whether they sum to it."""
        total_columns, components = (
            self.block.list_columns(self.schema.total_field),
            self.block.list_columns(*self.schema.component_fields),
        )
        if not total_columns and len(components) > 1:
            total_columns = [
                column for column in self._list_unmapped_money_columns() if self.sample.is_sum_of(column, components, 1)
            ][:1]
            for column in total_columns:
                column.field = self.schema.total_field
        if len(total_columns) != 1 or not any(self.sample.list_scaled_amounts(total_columns[0])):
            return False
        total_column = total_columns[0]
        if self.sample.is_sum_of(total_column, components):
            return True
        for column in components:
            other_components = [other for other in components if other is not column]
            may_be_duplicate = _get_heading_match(column).summary or any(
                self._is_same_kind(column, other) for other in other_components
            )
            if may_be_duplicate and not column.is_user_mapped and self.sample.is_sum_of(total_column, other_components):
                self._exclude_column(column)
                return True
        unmapped = self._list_unmapped_money_columns()
        candidates = [
            column
            for column in self.block.columns
            if not column.field
            and not column.is_user_mapped
            and (column.heading_match or column in unmapped)
            and _get_component_field(column) in self.schema.component_fields
            and any(self.sample.list_scaled_amounts(column))
        ][:8]
        for extra_columns in (
            group for size in range(1, len(candidates) + 1) for group in combinations(candidates, size)
        ):
            if self.sample.is_sum_of(total_column, [*components, *extra_columns]):
                for column in extra_columns:
                    column.field = _get_component_field(column)
                    message = _("Column %(column)s is counted, because the total column includes it.")
                    self.report.add_note(message % {"column": column.title})
                return True
        self._reclassify_total_column(total_column, components)
        return False

    def _reclassify_total_column(self, total_column: Column, components: list[Column]) -> None:
        """Remap or exclude a `total_column` that is not the sum of `components`.

        For example, "Replacement cost" next to contents, with no building column, is the building value.
        """
        heading_match = _get_heading_match(total_column)
        is_component_unmapped = heading_match.component_field and heading_match.component_field not in self.block.fields
        if (
            is_component_unmapped
            and not total_column.is_user_mapped
            and any(self.sample.has_overlap(total_column, component) for component in components)
        ):
            total_column.field, total_column.heading_match = (
                heading_match.component_field,
                heading_match._replace(is_uncertain=True),
            )
        elif (
            heading_match.component_field in self.block.fields
            and heading_match.is_secondary
            and not total_column.is_user_mapped
        ):
            self._exclude_column(total_column)  # "Market value" next to the building's insured value

    def _report_columns(self, is_reconciled: bool) -> None:
        header_row_number = self.block.header[-1].number
        for column in self._list_unmapped_money_columns():
            message = _(
                "Column %(column)s holds what may be money, and is not counted. Map it (--column %(letter)s=FIELD), "
                "or confirm that it is to be left out (--column %(letter)s=ignore)."
            ) % {"column": column.title, "letter": column.letter}
            self.report.add_issue("UNMAPPED_MONEY", header_row_number, column.index, message, gap=not is_reconciled)
        for column in self.block.columns:
            is_excluded = column in self.excluded_columns or (
                column.heading_match and column.heading_match.field == IGNORE and column.heading_match.subject
            )
            if is_excluded and not column.field and not column.is_user_mapped and self.sample.is_likely_money(column):
                message = _(
                    "Column %(column)s is not counted: it is another kind of figure, or repeats one that is counted."
                )
                # If this is the only column for a coverage, that coverage may be missing.
                missing_fields = (
                    set()
                    if self.block.list_columns(self.schema.total_field)
                    else set(self.schema.component_fields) - self.block.fields
                )
                is_only_source = _get_heading_match(column).subject in missing_fields
                self.report.add_issue(
                    "COLUMN_NOT_COUNTED",
                    header_row_number,
                    column.index,
                    message % {"column": column.title},
                    gap=is_only_source,
                )
        for name in self.schema.component_fields:
            if len(summed_columns := self.block.list_columns(name)) > 1:
                parameters = {
                    "columns": ", ".join(column.title for column in summed_columns),
                    "field": self.schema.labels[name],
                }
                self.report.add_note(_("Columns %(columns)s are added up as “%(field)s”.") % parameters)
        for column in self._list_inferred_columns():
            if _get_heading_match(column).is_uncertain and not is_reconciled:
                parameters = {"column": column.title, "field": self.schema.labels[column.field]}
                message = _("Column %(column)s is read as “%(field)s”. Check that this is right.") % parameters
                # Several contents columns are common, but a second building column is seldom additive.
                is_extra_building_column = column.field == "building" and len(self.block.list_columns("building")) > 1
                self.report.add_issue(
                    "COLUMN_GUESSED", header_row_number, column.index, message, gap=is_extra_building_column
                )
