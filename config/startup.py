"""Process startup: load Django, connect to the database and migrate it."""

import gc
import pkgutil
import sys
from pathlib import Path

import django
from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import DatabaseError, ProgrammingError, connection
from django.utils.translation import gettext as _


def load_django() -> None:
    tune_garbage_collector()
    django.setup()
    gc.freeze()


def tune_garbage_collector() -> None:
    """Collect less often: modules and a batch's rows are long-lived, and each collection would traverse them."""
    gc.set_threshold(20_000)
    gc.freeze()


def start_process(*, set_up: bool = True) -> None:
    load_django()
    if settings.EMBEDDED_DATABASE:
        from config.embedded.cluster import Cluster

        Cluster(settings.DESK_HOME, settings.DESK_CACHE).attach()
    if set_up:
        set_up_database()


def set_up_database() -> None:
    from config.initial_data import load_initial_data
    from governance import desk

    if _has_pending_migrations():
        with connection.cursor() as cursor:
            # Several hosts may start concurrently; one migrates while the others wait for the lock.
            cursor.execute("SELECT pg_advisory_lock(hashtext('migrate'))")
            try:
                print(_("Setting up the database…"), file=sys.stderr)
                _apply_migrations()
            finally:
                cursor.execute("SELECT pg_advisory_unlock(hashtext('migrate'))")
    desk.initialize_desk(load_initial_data)


def _apply_migrations() -> None:
    if (encoding := connection.connection.info.parameter_status("server_encoding")) != "UTF8":
        message = _("The database's encoding is %(encoding)s. Create it with ENCODING 'UTF8' TEMPLATE template0.")
        raise ImproperlyConfigured(message % {"encoding": encoding})
    try:
        call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
    except DatabaseError as error:
        message = _(
            "The database could not be set up: %(cause)s\nThe desk needs a database of its own, owned by its user, "
            "in which a superuser has run: CREATE EXTENSION vector; CREATE EXTENSION pg_trgm;"
        )
        raise ImproperlyConfigured(message % {"cause": error}) from error


def _has_pending_migrations() -> bool:
    """Return whether a migration is unapplied. Compare file names, since importing every migration slows startup."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT app, name FROM django_migrations")
            applied = set(cursor.fetchall())
    except ProgrammingError:
        return True
    return any(
        (app.label, module.name) not in applied
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    )
