import os
import re
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from config.settings.environment import CACHE, HOME, env, get_or_create_secret_key, read_choice, read_flag

BASE_DIR = Path(__file__).resolve().parents[2]
DESK_HOME = HOME
DESK_CACHE = CACHE
DESK_FOUR_EYES = read_flag("DESK_FOUR_EYES", True)

DEBUG = False
SECRET_KEY = os.environ.get("SECRET_KEY") or get_or_create_secret_key()
SECRET_KEY_FALLBACKS = env.list("SECRET_KEY_FALLBACKS", default=[])
ALLOWED_HOSTS = [host.strip() for host in env.list("ALLOWED_HOSTS", default=[])] or ["localhost", "127.0.0.1", "[::1]"]

LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LANGUAGE_CODE = read_choice(
    "DESK_LANGUAGE", {"en": "en", "zh-hans": "zh-hans", "zh-cn": "zh-hans", "zh": "zh-hans"}, "en"
)
BROWSER_CHOOSES_LANGUAGE = not os.environ.get("DESK_LANGUAGE")
LOCALE_PATHS = [BASE_DIR / "locale"]
FORMAT_MODULE_PATH = "config.formats"
TIME_ZONE = os.environ.get("DESK_TIME_ZONE") or ("Asia/Shanghai" if LANGUAGE_CODE == "zh-hans" else "UTC")

# Read only at initial setup. Use governance.desk.get_currency() for the stored currency.
DESK_CURRENCY = os.environ.get("DESK_CURRENCY", "").strip().upper() or ("CNY" if LANGUAGE_CODE == "zh-hans" else "USD")
if not re.fullmatch("[A-Z]{3}", DESK_CURRENCY):
    raise ImproperlyConfigured(f"DESK_CURRENCY is {DESK_CURRENCY!r}; it must be a three-letter code such as USD.")

INSTALLED_APPS = [
    "config",
    "workbench",
    "reviews",
    "underwriting.intake",
    "underwriting.backtests",
    "underwriting.prompt_trials",
    "underwriting.evaluations",
    "underwriting.rules",
    "underwriting.book",
    "knowledge",
    "prompts",
    "governance",
    "unfold.apps.BasicAppConfig",
    "unfold.contrib.filters",
    "unfold.contrib.forms",
    "governance.admin_site.apps.DeskAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "django_q",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "pgtrigger",
    "rest_framework",
]

ROOT_URLCONF = "config.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": ["governance.admin_site.form_tokens"],
            "context_processors": [
                "django.template.context_processors.request",
                "django.template.context_processors.i18n",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    },
]

STATIC_URL = "/static/"
# Static files are served directly from the installed packages, so there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
