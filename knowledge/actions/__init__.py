from knowledge.actions.drafts import add_version, copy_version, create_document, discard_draft, edit_draft
from knowledge.actions.golden import delete_question, save_question
from knowledge.actions.ingestion import ingest_documents, ingest_text
from knowledge.actions.publishing import publish_versions, retire_version, simulate_publish
from knowledge.actions.reindexing import rebuild_index

__all__ = [
    "add_version",
    "copy_version",
    "create_document",
    "delete_question",
    "discard_draft",
    "edit_draft",
    "ingest_documents",
    "ingest_text",
    "publish_versions",
    "rebuild_index",
    "retire_version",
    "save_question",
    "simulate_publish",
]
