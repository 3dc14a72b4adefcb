"""The search index over published passages: packed BM25 postings and pgvector vectors, both in Postgres."""
