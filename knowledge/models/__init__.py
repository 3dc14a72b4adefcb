from knowledge.models.documents import Chunk, DocumentType, DocumentVersion, Original
from knowledge.models.golden import GoldenQuestion
from knowledge.models.index import Entry, Index, Posting

__all__ = ["Chunk", "DocumentType", "DocumentVersion", "Entry", "GoldenQuestion", "Index", "Original", "Posting"]
