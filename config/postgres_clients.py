"""Find or download `pg_dump`, `pg_restore` and `psql` of a given major version."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext as _

from config.embedded.programs import MAJOR_VERSION, ensure_postgres_installed

PROGRAMS = ("pg_dump", "pg_restore", "psql")
# Where Debian's and Red Hat's packages install each major version.
PACKAGE_DIRECTORY_PATTERNS = ("usr/lib/postgresql/*/bin", "usr/pgsql-*/bin")


def find_client_directory(major_version: int) -> Path:
    """Return the directory of the client programs of `major_version`, or of a later one if the download fails."""
    directories_by_version: dict[int, Path] = {}
    for version, directory in _list_installed_clients():
        if version == major_version:
            return directory
        directories_by_version.setdefault(version, directory)
    try:
        return ensure_postgres_installed(settings.DESK_CACHE, major_version)
    except ImproperlyConfigured:
        if later_versions := [version for version in directories_by_version if version > major_version]:
            directory = directories_by_version[min(later_versions)]
        elif major_version < MAJOR_VERSION:
            directory = ensure_postgres_installed(settings.DESK_CACHE)
        else:
            raise
    message = _("The programs of Postgres %(version)d could not be downloaded. Using the later ones in %(directory)s.")
    print(message % {"version": major_version, "directory": directory}, file=sys.stderr)
    return directory


def _list_installed_clients() -> Iterator[tuple[int, Path]]:
    package_directories = [directory for pattern in PACKAGE_DIRECTORY_PATTERNS for directory in Path("/").glob(pattern)]
    for directory in [*map(Path, os.get_exec_path()), *package_directories]:
        if all(os.access(directory / program, os.X_OK) for program in PROGRAMS):
            with suppress(OSError):
                output = subprocess.run([directory.absolute() / "pg_dump", "--version"], capture_output=True).stdout
                if version := re.search(rb"\d+", output):
                    yield int(version[0]), directory.absolute()
