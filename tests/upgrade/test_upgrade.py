"""Open the data that each released format wrote (see write_release_data.py), after migrating it."""

import json
from datetime import datetime, timedelta
from importlib import import_module
from io import StringIO
from pathlib import Path

import pytest
import time_machine
from django.core.management import call_command
from django.utils.module_loading import import_string
from rest_framework.test import APIClient

from common.jsonio import dumps, loads
from governance import jobs
from governance.jobs.handlers import get_handler_name, load_handler
from reviews.models import Binding, Review
from reviews.vocabulary import APPROVAL_OUTCOMES
from tests.database import use_new_database
from tests.loopback import LoopbackServer
from underwriting.evaluations.models import Evaluation

RELEASE_DIRECTORIES = sorted(Path(__file__).with_name("data").iterdir())


@pytest.fixture(scope="module", params=RELEASE_DIRECTORIES, ids=lambda directory: directory.name)
def manifest(request, django_db_setup, django_db_blocker):
    """Restore and migrate a release's data. The clock reads an hour after it was written, so that nothing expires."""
    manifest = json.loads((request.param / "manifest.json").read_text(encoding="utf-8"))
    upgraded_at = datetime.fromisoformat(manifest["writtenAt"]) + timedelta(hours=1)
    with django_db_blocker.unblock(), use_new_database("upgrade"), time_machine.travel(upgraded_at):
        call_command("restore", request.param / "desk.dump", stdout=StringIO(), stderr=StringIO())
        yield manifest


@pytest.fixture
def client(manifest, db):
    return APIClient(headers={"Authorization": f"Bearer {manifest['token']}"})


class WebhookReceiver(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.policy_numbers = []

    def respond(self, handler):
        self.policy_numbers.append(json.loads(handler.body)["data"]["policyNo"])
        handler.send(200)


def find_differences(expected, actual, path):
    """Yield the path of each value in `expected` that `actual` lacks or changes. Added keys are allowed."""
    if isinstance(expected, dict) and isinstance(actual, dict):
        for key, value in expected.items():
            yield from find_differences(value, actual.get(key, ...), f"{path}.{key}")
    elif isinstance(expected, list) and isinstance(actual, list) and len(expected) == len(actual):
        for index, (expected_item, actual_item) in enumerate(zip(expected, actual, strict=True)):
            yield from find_differences(expected_item, actual_item, f"{path}[{index}]")
    elif expected != actual:
        yield f"{path}: {expected!r:.200} became {actual!r:.200}"


def test_the_audit_chain_passes_through_the_released_head(manifest, command):
    result = json.loads(command("verify_audit", "--head", manifest["head"], "--json"))
    assert result["intact"]
    assert result["records"] >= int(manifest["head"].partition(":")[0])


def test_every_frozen_replay_reproduces(manifest, command):
    results = [json.loads(line) for line in command("replay", "--all", "--frozen", "--json").splitlines()]
    assert len(results) == Evaluation.objects.count() > 40
    assert [result for result in results if not result["reproduced"]] == []


def test_the_token_reads_every_record_unchanged(manifest, client):
    for route, expected in manifest["responses"].items():
        assert list(find_differences(expected, client.get(f"/api/v1/{route}").json(), route)) == []


@pytest.mark.usefixtures("manifest", "db")
@pytest.mark.parametrize(
    ("rows", "column_name", "attribute_name"),
    [
        (Evaluation.objects, "document", "record"),
        (Evaluation.objects, "inputs", "input_record"),
        (Binding.objects, "document", "record"),
        (Binding.objects, "recheck", "recheck_record"),
        (Review.objects.filter(outcome__in=APPROVAL_OUTCOMES), "terms", "approved_terms"),
        (Review.objects.filter(outcome__in=APPROVAL_OUTCOMES), "terms_before", "quoted_terms"),
    ],
    ids=["evaluation", "inputs", "binding", "recheck", "terms", "terms_before"],
)
def test_a_stored_column_survives_decoding_unchanged(rows, column_name, attribute_name):
    assert rows.exists()
    for row in rows.all():
        assert loads(dumps(getattr(row, attribute_name))) == getattr(row, column_name)


def test_the_list_serves_each_stored_document_unchanged(client):
    listed = loads(client.get("/api/v1/underwriting/evaluations?limit=100").content)
    assert len(listed) > 40
    for evaluation in listed:
        detail = loads(client.get(f"/api/v1/underwriting/evaluations/{evaluation['id']}").content)
        stored = Evaluation.objects.get(pk=evaluation["id"]).document
        assert evaluation == detail == stored | {"precedents": detail["precedents"]}


def test_the_open_approval_binds_on_its_terms(manifest, client, command):
    response = client.post(f"/api/v1/underwriting/evaluations/{manifest['approvedEvaluationId']}/bind")
    assert response.status_code == 201, response.text
    binding = response.json()
    assert (binding["terms"]["deductible"], binding["insuredValues"]) == (75_000, {"USD": 5_000_000})
    assert json.loads(command("verify_audit", "--head", manifest["head"], "--json"))["intact"]


def test_no_open_evaluation_is_stale(manifest, client):
    queue = client.get("/api/v1/underwriting/queue").json()
    undecided_ids = [entry["evaluationId"] for entry in queue if entry["state"] == "TO_DECIDE"]
    assert len(undecided_ids) > 5
    for evaluation_id in undecided_ids:
        review = {"outcome": "ESCALATED", "comment": "For a senior."}
        response = client.post(f"/api/v1/underwriting/evaluations/{evaluation_id}/review", review)
        is_outage_case = Evaluation.objects.get(pk=evaluation_id).degraded  # Its hazards came from a connector.
        assert response.status_code == (409 if is_outage_case else 201), response.text


def test_the_queued_task_and_webhooks_run(manifest, client, settings):
    with WebhookReceiver() as receiver:
        settings.BIND_WEBHOOK_URL, settings.BIND_WEBHOOK_KEY = receiver.url, b"secret"
        jobs.run_due_jobs()
    task = client.get(f"/api/v1/underwriting/tasks/{manifest['taskId']}").json()
    assert task["status"] == "SUCCEEDED", task
    assert client.get(f"/api/v1/underwriting/evaluations/{task['evaluationId']}").json()["decision"] == "APPROVE"
    assert sorted(receiver.policy_numbers) == ["UP-BOUND", "UP-CANCELLED"]


def test_search_finds_the_published_version_in_the_stored_index(client):
    [hit] = client.post("/api/v1/knowledge/search", {"query": "ammonia detector for a cold store", "topK": 1}).json()
    assert (hit["chunk"]["documentId"], hit["chunk"]["metadata"]["knowledgeVersion"]) == ("UP-GUIDE", "2")
    assert hit["mode"] == "HYBRID"


def test_case_pages_and_reports_open(client, web, make_user):
    browser = web(make_user("auditor"))
    for evaluation_id in [
        *Evaluation.objects.values_list("pk", flat=True)[:12],
        *Binding.objects.values_list("review__evaluation", flat=True)[:2],
    ]:
        assert browser.get(f"/admin/evaluations/evaluation/{evaluation_id}/change/").status_code == 200
        for document in ("report", "export"):
            assert client.get(f"/api/v1/underwriting/evaluations/{evaluation_id}/{document}").status_code == 200


def test_every_released_job_handler_has_a_stable_name_that_loads(settings):
    names = import_module("governance.migrations.0003_stable_job_handler_names").HANDLER_NAMES.values()
    assert set(names) <= settings.JOB_HANDLERS.keys()
    for name, paths in settings.JOB_HANDLERS.items():
        assert get_handler_name(load_handler(name)) == name
        assert all(callable(import_string(path)) for path in paths.values())
