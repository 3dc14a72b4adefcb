"""A document's text and passages, built from a file, a string or an existing version."""

import hashlib
from copy import copy
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from django.core.files.uploadedfile import UploadedFile

from knowledge.models import Chunk, DocumentVersion, Original

if TYPE_CHECKING:
    from parsers.documents import ParsedDocument, Passage

MAX_HEADINGS_LENGTH = 300


def compute_sha256(source: bytes | str) -> str:
    return hashlib.sha256(source if isinstance(source, bytes) else source.encode(errors="replace")).hexdigest()


def sanitize_text(text: str) -> str:
    """Return `text` with NUL characters removed and lone surrogates replaced, because Postgres rejects both."""
    return text.replace("\0", "").encode(errors="replace").decode()


@dataclass
class DocumentText:
    title: str
    content: str
    chunks: list[Chunk]
    sha256: str
    original: Original | None = None

    @classmethod
    def from_string(cls, content: str) -> Self:
        from parsers.documents import parse_text

        parsed = parse_text(sanitize_text(content))
        return cls(parsed.title, sanitize_text(content), _build_chunks(parsed), compute_sha256(content))

    @classmethod
    def from_file(cls, data: bytes, name: str) -> Self:
        from parsers.documents import parse_document_file

        parsed = parse_document_file(data, name)
        return cls(
            parsed.title,
            parsed.text,
            _build_chunks(parsed),
            compute_sha256(data),
            Original(name=name[-255:], data=data),
        )

    @classmethod
    def from_upload(cls, upload: UploadedFile[bytes]) -> Self:
        from parsers.documents import MAX_FILE_BYTES

        return cls.from_file(upload.read(MAX_FILE_BYTES + 1), sanitize_text(upload.name or ""))

    @classmethod
    def from_version(cls, version: DocumentVersion) -> Self:
        return cls(
            version.title, version.content, list(version.chunks.order_by("index")), version.sha256, version.original
        )

    def copy_chunks(self, version: DocumentVersion) -> list[Chunk]:
        """Return unsaved copies of the chunks, assigned to `version`."""
        chunks = [copy(chunk) for chunk in self.chunks]
        for chunk in chunks:
            chunk.pk, chunk.document = None, version
        return chunks


def _build_chunks(parsed: ParsedDocument) -> list[Chunk]:
    return [_build_chunk(index, passage, parsed.title) for index, passage in enumerate(parsed.passages)]


def _build_chunk(index: int, passage: Passage, title: str) -> Chunk:
    headings = " › ".join(heading for heading in passage.headings if heading != title)[-MAX_HEADINGS_LENGTH:]
    clause = passage.clauses[0] if passage.clauses else ""
    section = " › ".join(filter(None, [headings, "" if clause in headings else clause]))
    return Chunk(
        index=index,
        content=passage.content,
        headings=headings,
        section=section,
        clauses=list(passage.clauses),
        page=passage.page,
    )
