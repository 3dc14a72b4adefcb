"""The `underwriting-desk` script and `manage.py`."""

import os
import sys
from contextlib import suppress
from importlib.metadata import version
from io import TextIOWrapper

from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import OperationalError
from django.utils.translation import gettext as _

from config.startup import load_django, start_process

PACKAGES = {"config", "governance", "knowledge", "underwriting"}
COMMANDS_WITHOUT_DATABASE = {
    "check",
    "createsuperuser",
    "makemessages",
    "compilemessages",
    "spectacular",
    "diffsettings",
}
# These commands operate on the schema itself, so the database is not migrated or initialized before them.
COMMANDS_WITHOUT_SETUP = {"makemigrations", "migrate", "showmigrations", "sqlmigrate", "restore"}


def main() -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # In every locale: names and JSON may contain Chinese.
    try:
        _run_command(sys.argv[1:])
    except ImproperlyConfigured as error:
        sys.exit(f"Error: {error}")
    except OperationalError as error:
        sys.exit(_("Error: the database did not answer: %(cause)s") % {"cause": error})
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:  # For example after `| head`. Python would otherwise fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)


def _run_command(arguments: list[str]) -> None:
    if arguments in (["--version"], ["version"]):
        print(version("underwriting-desk"))
        return
    load_django()
    if arguments in ([], ["help"], ["-h"], ["--help"]):
        print(_format_usage())
        return
    command = arguments[0]
    needs_database = (
        command in get_commands()
        and command not in COMMANDS_WITHOUT_DATABASE
        and {"-h", "--help"}.isdisjoint(arguments)
    )
    if needs_database:
        start_process(set_up=command not in COMMANDS_WITHOUT_SETUP)
    if needs_database and command == "dbshell":
        _seal_written_records()  # An edit is detectable only if the record was sealed before it.
    execute_from_command_line(sys.argv)
    if needs_database and command not in COMMANDS_WITHOUT_SETUP:
        _seal_written_records()


def _format_usage() -> str:
    project_commands = {name: app for name, app in get_commands().items() if app.partition(".")[0] in PACKAGES}
    lines = [f"  {name:<17} {load_command_class(app, name).help}" for name, app in sorted(project_commands.items())]
    footer = "COMMAND --help shows its options. `help --commands` also lists Django's own, such as dbshell."
    return "\n".join(["Usage: underwriting-desk COMMAND", "", *lines, "", footer])


def _seal_written_records() -> None:
    """Seal pending records for up to 0.2 seconds. The queue normally does this, but may not be running."""
    from governance.chain import seal_pending_records

    with suppress(OperationalError):
        seal_pending_records(max_seconds=0.2)
