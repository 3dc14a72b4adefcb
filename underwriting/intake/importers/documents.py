"""Policy documents in a JSON or JSON Lines file."""

import re

from django.utils.translation import gettext as _

from common.errors import Invalid
from common.jsonio import parse_untrusted_json
from parsers.encoding import decode_text
from parsers.tables.cells import MAX_ROWS
from parsers.tables.report import build_unreadable_error
from underwriting.intake.importers.parsed_import import ParsedImport, describe_table


def is_json(data: bytes) -> bool:
    """Return whether `data` starts like JSON, even after a comment or code fence, so that errors refer to JSON."""
    prefix = data[:200].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return bool(re.match(rb"(?:(?:```|//|#).*\s+)?(?:\{|\[\s*(?:[{\[\]]|$))", prefix))


def read_documents(data: bytes) -> ParsedImport[object]:
    text = re.sub(r"\r\n?", "\n", decode_text(data)).strip()
    first_line, _separator, remainder = text.partition("\n")
    if remainder and first_line.rstrip().endswith("}") and remainder.lstrip().startswith("{"):
        documents = [
            _parse_json_line(line, line_number) for line_number, line in enumerate(text.split("\n"), 1) if line.strip()
        ]
    else:
        value = parse_untrusted_json(text.encode())
        value = value["policies"] if isinstance(value, dict) and "policies" in value else value
        documents = value if isinstance(value, list) else [value]
    if not 0 < len(documents) <= MAX_ROWS:
        raise build_unreadable_error(
            _("The file must hold between 1 and %(limit)s policy documents.") % {"limit": f"{MAX_ROWS:,}"}
        )
    return ParsedImport(documents, {"rows": len(documents), "totals": {}, **describe_table(None)})


def _parse_json_line(line: str, line_number: int) -> object:
    try:
        return parse_untrusted_json(line.encode())
    except Invalid as error:
        raise build_unreadable_error(
            _("Line %(line)s: %(problem)s") % {"line": line_number, "problem": error.message}
        ) from None
