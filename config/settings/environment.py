"""Parsers for environment variables, the data and cache directories, and the stored secret key."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

env = environ.Env()
NAME = "underwriting-desk"


def read_choice(name: str, allowed: dict[str, str], default: str) -> str:
    """Return the value in `allowed` for the environment variable `name`, ignoring case.

    An unknown value raises `ImproperlyConfigured`; it never falls back to `default`.
    """
    value = os.environ.get(name, "").strip() or default
    try:
        return allowed[value.lower().replace("_", "-")]
    except KeyError:
        raise ImproperlyConfigured(f"{name} is {value!r}; it must be one of: {', '.join(allowed)}.") from None


def read_flag(name: str, default: bool) -> bool:
    allowed = dict.fromkeys(("true", "yes", "on", "1"), "on") | dict.fromkeys(("false", "no", "off", "0"), "")
    return bool(read_choice(name, allowed, str(default)))


def read_number(name: str, default: float, minimum: float = 0) -> float:
    value = os.environ.get(name, "").strip() or default
    with suppress(ValueError):
        if minimum <= float(value) < float("inf"):
            return float(value)
    raise ImproperlyConfigured(f"{name} is {value!r}; it must be a number, {minimum} or more.")


def _read_directory(name: str, root_parent: str, user_default: Path) -> Path:
    default = Path(root_parent, NAME) if os.geteuid() == 0 else user_default
    return Path(os.environ.get(name) or default).expanduser().resolve()


HOME = _read_directory("DESK_HOME", "/var/lib", platformdirs.user_data_path(NAME))
CACHE = _read_directory("DESK_CACHE", "/var/cache", platformdirs.user_cache_path(NAME))
try:
    HOME.mkdir(mode=0o700, parents=True, exist_ok=True)
except OSError as error:
    raise ImproperlyConfigured(f"Cannot use {HOME}: {error.strerror}. Set DESK_HOME to another directory.") from error


def get_or_create_secret_key() -> str:
    path = HOME / "secret-key"
    if not path.exists():
        # Hard-linking a fully written file is atomic, so concurrent first starts use the same key.
        with tempfile.NamedTemporaryFile("w", dir=HOME) as temporary_file, suppress(FileExistsError):
            temporary_file.write(secrets.token_urlsafe(48))
            temporary_file.flush()
            os.link(temporary_file.name, path)
    return path.read_text().strip()
