from django.db import models
from django.db.models.functions import Now
from django.utils.translation import gettext_lazy as _

from common.jsonio import ExactJSONField
from governance.db import build_append_only_triggers
from governance.scope import ScopedQuerySet


class AuditEvent(models.Model):
    team_path = "team"
    shared_without_team = True
    sealed = True

    created_at = models.DateTimeField(_("time"), db_default=Now())
    actor = models.CharField(_("who"), max_length=150)
    action = models.CharField(_("action"), max_length=64)
    target_type = models.CharField(_("kind of record"), max_length=64, blank=True)
    target_id = models.CharField(max_length=128, blank=True)
    target = models.CharField(_("record"), max_length=200, blank=True)
    # Null if the event concerns no team. Empty if it concerns a policy without a team, which only all-teams users may
    # read.
    team = models.CharField(_("team"), max_length=64, null=True)  # noqa: DJ001
    detail = ExactJSONField(_("detail"), default=dict)
    trace_id = models.CharField(_("trace id"), max_length=128, blank=True)

    objects = ScopedQuerySet.as_manager()

    class Meta:
        verbose_name = _("audit event")
        verbose_name_plural = _("audit log")
        ordering = ["-id"]
        indexes = [models.Index(fields=["target_type", "target_id"], name="audit_by_target")]
        triggers = build_append_only_triggers()

    def __str__(self) -> str:
        return f"{self.actor} {self.action} {self.target}"
