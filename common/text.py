"""Write CSV and normalize typed amounts."""

import csv
import io
import re
from collections.abc import Iterable, Iterator


def iter_csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield a UTF-8 BOM, then `rows` as CSV lines, escaping text that a spreadsheet would run as a formula."""
    yield "\ufeff"
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(map(_escape_formula, row))
        yield line.getvalue()


def _escape_formula(value: object) -> object:
    if isinstance(value, str) and (value.startswith(("\t", "\r")) or value.lstrip().startswith(tuple("=+-@＝＋－＠"))):
        return f"'{value}"
    return value


def strip_thousands_separators(amount: str) -> str:
    """Remove the commas from `amount` if they separate groups of three digits.

    Any other comma could be a decimal comma, and is kept so that validation rejects it.
    """
    return amount.replace(",", "") if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+(\.\d+)?", amount) else amount
