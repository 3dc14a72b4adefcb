import json
import os
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import read_choice, read_number

LLM_PROVIDER = read_choice("LLM_PROVIDER", {"builtin": "builtin", "openai-compatible": "openai-compatible"}, "builtin")
LLM_BASE_URL = os.environ.get("LLM_BASE_URL", "").strip()
LLM_API_KEY = os.environ.get("LLM_API_KEY", "").strip()
LLM_MODEL = os.environ.get("LLM_MODEL", "").strip() or "default"
LLM_PROXY = os.environ.get("LLM_PROXY", "").strip()

LLM_CONNECT_TIMEOUT = read_number("LLM_CONNECT_TIMEOUT", 5, minimum=0.01)
LLM_READ_TIMEOUT = read_number("LLM_READ_TIMEOUT", 30, minimum=0.01)
LLM_MAX_OUTPUT_TOKENS = int(read_number("LLM_MAX_OUTPUT_TOKENS", 4000, minimum=1))

# Budgets for one evaluation or one assistant reply, including its retries and its repair call.
LLM_MAX_ATTEMPTS = int(read_number("LLM_MAX_ATTEMPTS", 3, minimum=1))
LLM_TIME_BUDGET = read_number("LLM_TIME_BUDGET", max(60, 2 * LLM_READ_TIMEOUT), minimum=0.01)
LLM_TOKEN_BUDGET = int(read_number("LLM_TOKEN_BUDGET", 32_000, minimum=1))

try:
    LLM_EXTRA_BODY = {**json.loads(os.environ.get("LLM_EXTRA_BODY", "").strip() or "{}")}
except ValueError, TypeError:
    raise ImproperlyConfigured('LLM_EXTRA_BODY must be a JSON object, such as {"enable_thinking": false}.') from None

if LLM_PROVIDER != "builtin":
    if urlsplit(LLM_BASE_URL).scheme not in ("http", "https") or not urlsplit(LLM_BASE_URL).hostname:
        raise ImproperlyConfigured(
            "LLM_PROVIDER is openai-compatible, so LLM_BASE_URL must be the server's address, "
            "such as http://127.0.0.1:8080/v1."
        )
    if not (LLM_API_KEY.isascii() and LLM_API_KEY.isprintable()):
        raise ImproperlyConfigured("LLM_API_KEY contains a character that cannot be sent in a header. Copy it again.")
