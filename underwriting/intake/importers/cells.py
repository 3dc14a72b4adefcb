"""Reading a stored field from one cell, with the parser for the kind and unit of its definition."""

import re
from collections.abc import Callable, Mapping
from datetime import date
from decimal import Decimal
from functools import lru_cache, partial

from django.utils.translation import gettext as _

from common.han import HAN
from parsers.numbers import Number, Placeholder, parse_number, parse_placeholder
from parsers.tables.cells import Cell, format_cell, normalize_width
from parsers.tables.headings import HeadingMatcher
from parsers.tables.report import InvalidCellValue
from parsers.tables.table import Line, Table
from underwriting.book.documents.schemas import Values
from underwriting.book.documents.value_parsers import BadValueError, ValueParser, build_field_parser
from underwriting.book.models.fields import NumberField
from underwriting.book.registry import FieldDefinition, FieldValue, Kind, Unit
from underwriting.geo.keys import build_country_key

type CellReader = Callable[[Line], FieldValue]
type NumberParser = Callable[[Cell, str], Decimal | int | None]

_US_STATES = re.compile(
    "A[KLRZ]|C[AOT]|D[CE]|FL|GA|HI|I[ADLN]|K[SY]|LA|M[ADEINOST]|N[CDEHJMVY]|O[HKR]|P[AR]|RI|S[CD]|T[NX]|UT|"
    "V[AIT]|W[AIVY]"
)
_POSTCODE_DIGITS = {"US": 5, "DE": 5, "FR": 5, "IT": 5, "ES": 5, "FI": 5, "MX": 5, "CN": 6, "SG": 6, "AU": 4, "NO": 4}
_AREA_UNIT_SUFFIX = re.compile(r"\s*(?:sq.*|s\.?f\.?|m2|ft2|平.*)$", re.IGNORECASE)
_BOOLEAN_ALIASES = {"true": "true|yes|y|1|是|有", "false": "false|no|n|0|否|无"}
_EMPTY_LIST_ITEMS = ("", "none", "nil", "no", "[]", "无")


def build_cell_reader(table: Table, name: str, definition: FieldDefinition, decimal_mark: str) -> CellReader:
    """Return a function that reads the column `name` of a line, and raises `InvalidCellValue` if it cannot.

    A money field must be in `Schema.money_fields`, which the table has already parsed.
    """
    match definition.kind:
        case Kind.TEXT if definition.unit is Unit.POSTCODE:
            return partial(read_postcode, name=name)
        case Kind.TEXT if definition.unit is Unit.CODE:
            return lambda line: line.get_identifier(name)
        case Kind.TEXT:
            return lambda line: line.get_text(name)
        case Kind.LIST:
            return partial(_read_list, name, definition.empty_if_known)
        case Kind.DATE:
            return lambda line: table.parse_line_date(line, name) if line.get_text(name) else None
        case Kind.MONEY:
            return partial(_read_amount, table, name)
        case Kind.NUMBER if definition.unit is Unit.COUNT:
            return partial(_read_count, name, _get_number_parser(definition), decimal_mark)
        case Kind.NUMBER:
            parse = _get_number_parser(definition)
            return lambda line: None if (cell := line.get_cell(name)) is None else parse(cell, decimal_mark)
        case Kind.ENUM:
            return partial(read_choice, table, name, _build_value_matcher(definition))
        case Kind.BOOLEAN:
            read = partial(read_choice, table, name, _build_value_matcher(definition))
            return lambda line: None if (choice := read(line)) is None else choice == "true"


class RowReader:
    """Reads descriptive fields of a location or a loss. A cell that cannot be read is reported, and left unknown."""

    def __init__(self, table: Table, definitions: Mapping[str, FieldDefinition], decimal_mark: str) -> None:
        self._table = table
        self._readers = [
            (name, definition.name, build_cell_reader(table, name, definition, decimal_mark))
            for name, definition in definitions.items()
            if name in table.fields
        ]

    def read(self, line: Line) -> Values:
        values: Values = {}
        for name, column_name, read in self._readers:
            try:
                values[column_name] = read(line)
            except InvalidCellValue:
                if not parse_placeholder(cell := line.get_cell(name)):
                    message = _("“%(value)s” cannot be the %(field)s, which is left unknown.")
                    details = {"value": format_cell(cell)[:80], "field": self._table.schema.labels[name]}
                    self._table.add_issue("DETAIL_UNKNOWN", line, name, message % details)
        return values


def read_postcode(line: Line, name: str = "postcode") -> str:
    """Return the postcode of `line`, restoring the leading zeros that a spreadsheet dropped if the country is known."""
    postcode = line.get_identifier(name)
    if not postcode.isdigit() or len(postcode) < 3:
        return postcode
    country = _infer_country(
        line.get_text("country"), line.get_text("state"), line.columns[name].heading, len(postcode)
    )
    return postcode.zfill(9 if country == "US" and len(postcode) > 6 else _POSTCODE_DIGITS.get(country, 0))


@lru_cache(maxsize=1024)
def _infer_country(country: str, state: str, heading: str, digit_count: int) -> str:
    if country_code := build_country_key(country):
        return country_code
    if "zip" in heading.lower() or _US_STATES.fullmatch(state):
        return "US"
    return "CN" if digit_count == 5 and re.search(f"[{HAN}]", heading) else ""


def _read_list(name: str, empty_if_known: str, line: Line) -> list[str] | None:
    text, cell = line.get_text(name), line.get_cell(name)
    if not text and cell is not None and parse_placeholder(cell) is not Placeholder.NIL:
        return None
    if not text and not line.get_text(empty_if_known):
        return None
    items = (item.strip() for item in re.split(r"[;|；]", text))
    return [item for item in items if item.lower() not in _EMPTY_LIST_ITEMS]


def _read_amount(table: Table, name: str, line: Line) -> Decimal | int | None:
    """Return the parsed amount. A word such as "nil" is zero, except for the amount that the table totals."""
    if name in line.values:
        return line.values[name]
    is_nil = any(column.field == name and placeholder is Placeholder.NIL for column, placeholder in line.placeholders)
    return 0 if is_nil and name != table.schema.total_field and line.get_text(name) else None


def _build_value_matcher(definition: FieldDefinition) -> HeadingMatcher:
    """Return the matcher of a choice's spellings: its stored value and its `value_aliases`."""
    spellings = _BOOLEAN_ALIASES if definition.kind is Kind.BOOLEAN else {value: value for value in definition.choices}
    aliases = definition.value_aliases
    merged = {
        value: "|".join(filter(None, (default_spelling, aliases.get(value))))
        for value, default_spelling in spellings.items()
    }
    return HeadingMatcher(merged | {"": "unknown"})


def read_choice(table: Table, name: str, matcher: HeadingMatcher, line: Line) -> str | None:
    if not line.get_text(name):
        return None
    if not (value_match := matcher.match_exact(line.get_identifier(name))):
        problem = _("this is not a known %(field)s. Correct it, or leave the column out (--column %(letter)s=ignore).")
        raise InvalidCellValue(problem % {"field": table.schema.labels[name], "letter": line.columns[name].letter})
    return str(value_match.field) or None


def _read_count(name: str, parse: NumberParser, decimal_mark: str, line: Line) -> Decimal | int | None:
    """Return the count in column `name`: 0 for "none", and None for other text."""
    text = line.get_text(name).rstrip("次")
    number = parse_number(text, decimal_mark) if text else None
    return parse(text, decimal_mark) if isinstance(number, Number) else 0 if number is Placeholder.NIL else None


def _get_number_parser(definition: FieldDefinition) -> NumberParser:
    if definition.unit is Unit.DEGREES and isinstance(column := definition.column, NumberField):
        return lambda cell, decimal_mark: _parse_degrees(cell, int(column.maximum))
    return _NUMBER_PARSERS.get(definition.unit) or partial(
        _parse_number, definition.unit, build_field_parser(definition.column)
    )


def _parse_number(unit: Unit | None, validate: ValueParser, cell: Cell, decimal_mark: str) -> Decimal:
    """Parse `cell`, and check it against the limits of its column. "25%" is 25 as a PERCENT and 0.25 as a FRACTION."""
    number = parse_number(cell, decimal_mark, allow_fraction=unit in (Unit.PERCENT, Unit.FRACTION))
    if not isinstance(number, Number):
        raise InvalidCellValue(_("This must be a number."))
    value = number.value * 100 if unit is Unit.PERCENT and number.is_scaled else number.value
    try:
        validate(value)
    except BadValueError as error:
        raise InvalidCellValue(error) from None
    return value


def _parse_bounded_number(cell: Cell, decimal_mark: str, minimum: int, maximum: int) -> Decimal:
    number = parse_number(cell, decimal_mark)
    if not isinstance(number, Number) or not minimum <= number.value <= maximum:
        raise InvalidCellValue
    return number.value


def _parse_degrees(cell: Cell, maximum: int) -> Decimal:
    if isinstance(cell, str) and re.fullmatch(r"-?[0-9]{1,3}\.[0-9]+", cell):
        cell = float(cell)
    return _parse_bounded_number(
        cell.replace(",", ".").rstrip("°") if isinstance(cell, str) else cell, "point", -maximum, maximum
    )


@lru_cache(maxsize=1024)
def _parse_year(cell: Cell, decimal_mark: str) -> int | None:
    """Return the first year in `cell`: 1965 for "1965/1998". OED uses 0 for unknown."""
    text = re.sub(r"(?<=^\d)[,. ](?=\d{3})", "", normalize_width(format_cell(cell)))
    if match := re.search(r"(?<!\d)(?:1\d|20)\d\d(?!\d)", text):
        return int(match[0]) if int(match[0]) <= date.today().year + 10 else None
    if text in ("0", "0.0", "9999"):
        return None
    raise InvalidCellValue


def _parse_storeys(cell: Cell, decimal_mark: str) -> int | None:
    return (
        int(_parse_bounded_number(cell.rstrip("层F") if isinstance(cell, str) else cell, decimal_mark, 0, 300)) or None
    )


def _parse_area(cell: Cell, decimal_mark: str) -> Decimal | None:
    numeric_part = _AREA_UNIT_SUFFIX.sub("", normalize_width(cell)) if isinstance(cell, str) else cell
    return _parse_bounded_number(numeric_part, decimal_mark, 0, 10**10) or None


_NUMBER_PARSERS: dict[Unit | None, NumberParser] = {
    Unit.YEAR: _parse_year,
    Unit.STOREYS: _parse_storeys,
    Unit.AREA: _parse_area,
}
