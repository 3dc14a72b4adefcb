"""The demo's users. Their generated passwords are stored in `DESK_HOME`, so that a repeated run can print them."""

import json
import secrets
from pathlib import Path

from django.conf import settings

from governance import actions
from governance.models import User
from governance.roles import Role

# Two curators, because the author of a draft cannot publish it.
DEMO_USERS = {
    "demo-underwriter": (Role.UNDERWRITER, 10_000_000),
    "demo-senior": (Role.SENIOR, 100_000_000),
    "demo-curator": (Role.CURATOR, 0),
    "demo-publisher": (Role.CURATOR, 0),
    "demo-auditor": (Role.AUDITOR, 0),
    "demo-admin": (Role.ADMIN, 0),
}


def _get_password_file() -> Path:
    return settings.DESK_HOME / "demo-logins.json"


def create_demo_users(operator: User) -> dict[str, User]:
    users_by_name, passwords_by_hash = {}, {}
    for name, (role, limit) in DEMO_USERS.items():
        password = secrets.token_urlsafe(12)
        user = User(username=name, roles=[role], all_teams=True, authority_limit=limit)
        users_by_name[name] = actions.save_user(actor=operator, user=user, teams=[], password=password)
        passwords_by_hash[user.password] = password
    _get_password_file().touch(mode=0o600)
    _get_password_file().write_text(json.dumps(passwords_by_hash))
    return users_by_name


def list_credentials() -> list[tuple[User, str | None]]:
    """Return each demo user with their generated password, or with None if it has been changed."""
    passwords_by_hash = json.loads(_get_password_file().read_text()) if _get_password_file().exists() else {}
    users = User.objects.in_bulk(DEMO_USERS, field_name="username")
    return [(users[name], passwords_by_hash.get(users[name].password)) for name in DEMO_USERS]
