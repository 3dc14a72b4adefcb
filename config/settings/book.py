"""Limits on the book's data, and the HTTP connectors that replace the book as a source of facts."""

import os
import re

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import read_number

HAZARD_MAX_AGE_DAYS = int(read_number("HAZARD_MAX_AGE_DAYS", 1095))
RATE_MAX_AGE_DAYS = int(read_number("RATE_MAX_AGE_DAYS", 90))
LOSS_RUN_MAX_AGE_DAYS = int(read_number("LOSS_RUN_MAX_AGE_DAYS", 548))
ATTACHMENT_MAX_MB = int(read_number("ATTACHMENT_MAX_MB", 50, minimum=1))
BOOK_MAX_ROWS = 1_000_000

FACT_CONNECT_TIMEOUT = read_number("FACT_CONNECT_TIMEOUT", 2, minimum=0.01)
FACT_TIMEOUT = read_number("FACT_TIMEOUT", 5, minimum=0.01)
FACT_MAX_ATTEMPTS = int(read_number("FACT_MAX_ATTEMPTS", 3, minimum=1))

_TOOLS = ("GET_POLICY", "GET_QUOTATION", "GET_UNDERWRITING_HISTORY", "GET_SURVEY_REPORT", "GET_DISASTER_RISK")


def _read_connector_url(name: str) -> str:
    if name.removeprefix("FACT_URL_") not in _TOOLS:
        raise ImproperlyConfigured(f"{name} names no tool. After FACT_URL_ comes one of: {', '.join(_TOOLS)}.")
    if not re.fullmatch(r"https?://[^/{}\s]+\S*", url := os.environ[name].strip()):
        raise ImproperlyConfigured(f"{name} must look like https://host/path/{{policyNo}}.")
    return url


def _read_auth_header(tool: str) -> dict[str, str]:
    """Return the header for `tool`. The variable is either `Name: value` or a bare Authorization value."""
    line = (os.environ.get(f"FACT_AUTH_HEADER_{tool}") or os.environ.get("FACT_AUTH_HEADER", "")).strip()
    if not (line.isascii() and line.isprintable()):
        raise ImproperlyConfigured("FACT_AUTH_HEADER must be one line of ASCII, such as 'X-Api-Key: secret'.")
    if match := re.fullmatch(r"([\w-]+):\s*(.+)", line):
        return {match[1]: match[2]}
    return {"Authorization": line} if line else {}


FACT_URLS = {
    name.removeprefix("FACT_URL_"): _read_connector_url(name)
    for name, value in os.environ.items()
    if name.startswith("FACT_URL_") and value.strip()
}
FACT_HEADERS = {tool: _read_auth_header(tool) for tool in _TOOLS}
