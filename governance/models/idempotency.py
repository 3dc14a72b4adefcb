from django.conf import settings
from django.db import models

from common.jsonio import ExactJSONField


class IdempotencyKey(models.Model):
    """An in-flight request leased by `holder` until `expires_at`, or its stored response, retained until then."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+", db_index=False)
    key = models.CharField(max_length=128)
    request_sha256 = models.CharField(max_length=64)
    holder = models.CharField(max_length=32)
    expires_at = models.DateTimeField(db_index=True)
    answer = models.BinaryField(null=True)
    # The response headers, and the permissions and records that the caller must still have access to for a replay.
    context = ExactJSONField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "key"], name="idempotency_key_per_caller")]

    def __str__(self) -> str:
        return self.key
