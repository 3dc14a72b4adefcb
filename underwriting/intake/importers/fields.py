"""The importers' view of the field registry: the names, labels and headings of a table's columns."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from parsers.tables.headings import HeadingMatcher
from parsers.tables.report import IGNORE
from underwriting.book.registry import FieldDefinition, ImportMode, Kind

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# After the patterns with the default priority, so that a new field takes the headings that were ignored before it.
_IGNORE_PRIORITY = 1


class TableFields:
    """The stored fields that one kind of table can hold, by the name that `--column LETTER=FIELD` uses."""

    def __init__(self, definitions: Mapping[str, FieldDefinition]) -> None:
        self.definitions = {
            definition.import_name or name: definition
            for name, definition in definitions.items()
            if definition.import_mode is not ImportMode.NONE
        }
        self.cell_fields = {
            name: definition
            for name, definition in self.definitions.items()
            if definition.import_mode is ImportMode.CELL
        }
        self.labels: dict[str, StrOrPromise] = {
            name: definition.column.verbose_name for name, definition in self.definitions.items()
        }
        # The money fields that the importer's own code does not read, and that are therefore in no total.
        self.cell_amounts = tuple(
            name for name, definition in self.cell_fields.items() if definition.kind is Kind.MONEY
        )

    def build_heading_matcher(self, other_aliases: Mapping[str, str], ignored_pattern: str = "") -> HeadingMatcher:
        """Return the heading matcher for these fields and for `other_aliases`, the columns that are not stored.

        A heading that matches `ignored_pattern`, and no alias, is not read.
        """
        aliases = {
            name: [definition.aliases, name.replace("_", " ") if name in self.cell_fields else ""]
            for name, definition in self.definitions.items()
        }
        for name, headings in other_aliases.items():
            aliases.setdefault(name, []).append(headings)
        patterns = [(_IGNORE_PRIORITY, IGNORE, ignored_pattern)] + [
            (definition.pattern_priority, name, definition.heading_pattern)
            for name, definition in self.definitions.items()
        ]
        return HeadingMatcher(
            {name: "|".join(filter(None, headings)) for name, headings in aliases.items() if any(headings)},
            {name: pattern for _priority, name, pattern in sorted(patterns, key=lambda entry: entry[0]) if pattern},
        )
