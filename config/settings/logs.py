import os
from importlib.util import find_spec

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import read_choice

_level = read_choice("DESK_LOG_LEVEL", {name: name.upper() for name in ("info", "warning", "error")}, "info")

_PACKAGES = (
    "common",
    "config",
    "governance",
    "knowledge",
    "parsers",
    "prompts",
    "reviews",
    "underwriting",
    "workbench",
)

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "governance.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        **{name: {"level": _level} for name in _PACKAGES},
        "django": {"handlers": [], "level": "ERROR"},
        # These loggers include client input in their messages. The request log and the audit log record the same
        # events.
        **{name: {"level": "CRITICAL"} for name in ("axes", "mcp")},
    },
}

EXPORT_SPANS = any(os.environ.get(f"OTEL_EXPORTER_OTLP_{name}") for name in ("ENDPOINT", "TRACES_ENDPOINT"))
if EXPORT_SPANS and not find_spec("opentelemetry.exporter"):
    raise ImproperlyConfigured("To export spans, install the package again with its `telemetry` extra.")
