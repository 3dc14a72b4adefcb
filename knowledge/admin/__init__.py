from knowledge.admin import documents, golden

__all__ = ["documents", "golden"]
