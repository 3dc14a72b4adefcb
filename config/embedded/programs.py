"""Install conda-forge's Postgres and pgvector into the cache directory on first use."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext as _

MAJOR_VERSION = 18


def ensure_postgres_installed(cache_directory: Path, major_version: int = MAJOR_VERSION) -> Path:
    """Return the directory of `postgres`, `psql` and `pg_dump`. Only MAJOR_VERSION is run as a server."""
    extensions = ["pgvector >=0.8"] if major_version == MAJOR_VERSION else []
    return install_postgres(cache_directory / f"postgres-{major_version}", major_version, extensions)


def install_postgres(prefix: Path, major_version: int, extensions: list[str]) -> Path:
    """Install into `prefix` unless already installed, and return its `bin`. `extensions` are conda package specs."""
    cache_directory = prefix.parent
    # An installed prefix is not relocatable, so the marker file records the path that it was installed at.
    marker_file = prefix / "installed-at"

    def is_installed() -> bool:
        return marker_file.exists() and marker_file.read_text() == str(prefix)

    if not is_installed():
        umask = os.umask(0o022)  # When installed by root, the files must be readable by the database user.
        try:
            cache_directory.mkdir(parents=True, exist_ok=True)
            with (cache_directory / "postgres.lock").open("w") as lock_file:
                fcntl.flock(lock_file, fcntl.LOCK_EX)
                if not is_installed():
                    shutil.rmtree(prefix, ignore_errors=True)
                    asyncio.run(_install_packages(prefix, cache_directory / "conda", major_version, extensions))
                    marker_file.write_text(str(prefix))
        except Exception as error:
            message = _(
                "Postgres could not be installed into %(directory)s: %(cause)s\n"
                "Set DATABASE_URL to a Postgres that has pgvector, DESK_CONDA_CHANNEL to a mirror of conda-forge, "
                "HTTPS_PROXY to your proxy, or DESK_CACHE to a directory that you can write to."
            )
            raise ImproperlyConfigured(message % {"directory": cache_directory, "cause": error}) from error
        finally:
            os.umask(umask)
    return prefix / "bin"


async def _install_packages(prefix: Path, download_directory: Path, major_version: int, extensions: list[str]) -> None:
    import rattler

    message = _("Downloading Postgres %(version)d (about 45 MB, once)…")
    print(message % {"version": major_version}, file=sys.stderr)
    packages = await rattler.solve(
        [os.environ.get("DESK_CONDA_CHANNEL", "conda-forge")],
        [f"postgresql {major_version}.*", *extensions],
        gateway=rattler.Gateway(cache_dir=download_directory / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        packages, prefix, cache_dir=download_directory / "packages", show_progress=sys.stderr.isatty()
    )
