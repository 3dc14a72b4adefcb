"""The embedded Postgres cluster. It runs while any process is attached, and stops after the last one detaches.

Each attached process holds a shared lock on one file, so acquiring an exclusive lock on it proves that no process is
attached. The last process stops the server as it exits; a watchdog process does so if that process was killed.
"""

import atexit
import fcntl
import hashlib
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypedDict

from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext as _

from config.embedded.programs import ensure_postgres_installed

USER = "desk"
DATABASE = "postgres"
SOCKET_NAME = ".s.PGSQL.5432"
MAX_SOCKET_PATH_BYTES = 103  # macOS; Linux allows 107.
POLL_TIMEOUT_SECONDS = 300  # Recovery after a crash can take minutes.
SERVER_SETTINGS = {
    "listen_addresses": "",
    "max_connections": "200",
    "shared_buffers": "256MB",
    "work_mem": "16MB",
    "maintenance_work_mem": "256MB",
    "max_wal_size": "2GB",
    "random_page_cost": "1.1",
    "jit": "off",
    "default_toast_compression": "lz4",
    # Failed statements and their details would put insureds' data in the log.
    "log_min_error_statement": "panic",
    "log_error_verbosity": "terse",
    "log_checkpoints": "off",
}


def get_socket_directory(home: Path) -> Path:
    directory = home / "postgres"
    if len(os.fsencode(directory / SOCKET_NAME)) <= MAX_SOCKET_PATH_BYTES:
        return directory
    return Path("/tmp", f"underwriting-desk-{hashlib.sha256(os.fsencode(home)).hexdigest()[:16]}")


class ProcessOptions(TypedDict, total=False):
    """Keyword arguments of `subprocess.Popen` for Postgres processes."""

    stdin: int
    stdout: IO[str]
    stderr: IO[str]
    cwd: str
    env: dict[str, str]
    user: int
    group: int
    extra_groups: list[int]
    pass_fds: list[int]


class Cluster:
    def __init__(self, home: Path, cache_directory: Path) -> None:
        self.home, self.cache_directory = home, cache_directory
        self.directory = home / "postgres"
        self.socket_directory = get_socket_directory(home)
        self.log_path = home / "postgres.log"
        self.usage_lock_path = home / "postgres.users"
        # Postgres refuses to run as root.
        self.owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    def attach(self) -> None:
        """Start the server if it is not running, and keep it running until this process exits."""
        bin_directory = ensure_postgres_installed(self.cache_directory)
        os.environ["PATH"] = f"{bin_directory}{os.pathsep}{os.environ.get('PATH', '')}"
        with self._acquire_control_lock():
            self._usage_lock_file = self.usage_lock_path.open("w")
            fcntl.flock(self._usage_lock_file, fcntl.LOCK_SH)
            atexit.register(self._detach)
            for directory in {self.directory, self.socket_directory}:
                self._make_private(directory)
            if not self._is_listening():
                self._start(bin_directory)

    def restart_if_stopped(self) -> bool:
        """Restart the server if it is not listening, and return whether it was restarted. Call it after `attach`."""
        with self._acquire_control_lock():
            if self._is_listening():
                return False
            self._start(ensure_postgres_installed(self.cache_directory))
            return True

    def run_watchdog(self) -> None:
        while True:
            with self.usage_lock_path.open("w") as usage_lock_file:
                fcntl.flock(usage_lock_file, fcntl.LOCK_EX)
            if self._stop_if_unused():
                return

    def _detach(self) -> None:
        self._usage_lock_file.close()
        with suppress(FileNotFoundError):
            self._stop_if_unused()

    def _stop_if_unused(self) -> bool:
        with self._acquire_control_lock(), self.usage_lock_path.open("w") as usage_lock_file:
            try:
                fcntl.flock(usage_lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return False
            if self._is_listening() and (pid_file_lines := self._read_pid_file()):
                os.kill(int(pid_file_lines[0]), signal.SIGINT)
                for _attempt in _poll_until_timeout():
                    if not self._read_pid_file():
                        break
            return True

    @contextmanager
    def _acquire_control_lock(self) -> Iterator[None]:
        with (self.home / "postgres.lock").open("w") as lock_file:
            fcntl.flock(lock_file, fcntl.LOCK_EX)
            yield

    def _is_listening(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket_directory / SOCKET_NAME)) == 0

    def _read_pid_file(self) -> list[str]:
        """Return the lines of postmaster.pid, or [] if it is missing. The first is the PID and the last the status."""
        try:
            return (self.directory / "data" / "postmaster.pid").read_text().splitlines()
        except FileNotFoundError:
            return []

    def _make_private(self, directory: Path) -> None:
        """Restrict `directory` to the database's OS user, since the socket accepts connections without a password."""
        uid = self.owner.pw_uid if self.owner else os.geteuid()
        with suppress(FileExistsError):
            directory.mkdir(mode=0o700)
        if directory.is_symlink() or directory.stat().st_uid not in (uid, os.geteuid()):
            message = _("%(directory)s belongs to another user. Run as that user, or set DESK_HOME.")
            raise ImproperlyConfigured(message % {"directory": directory})
        directory.chmod(0o700)
        os.chown(directory, uid, -1)

    def _start(self, bin_directory: Path) -> None:
        with self._prepare_process_options(bin_directory) as (directory, process_options):
            if not (self.directory / "data").exists():
                shutil.rmtree(self.directory / "new", ignore_errors=True)
                initdb = [
                    str(bin_directory / "initdb"),
                    "-D",
                    f"{directory}/new",
                    "-U",
                    USER,
                    "-A",
                    "trust",
                    "-E",
                    "UTF8",
                ]
                locale = ["--locale=C", "--locale-provider=builtin", "--builtin-locale=C.UTF-8"]
                options = [f"--set={name}={value}" for name, value in SERVER_SETTINGS.items()]
                if subprocess.run([*initdb, *locale, *options], **process_options).returncode:
                    raise self._build_start_error()
                (self.directory / "new").rename(self.directory / "data")
            socket_directory = directory if self.socket_directory == self.directory else self.socket_directory
            started = self._run_server(
                [bin_directory / "postgres", "-D", f"{directory}/data", "-k", f'"{socket_directory}"'], process_options
            )
        if not started:
            raise self._build_start_error()
        subprocess.Popen(
            [sys.executable, "-m", __name__, self.home, self.cache_directory],
            cwd=Path(__file__).parents[2],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def _run_server(self, command: list[str | Path], process_options: ProcessOptions) -> bool:
        # After `kill -9`, the previous server's child processes keep its shared memory attached briefly.
        for delay in (0, 0.5, 2, 5):
            time.sleep(delay)
            server = subprocess.Popen(command, start_new_session=True, **process_options)
            for _attempt in _poll_until_timeout():
                pid_file_lines = self._read_pid_file()
                if pid_file_lines and pid_file_lines[0] == str(server.pid) and pid_file_lines[-1].strip() == "ready":
                    return True
                if server.poll() is not None:
                    break
            else:
                break
        return False

    @contextmanager
    def _prepare_process_options(self, bin_directory: Path) -> Iterator[tuple[str, ProcessOptions]]:
        """Yield the path by which Postgres accesses `self.directory`, and the `Popen` options for its processes."""
        with self.log_path.open("a") as log_file:
            environment = {name: value for name, value in os.environ.items() if name in ("PATH", "TZ")}
            process_options: ProcessOptions = {
                "stdin": subprocess.DEVNULL,
                "stdout": log_file,
                "stderr": log_file,
                "cwd": "/",
                "env": environment,
            }
            if not self.owner:
                yield str(self.directory), process_options
                return
            self._ensure_traversable(bin_directory)
            process_options |= {"user": self.owner.pw_uid, "group": self.owner.pw_gid, "extra_groups": []}
            if sys.platform != "linux":
                yield str(self.directory), process_options
                return
            # An open descriptor gives the database user access to this directory without access to its parents.
            descriptor = os.open(self.directory, os.O_RDONLY)
            try:
                yield f"/proc/self/fd/{descriptor}", process_options | {"pass_fds": [descriptor]}
            finally:
                os.close(descriptor)

    def _ensure_traversable(self, bin_directory: Path) -> None:
        home_directories = {Path(user.pw_dir) for user in pwd.getpwall()}
        for directory in bin_directory.parents:
            mode = directory.stat().st_mode
            if mode & 0o001:
                continue
            if directory != self.cache_directory or directory in home_directories:
                message = _(
                    "Postgres runs as the user 'nobody', who cannot enter %(directory)s. Set DESK_CACHE to a directory "
                    "outside it, or set DATABASE_URL."
                )
                raise ImproperlyConfigured(message % {"directory": directory})
            directory.chmod(mode | 0o001)  # The cache contains only public downloads.

    def _build_start_error(self) -> ImproperlyConfigured:
        last_lines = "\n".join(self.log_path.read_text(errors="replace").splitlines()[-8:])
        message = _("The embedded Postgres did not start. %(log)s ends with:\n%(lines)s")
        return ImproperlyConfigured(message % {"log": self.log_path, "lines": last_lines})


def _poll_until_timeout() -> Iterator[None]:
    deadline = time.monotonic() + POLL_TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        yield
        time.sleep(0.005)


if __name__ == "__main__":
    Cluster(Path(sys.argv[1]), Path(sys.argv[2])).run_watchdog()
