import hmac
import os
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from config.embedded import cluster
from config.settings.base import SECRET_KEY, SECRET_KEY_FALLBACKS
from config.settings.environment import HOME, env, read_number

EMBEDDED_DATABASE = not os.environ.get("DATABASE_URL")

_database: dict[str, Any]
if EMBEDDED_DATABASE:
    _database = {
        "HOST": str(cluster.get_socket_directory(HOME)),
        "PORT": 5432,
        "NAME": cluster.DATABASE,
        "USER": cluster.USER,
    }
elif os.environ["DATABASE_URL"].startswith(("postgres://", "postgresql://")):
    _database = env.db_url("DATABASE_URL")
else:
    raise ImproperlyConfigured("DATABASE_URL must look like postgresql://USER:PASSWORD@HOST:5432/DATABASE.")

# Per web process. A thread holds no connection while it waits for an LLM, so threads far outnumber connections.
WEB_CONNECTIONS = int(read_number("DESK_WEB_CONNECTIONS", 12, minimum=2))
WEB_THREADS = int(read_number("DESK_WEB_THREADS", 128, minimum=2))
# Seconds that a request waits for a connection. /health reports a pool that has served no request for this long.
WEB_POOL_TIMEOUT = read_number("DESK_WEB_POOL_TIMEOUT", 15, minimum=0.1)

# The hash chain uses these to distinguish the application's records from rows inserted by other database clients.
WRITER_MARKS = [hmac.new(key.encode(), b"writer", "sha256").hexdigest() for key in (SECRET_KEY, *SECRET_KEY_FALLBACKS)]

DATABASES = {
    "default": _database
    | {
        "ENGINE": "django.db.backends.postgresql",
        "CONN_MAX_AGE": None,
        "CONN_HEALTH_CHECKS": True,
        # prepare_threshold only enables governance.db.execute_prepared; the ORM's cursors never prepare statements.
        "OPTIONS": {"connect_timeout": 10, "prepare_threshold": 5, "options": ""} | _database.get("OPTIONS", {}),
    }
}
