"""Settings. Operators change them through the AGENTPAUSE_* variables, which docs/operators/operating.md lists."""

from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from agentpause.settings import database, home, variables, web
from agentpause.settings.logs import *  # noqa: F403
from agentpause.settings.signin import *  # noqa: F403
from agentpause.settings.slack import *  # noqa: F403
from agentpause.settings.web import *  # noqa: F403

AGENTPAUSE_HOME = home.directory()
# An export writes a byte as up to six characters, and the verifier reads lines of up to 128 Mi.
AGENTPAUSE_MAX_BODY_BYTES: int = variables.number("MAX_BODY_BYTES", 8 * 2**20, 1, 16 * 2**20)
AGENTPAUSE_RATE_LIMIT: int = variables.number("RATE_LIMIT", 500, 0, 1_000_000)
AGENTPAUSE_MAX_WAITERS: int = variables.number("MAX_WAITERS", 20_000, 2, 1_000_000)
AGENTPAUSE_SIGNING_KEY: str = variables.text("SIGNING_KEY")
AGENTPAUSE_TIMESTAMP_URL: str = variables.text("TIMESTAMP_URL")
if AGENTPAUSE_TIMESTAMP_URL and not AGENTPAUSE_TIMESTAMP_URL.startswith(("http://", "https://")):
    raise ImproperlyConfigured("AGENTPAUSE_TIMESTAMP_URL must start with http:// or https://")
AGENTPAUSE_NOTIFY_PRIVATE_ADDRESSES: bool = variables.switch("NOTIFY_PRIVATE_ADDRESSES", "false") == "true"

DEBUG = False
SECRET_KEY = variables.text("SECRET_KEY") or home.secret_key(AGENTPAUSE_HOME)
TIME_ZONE = variables.text("TIME_ZONE", "UTC")
USE_I18N = False
ROOT_URLCONF = "agentpause.urls"
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
# A steer sends the arguments back through a form, where a byte may take three.
DATA_UPLOAD_MAX_MEMORY_SIZE = 4 * AGENTPAUSE_MAX_BODY_BYTES

DATABASES = {"default": database.chosen(variables.text("DATABASE_URL"), AGENTPAUSE_HOME)}

_email_url = variables.text("EMAIL_URL", "consolemail://")
if _email_url.partition("://")[0] not in environ.Env.EMAIL_SCHEMES:
    raise ImproperlyConfigured("AGENTPAUSE_EMAIL_URL must start with smtp://, smtp+tls:// or smtp+ssl://")
_email = environ.Env.email_url_config(_email_url)
globals().update({name: value for name, value in _email.items() if name.startswith("EMAIL_") and value})
if _email.get("EMAIL_USE_SSL"):
    EMAIL_PORT = _email["EMAIL_PORT"] or 465
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = variables.text("EMAIL_FROM", "agentpause@localhost")

INSTALLED_APPS = [
    "agentpause",
    "approvals",
    "approvals.signin",
    "audit",
    "approvals.apps.PortalAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "channels",
    "django_q",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "agentpause.content_policy.ContentPolicy",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "approvals.signin.middleware.SessionCheck",
]

_PACKAGE = Path(__file__).parents[1]
# The wheel carries the top-level templates/ inside this package.
_TEMPLATES = _PACKAGE / "templates" if (_PACKAGE / "templates").is_dir() else _PACKAGE.parent / "templates"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_TEMPLATES],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]

WHITENOISE_USE_FINDERS = True  # no collectstatic step

REST_FRAMEWORK: dict[str, Any] = {
    "EXCEPTION_HANDLER": "approvals.api.problems.from_exception",
    "DEFAULT_AUTHENTICATION_CLASSES": [],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "agentpause",
    "DESCRIPTION": "Agents ask before they act. People decide, pause and resume. Every write is safe to send again.",
    "VERSION": "1",
    "SERVERS": [{"url": web.FORCE_SCRIPT_NAME}] if web.FORCE_SCRIPT_NAME else [],
    "OAS_VERSION": "3.1.0",
    "COMPONENT_SPLIT_REQUEST": True,
    "PREPROCESSING_HOOKS": ["approvals.api.urls.without_trailing_slashes"],
    "SERVE_INCLUDE_SCHEMA": False,
    "SORT_OPERATIONS": False,
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "validatorUrl": None},
    "POSTPROCESSING_HOOKS": ["approvals.api.schema.add_response_components"],
}

Q_CLUSTER = {
    "name": "agentpause",
    "orm": "default",
    "cache": "process",  # it saves its statistics twice a second, which must not reach the database
    "workers": 2,
    "timeout": 60,
    "retry": 90,
    "scheduler": False,  # it ticks every 30 s, so `agentpause worker` enqueues what is due instead
    "ack_failures": True,  # a task that failed is enqueued afresh for as long as anything is due
    "save_limit": -1,
    "log_level": "WARNING",
}
