import base64
import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import read_number

# Implements underwriting.evaluations.review_backend.ReviewBackend.
REVIEW_BACKEND = "reviews.backend.DatabaseReviewBackend"

APPROVAL_VALID_DAYS = int(read_number("DESK_APPROVAL_VALID_DAYS", 30))
BACKDATING_DAYS = int(read_number("DESK_BACKDATING_DAYS", 30))
DECISION_DUE_DAYS = int(read_number("DESK_DECISION_DUE_DAYS", 3))
CONDITION_DUE_DAYS = int(read_number("DESK_CONDITION_DUE_DAYS", 14))


def _decode_signing_key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix("whsec_") + "==")
    except ValueError:
        raise ImproperlyConfigured("BIND_WEBHOOK_SECRET begins with whsec_, so the rest must be base64.") from None


BIND_WEBHOOK_URL = os.environ.get("BIND_WEBHOOK_URL", "").strip()
BIND_WEBHOOK_KEY = _decode_signing_key(os.environ.get("BIND_WEBHOOK_SECRET", "").strip())
BIND_WEBHOOK_TIMEOUT = read_number("BIND_WEBHOOK_TIMEOUT", 15, minimum=0.1)
if BIND_WEBHOOK_URL and urlsplit(BIND_WEBHOOK_URL).scheme not in ("http", "https"):
    raise ImproperlyConfigured("BIND_WEBHOOK_URL must begin with https:// or http://.")
if BIND_WEBHOOK_URL and not BIND_WEBHOOK_KEY:
    raise ImproperlyConfigured("BIND_WEBHOOK_URL is set, so set BIND_WEBHOOK_SECRET too: every webhook is signed.")
