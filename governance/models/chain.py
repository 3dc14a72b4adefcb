from django.db import models

from governance.db import build_append_only_triggers


class Unsealed(models.Model):
    """A record queued for sealing. A trigger inserts this row in the record's transaction, whenever that commits."""

    kind = models.TextField()  # The record's table.
    record_id = models.TextField()
    proof = models.TextField()  # Proves that the application wrote the record: see governance.chain.records.

    def __str__(self) -> str:
        return f"{self.kind} {self.record_id}"


class Seal(models.Model):
    position = models.BigIntegerField(primary_key=True)
    kind = models.TextField()
    record_id = models.TextField()
    sha256 = models.TextField()  # Empty if the record was deleted before it was sealed.
    by_desk = models.BooleanField()
    sealed_at = models.DateTimeField()
    link = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["record_id"], name="seal_by_record")]
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return f"{self.position}:{self.link}"


class Tally(models.Model):
    """A counter for /metrics. It is incremented during sealing, so each record counts once and no request waits."""

    series = models.TextField(primary_key=True)
    value = models.FloatField()

    def __str__(self) -> str:
        return self.series
