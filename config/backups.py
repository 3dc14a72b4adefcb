"""Backup and restore. All application data is in Postgres, so a backup is one pg_dump archive."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.utils.translation import gettext as _
from psycopg import pq

from config.embedded.programs import MAJOR_VERSION
from config.postgres_clients import find_client_directory
from governance import desk
from governance.chain import records
from governance.db import execute_prepared
from governance.models import Desk, Heartbeat, Unsealed

# Extensions are not dropped: on a managed server, the application's role may lack the privilege to recreate them.
_DROP_ALL_OBJECTS_SQL = """
    SELECT format('DROP %s IF EXISTS %s CASCADE', CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, oid::regclass)
    FROM pg_class WHERE relnamespace = current_schema()::regnamespace AND relkind IN ('r', 'S')
        AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e') ORDER BY relkind DESC \\gexec
    SELECT format('DROP FUNCTION %s CASCADE', oid::regprocedure)
    FROM pg_proc WHERE pronamespace = current_schema()::regnamespace
        AND oid NOT IN (SELECT objid FROM pg_depend WHERE deptype = 'e') \\gexec
"""
_VERSION_BY_ARCHIVE_FORMAT = {(1, 15): 16, (1, 16): 17}
_OTHER_CLIENTS_SQL = """
    SELECT 1 FROM pg_stat_activity
    WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()
"""


def write_backup(path: Path) -> None:
    """Dump the database to `path`. The file is created atomically, with mode 0600."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".backup-") as temporary_directory:
        archive = Path(temporary_directory, "archive")
        pg_dump = find_client_directory(_get_server_version()) / "pg_dump"
        _run_on_database(pg_dump, "--format=custom", f"--file={archive}")
        archive.chmod(0o600)
        archive.replace(path)


def restore_backup(path: Path, *, replace: bool) -> None:
    """Restore the archive at `path` in one transaction, so that a corrupt archive changes nothing."""
    if execute_prepared(_OTHER_CLIENTS_SQL):
        raise CommandError(_("The database is in use. Stop `serve` and `qcluster` on every host first."))
    if not replace and _has_user_data():
        raise CommandError(_("This database is not empty. Add --replace to discard all that it holds."))
    with _open_seekable(path) as archive, tempfile.TemporaryFile(buffering=0, dir=settings.DESK_HOME) as script:
        server_version = _get_server_version()
        is_later_format = _read_required_version(archive) > server_version
        client_directory = find_client_directory(MAJOR_VERSION if is_later_format else server_version)
        script.write(_DROP_ALL_OBJECTS_SQL.encode())
        options = ["--no-owner", "--no-privileges", "--no-comments", "--no-tablespaces", "--file=-"]
        _run_program(client_directory / "pg_restore", *options, stdin=archive, stdout=script)
        _disable_unknown_settings(script)
        script.seek(0, os.SEEK_END)
        script.write(b"SELECT FROM public.governance_desk;")  # Fails on another application's archive.
        script.seek(0)
        connection.close()
        options = ["-X", "--single-transaction", "--set=ON_ERROR_STOP=1", "--file=-"]
        _run_on_database(client_directory / "psql", *options, stdin=script)
    _apply_host_secret_key()


def _has_user_data() -> bool:
    """Return whether the database contains more than the initial data."""
    tables = connection.introspection.table_names()
    if "governance_auditevent" not in tables:
        return bool(tables)
    setup_event_sql = "SELECT max(id) FROM governance_auditevent WHERE action = 'desk.set_up'"
    return bool(
        execute_prepared(f"SELECT 1 FROM governance_auditevent WHERE id > coalesce(({setup_event_sql}), 0) LIMIT 1")
    )


def _apply_host_secret_key() -> None:
    """Update the key fingerprint and pending proofs to this host's `SECRET_KEY`, since a backup contains no key.

    Also delete the restored heartbeats and refresh the planner statistics.
    """
    Desk.objects.update(key_fingerprint=desk.compute_key_fingerprint(settings.SECRET_KEY))
    unsealed_records = list(Unsealed.objects.exclude(proof=""))
    for unsealed_record in unsealed_records:
        unsealed_record.proof = records.compute_proof(
            unsealed_record.kind, unsealed_record.record_id, settings.WRITER_MARKS[0]
        )
    Unsealed.objects.bulk_update(unsealed_records, ["proof"], batch_size=1000)
    Heartbeat.objects.all().delete()
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def _get_server_version() -> int:
    return connection.get_database_version()[0]


def _read_required_version(archive: IO[bytes]) -> int:
    """Return the earliest major version whose pg_restore reads the format of `archive`, or 0 if any does."""
    header = os.pread(archive.fileno(), 7, 0)
    format_version = tuple(header[5:]) if header.startswith(b"PGDMP") else ()
    return max((major for minimum, major in _VERSION_BY_ARCHIVE_FORMAT.items() if format_version >= minimum), default=0)


@contextmanager
def _open_seekable(path: Path) -> Iterator[IO[bytes]]:
    """Open `path`, or a temporary copy of it if it is a pipe."""
    with path.open("rb") as source:
        if source.seekable():
            yield source
            return
        with tempfile.TemporaryFile(dir=settings.DESK_HOME) as copy:
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            yield copy


def _disable_unknown_settings(script: IO[bytes]) -> None:
    """Comment out each SET in the preamble that the server lacks, such as `transaction_timeout` before Postgres 17."""
    known_names = {name.encode() for (name,) in execute_prepared("SELECT lower(name) FROM pg_settings")}
    # pg_restore sets O_APPEND on its standard output, which would send each write below to the end of the file.
    fcntl.fcntl(script, fcntl.F_SETFL, fcntl.fcntl(script, fcntl.F_GETFL) & ~os.O_APPEND)
    script.seek(0)
    preamble = script.read(2**16).partition(b"\n-- Name: ")[0]
    for statement in re.finditer(rb"(?m)^SET (\w+) = .*;$", preamble):
        if statement[1] not in known_names:
            script.seek(statement.start())
            script.write(b"-- ")


def _run_on_database(program: Path, *options: str, **files: IO[bytes]) -> None:
    (_psql, *arguments), credential_variables = connection.client.settings_to_cmd_args_env(
        connection.settings_dict, options
    )
    _run_program(program, *arguments, environment=_get_option_variables() | (credential_variables or {}), **files)


def _get_option_variables() -> dict[str, str]:
    """Return the libpq variables for the query of DATABASE_URL. Django omits some of it, such as `?host=`."""
    options = connection.settings_dict["OPTIONS"]
    return {
        parameter.envvar.decode(): str(value)
        for parameter in pq.Conninfo.get_defaults()
        if parameter.envvar and (value := options.get(parameter.keyword.decode()))
    }


def _run_program(
    program: Path,
    *arguments: str,
    environment: dict[str, str] | None = None,
    stdin: IO[bytes] | int = subprocess.DEVNULL,
    stdout: IO[bytes] | int = subprocess.DEVNULL,
) -> None:
    command = [str(program), *arguments]
    result = subprocess.run(
        command, env=os.environ | (environment or {}), stdin=stdin, stdout=stdout, stderr=subprocess.PIPE
    )
    if result.returncode:
        cause = "\n".join(result.stderr.decode(errors="replace").strip().splitlines()[-4:])
        message = _("%(program)s failed, and nothing was changed: %(cause)s")
        raise CommandError(message % {"program": program.name, "cause": cause})
