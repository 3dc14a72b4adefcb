"""Conversion between a policy's flat `Row` and its five parts."""

from msgspec.json import decode

from underwriting.book.documents.schemas import PARTS, Values
from underwriting.book.registry import FLAT_PART_FIELDS
from underwriting.book.rows import Row

_ROW_NAMES = {(definition.group, definition.name): name for name, definition in FLAT_PART_FIELDS.items()}


def _get_row_attribute(part: str, column: str) -> str:
    return _ROW_NAMES.get((part, column), column)


_INDEXES = {
    part: [(column, Row._fields.index(_get_row_attribute(part, column))) for column in schema.names]
    for part, schema in PARTS.items()
}


def get_part(row: Row, part: str) -> Values | None:
    if not getattr(row, f"has_{part}", True):
        return None
    values: Values = {
        column: value for column, index in _INDEXES[part] if (value := row[index]) is not None and value != ""
    }
    return values | decode(row.ratings) if part == "disaster" and row.ratings else values


def replace_part(row: Row, part: str, values: Values | None) -> Row:
    schema = PARTS[part]
    columns = [_get_row_attribute(part, column) for column in schema.columns]
    fields = dict(zip(columns, schema.build_row(values or {}), strict=True))
    if part == "policy":  # The stored policy number and product code override those that another system returns.
        return row._replace(**fields)._replace(policy_no=row.policy_no, product_code=row.product_code)
    fields[f"has_{part}"] = values is not None
    return row._replace(**fields)
