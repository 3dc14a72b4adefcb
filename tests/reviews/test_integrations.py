"""Webhook delivery and fact connectors, tested against a server on the loopback address."""

import base64
import hashlib
import hmac
import json

import pytest
from django.db.models.functions import Now
from standardwebhooks import Webhook

from config.settings.reviews import _decode_signing_key
from governance import jobs
from governance.jobs.execution import MAX_INTERRUPTIONS
from governance.models import Job
from reviews.webhook import MAX_RECEIPT_BYTES, RETRY_DELAYS
from tests.reviews.helpers import (
    build_case_url,
    create_case,
    list_bind_failures,
    parse_error,
    post_review,
    record_decision,
)
from tests.underwriting.book.factories import get_relative_date

SECRET = "whsec_" + base64.b64encode(b"a key of thirty-two bytes, just.").decode()


@pytest.fixture
def bound_case(api, underwriter, server, settings):
    settings.BIND_WEBHOOK_URL, settings.BIND_WEBHOOK_KEY = server.url, _decode_signing_key(SECRET)
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    assert api(underwriter).post(build_case_url(evaluation, "bind")).json()["deliveryStatus"] == "PENDING"
    return evaluation


@pytest.fixture
def attempt_delivery(api, underwriter, bound_case):
    def run_next_attempt():
        Job.objects.update(due_at=Now())
        jobs.run_due_jobs()
        return api(underwriter).get(build_case_url(bound_case, "bind")).json()["delivery"]

    return run_next_attempt


def test_a_bound_policy_is_sent_once_signed_and_its_receipt_is_kept(server, bound_case, attempt_delivery):
    attempt_delivery()
    delivery = attempt_delivery()
    [(headers, body)] = server.received
    message = Webhook(SECRET).verify(body, headers)
    assert (message["type"], message["data"]["policyNo"]) == ("policy.bound", bound_case.policy.policy_no)
    assert headers["webhook-id"] == delivery["webhookId"] == message["data"]["id"]
    assert (delivery["status"], delivery["receipt"]) == ("DELIVERED", '{"reference": "PAS-7"}')


def test_a_plain_secret_is_used_directly_as_the_signing_key(server, settings, attempt_delivery):
    settings.BIND_WEBHOOK_KEY = _decode_signing_key("open sesame")
    attempt_delivery()
    [(headers, body)] = server.received
    signed_content = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    expected = base64.b64encode(hmac.digest(b"open sesame", signed_content, hashlib.sha256)).decode()
    assert headers["webhook-signature"] == f"v1,{expected}"


def test_failures_are_retried_after_a_pause_then_shown_and_can_be_resent(
    api, underwriter, server, bound_case, attempt_delivery
):
    server.answer = 503, b"Down\0\xff" * 1000
    first = attempt_delivery()
    assert (first["status"], first["error"]) == ("PENDING", "HTTP 503")
    assert Job.objects.filter(handler="deliver_webhook", due_at__gt=Now()).exists()
    assert len(first["receipt"]) == MAX_RECEIPT_BYTES
    assert [attempt_delivery() for _ in RETRY_DELAYS][-1]["status"] == "FAILED"

    server.answer = 204, b""
    for _ in range(2):
        assert api(underwriter).post(build_case_url(bound_case, "bind/resend")).status_code == 202
    last = attempt_delivery()

    assert (last["status"], last["attempts"], last["error"]) == ("DELIVERED", len(RETRY_DELAYS) + 2, "")
    assert len(server.received) == last["attempts"]
    assert len({(headers["webhook-id"], body) for headers, body in server.received}) == 1


@pytest.mark.parametrize(("status", "error"), [(307, "HTTP 307"), (None, "TimeoutError")])
def test_a_redirect_or_timeout_is_not_a_delivery(server, settings, attempt_delivery, status, error):
    server.answer, settings.BIND_WEBHOOK_TIMEOUT = (status, b""), 15 if status else 0.2
    delivery = attempt_delivery()
    assert (delivery["status"], delivery["error"]) == ("PENDING", error)
    assert len(server.received) <= 1


def test_a_delivery_whose_job_exhausts_its_attempts_is_shown_as_failed(attempt_delivery):
    Job.objects.update(interruptions=MAX_INTERRUPTIONS)
    delivery = attempt_delivery()
    assert (delivery["status"], delivery["error"]) == ("FAILED", "TASK_ATTEMPTS_EXHAUSTED")


def test_with_no_webhook_there_is_nothing_to_resend(api, underwriter):
    evaluation = create_case()
    record_decision(underwriter, evaluation)
    api(underwriter).post(build_case_url(evaluation, "bind"))
    assert parse_error(api(underwriter).post(build_case_url(evaluation, "bind/resend"))) == (
        409,
        "WEBHOOK_NOT_CONFIGURED",
    )


@pytest.fixture
def set_hazard_response(server, settings):
    settings.FACT_URLS = {"GET_DISASTER_RISK": server.url + "{policyNo}"}

    def set_response(status=200, flood="LOW"):
        ratings = {
            "riskZone": "BAY",
            "dataDate": get_relative_date(-1),
            "rainstorm": "LOW",
            "flood": flood,
            "fire": "LOW",
        }
        server.answer = status, json.dumps(ratings).encode()

    set_response()
    return set_response


def test_a_connectors_facts_are_checked_again_and_an_outage_is_not_taken_for_a_change(
    api, underwriter, set_hazard_response
):
    client, evaluation = api(underwriter), create_case(disaster=None)
    set_hazard_response(status=400)
    assert parse_error(post_review(client, evaluation)) == (503, "CRITICAL_TOOL_UNAVAILABLE")
    set_hazard_response()
    assert post_review(client, evaluation).status_code == 201
    set_hazard_response(flood="RED")
    assert list_bind_failures(client, evaluation) == ["EVALUATION_STALE"]
    set_hazard_response()
    assert client.post(build_case_url(evaluation, "bind")).status_code == 201


def test_a_case_that_was_referred_for_an_outage_can_be_decided_during_it(api, underwriter, set_hazard_response):
    set_hazard_response(status=400)
    evaluation = create_case()
    assert post_review(api(underwriter), evaluation).json()["relationship"] == "RESOLVED_MANUAL_REVIEW"
