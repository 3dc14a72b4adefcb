import os
import pwd
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.db import DatabaseError, connection, transaction
from django.utils import timezone

from governance import actions
from governance.models import ApiToken, AuditEvent, User


def test_adduser_gives_roles_teams_and_authority_and_is_audited(command):
    output = command("adduser", "ana", "--role", "senior", "curator", "--team", "north", "--authority", "2,500,000")
    user = User.objects.get(username="ana")
    assert (user.roles, user.team_codes, user.authority_limit) == (["curator", "senior"], ["north"], 2_500_000)
    assert user.check_password(output.split()[-1])
    assert AuditEvent.objects.get(action="user.added").actor == f"system ({pwd.getpwuid(os.getuid()).pw_name})"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["ana", "--authority", "1,5"], "plain digits"),
        (["ana", "--authority", "0,500"], "plain digits"),
        (["ana", "--authority", "-1"], "plain digits"),
        (["System"], "already a user"),
    ],
)
def test_adduser_names_what_is_wrong(command, arguments, cause):
    with pytest.raises(CommandError, match=cause):
        command("adduser", *arguments, "--role", "underwriter")


def test_a_token_is_stored_hashed_and_stops_working_when_expired_or_revoked(command, client, operator, underwriter):
    def get_status(secret):
        return client.get("/api/docs", headers={"Authorization": f"Bearer {secret}"}).status_code

    expiring, revoked = (command("token", "underwriter").strip() for _ in range(2))
    assert get_status(expiring) == get_status(revoked) == 200
    assert expiring not in str(list(ApiToken.objects.values()))
    ApiToken.objects.filter(prefix=expiring[:10]).update(expires_at=timezone.now() - timedelta(seconds=1))
    actions.revoke_token(actor=operator, token=ApiToken.objects.get(prefix=revoked[:10]))
    assert get_status(expiring) == get_status(revoked) == 401


def test_the_system_user_gets_no_token(command):
    with pytest.raises(CommandError, match="not an active user"):
        command("token", "system")


def test_nobody_changes_their_own_roles_or_limit(make_user, web):
    administrator, other_user = make_user("admin"), make_user("auditor")
    form = {"roles": ["admin", "senior"], "authority_limit": 9, "authority_currency": "USD", "is_active": "on"}
    response = web(administrator).post(f"/admin/governance/user/{administrator.pk}/change/", form)
    assert "Nobody changes their own" in response.text
    assert User.objects.get(pk=administrator.pk).roles == ["admin"]
    assert web(administrator).post(f"/admin/governance/user/{other_user.pk}/change/", form).status_code == 302
    assert User.objects.get(pk=other_user.pk).roles == ["admin", "senior"]


def test_admin_shows_a_new_token_once(make_user, web, underwriter):
    client = web(make_user("admin"))
    page = client.post("/admin/governance/apitoken/add/", {"user": underwriter.pk, "name": "feed", "days": 7})
    secret = page.context["secret"]
    assert secret in page.text
    assert secret not in client.get("/admin/governance/apitoken/").text


@pytest.mark.parametrize("sql", ["UPDATE {} SET actor = 'x'", "DELETE FROM {}", "TRUNCATE {}"])
def test_the_database_refuses_to_alter_the_audit_log(operator, sql):
    with pytest.raises(DatabaseError, match="pgtrigger"), transaction.atomic(), connection.cursor() as cursor:
        cursor.execute(sql.format("governance_auditevent"))


def test_errors_are_problems_with_the_callers_trace_id(client, operator):
    for path, status in [("/api/schema", 401), ("/api/v1/nothing", 404)]:
        response = client.get(path, headers={"X-Trace-Id": "trace-1"})
        assert (response.status_code, response["Content-Type"]) == (status, "application/problem+json")
        assert response.json()["traceId"] == "trace-1"
