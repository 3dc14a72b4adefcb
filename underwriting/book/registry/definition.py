"""`FieldDefinition`, and the enumerations of its options."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from datetime import date
from decimal import Decimal
from enum import Enum, StrEnum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any

from django.core.exceptions import ImproperlyConfigured
from django.db import models
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from common.jsonio import convert_to_camel_case
from underwriting.book.models import Hazard, History, Location, Loss, Policy, Quotation, Survey

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

type FieldValue = str | int | Decimal | date | list[str] | None
type Column = models.Field[Any, Any]

# The model that stores each group of fields. A group is the first segment of a path.
PART_MODELS: dict[str, type[models.Model]] = {
    "policy": Policy,
    "quotation": Quotation,
    "history": History,
    "survey": Survey,
    "disaster": Hazard,
}
GROUP_MODELS: dict[str, type[models.Model]] = PART_MODELS | {"location": Location, "loss": Loss}


class Kind(StrEnum):
    MONEY = "money"  # int or Decimal, in the rule set's currency
    NUMBER = "number"  # int or Decimal
    BOOLEAN = "boolean"
    TEXT = "text"
    ENUM = "enum"  # text, one of `choices`
    DATE = "date"  # ISO text
    LIST = "list"  # of text


class Unit(Enum):
    """What a number measures or a text encodes. It selects the cell parser, the validation and the display format."""

    CODE = auto()  # An identifier, which a spreadsheet may have converted to a number
    POSTCODE = auto()
    CURRENCY_CODE = auto()
    YEAR = auto()
    DAYS = auto()
    COUNT = auto()
    STOREYS = auto()
    DEGREES = auto()
    AREA = auto()  # In the location's `area_unit`
    FRACTION = auto()  # 0.25 is 25%.
    PERCENT = auto()  # 25 is 25%.


class Sensitivity(Enum):
    """What an auditor, and a language model, may see of a value."""

    DEFAULT = auto()  # PRIVATE for a text or a list of texts, and PUBLIC for every other kind
    PUBLIC = auto()
    PRIVATE = auto()  # Hidden from auditors, and withheld from a model
    IDENTIFYING = auto()  # Contact details in it are masked for auditors; it is withheld from a model.
    FREE_TEXT = auto()  # Contact details in it are masked for auditors; names and addresses are removed for a model.
    ZONE = auto()  # PRIVATE if the value is a postcode, and otherwise PUBLIC
    CROSS_TEAM = auto()  # It may include other teams' business, so it is withheld from a model.


class FactMode(Enum):
    """How a field reaches the facts of an evaluation."""

    COPIED = auto()  # The column's value, with money converted into the rule set's currency
    COMPUTED = auto()  # Set by code in `underwriting.facts`
    DETAIL = auto()  # Computed, stored and displayed with the facts, but not readable by rules
    NONE = auto()


class ImportMode(Enum):
    """How a stored field is read from a table."""

    CELL = auto()  # From one cell, by the parser for its kind and unit
    CUSTOM = auto()  # By the importer's own code
    NONE = auto()


class FormSection(Enum):
    """The fieldsets of an admin form, in display order. Each value is a title."""

    GENERAL = None
    VALUES = _("Values")
    ADDRESS = _("Place")
    BUILDING = _("Building")


@dataclass(frozen=True, eq=False)
class FieldDefinition:
    """One field of a policy document, or one derived fact.

    The field is stored if the model of its group has a column whose name, in camel case, is the rest of `path`. The
    column then supplies the limits, the help text, and the defaults of `label` and `choices`.
    """

    path: str
    kind: Kind
    label: StrOrPromise = ""
    choices: tuple[str, ...] = ()
    _: KW_ONLY
    unit: Unit | None = None
    sensitivity: Sensitivity = Sensitivity.DEFAULT

    fact_mode: FactMode = FactMode.COPIED
    dependencies: tuple[str, ...] = ()  # The sources in `book.rows` that a computed fact reads
    required_parts: tuple[str, ...] = ()  # The fact is unknown if the connector of one of these parts fails.

    synonyms: tuple[str, ...] = ()  # Other JSON keys that a document may use
    is_past_date: bool = False  # A future date is rejected.
    is_qualifier: bool = False  # It only describes other fields, so a row that has nothing else is blank.

    import_mode: ImportMode = ImportMode.CELL
    import_name: str = ""  # The FIELD of `--column LETTER=FIELD`, if that is not the column's name
    aliases: str = ""  # English, Chinese and OED column headings, best first, separated by "|"
    heading_pattern: str = ""  # A regular expression for headings that match no alias
    pattern_priority: int = 0  # Patterns are tried in ascending order.
    value_aliases: Mapping[str, str] = field(default_factory=dict)  # Stored value → its spellings, separated by "|"
    empty_if_known: str = ""  # An empty cell is an empty list, not unknown, if the cell of this field is filled.

    form_section: FormSection = FormSection.GENERAL
    form_row: int | None = None  # Fields with equal rows are side by side. None is a new row at the end of the section.
    empty_label: StrOrPromise | None = None  # Of the checkbox that distinguishes an empty list from an unknown one
    value_labels: Mapping[str, StrOrPromise] = field(default_factory=dict)  # Of the common values of a free text

    def __post_init__(self) -> None:
        defaults: dict[str, object] = {}
        has_label = not isinstance(self.label, str) or bool(self.label)  # A lazy string must not be evaluated yet.
        if self.is_stored:
            defaults["label"] = self.label if has_label else capfirst(self.column.verbose_name)
            defaults["choices"] = self.choices or tuple(value for value, _label in self.column.flatchoices)
        elif not has_label:
            raise ImproperlyConfigured(f"Field {self.path} matches no model column, and has no label.")
        elif self.fact_mode is FactMode.COPIED:
            defaults["fact_mode"] = FactMode.COMPUTED
        if self.sensitivity is Sensitivity.DEFAULT:
            defaults["sensitivity"] = Sensitivity.PRIVATE if self.kind in (Kind.TEXT, Kind.LIST) else Sensitivity.PUBLIC
        for name, value in defaults.items():
            object.__setattr__(self, name, value)

    @cached_property
    def group(self) -> str:
        return self.path.partition(".")[0]

    @cached_property
    def key(self) -> str:
        """The JSON key, in a document and in the facts."""
        return self.path.partition(".")[2]

    @cached_property
    def _columns(self) -> list[Column]:
        columns = GROUP_MODELS[self.group]._meta.concrete_fields if self.group in GROUP_MODELS else ()
        return [
            column
            for column in columns
            if convert_to_camel_case(column.name) == self.key
            and not (column.is_relation or isinstance(column, models.JSONField))
        ]

    @property
    def is_stored(self) -> bool:
        return bool(self._columns)

    @property
    def column(self) -> Column:
        """The model field of a stored field."""
        return self._columns[0]

    @property
    def name(self) -> str:
        """The column name of a stored field."""
        return self.column.name
