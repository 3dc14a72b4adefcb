from importlib import import_module

from django.db import connection

from governance import actions
from governance.models import AuditEvent, User
from tests.reviews.helpers import update_user

POLICIES = "/api/v1/policies"


def test_tokens_and_logins_stay_revoked_after_reactivation(api, web, make_user, underwriter, senior):
    client, browser, other_client, other_browser = api(underwriter), web(underwriter), api(senior), web(senior)
    form = {"roles": ["underwriter"], "authority_limit": 1, "authority_currency": "USD"}
    administrator = web(make_user("admin"))
    for fields in (form, form | {"is_active": "on"}):
        page = f"/admin/governance/user/{underwriter.pk}/change/"
        hidden_fields = {
            field.name: field.value() for field in administrator.get(page).context["adminform"].form.hidden_fields()
        }
        assert administrator.post(page, hidden_fields | fields).status_code == 302

    assert [caller.get(POLICIES).status_code for caller in (client, browser)] == [401, 401]
    assert [caller.get(POLICIES).status_code for caller in (other_client, other_browser, api(underwriter))] == [200] * 3
    assert AuditEvent.objects.filter(action="token.revoked").count() == 1


def test_another_change_keeps_the_tokens(api, underwriter):
    client = api(underwriter)
    update_user(underwriter, full_name="Ann")
    assert client.get(POLICIES).status_code == 200


def test_the_migration_revokes_the_tokens_that_the_first_release_kept(api, make_user, monkeypatch, command):
    inactive, reactivated, unaffected = make_user(), make_user(), make_user()
    clients = [api(inactive), api(reactivated), api(unaffected)]
    monkeypatch.setattr(actions, "_revoke_credentials", lambda actor, user: None)
    update_user(inactive, is_active=False)
    update_user(reactivated, is_active=False)
    update_user(reactivated, is_active=True)
    update_user(unaffected, full_name="Ann")
    clients.append(api(reactivated))

    migration = import_module("governance.migrations.0002_revoke_tokens_of_deactivated_users")
    connection.cursor().execute(migration.REVOKE_TOKENS)
    User.objects.filter(pk=inactive.pk).update(is_active=True)
    assert [client.get(POLICIES).status_code for client in clients] == [401, 401, 200, 200]
    assert "intact" in command("verify_audit")
