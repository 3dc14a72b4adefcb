"""An older Postgres and a PgBouncer for tests, on Unix sockets. Run this module to download that Postgres."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import django
import psycopg
import pytest
from django.conf import settings

from config.embedded.programs import install_postgres

OLDER_MAJOR_VERSION = 16


def get_older_postgres_prefix():
    return settings.DESK_CACHE / f"test-postgres-{OLDER_MAJOR_VERSION}"


def get_process_options():
    """Return the subprocess options for a server. Neither server runs as root, so root switches to `nobody`."""
    nobody = pwd.getpwnam("nobody")
    user_options = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
    return {"cwd": "/", "stdout": subprocess.DEVNULL, **user_options}


@contextmanager
def create_server_directory():
    with tempfile.TemporaryDirectory(prefix="desk-test-server-") as directory:
        os.chown(directory, get_process_options().get("user", -1), -1)
        yield Path(directory)


@contextmanager
def run_server(command, socket_directory, stop_signal):
    process = subprocess.Popen(command, **get_process_options())
    try:
        deadline = time.monotonic() + 60
        while True:
            try:
                psycopg.connect(host=str(socket_directory), port=5432, user="desk", dbname="postgres").close()
                break
            except psycopg.OperationalError:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.05)
        yield
    finally:
        process.send_signal(stop_signal)
        process.wait()


@contextmanager
def run_older_postgres():
    """Yield the socket directory of a new cluster."""
    if not (get_older_postgres_prefix() / "installed-at").exists():
        pytest.skip(f"Postgres {OLDER_MAJOR_VERSION} is not installed; run python -m {__name__}")
    bin_directory = get_older_postgres_prefix() / "bin"
    with create_server_directory() as directory:
        options = ["-U", "desk", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync"]
        subprocess.run(
            [bin_directory / "initdb", "-D", directory / "data", *options], check=True, **get_process_options()
        )
        command = [bin_directory / "postgres", "-D", directory / "data", "-k", directory, "-p", "5432", "-h", "", "-F"]
        with run_server(command, directory, signal.SIGINT):
            yield directory


@contextmanager
def run_pgbouncer(server_socket_directory):
    """Yield the socket directory of a session-mode PgBouncer that ignores the startup parameter `options`."""
    if not (program := shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")):
        pytest.skip("pgbouncer is not installed")
    with create_server_directory() as directory:
        (directory / "pgbouncer.ini").write_text(
            f"[databases]\npostgres = host={server_socket_directory} port=5432 user=desk\n"
            f"[pgbouncer]\nunix_socket_dir = {directory}\nlisten_port = 5432\nauth_type = any\n"
            "pool_mode = session\nignore_startup_parameters = options\n"
        )
        (directory / "pgbouncer.ini").chmod(0o644)
        with run_server([program, directory / "pgbouncer.ini"], directory, signal.SIGQUIT):
            yield directory


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    install_postgres(get_older_postgres_prefix(), OLDER_MAJOR_VERSION, ["pgvector"])
