"""Mapping between a job's stored handler name and its functions, through `settings.JOB_HANDLERS`."""

from collections.abc import Callable

from django.conf import settings
from django.utils.module_loading import import_string

from governance.models import Job

type Handler = Callable[[Job], object]


def get_handler_name(handler: Handler) -> str:
    """Return the stable name of `handler`, or its dotted path if the table has none."""
    path = f"{handler.__module__}.{handler.__name__}"
    return next((name for name, paths in settings.JOB_HANDLERS.items() if paths["run"] == path), path)


def load_handler(name: str) -> Handler:
    handler: Handler = import_string(settings.JOB_HANDLERS.get(name, {}).get("run", name))
    return handler


def run_failure_handler(job: Job) -> None:
    """Call the `on_failure` function of the handler of `job`, if it has one."""
    if path := settings.JOB_HANDLERS.get(job.handler, {}).get("on_failure"):
        import_string(path)(job)
