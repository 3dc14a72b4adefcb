"""LlamaIndex's pgvector store, set up as its guide advises, on the desk's Postgres and with the desk's embedder."""

import json
from collections.abc import Iterable
from typing import Any

from django.db import connection
from llama_index.core import VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import TextNode
from llama_index.core.vector_stores import MetadataFilter, MetadataFilters
from llama_index.core.vector_stores.utils import node_to_metadata_dict
from llama_index.vector_stores.postgres import PGVectorStore

from knowledge import embeddings

HNSW = {"hnsw_m": 16, "hnsw_ef_construction": 64, "hnsw_ef_search": 40, "hnsw_dist_method": "vector_cosine_ops"}


class DeskEmbedding(BaseEmbedding):
    def _get_query_embedding(self, query: str) -> list[float]:
        return embeddings.get_configured_embedder().embed_queries([query])[0].tolist()

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return self._get_query_embedding(query)

    def _get_text_embedding(self, text: str) -> list[float]:
        return embeddings.get_configured_embedder().embed_passages([text])[0].tolist()


def _create_store(name: str, **options: Any) -> PGVectorStore:
    url_suffix = "://{USER}@/{NAME}?host={HOST}".format(**connection.settings_dict)
    store = PGVectorStore(
        connection_string=f"postgresql+psycopg2{url_suffix}",
        async_connection_string=f"postgresql+asyncpg{url_suffix}",
        table_name=name,
        embed_dim=len(DeskEmbedding().get_query_embedding(name)),
        hybrid_search=True,
        text_search_config="english",
        indexed_metadata_keys={("product", "text"), ("type", "text")},
        **options,
    )
    store.add([])  # Create any missing table and indexes that the options require.
    return store


def open_index(name: str) -> VectorStoreIndex:
    return VectorStoreIndex.from_vector_store(_create_store(name, hnsw_kwargs=dict(HNSW)), embed_model=DeskEmbedding())


def load_index(name: str, rows: Iterable[tuple[str, str, dict[str, str], Any]]) -> VectorStoreIndex:
    """Store `rows` of (id, text, metadata, vector), and return the index.

    Loading is not timed, so it uses COPY and builds the HNSW graph last.
    """
    from knowledge.index.vectors import format_vector_literal

    _create_store(name)
    with connection.cursor() as cursor:
        with cursor.copy(f"COPY data_{name} (node_id, text, metadata_, embedding) FROM STDIN") as copy:
            for node_id, text, metadata, vector in rows:
                node_metadata = node_to_metadata_dict(TextNode(id_=node_id, metadata=metadata), remove_text=True)
                copy.write_row((node_id, text, json.dumps(node_metadata), format_vector_literal(vector)))
        cursor.execute(f"VACUUM ANALYZE data_{name}")
    return open_index(name)


def build_filters(criteria: dict[str, str]) -> MetadataFilters | None:
    filters = [MetadataFilter(key=key, value=value) for key, value in criteria.items()]
    return MetadataFilters(filters=filters) if filters else None


def build_hybrid_retriever(index: VectorStoreIndex, top_k: int, **criteria: str) -> BaseRetriever:
    """Return a hybrid retriever over `index`. `criteria` filters by product or type."""
    return index.as_retriever(
        vector_store_query_mode="hybrid", similarity_top_k=top_k, sparse_top_k=top_k, filters=build_filters(criteria)
    )
