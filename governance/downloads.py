"""HTTP responses that the browser saves as a file."""

import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import islice
from typing import Any

from django.conf import settings
from django.http import FileResponse, StreamingHttpResponse
from django.utils import translation
from django.utils.http import content_disposition_header

from common.text import iter_csv_lines
from governance.db import release_connection

# Each chunk of a streamed response has a fixed overhead, so lines are sent in batches.
LINES_PER_CHUNK = 500


def build_download_headers(file_name: str, *, attachment: bool = True) -> dict[str, str]:
    return {
        "Content-Disposition": content_disposition_header(attachment, re.sub(r"[^\w.-]+", "_", file_name)) or "",
        "Content-Language": translation.get_language() or settings.LANGUAGE_CODE,
    }


def build_csv_response(file_name: str, rows: Iterable[Iterable[Any]]) -> StreamingHttpResponse:
    """Stream `rows` as CSV. They are iterated after the view returns, in the language that is active at this call."""
    language, lines = translation.get_language(), iter_csv_lines(rows)

    def iter_chunks() -> Iterator[str]:
        with translation.override(language):
            while chunk := "".join(islice(lines, LINES_PER_CHUNK)):
                yield chunk

    return StreamingHttpResponse(
        iter_chunks(), content_type="text/csv; charset=utf-8", headers=build_download_headers(file_name)
    )


def build_file_response(file_name: str, content: bytes | memoryview) -> FileResponse:
    """Return `content` as a download, never inline: uploaded HTML must not run on the application's origin."""
    release_connection()  # Django would keep it until the client has read the whole file.
    return FileResponse(
        BytesIO(content), as_attachment=True, filename=file_name, content_type="application/octet-stream"
    )
