import json
import logging
import os
import subprocess
import sys
from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.conf import settings as django_settings
from django.db.models import F
from django.test import Client

from governance import access, rate_limits
from governance.admin.base import build_admin_url
from governance.logs import JsonFormatter
from governance.models import AuditEvent
from tests.factories import PASSWORD
from tests.workbench.helpers import build_decision_form
from underwriting.evaluations import queries
from underwriting.evaluations.actions import run_evaluation


@pytest.fixture(autouse=True)
def reset_rate_limiters():
    yield
    rate_limits.minute_limiter.window_ends_at = rate_limits.hour_limiter.window_ends_at = 0


def log_in(username, password=PASSWORD, client=None, ip_address="192.0.2.1"):
    form = {"username": username, "password": password, "next": "/admin/"}
    return (client or Client()).post("/admin/login/", form, REMOTE_ADDR=ip_address)


def list_audit_events(action):
    return list(AuditEvent.objects.filter(action=action).order_by("id"))


def test_five_failures_from_anywhere_lock_that_account_alone_for_a_quarter_of_an_hour(underwriter, senior):
    assert [log_in("underwriter", "wrong", ip_address=f"192.0.2.{n}").status_code for n in range(5)] == [200] * 4 + [
        429
    ]
    assert "locked" in log_in("underwriter").text
    assert log_in("senior").status_code == 302
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=14))
    assert log_in("underwriter").status_code == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=2))
    assert log_in("underwriter").status_code == 302
    assert [event.actor for event in list_audit_events("login.succeeded")] == ["senior", "underwriter"]
    assert {event.actor for event in list_audit_events("login.failed") + list_audit_events("login.locked")} == {
        "underwriter"
    }


def test_a_password_typed_as_the_name_is_not_audited(operator):
    log_in("hunter2-secret", "x")
    assert list_audit_events("login.failed")[0].actor == access.ANONYMOUS
    assert "hunter2" not in str(list(AuditEvent.objects.values()))


@pytest.mark.parametrize(
    ("idle_minutes", "is_logged_in"), [([29], True), ([31], False), ([29] * 16, True), ([29] * 17, False)]
)
def test_a_login_ends_after_thirty_idle_minutes_or_eight_hours(underwriter, idle_minutes, is_logged_in):
    client = Client()
    log_in("underwriter", client=client)
    for minutes in idle_minutes:
        session = client.session
        session.update({name: session[name] - minutes * 60 for name in ("began", "seen")})
        session.save()
        status = client.get("/api/v1/tools").status_code
    assert status == (200 if is_logged_in else 401)


def test_refusals_are_audited_in_the_api_and_in_admin(api, web, auditor, curator, operator):
    from underwriting.rules import actions, starters

    draft = actions.draft_ruleset(actor=curator, definition=starters.load_definition("PROPERTY"))
    api(auditor).post("/api/v1/underwriting/evaluations", {"policyNo": "P-1"}, HTTP_X_TRACE_ID="trace-1")
    web(auditor).get("/admin/governance/user/add/")
    web(curator).post(build_admin_url(draft).replace("change", "publish"), {"revision": draft.revision})
    refusals = [(event.actor, event.detail["errorCode"]) for event in list_audit_events("access.refused")]
    assert refusals == [("auditor", "ACCESS_DENIED")] * 2 + [("curator", "FOUR_EYES_REQUIRED")]
    assert list_audit_events("access.refused")[0].trace_id == "trace-1"


def test_an_approval_beyond_authority_is_audited_as_a_refusal_in_admin_too(web, make_user, policy):
    junior = make_user(username="junior", authority_limit=1)
    web(junior).post(
        build_admin_url(run_evaluation(actor=junior, policy_no="P-1"), "decide"), build_decision_form("APPROVED")
    )
    refusals = [(event.actor, event.detail["errorCode"]) for event in list_audit_events("access.refused")]
    assert refusals == [("junior", "AUTHORITY_EXCEEDED")]


def test_anonymous_requests_cannot_fill_the_audit_log(api, auditor):
    rate_limits.hour_limiter.window_ends_at = 0
    for _ in range(100):
        assert Client().get("/api/v1/policies", HTTP_AUTHORIZATION="Bearer uwd_unknown").status_code == 401
    assert len(list_audit_events("access.refused")) == access.MAX_ANONYMOUS_AUDITED_PER_HOUR
    api(auditor).post("/api/v1/underwriting/tasks", {})
    assert list_audit_events("access.refused")[-1].actor == "auditor"


def test_a_rate_limited_caller_gets_retry_after_and_others_are_unaffected(api, underwriter, senior, settings):
    settings.REQUESTS_A_MINUTE, rate_limits.minute_limiter.window_ends_at = 2, 0
    client = api(underwriter)
    *_, response = (client.get("/api/v1/tools") for _ in range(3))
    assert (response.status_code, response.json()["errorCode"]) == (429, "RATE_LIMITED")
    assert 1 <= int(response["Retry-After"]) <= 60
    assert api(senior).get("/api/v1/tools").status_code == 200


def test_an_oversized_body_is_refused_unread(api, underwriter):
    response = api(underwriter).post("/api/v1/underwriting/evaluations", {}, CONTENT_LENGTH=str(65 * 2**20))
    assert (response.status_code, response.json()["errorCode"]) == (413, "PAYLOAD_TOO_LARGE")


def test_health_accepts_any_host_and_reports_that_no_queue_runs(db):
    response = Client().get("/health", HTTP_HOST="10.0.0.7:8000")
    assert (response.status_code, response.json()["queue"]["status"]) == (200, "DOWN")


def test_logs_contain_the_trace_id_and_no_user_input(api, underwriter, policy, caplog, monkeypatch):
    def raise_with_question(actor, evaluation):
        raise ValueError(evaluation.document["question"])

    monkeypatch.setattr(queries, "serialize_evaluation", raise_with_question)
    caplog.handler.setFormatter(JsonFormatter())
    with caplog.at_level(logging.INFO, "governance"):
        body = {"policyNo": "P-1", "question": "Is Mrs Wu sound?"}
        response = api(underwriter).post("/api/v1/underwriting/evaluations?q=Wu", body, HTTP_X_TRACE_ID="trace-2")
    lines = [json.loads(line) for line in caplog.text.splitlines()]
    assert {line["traceId"] for line in lines} == {"trace-2"}
    assert lines[0]["error"]["type"] == "builtins.ValueError"
    assert any(line.get("status") == 500 for line in lines)
    assert "Wu" not in caplog.text + response.text


@pytest.mark.subprocess
def test_the_deployment_check_is_clean_behind_tls():
    command = [sys.executable, django_settings.BASE_DIR / "manage.py", "check", "--deploy", "--fail-level=WARNING"]
    result = subprocess.run(command, env=os.environ | {"DESK_BEHIND_TLS": "true"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
