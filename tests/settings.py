"""The product's settings with a temporary DESK_HOME, so that tests never touch a user's desk or services."""

from tests.isolation import set_isolated_environment

set_isolated_environment()

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES  # noqa: E402

DATABASES["default"]["OPTIONS"]["options"] += " -c synchronous_commit=off"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise every test client scans all static files when it is created.
WHITENOISE_AUTOREFRESH = True
