from uuid import uuid7

from django.conf import settings
from django.db import models
from django.utils import timezone

from common.jsonio import ExactJSONField
from governance.db import build_append_only_triggers


class Session(models.Model):
    """A conversation, which only its owner can read or continue."""

    id = models.UUIDField(primary_key=True, default=uuid7)
    owner = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return str(self.id)


class Message(models.Model):
    sealed = True

    class Role(models.TextChoices):
        USER = "USER"
        ASSISTANT = "ASSISTANT"

    session = models.ForeignKey(Session, models.PROTECT, related_name="messages")
    role = models.CharField(max_length=16, choices=Role)
    content = models.TextField()
    evaluation = models.ForeignKey("Evaluation", models.PROTECT, null=True, related_name="messages")
    detail = ExactJSONField(default=dict)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return f"{self.session_id} {self.role}"
