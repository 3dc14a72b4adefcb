from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.utils.translation import gettext_lazy as _

from governance.admin.base import DeskAdmin, get_request_actor, render_badge
from governance.jobs import is_stalled
from governance.models import Job

STATUS_TONES = {"PENDING": "neutral", "RUNNING": "info", "SUCCEEDED": "good", "FAILED": "bad"}


@admin.register(Job)
class JobAdmin(DeskAdmin):
    """Background jobs. Every user can view the jobs that they started."""

    list_display = ["name", "state", "progress", "actor", "created_at", "finished_at"]
    list_filter = ["status"]
    list_select_related = ["actor"]

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_authenticated

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        return Job.objects.visible_to(get_request_actor(request)).defer("payload", "result")

    def get_object_or_404(self, request: HttpRequest, object_id: Any) -> Job:
        job: Job | None = self.get_object(request, str(object_id))
        if job is None:
            raise Http404
        return job

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        job = self.get_object_or_404(request, object_id)
        return self.render_page(
            request, "governance/job.html", job, job=job, state=self.state(job), stalled=is_stalled(job)
        )

    @admin.display(description=_("job"))
    def name(self, job: Job) -> str:
        return str(job)

    @admin.display(description=_("status"))
    def state(self, job: Job) -> str:
        return render_badge(job.get_status_display(), STATUS_TONES[job.status])

    @admin.display(description=_("progress"))
    def progress(self, job: Job) -> str:
        return f"{job.done:,} / {job.total:,}" if job.total else ""
