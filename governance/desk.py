"""Initial setup of an installation, and the values that it stores: the currency, system user and key fingerprint."""

from collections.abc import Callable
from functools import cache

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from governance import audit
from governance.db import acquire_advisory_lock
from governance.models import Desk, User
from governance.models.users import SYSTEM_USERNAME


@cache
def get_currency() -> str:
    return Desk.objects.get().currency


def get_system_user() -> User:
    return User.objects.get(username=SYSTEM_USERNAME)


def initialize_desk(load_initial_data: Callable[[User], None]) -> None:
    """Set up the database if it is new, then verify `SECRET_KEY` against the stored fingerprint.

    `load_initial_data` is called once per database, with the system user, inside the set-up transaction.
    """
    desk = Desk.objects.first() or _create_desk(load_initial_data)
    fingerprint = compute_key_fingerprint(settings.SECRET_KEY)
    if desk.key_fingerprint == fingerprint:
        return
    rotated = desk.key_fingerprint in map(compute_key_fingerprint, settings.SECRET_KEY_FALLBACKS)
    if not (rotated or settings.EMBEDDED_DATABASE):
        message = _(
            "SECRET_KEY is not the one that this database was set up with. Give every host the same SECRET_KEY. "
            "To change the key, put the old one in SECRET_KEY_FALLBACKS."
        )
        raise ImproperlyConfigured(message)
    Desk.objects.update(key_fingerprint=fingerprint)


@transaction.atomic
def _create_desk(load_initial_data: Callable[[User], None]) -> Desk:
    acquire_advisory_lock("first set-up")
    desk, created = Desk.objects.get_or_create(
        defaults={"currency": settings.DESK_CURRENCY, "key_fingerprint": compute_key_fingerprint(settings.SECRET_KEY)}
    )
    if created:
        get_currency.cache_clear()
        system_user = User(username=SYSTEM_USERNAME, is_active=False, all_teams=True, authority_currency=desk.currency)
        system_user.set_unusable_password()
        system_user.save()
        load_initial_data(system_user)
        audit.record_event(system_user, "desk.set_up", currency=desk.currency)
    return desk


def compute_key_fingerprint(key: str) -> str:
    return salted_hmac("desk", "secret key", secret=key, algorithm="sha256").hexdigest()
