"""Decode the bytes of a text file."""

import re

from django.utils.translation import gettext as _

from common.errors import Invalid

# The encodings used in English- and Chinese-language offices. Unrestricted, the detector misidentifies numeric tables
# as Greek.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030", "big5", "cp1252")


def decode_text(data: bytes, *, encodings: tuple[str, ...] | None = _ENCODINGS) -> str:
    """Return `data` as text in the most likely of `encodings`, or of all encodings if that is None."""
    import chardet

    # ASCII lines are identical in all of `encodings`, and would outweigh a single "单位：万元" in the statistics.
    sample = re.sub(rb"(?m)^(?:[\t\r -~]*+(?:\n|\Z))++", b"", data) if encodings else data
    detected = chardet.detect(
        sample, max_bytes=len(data) + 1, include_encodings=encodings, prefer_superset=True, compat_names=False
    )
    try:
        return data.decode(detected["encoding"] or "utf-8")  # None for text with stray control characters.
    except UnicodeDecodeError:
        raise Invalid("UNREADABLE_FILE", _("The file is not text in a known encoding. Save it as UTF-8.")) from None
