"""A desk on Postgres 16, directly and through PgBouncer."""

import json
import os
import subprocess
from contextlib import contextmanager
from io import StringIO

import psycopg
import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command
from django.db import connection, connections
from django.test import override_settings

from config import postgres_clients
from config.embedded.programs import ensure_postgres_installed
from governance import audit, desk
from governance.models import User
from tests.config.servers import get_older_postgres_prefix, run_older_postgres, run_pgbouncer

pytestmark = pytest.mark.subprocess

RELEASED_BACKUP = settings.BASE_DIR / "tests/upgrade/data/format-1/desk.dump"


def run_command(*arguments):
    output = StringIO()
    call_command(*map(str, arguments), stdout=output, stderr=StringIO())
    return output.getvalue()


@contextmanager
def use_server(socket_directory):
    def switch_server(parameters):
        connection.close()
        connection.settings_dict.update(parameters)
        vars(connections["default"]).pop("pg_version", None)
        desk.get_currency.cache_clear()

    previous_parameters = {name: connection.settings_dict[name] for name in ("HOST", "NAME", "OPTIONS")}
    options = previous_parameters["OPTIONS"] | {"host": str(socket_directory)}  # As from DATABASE_URL's `?host=`.
    switch_server({"HOST": "", "NAME": "postgres", "OPTIONS": options})
    try:
        yield
    finally:
        switch_server(previous_parameters)


@pytest.fixture(scope="module")
def server(django_db_blocker):
    """Run Postgres 16 with a backup from the embedded Postgres 18 restored.

    The programs of version 18 precede those of version 16 on PATH.
    """
    with (
        run_older_postgres() as socket_directory,
        django_db_blocker.unblock(),
        use_server(socket_directory),
        override_settings(EMBEDDED_DATABASE=False),
        pytest.MonkeyPatch.context() as patch,
    ):
        for directory in (get_older_postgres_prefix() / "bin", ensure_postgres_installed(settings.DESK_CACHE)):
            patch.setenv("PATH", str(directory), prepend=os.pathsep)
        run_command("restore", RELEASED_BACKUP)
        yield socket_directory


def test_a_backup_is_written_by_the_servers_major_version_and_restores(server, tmp_path):
    head = json.loads(run_command("backup", tmp_path / "desk.dump", "--json"))["head"]
    listing = subprocess.check_output([get_older_postgres_prefix() / "bin/pg_restore", "-l", tmp_path / "desk.dump"])
    assert b"Dumped by pg_dump version: 16." in listing
    run_command("adduser", "added-later", "--role=auditor", "--no-password")
    run_command("restore", tmp_path / "desk.dump", "--replace")
    assert not User.objects.filter(username="added-later").exists()
    assert "intact" in run_command("verify_audit", "--head", head)


def test_a_backup_written_by_later_programs_restores_from_a_pipe(server, tmp_path):
    pg_dump = ensure_postgres_installed(settings.DESK_CACHE) / "pg_dump"
    subprocess.run([pg_dump, "-h", server, "-U", "desk", "-Fc", "-f", tmp_path / "desk.dump", "postgres"], check=True)
    with subprocess.Popen(["cat", tmp_path / "desk.dump"], stdout=subprocess.PIPE) as pipe:
        assert "intact" in run_command("restore", f"/dev/fd/{pipe.stdout.fileno()}", "--replace")


def test_missing_programs_are_downloaded_or_replaced_by_later_ones(monkeypatch, tmp_path, capsys):
    later_directory = ensure_postgres_installed(settings.DESK_CACHE)
    monkeypatch.setenv("PATH", str(later_directory))
    monkeypatch.setattr(postgres_clients, "PACKAGE_DIRECTORY_PATTERNS", ())
    monkeypatch.setattr(postgres_clients, "ensure_postgres_installed", lambda cache, version: tmp_path / str(version))
    assert postgres_clients.find_client_directory(16) == tmp_path / "16"

    def fail_download(cache, version):
        raise ImproperlyConfigured

    monkeypatch.setattr(postgres_clients, "ensure_postgres_installed", fail_download)
    assert postgres_clients.find_client_directory(16) == later_directory
    assert "could not be downloaded" in capsys.readouterr().err


def test_records_written_through_pgbouncer_verify_and_a_forged_one_does_not(server):
    with run_pgbouncer(server) as pooler, use_server(pooler):
        run_command("adduser", "pooled", "--role=auditor", "--no-password")
        assert "intact" in run_command("verify_audit")

        connection.close()  # The next client gets the server connection that carried the writer mark.
        with psycopg.connect(host=str(pooler), port=5432, user="desk", dbname="postgres") as external_connection:
            external_connection.execute(
                "INSERT INTO governance_auditevent (actor, action, target_type, target_id, target, detail, trace_id)"
                " VALUES ('x', 'forged', '', '', '', '{}', '')"
            )
        audit.record_event(desk.get_system_user(), "genuine")
        with pytest.raises(CommandError, match="inserted from outside") as failure:
            run_command("verify_audit")
        assert str(failure.value).count("inserted from outside") == 1

        [(position,)] = connection.cursor().execute("SELECT position FROM governance_seal WHERE NOT by_desk")
        assert "intact" in run_command("verify_audit", "--unmarked-through", position)
        with pytest.raises(CommandError, match="inserted from outside"):
            run_command("verify_audit", "--unmarked-through", position - 1)
