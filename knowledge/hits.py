"""Search result types and their JSON form."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypedDict

CHUNK_ID_PATTERN = r"([^\0]+):v([0-9]{1,9}):([0-9]{1,9})"


class Mode(StrEnum):
    HYBRID = "HYBRID"
    VECTOR_ONLY = "VECTOR_ONLY"
    LEXICAL_ONLY = "LEXICAL_ONLY"


def format_chunk_id(document_id: str, version: int, index: int) -> str:
    return f"{document_id}:v{version}:{index}"


def strip_heading_markers(content: str) -> str:
    """Return `content` without its Markdown heading markers, for display."""
    return re.sub(r"(?m)^#{1,6} ", "", content)


class ChunkJson(TypedDict):
    id: str
    documentId: str
    index: int
    title: str
    type: str
    productCode: str
    content: str
    section: str
    page: int | None
    metadata: dict[str, object]


class HitJson(TypedDict):
    chunk: ChunkJson
    score: float
    vectorScore: float
    lexicalScore: float
    mode: str
    matchedTerms: list[str]
    relevant: bool


class HitSource(NamedTuple):
    """The fields of a hit that do not depend on the query."""

    metadata: Mapping[str, object]
    document_id: str
    version: int
    position: int
    title: str
    type: str
    product_code: str
    content: str
    section: str
    page: int | None


@dataclass(frozen=True, slots=True)
class Hit:
    metadata: Mapping[str, object]
    document_id: str
    version: int
    index: int
    title: str
    type: str
    product_code: str
    content: str
    section: str
    page: int | None
    score: float
    vector_score: float
    lexical_score: float
    mode: Mode
    matched_terms: tuple[str, ...]
    relevant: bool

    @property
    def chunk_id(self) -> str:
        return format_chunk_id(self.document_id, self.version, self.index)

    def as_json(self) -> HitJson:
        citation = {"knowledgeVersion": str(self.version), "section": self.section}
        if self.page:
            citation["page"] = str(self.page)
        return {
            "chunk": {
                "id": self.chunk_id,
                "documentId": self.document_id,
                "index": self.index,
                "title": self.title,
                "type": self.type,
                "productCode": self.product_code,
                "content": self.content,
                "section": self.section,
                "page": self.page,
                "metadata": {**self.metadata, **citation},
            },
            "score": self.score,
            "vectorScore": self.vector_score,
            "lexicalScore": self.lexical_score,
            "mode": self.mode.value,
            "matchedTerms": list(self.matched_terms),
            "relevant": self.relevant,
        }
