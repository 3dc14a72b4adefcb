from django.contrib import admin

from governance.admin.base import DeskAdmin
from governance.models import AuditEvent
from governance.roles import Perm


@admin.register(AuditEvent)
class AuditEventAdmin(DeskAdmin):
    view_perm = Perm.READ_AUDIT
    list_display = ["created_at", "actor", "action", "target", "team"]
    search_fields = ["=actor", "^action", "^target", "=trace_id"]
    list_filter = ["created_at"]
    fields = ["created_at", "actor", "action", "target_type", "target", "team", "detail", "trace_id"]
