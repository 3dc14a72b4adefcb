"""Management commands run as real subprocesses, with a separate DESK_HOME."""

import os
import subprocess
import sys
import time

import psycopg
import pytest
from django.conf import settings

from config.embedded.cluster import get_socket_directory

BLOCK_ON_STDIN = "import sys; print('up', flush=True); sys.stdin.read()"

pytestmark = pytest.mark.subprocess


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    # The path is too long for a Unix socket and, when the tests run as root, inaccessible to the database's user.
    return tmp_path_factory.mktemp("desk") / ("a long name " * 8).strip()


@pytest.fixture
def start_command(home):
    def start_process(*arguments, **environment):
        return subprocess.Popen(
            [sys.executable, settings.BASE_DIR / "manage.py", *arguments],
            env=os.environ | {"DESK_HOME": str(home)} | environment,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )

    return start_process


def is_postgres_running(home):
    return (home / "postgres/data/postmaster.pid").exists()


def test_the_database_runs_while_any_command_uses_it_and_stops_after_the_last(home, start_command):
    first, second = (start_command("shell", "-v0", "-c", BLOCK_ON_STDIN) for _ in range(2))
    assert first.stdout.readline() == second.stdout.readline() == "up\n"
    first.communicate()
    assert is_postgres_running(home)
    output, _ = start_command("dbshell").communicate("SELECT key FROM rules_ruleset")
    assert "PROPERTY" in output
    second.communicate()
    assert not is_postgres_running(home)
    assert (home / "secret-key").stat().st_mode & 0o077 == 0


def test_the_database_stops_after_a_command_that_was_killed(home, start_command):
    process = start_command("shell", "-v0", "-c", BLOCK_ON_STDIN)
    assert process.stdout.readline() == "up\n"
    process.kill()
    process.communicate()
    for _ in range(600):
        if is_postgres_running(home):
            time.sleep(0.05)
    assert not is_postgres_running(home)


def test_a_failed_download_names_the_variable_to_set(start_command, tmp_path):
    process = start_command(
        "token", "nobody", DESK_CACHE=str(tmp_path), DESK_CONDA_CHANNEL=(tmp_path / "none").as_uri()
    )
    _, message = process.communicate()
    assert process.returncode == 1
    assert "DATABASE_URL" in message
    assert "Traceback" not in message


@pytest.mark.parametrize("name", ["DESK_FOUR_EYES", "DESK_LANGUAGE", "DESK_CURRENCY", "DATABASE_URL"])
def test_a_mistyped_setting_is_refused_by_name(start_command, name):
    process = start_command("token", "nobody", **{name: "flase"})
    assert name in process.communicate()[1]
    assert process.returncode == 1


def test_help_and_a_mistyped_command_set_nothing_up(start_command, tmp_path):
    assert "import_locations" in start_command("--help", DESK_HOME=str(tmp_path)).communicate()[0]
    assert "Did you mean evaluate?" in start_command("evalute", DESK_HOME=str(tmp_path)).communicate()[1]
    assert not (tmp_path / "postgres").exists()


@pytest.mark.parametrize(
    ("create_options", "language", "message"),
    [
        ("", "en", "CREATE EXTENSION vector"),
        (
            "ENCODING 'SQL_ASCII' LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0",
            "zh-hans",
            "数据库的编码是 SQL_ASCII",
        ),
    ],
)
def test_an_unsuitable_external_database_is_refused_with_the_reason(
    home, start_command, create_options, language, message
):
    blocking_process = start_command("shell", "-v0", "-c", BLOCK_ON_STDIN)
    blocking_process.stdout.readline()
    name, host = f"external_{language[:2]}", str(get_socket_directory(home))
    with psycopg.connect(host=host, user="desk", dbname="postgres", autocommit=True) as server:
        server.execute(f"CREATE ROLE {name} LOGIN")
        server.execute(f"CREATE DATABASE {name} OWNER {name} {create_options}")
    process = start_command(
        "verify_audit", DATABASE_URL=f"postgresql://{name}@/{name}?host={host}", DESK_LANGUAGE=language
    )
    errors = process.communicate()[1]
    blocking_process.communicate()
    assert process.returncode == 1
    assert message in errors
    assert "Traceback" not in errors
