"""A deployable site around the app, configured through the environment (docs/deployment.md)."""

import re
from collections.abc import Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

from django.core.exceptions import ImproperlyConfigured

from mcp_resources.core import conf
from project import environment, secret_key
from project.environment import read

BASE_DIR = Path(__file__).resolve().parent.parent
DATA_DIR: Path = BASE_DIR / Path(read("DATA_DIR", default="data")).expanduser()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = read("SECRET_KEY") or secret_key.load_or_create(DATA_DIR / "secret_key")
SECRET_KEY_FALLBACKS = read("SECRET_KEY_FALLBACKS", Sequence[str], [])
DEBUG = read("DEBUG", bool, False)
ALLOWED_HOSTS = read("ALLOWED_HOSTS", Sequence[str], ["localhost", "127.0.0.1", "[::1]"])

if read("HTTPS", bool, False):
    # The proxy that ends TLS must set this header, whatever the client sent.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_HSTS_SECONDS = read("HSTS_SECONDS", int, 365 * 24 * 60 * 60)
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = read("HSTS_PRELOAD", bool, False)

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "servestatic",
    "rest_framework",
    "axes",
    "mcp_resources",
    "mcp_resources.oauth",
    "project",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "project.revalidation.middleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "project.urls"
ASGI_APPLICATION = "project.asgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "project.sso.context",
            ]
        },
    }
]
TIME_ZONE = read("TIME_ZONE", default="UTC")
globals().update(environment.email())
# A review's e-mail is sent while its author waits.
EMAIL_TIMEOUT = 10
DEFAULT_FROM_EMAIL = read("DEFAULT_FROM_EMAIL", default="webmaster@localhost")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STATIC_URL = "static/"
# From the apps' own folders, so that there is no collectstatic step, with DEBUG off too.
SERVESTATIC_USE_FINDERS = True

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LOGIN_URL = LOGOUT_REDIRECT_URL = "login"
LOGIN_REDIRECT_URL = "home"
CSRF_FAILURE_VIEW = "mcp_resources.members.stale_forms.csrf_failure"
AUTHENTICATION_BACKENDS = [
    "project.throttling.Backend",
    "django.contrib.auth.backends.ModelBackend",
]

# By name alone a stranger could lock anyone out, and by address alone a colleague could.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = read("LOGIN_FAILURE_LIMIT", int, 5)
AXES_COOLOFF_TIME = timedelta(seconds=read("LOGIN_LOCKOUT_SECONDS", int, 15 * 60))
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = AXES_ENABLE_RETRY_AFTER_HEADER = True
AXES_LOCKOUT_TEMPLATE = "registration/locked_out.html"

OIDC_ISSUER = read("OIDC_ISSUER", default="")
OIDC_CLIENT_ID = read("OIDC_CLIENT_ID", default="")
OIDC_CLIENT_SECRET = read("OIDC_CLIENT_SECRET", default="")
OIDC_NAME = read("OIDC_NAME", default="single sign-on")
OIDC_SCOPES = read("OIDC_SCOPES", Sequence[str], ["profile", "email", "offline_access"])
OIDC_GROUPS_CLAIM = read("OIDC_GROUPS_CLAIM", default="groups")
OIDC_GROUPS = read("OIDC_GROUPS", Mapping[str, Any], {})
if bool(OIDC_ISSUER) != bool(OIDC_CLIENT_ID):
    raise ImproperlyConfigured("Set both OIDC_ISSUER and OIDC_CLIENT_ID, or neither.")
if OIDC_ISSUER and not re.match(
    r"https://|http://(localhost|127\.0\.0\.1)(:\d+)?(/|$)", OIDC_ISSUER
):
    raise ImproperlyConfigured("OIDC_ISSUER must be an https:// URL, unless it is on this machine.")
if not isinstance(OIDC_GROUPS, dict) or {type(name) for name in OIDC_GROUPS.values()} - {str}:
    raise ImproperlyConfigured('OIDC_GROUPS must be like {"value of the claim": "group"}.')

_further = environment.further_databases()
DATABASES = {"default": environment.main_database(DATA_DIR / "db.sqlite3"), **_further}

if _redis_url := read("REDIS_URL"):
    CHANNEL_LAYERS = {
        "default": {
            # The core Redis layer times out when it is idle.
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [_redis_url]},
        }
    }

MCP_RESOURCES: dict[str, Any] = environment.app_settings()
if _further:
    MCP_RESOURCES["SQL_DATABASES"] = [*MCP_RESOURCES.get("SQL_DATABASES", ()), *_further]

# Room for the largest content, even where a form or JSON spells each of its bytes in three.
DATA_UPLOAD_MAX_MEMORY_SIZE = 3 * conf.Settings(**MCP_RESOURCES).MAX_CONTENT_BYTES + conf.MIB
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
DATA_UPLOAD_MAX_NUMBER_FILES = 1000

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        "mcp_resources.reads": {"level": "INFO" if read("LOG_READS", bool, False) else "WARNING"}
    },
}
