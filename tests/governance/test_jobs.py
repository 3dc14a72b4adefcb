from datetime import timedelta
from decimal import Decimal

import pytest
from django.db import OperationalError, transaction
from django.utils import timezone

from common.errors import Invalid
from governance import jobs
from governance.admin.base import build_admin_url
from governance.jobs import execution, leases
from governance.models import Job, Team


def compute_double(job):
    job.report_progress(1, 2)
    return {"amount": job.payload["amount"] * 2}


def raise_invalid(job):
    raise Invalid("BAD_FILE", "The file is empty.")


def raise_unexpected_error(job):
    raise KeyError("Harbour Logistics Ltd")


def raise_retry_later(job):
    raise jobs.RetryLater


def raise_database_error(job):
    raise OperationalError


def create_team(job):
    with transaction.atomic():
        Team.objects.create(code=f"attempt {job.attempts}")
        job.succeed()


def run_job(actor, handler, **payload):
    job = jobs.submit_job(actor=actor, handler=handler, payload=payload)
    jobs.run_due_jobs()
    return Job.objects.get(pk=job.pk)


def expire_leases():
    Job.objects.unfinished().update(due_at=timezone.now() - timedelta(seconds=1))


def test_a_job_keeps_its_exact_result_and_progress(underwriter):
    job = run_job(underwriter, compute_double, amount=Decimal("0.15"))
    assert (job.status, job.result, job.done, job.total) == ("SUCCEEDED", {"amount": Decimal("0.30")}, 1, 2)


def test_a_domain_error_is_reported_and_an_internal_error_is_hidden(underwriter):
    assert run_job(underwriter, raise_invalid).failure == {"errorCode": "BAD_FILE", "message": "The file is empty."}
    failure = run_job(underwriter, raise_unexpected_error).failure
    assert failure["errorCode"] == "INTERNAL_ERROR"
    assert "Harbour" not in failure["message"]


def test_a_job_that_raises_retry_later_backs_off_and_never_fails(underwriter):
    job = jobs.submit_job(actor=underwriter, handler=raise_retry_later, payload={})
    delays = []
    for _ in range(7):
        expire_leases()
        assert jobs.run_due_jobs() == 1
        job.refresh_from_db()
        delays.append((job.due_at - timezone.now()).total_seconds())
    assert job.status == "PENDING"
    assert delays == sorted(delays)
    assert 300 < delays[-1] <= 320


def test_a_job_that_is_always_interrupted_fails_after_five_attempts_and_never_returns_to_pending(underwriter):
    job = jobs.submit_job(actor=underwriter, handler=raise_database_error, payload={})
    for _ in range(5):
        with pytest.raises(OperationalError):
            jobs.run_due_jobs()
        assert jobs.run_due_jobs() == 0
        assert Job.objects.get().status == "RUNNING"
        expire_leases()
    jobs.run_due_jobs()
    job.refresh_from_db()
    assert job.failure["errorCode"] == "TASK_ATTEMPTS_EXHAUSTED"


def test_a_worker_that_lost_its_lease_stores_nothing(underwriter):
    jobs.submit_job(actor=underwriter, handler=create_team, payload={})
    expired_job = leases.claim_job("slow", "long")
    expire_leases()
    reclaimed_job = leases.claim_job("quick", "long")
    execution.run_job(expired_job)
    execution.run_job(reclaimed_job)
    assert [team.code for team in Team.objects.all()] == ["attempt 2"]


def test_waiting_for_jobs_runs_them_inline_when_no_queue_runs(underwriter):
    submitted = jobs.submit_jobs(actor=underwriter, handler=compute_double, payloads=[{"amount": 1}, {"amount": 2}])
    assert [job.result["amount"] for job in jobs.wait_for_jobs(submitted)] == [2, 4]


def test_a_jobs_page_is_for_its_owner_and_says_when_no_worker_runs(web, underwriter, senior):
    job = jobs.submit_job(actor=underwriter, handler=compute_double, payload={}, title="Import of <b>a.csv</b>")
    page = web(underwriter).get(build_admin_url(job)).text
    assert "Import of &lt;b&gt;a.csv" in page
    assert "No queue worker is running" in page
    assert "a.csv" in web(underwriter).get(build_admin_url(Job, "changelist")).text
    assert web(senior).get(build_admin_url(job)).status_code == 404
