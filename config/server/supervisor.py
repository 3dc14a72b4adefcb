"""The supervisor of `serve`.

It restarts the web processes, which share one socket, the queue and the embedded database.
"""

import logging
import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from ipaddress import ip_address

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.utils.translation import gettext as _

from config.embedded.cluster import Cluster
from config.server.child import GRACE_SECONDS
from config.server.signals import StopSignal
from governance.models import User

logger = logging.getLogger(__name__)

DEFAULT_BIND = "127.0.0.1:8000"
DEFAULT_WORKERS = min(os.cpu_count() or 1, 2)


class ChildProcess:
    def __init__(self, role: str, *descriptors: int) -> None:
        self.role, self.descriptors = role, descriptors
        self.start()

    def start(self) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", "config.server.child", self.role, *map(str, self.descriptors)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.PIPE,
            pass_fds=self.descriptors,
        )

    def restart_if_exited(self) -> None:
        if (exit_code := self.process.poll()) is not None:
            logger.error("A process ended, and is being restarted", extra={"role": self.role, "exitCode": exit_code})
            self.start()


def run_server(
    *, bind: str = DEFAULT_BIND, workers: int = DEFAULT_WORKERS, queue: bool = True, write_line: Callable[[str], None]
) -> None:
    """Supervise the child processes until SIGTERM or SIGINT, then wait for in-flight requests to finish."""
    stop_signal = StopSignal()
    with open_listener(bind) as listener:
        for line in build_startup_messages(*listener.getsockname()[:2], queue=queue):
            write_line(line)
        connection.close()
        children = [ChildProcess("web", listener.fileno()) for _index in range(workers)]
        children += [ChildProcess("qcluster")] if queue else []
        while not stop_signal.wait(1):
            if settings.EMBEDDED_DATABASE and Cluster(settings.DESK_HOME, settings.DESK_CACHE).restart_if_stopped():
                logger.error("The embedded database had stopped, and was restarted")
            for child in children:
                child.restart_if_exited()
    for child in children:
        child.process.terminate()
    deadline = time.monotonic() + GRACE_SECONDS + 5
    for child in children:
        try:
            child.process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            child.process.kill()


def open_listener(bind: str) -> socket.socket:
    host, _colon, port = bind.strip().rpartition(":")
    host = host.strip("[]") or "127.0.0.1"
    if not (port.isdecimal() and int(port) < 65536):
        raise CommandError(_("--bind takes HOST:PORT, such as 127.0.0.1:8000, not %(bind)s.") % {"bind": bind})
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, int(port)), family=family, backlog=2048)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        message = _("Cannot listen on %(bind)s: %(cause)s. Choose another address with --bind HOST:PORT.")
        raise CommandError(message % {"bind": bind, "cause": cause}) from error


def build_startup_messages(host: str, port: int, *, queue: bool) -> list[str]:
    address = ip_address(host)
    display_host = "localhost" if address.is_unspecified else f"[{host}]" if address.version == 6 else host
    lines = [
        _("Underwriting Desk is at %(url)s. Stop it with Ctrl+C.") % {"url": f"http://{display_host}:{port}/admin/"}
    ]
    if not address.is_loopback and not os.environ.get("ALLOWED_HOSTS"):
        lines.append(
            _(
                "Requests for any name but localhost will be refused. Set ALLOWED_HOSTS to the names or addresses "
                "that people will use, such as ALLOWED_HOSTS=%(name)s,localhost."
            )
            % {"name": socket.gethostname()}
        )
    if not User.objects.filter(is_active=True).exists():
        command = "underwriting-desk adduser NAME --role admin"
        lines.append(_("Nobody can log in yet. Add a user with: %(command)s") % {"command": command})
    if not queue:
        lines.append(_("Background work waits until `underwriting-desk qcluster` is running somewhere."))
    return lines
