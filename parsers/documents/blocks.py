"""The output format of every reader: a flat list of headings, paragraphs and tables."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.utils.translation import gettext as _

from common.errors import Invalid, TooLarge
from parsers.documents.clauses import parse_row_clause_number

MAX_FILE_BYTES = 50 << 20
MAX_CHARACTERS = 10_000_000
MAX_BLOCKS = 200_000

# Heading levels 1 to 6 are declared by markup or by font size. These two are inferred from a line's formatting.
UPPERCASE_LEVEL = 7
EMPHASIS_LEVEL = 8

PAGE_BREAK = "\f"
WIDE_CHARACTERS = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"

_WIDE_RUN = re.compile(f"[{WIDE_CHARACTERS}]+")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\x7f\xad\u200b\u2060\ufeff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(slots=True)
class Block:
    """A heading, paragraph or table. `text` contains a `PAGE_BREAK` wherever it continues on the next page."""

    text: str
    level: int = 0
    page: int | None = None
    table: bool = False
    verbatim: bool = False


@dataclass(slots=True)
class ExtractedDocument:
    blocks: list[Block]
    title: str = ""


def sanitize_text(text: str) -> str:
    """Remove invisible characters from `text`, and replace no-break spaces and surrogates, which Postgres rejects."""
    return _SURROGATE.sub("\ufffd", _INVISIBLE.sub("", text)).replace("\xa0", " ")


def normalize_whitespace(text: str) -> str:
    return " ".join(sanitize_text(text).split())


def count_wide_characters(text: str) -> int:
    return 0 if text.isascii() else sum(map(len, _WIDE_RUN.findall(text)))


def build_table_blocks(rows: Iterable[list[str]], page: int | None = None) -> list[Block]:
    """Return `rows` as a Markdown table whose header is the first row, or an empty list if every cell is empty."""
    cleaned_rows = [[normalize_whitespace(cell).replace("|", "\\|") for cell in row] for row in rows]
    cleaned_rows = [row for row in cleaned_rows if any(row)]
    if not cleaned_rows:
        return []
    if parse_row_clause_number(" ".join(cleaned_rows[0])) and any(len(row[-1]) > 40 for row in cleaned_rows):
        # A layout table without a header, which aligns clauses with their numbers and titles: return paragraphs.
        parts = (part for row in cleaned_rows for part in (" ".join(row[:-1]).strip(), row[-1]))
        return [Block(part, page=page) for part in parts if part]
    cleaned_rows[0] += [""] * (max(map(len, cleaned_rows)) - len(cleaned_rows[0]))
    cleaned_rows.insert(1, ["---"] * len(cleaned_rows[0]))
    return [Block("\n".join(f"| {' | '.join(row)} |" for row in cleaned_rows), page=page, table=True)]


def build_unreadable_error(message: str) -> Invalid:
    return Invalid("DOCUMENT_UNREADABLE", message)


def build_too_large_error(message: str) -> TooLarge:
    return TooLarge("DOCUMENT_TOO_LARGE", message)


def check_length(*, character_count: int = 0, block_count: int = 0) -> None:
    if character_count > MAX_CHARACTERS or block_count > MAX_BLOCKS:
        raise build_too_large_error(
            _("The document has more than %(characters)d characters or %(lines)d lines. Split it into parts.")
            % {"characters": MAX_CHARACTERS, "lines": MAX_BLOCKS}
        )
