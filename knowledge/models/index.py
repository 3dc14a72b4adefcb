"""The search index. It is derived entirely from published passages, and the `reindex` command rebuilds it."""

from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from pgvector.django import HalfVectorField as HalfVectorField  # Migration 0001 imports it from here.

from knowledge.embeddings import Embedder
from knowledge.models.documents import Chunk


class Index(models.Model):
    """An index of the published passages, built with one embedding model. Searches use the active index."""

    model = models.TextField()
    base_url = models.TextField(blank=True)
    query_prefix = models.TextField(blank=True)
    passage_prefix = models.TextField(blank=True)
    dimensions = models.PositiveIntegerField()
    spread = models.FloatField()  # The mean similarity of related texts minus that of unrelated texts.
    relevant_from = models.FloatField()
    probe = ArrayField(models.FloatField())  # The vector of a fixed text, used to detect a changed model.
    generation = models.UUIDField(default=uuid4)
    next_slot = models.PositiveIntegerField(default=0)
    active = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["active"], condition=models.Q(active=True), name="knowledge_one_active_index"
            )
        ]

    def __str__(self) -> str:
        return self.model

    @property
    def embedder(self) -> Embedder:
        return Embedder(self.model, self.base_url, self.query_prefix, self.passage_prefix)


class Entry(models.Model):
    """A published passage in an index.

    `slot` identifies it in the postings. `shelf` is its partition key: see `knowledge.index.partitions`.
    """

    pk = models.CompositePrimaryKey("index_id", "slot")
    index_id = models.BigIntegerField()
    slot = models.PositiveIntegerField()
    chunk = models.ForeignKey(Chunk, models.DO_NOTHING, related_name="entries")
    shelf = models.TextField(db_collation="C")
    length = models.PositiveIntegerField()
    digest = models.UUIDField(db_index=True)
    embedding = HalfVectorField()

    def __str__(self) -> str:
        return str(self.pk)


class Posting(models.Model):
    pk = models.CompositePrimaryKey("index_id", "term", "block")
    index_id = models.BigIntegerField()
    term = models.TextField(db_collation="C")
    block = models.PositiveIntegerField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.term
