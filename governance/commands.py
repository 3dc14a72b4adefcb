"""The base class and progress bar of management commands."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand, CommandError
from django.utils import translation

from common.errors import DeskError
from common.jsonio import dumps
from governance import desk
from governance.models import User
from governance.tracing import start_trace


class DeskCommand(BaseCommand):
    """Runs as the system user, and converts a `DeskError` to a message and a non-zero exit status."""

    requires_system_checks: list[str] = []  # The checks import every view, which slows startup.
    suppressed_base_arguments = {
        "--version",
        "--verbosity",
        "--settings",
        "--pythonpath",
        "--traceback",
        "--no-color",
        "--force-color",
    }

    @cached_property
    def operator(self) -> User:
        return desk.get_system_user()

    def execute(self, *args: Any, **options: Any) -> Any:
        start_trace()
        try:
            with translation.override(settings.LANGUAGE_CODE):
                return super().execute(*args, **options)
        except DeskError as error:
            raise CommandError(error.message_with_code) from error

    def write_json(self, value: Any) -> None:
        self.stdout.write(dumps(value).decode())

    def write_notice(self, message: object) -> None:
        """Write `message` to standard error, so that standard output contains only the command's result."""
        self.stderr.write(str(message), style_func=str)

    def read_file(self, path: str | Path) -> bytes:
        try:
            return Path(path).read_bytes()
        except OSError as error:
            raise CommandError(f"{path}: {error.strerror}") from error


@contextmanager
def show_progress(label: object, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Yield a callback `(done, total=None)` that updates a progress bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield lambda done, total=None: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(escape(str(label)), total=total)
        yield lambda done, total=None: bar.update(task, completed=done, total=total)
