"""Background publication of documents that are slow to embed."""

from typing import TypedDict

from django.urls import reverse
from django.utils.translation import gettext as _

from common.errors import NotFound
from governance import jobs, lifecycle
from governance.jobs.handlers import get_handler_name
from governance.models import Job, Status, User
from knowledge import actions, queries
from knowledge.models import DocumentVersion


class PublishPayload(TypedDict):
    id: int
    revision: int


class PublishResult(TypedDict):
    chunkCount: int


def enqueue_publication(version: DocumentVersion, *, actor: User) -> Job:
    lifecycle.check_publishable(version, actor=actor)
    return jobs.submit_job(
        actor=actor,
        handler=run_publish_job,
        payload=PublishPayload(id=version.pk, revision=version.revision),
        title=_("Publish %(version)s") % {"version": version},
        link=reverse("admin:knowledge_documentversion_change", args=[version.pk]),
    )


def get_latest_job(version: DocumentVersion) -> Job | None:
    payload = PublishPayload(id=version.pk, revision=version.revision)
    return Job.objects.filter(handler=get_handler_name(run_publish_job), payload=payload).first()


def run_publish_job(job: Job) -> PublishResult:
    payload: PublishPayload = job.payload
    version = queries.list_versions(job.actor).filter(pk=payload["id"]).first()
    if version is None:
        raise NotFound("KNOWLEDGE_VERSION_NOT_FOUND", _("The draft has been discarded."))
    lifecycle.check_revision(version, payload["revision"])
    # The version is already published if this job is retried after a crash.
    if version.status == Status.DRAFT:
        actions.publish_versions(version, actor=job.actor, progress=job.report_progress)
    return {"chunkCount": version.chunk_count}
