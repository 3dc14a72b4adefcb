import json
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.utils import timezone

from governance import actions, jobs
from governance.jobs import execution, leases, periodic_tasks
from governance.models import Job
from tests.underwriting.book.factories import PolicyFactory
from underwriting.book.models import Policy
from underwriting.evaluations.models import Evaluation, Task
from underwriting.evaluations.tasks import bulk, handlers
from underwriting.evaluations.tasks.actions import enqueue_queryset_evaluation
from underwriting.evaluations.traces import Step

TASKS_URL = "/api/v1/underwriting/tasks"


def submit_task(client):
    return client.post(TASKS_URL, {"policyNo": "P-1", "question": "Can we write this?"})


def get_task_events(client, task_url, **headers):
    response = client.get(f"{task_url}/events", HTTP_ACCEPT="text/event-stream", **headers)
    assert response["Content-Type"] == "text/event-stream"
    blocks = (dict(line.split(": ", 1) for line in block.splitlines()) for block in response.text.split("\n\n")[:-1])
    return [(int(block["id"]), block["event"], json.loads(block["data"])) for block in blocks]


def test_a_task_ends_in_an_evaluation_and_its_events_resume(api, underwriter, policy):
    client = api(underwriter)
    response = submit_task(client)
    assert (response.status_code, response.json()["status"]) == (202, "PENDING")
    jobs.run_due_jobs()
    task = client.get(response["Location"]).json()
    assert (task["status"], task["failure"]) == ("SUCCEEDED", None)
    assert Evaluation.objects.get(pk=task["evaluationId"]).document["question"] == "Can we write this?"
    assert client.get(TASKS_URL, {"status": "succeeded"}).json() == [task]

    *step_events, final_event = get_task_events(client, response["Location"])
    assert [data["step"] for _, _, data in step_events] == Step.values
    assert final_event == (8, "task", task)
    assert get_task_events(client, response["Location"], HTTP_LAST_EVENT_ID="5") == [*step_events[5:], final_event]
    assert client.get(f"{response['Location']}/events", HTTP_LAST_EVENT_ID="x").status_code == 400


def test_a_bad_request_is_refused_before_a_job_is_queued(api, make_user, policy):
    assert submit_task(api(make_user(teams=["south"]))).json()["errorCode"] == "POLICY_NOT_FOUND"
    assert not Job.objects.exists()


def test_a_failed_source_fails_the_task_at_its_step(api, underwriter, policy, settings, model_server):
    settings.FACT_URLS = {"GET_QUOTATION": f"{model_server.url}/{{policyNo}}"}  # The model server fails on GET.
    client = api(underwriter)
    task_url = submit_task(client)["Location"]
    jobs.run_due_jobs()
    *step_events, (_, _, task) = get_task_events(client, task_url)
    assert [data["status"] for _, _, data in step_events] == ["SUCCESS", "FAILED"]
    assert task["failure"]["errorCode"] == "CRITICAL_TOOL_UNAVAILABLE"
    assert model_server.url not in task["failure"]["message"]


@pytest.mark.parametrize(("change", "code"), [({"is_active": False}, "ACCESS_DENIED"), ({}, "POLICY_NOT_FOUND")])
def test_a_task_runs_with_its_owners_permissions_at_run_time(api, make_user, operator, policy, change, code):
    user = make_user(teams=["north"])
    submit_task(api(user))
    vars(user).update(change)
    actions.save_user(actor=operator, user=user, teams=[])
    jobs.run_due_jobs()
    assert Job.objects.get().error_code == code
    assert not Evaluation.objects.exists()


def test_a_full_queue_responds_with_retry_after(api, underwriter, policy, settings):
    settings.MAX_WAITING_TASKS = 2
    client = api(underwriter)
    *accepted_responses, refused_response = (submit_task(client) for _ in range(3))
    assert [response.status_code for response in (*accepted_responses, refused_response)] == [202, 202, 503]
    assert (refused_response.json()["errorCode"], refused_response["Retry-After"]) == ("TASK_CAPACITY_EXCEEDED", "30")
    jobs.run_due_jobs()
    assert submit_task(client).status_code == 202


def test_two_workers_on_one_task_store_one_evaluation(api, underwriter, policy):
    submit_task(api(underwriter))
    expired_lease_job = leases.claim_job("first", "quick")
    Job.objects.update(due_at=timezone.now() - timedelta(seconds=1))
    jobs.run_due_jobs()
    execution.run_job(expired_lease_job)
    assert Task.objects.get().evaluation == Evaluation.objects.get()
    assert len(Task.objects.get().steps) == 7


def test_old_tasks_are_pruned_and_their_evaluations_stay(api, underwriter, policy):
    client = api(underwriter)
    old_task_url = submit_task(client)["Location"]
    jobs.run_due_jobs()
    Job.objects.update(finished_at=timezone.now() - timedelta(days=8))
    pending_task_url = submit_task(client)["Location"]
    periodic_tasks.prune_jobs()
    assert [client.get(url).status_code for url in (old_task_url, pending_task_url)] == [404, 200]
    assert Evaluation.objects.count() == 1


def test_a_bulk_evaluation_resumes_where_it_stopped(underwriter, policy, monkeypatch):
    PolicyFactory.create_batch(3)
    job = enqueue_queryset_evaluation(actor=underwriter, policies=Policy.objects.all())
    clock = iter([0, 0, 0, 60])
    monkeypatch.setattr(handlers, "time", type("Clock", (), {"monotonic": lambda: next(clock, 0)}))
    assert jobs.run_due_jobs() == 2
    job.refresh_from_db()
    assert (job.status, job.done, job.total) == ("SUCCEEDED", 4, 4)
    assert sorted(Evaluation.objects.values_list("policy", flat=True)) == sorted(
        stored_policy.pk for stored_policy in Policy.objects.all()
    )


def test_evaluate_all_splits_a_large_book_among_workers(command, policy, monkeypatch, settings, model_server):
    PolicyFactory.create_batch(4)
    monkeypatch.setattr(bulk, "BATCH_SIZE", 2)
    monkeypatch.setattr(jobs, "count_live_workers", lambda: 1)
    policy_numbers = [json.loads(line)["policyNo"] for line in command("evaluate", "--all", "--json").splitlines()]
    assert policy_numbers == list(Policy.objects.order_by("pk").values_list("policy_no", flat=True))
    assert Job.objects.count() == 3

    settings.FACT_URLS = {"GET_QUOTATION": f"{model_server.url}/{{policyNo}}"}
    with pytest.raises(CommandError, match="5 of 5"):
        command("evaluate", "--all")
