import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.utils import timezone

from governance import actions, idempotency
from governance.api.idempotency import prune_expired_keys
from governance.models import IdempotencyKey
from tests.prompts.server import build_answer_step, build_delayed_step, make_valid_answer
from tests.underwriting.book.factories import PolicyFactory
from underwriting.evaluations.models import Evaluation, Task
from underwriting.evaluations.review_backend import get_review_backend

EVALUATIONS = "/api/v1/underwriting/evaluations"
transactional = pytest.mark.django_db(transaction=True)


def post_with_key(client, key="key-1", path=EVALUATIONS, **body):
    return client.post(path, {"policyNo": "P-1"} | body, HTTP_IDEMPOTENCY_KEY=key)


def call_and_close_connection(function):
    with closing(connection):
        return function()


def expire_keys():
    IdempotencyKey.objects.update(expires_at=timezone.now() - timedelta(seconds=1))


@pytest.mark.parametrize(
    ("path", "status", "model"), [(EVALUATIONS, 201, Evaluation), ("/api/v1/underwriting/tasks", 202, Task)]
)
def test_a_repeat_gets_the_first_response_and_creates_nothing(api, underwriter, policy, path, status, model):
    first, repeat = (post_with_key(api(underwriter), path=path) for _ in range(2))
    assert (first.status_code, first["Idempotency-Replayed"]) == (status, "false")
    assert (repeat.status_code, repeat["Idempotency-Replayed"]) == (200, "true")
    assert (repeat.content, repeat["Location"]) == (first.content, first["Location"])
    assert model.objects.count() == 1


def test_another_payload_or_route_conflicts_but_reformatted_json_does_not(api, underwriter, policy):
    client = api(underwriter)
    post_with_key(client, question="Why?")
    assert post_with_key(client, question="Why not?").json()["errorCode"] == "IDEMPOTENCY_KEY_CONFLICT"
    assert post_with_key(client, path="/api/v1/underwriting/tasks", question="Why?").status_code == 409
    reformatted_body = b'{ "question": "Why?",\n "policyNo": "P-1" }'
    assert (
        client.generic(
            "POST", EVALUATIONS, reformatted_body, "application/json", HTTP_IDEMPOTENCY_KEY="key-1"
        ).status_code
        == 200
    )


def test_an_upload_is_compared_by_its_content(api, underwriter, policy):
    def upload_attachment(content):
        form = {"file": SimpleUploadedFile("survey.txt", content)}
        return api(underwriter).post("/api/v1/policies/P-1/attachments", form, "multipart", HTTP_IDEMPOTENCY_KEY="k")

    assert [upload_attachment(text).status_code for text in (b"Sound.", b"Sound.", b"Unsound.")] == [201, 200, 409]
    assert bytes(policy.attachments.get().content) == b"Sound."


def test_keys_are_per_caller_and_expire(api, underwriter, senior, policy):
    assert [post_with_key(api(user)).status_code for user in (underwriter, senior)] == [201, 201]
    expire_keys()
    assert post_with_key(api(underwriter), question="Again?").status_code == 201
    prune_expired_keys()
    assert IdempotencyKey.objects.get().user == underwriter


@pytest.mark.parametrize("key", ["", "-starts-badly", "has space", "k" * 129, "钥匙"])
def test_a_malformed_key_is_refused(api, underwriter, key):
    assert post_with_key(api(underwriter), key).json()["violations"][0]["field"] == "Idempotency-Key"


@transactional
def test_a_failure_frees_the_key(api, underwriter, policy):
    assert post_with_key(api(underwriter), policyNo="P-2").status_code == 404
    PolicyFactory(policy__policyNo="P-2")
    assert post_with_key(api(underwriter), policyNo="P-2").status_code == 201


@transactional
def test_a_failed_evaluation_is_stored_although_its_key_is_released(api, underwriter, policy, settings, model_server):
    settings.FACT_URLS = {"GET_QUOTATION": f"{model_server.url}/{{policyNo}}"}  # The server fails every GET.
    assert post_with_key(api(underwriter)).json()["errorCode"] == "CRITICAL_TOOL_UNAVAILABLE"
    connection.close()
    assert Evaluation.objects.get().failed
    assert not IdempotencyKey.objects.exists()


def test_a_response_is_not_replayed_to_a_user_who_has_left_the_team(api, make_user, operator, policy):
    user = make_user(teams=["north"])
    assert post_with_key(api(user)).status_code == 201
    actions.save_user(actor=operator, user=user, teams=[])
    assert post_with_key(api(user)).status_code == 404


@transactional
def test_concurrent_repeats_wait_and_get_the_same_response(api, underwriter, policy, model_server):
    model_server.set_script(build_delayed_step(0.3, build_answer_step(make_valid_answer())))
    clients = [api(underwriter) for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        responses = list(pool.map(lambda client: call_and_close_connection(lambda: post_with_key(client)), clients))
    assert sorted(response.status_code for response in responses) == [200] * 5 + [201]
    assert {response.json()["id"] for response in responses} == {str(Evaluation.objects.get().pk)}
    assert len(model_server.requests) == 1


@transactional
def test_a_repeat_takes_over_from_a_request_that_stalls_past_its_lease(
    api, underwriter, policy, model_server, monkeypatch
):
    monkeypatch.setattr(idempotency, "LEASE_SECONDS", 3600)  # The lease is not renewed during the test.
    stalled, released = threading.Event(), threading.Event()

    def block_until_released(handler, request):
        stalled.set()
        released.wait(60)
        build_answer_step(make_valid_answer())(handler, request)

    model_server.set_script(block_until_released, build_answer_step(make_valid_answer()))
    client = api(underwriter)
    with ThreadPoolExecutor() as pool:
        first = pool.submit(call_and_close_connection, lambda: post_with_key(client))
        assert stalled.wait(60)
        monkeypatch.setattr(idempotency, "WAIT_SECONDS", 0.1)
        assert post_with_key(api(underwriter)).json()["errorCode"] == "IDEMPOTENCY_KEY_IN_PROGRESS"
        expire_keys()
        repeat = post_with_key(api(underwriter))
        released.set()
    assert (repeat.status_code, first.result().status_code) == (201, 200)
    assert first.result().json()["id"] == repeat.json()["id"] == str(Evaluation.objects.get().pk)


@transactional
@pytest.mark.parametrize("failure_point", ["inside the action", "after the action"])
def test_losing_the_database_stores_nothing_and_the_repeat_succeeds(
    api, underwriter, policy, monkeypatch, failure_point
):
    def terminate_connection(*args, **kwargs):
        connection.cursor().execute("SELECT pg_terminate_backend(pg_backend_pid())")

    client = api(underwriter)
    with monkeypatch.context() as patch:
        if failure_point == "inside the action":
            patch.setattr(get_review_backend(), "enqueue_case", terminate_connection)
        else:
            patch.setattr("underwriting.evaluations.queries.serialize_evaluation", terminate_connection)
        assert post_with_key(client).json()["errorCode"] == "DATABASE_UNAVAILABLE"
    assert not Evaluation.objects.exists()
    assert post_with_key(client).status_code == 201
