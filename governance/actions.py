"""Actions that manage users, teams and API tokens."""

import hashlib
import secrets
from collections.abc import Iterable, Sequence
from datetime import timedelta

from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from common.errors import Conflict, Forbidden, Invalid
from governance import audit, desk
from governance.db import acquire_advisory_lock
from governance.models import ApiToken, Team, User
from governance.roles import Perm

DEFAULT_TOKEN_DAYS = 90
PRIVILEGE_FIELDS = ("roles", "all_teams", "authority_limit", "authority_currency", "is_active")


def validate_model(instance: models.Model, exclude: Sequence[str] = ()) -> None:
    try:
        instance.full_clean(exclude=exclude)
    except ValidationError as error:
        raise Invalid.from_field_errors(error.message_dict) from error


@transaction.atomic
def save_team(*, actor: User, team: Team) -> Team:
    actor.require(Perm.MANAGE_USERS)
    validate_model(team)
    team.save()
    audit.record_event(actor, "team.saved", team)
    return team


@transaction.atomic
def get_or_create_team(*, actor: User, code: str) -> Team:
    """Return the team whose code matches `code`, ignoring case.

    Create it if it is missing and `actor` manages users.
    """
    acquire_advisory_lock("teams")
    team = Team.objects.filter(code__iexact=code.strip()).first()
    if team is None and not actor.can(Perm.MANAGE_USERS):
        raise Invalid.from_field_errors({"team": _("There is no team %(code)s.") % {"code": code}})
    return team or save_team(actor=actor, team=Team(code=code.strip()))


@transaction.atomic
def save_user(*, actor: User, user: User, teams: Iterable[Team], password: str | None = None) -> User:
    """Create or update `user`. A new user without a `password` can authenticate with tokens only."""
    actor.require(Perm.MANAGE_USERS)
    stored = User.objects.select_for_update().filter(pk=user.pk).first()
    if stored is None and User.objects.filter(username__iexact=user.username).exists():
        raise Conflict("USER_EXISTS", _("There is already a user %(name)s.") % {"name": user.username})
    if stored and (stored.is_system or stored.username != user.username):
        raise Forbidden("ACCESS_DENIED", _("The system user and users' names cannot be changed."))
    user.authority_currency = user.authority_currency or desk.get_currency()
    user.roles = sorted(set(user.roles))
    teams = set(teams)
    team_codes = sorted(team.code for team in teams)
    before = _get_privileges(stored, stored.team_codes) if stored else {}
    if user.pk == actor.pk and before != _get_privileges(user, team_codes):
        raise Forbidden("FOUR_EYES_REQUIRED", _("Nobody changes their own roles, teams or authority."))
    if password or not stored:
        user.set_password(password)
    validate_model(user)
    user.save()
    user.teams.set(teams)
    user.team_codes = team_codes
    action = "user.changed" if stored else "user.added"
    audit.record_event(
        actor, action, user, before=before, after=_get_privileges(user, team_codes), passwordSet=bool(password)
    )
    if stored and stored.is_active != user.is_active:  # On reactivation too: the account may have been disabled in SQL.
        _revoke_credentials(actor, user)
    return user


def _revoke_credentials(actor: User, user: User) -> None:
    """Revoke every token of `user`, and delete their login sessions."""
    for token in user.tokens.filter(revoked_at=None):
        revoke_token(actor=actor, token=token)
    for session in Session.objects.filter(expire_date__gt=timezone.now()):
        if session.get_decoded().get(SESSION_KEY) == str(user.pk):
            session.delete()


def _get_privileges(user: User, team_codes: list[str]) -> dict[str, object]:
    return {name: getattr(user, name) for name in PRIVILEGE_FIELDS} | {"teams": sorted(team_codes)}


@transaction.atomic
def issue_token(*, actor: User, user: User, name: str = "", days: int = DEFAULT_TOKEN_DAYS) -> str:
    """Create an API token for `user` and return its secret. Only the hash and a prefix of the secret are stored."""
    actor.require(Perm.MANAGE_USERS)
    if not user.is_active:
        raise Invalid.from_field_errors({"user": _("%(name)s is not an active user.") % {"name": user.username}})
    if not 1 <= days <= 3650:
        raise Invalid.from_field_errors({"days": _("A token lasts from 1 to 3,650 days.")})
    secret = f"uwd_{secrets.token_urlsafe(32)}"
    expires_at = timezone.now() + timedelta(days=days)
    token = ApiToken(user=user, name=name, prefix=secret[:10], sha256=hash_token(secret), expires_at=expires_at)
    validate_model(token)
    token.save()
    audit.record_event(actor, "token.issued", token, user=user.username, expiresAt=expires_at)
    return secret


@transaction.atomic
def revoke_token(*, actor: User, token: ApiToken) -> None:
    actor.require(Perm.MANAGE_USERS)
    if ApiToken.objects.filter(pk=token.pk, revoked_at=None).update(revoked_at=timezone.now()):
        audit.record_event(actor, "token.revoked", token, user=token.user.username)


def hash_token(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
