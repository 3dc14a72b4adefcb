"""Parse a guideline or policy wording into text and citable passages, without database access."""

from importlib import import_module
from pathlib import PurePath

from django.utils.translation import gettext as _

from common.errors import Invalid
from parsers.documents.blocks import MAX_FILE_BYTES, ExtractedDocument, build_too_large_error
from parsers.documents.clauses import find_clauses
from parsers.documents.passages import ParsedDocument, Passage, build_parsed_document
from parsers.documents.text import read_text

__all__ = [
    "MAX_FILE_BYTES",
    "SUFFIXES",
    "ParsedDocument",
    "Passage",
    "find_clauses",
    "parse_document_file",
    "parse_text",
]

# Reader modules are imported on first use, so that commands start without the PDF and XML libraries.
_READER_MODULES_BY_SUFFIX = {
    ".pdf": "pdf",
    ".docx": "word",
    ".md": "text",
    ".markdown": "text",
    ".txt": "text",
    ".html": "html",
    ".htm": "html",
}
SUFFIXES = tuple(_READER_MODULES_BY_SUFFIX)


def parse_document_file(data: bytes, filename: str) -> ParsedDocument:
    """Parse the file content `data`. The title defaults to the stem of `filename`."""
    path = PurePath(filename)
    reader_module = _READER_MODULES_BY_SUFFIX.get(path.suffix.lower())
    if reader_module is None:
        raise Invalid(
            "UNSUPPORTED_DOCUMENT_FORMAT",
            _("This kind of file cannot be read. Save it as one of: %(suffixes)s.") % {"suffixes": ", ".join(SUFFIXES)},
        )
    if len(data) > MAX_FILE_BYTES:
        raise build_too_large_error(_("The file is larger than %(limit)d MB.") % {"limit": MAX_FILE_BYTES >> 20})
    document: ExtractedDocument = import_module(f"{__name__}.{reader_module}").read_document(data)
    return build_parsed_document(document, default_title=path.stem)


def parse_text(content: str) -> ParsedDocument:
    """Parse `content` as Markdown or plain text. The title is empty if `content` has none."""
    return build_parsed_document(read_text(content), default_title="")
