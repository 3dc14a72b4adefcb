import atexit
import os
import shutil
import tempfile

PRESERVED_VARIABLES = {"DESK_CACHE", "DESK_CONDA_CHANNEL"}
CLEARED_PREFIXES = (
    "DESK_",
    "DATABASE_",
    "SECRET_KEY",
    "ALLOWED_HOSTS",
    "LLM_",
    "FACT_",
    "BIND_",
    "EMBEDDING_",
    "OTEL_",
)


def set_isolated_environment():
    """Set DESK_HOME to a temporary directory, and unset the variables that point at the user's desk and services."""
    for name in list(os.environ):
        if name.startswith(CLEARED_PREFIXES) and name not in PRESERVED_VARIABLES:
            del os.environ[name]
    os.environ["DESK_HOME"] = tempfile.mkdtemp(prefix="desk-test-")
    atexit.register(shutil.rmtree, os.environ["DESK_HOME"], ignore_errors=True)
