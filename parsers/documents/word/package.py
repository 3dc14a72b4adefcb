"""Unpack the XML parts of a DOCX file, up to `MAX_UNPACKED_BYTES`."""

import io
import zipfile
import zlib

from django.utils.translation import gettext as _
from lxml import etree

from common.errors import Invalid
from parsers.documents.blocks import build_too_large_error, build_unreadable_error

MAX_UNPACKED_BYTES = 100 << 20
W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

type Element = etree._Element

_STRICT_NAMESPACE = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_PART_PATHS = {part: f"word/{part}.xml" for part in ("styles", "numbering", "footnotes", "endnotes")} | {
    "app": "docProps/app.xml"
}


def unpack_parts(data: bytes) -> dict[str, Element]:
    """Return the root element of each part of the DOCX file `data`. A missing optional part is an empty element."""
    if data.startswith(_OLE_SIGNATURE):
        if "EncryptedPackage".encode("utf-16-le") in data:
            message = _("The Word file is encrypted. Save a copy without its password, and upload that.")
            raise Invalid("DOCUMENT_ENCRYPTED", message)
        raise build_unreadable_error(_("The file is in Word's old DOC format. Save it as DOCX."))
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            member_names = set(archive.namelist())
            names = {part: name for part, name in _PART_PATHS.items() if name in member_names}
            # Word for the web names its main part document2.xml.
            names["document"] = "word/document2.xml" if "word/document2.xml" in member_names else "word/document.xml"
            if sum(archive.getinfo(name).file_size for name in names.values()) > MAX_UNPACKED_BYTES:
                message = _("The Word file's text unpacks to more than %(limit)d MB. Split it into parts.")
                raise build_too_large_error(message % {"limit": MAX_UNPACKED_BYTES >> 20})
            roots = {part: _parse_part(archive, name) for part, name in names.items()}
    except (
        zipfile.BadZipFile,
        zlib.error,
        etree.XMLSyntaxError,
        KeyError,
        EOFError,
        RuntimeError,
        ValueError,
    ) as error:
        raise build_unreadable_error(_("The file is damaged or is not a Word document.")) from error
    return {part: etree.Element(part) for part in _PART_PATHS} | roots


def _parse_part(archive: zipfile.ZipFile, name: str) -> Element:
    with archive.open(name) as part:
        content = part.read(archive.getinfo(name).file_size)
    return etree.fromstring(
        content.replace(_STRICT_NAMESPACE, W[1:-1].encode()), etree.XMLParser(resolve_entities=False)
    )


def get_property(element: Element | None, *path: str) -> str | None:
    """Return the value of the property at `path` under `element`: "" if it has no value, or None if it is absent."""
    for name in path:
        if element is None:
            return None
        element = next(element.iterchildren(W + name), None)
    return None if element is None else element.get(W + "val", "")


def is_enabled(value: str | None) -> bool:
    return value not in (None, "0", "false", "off")


def parse_integer(value: str | None, default: int) -> int:
    return int(value) if value and value.isdecimal() and len(value) < 5 else default
