"""A deployable site around the app, configured through the environment."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import environ

from mcp_resources.conf import Settings
from project import secret_key

BASE_DIR = Path(__file__).resolve().parent.parent
env = environ.Env()

DATA_DIR = BASE_DIR / env.str("DATA_DIR", "data")
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = os.environ.get("SECRET_KEY") or secret_key.kept_in(DATA_DIR / "secret_key")
SECRET_KEY_FALLBACKS = env.list("SECRET_KEY_FALLBACKS", default=[])
DEBUG = env.bool("DEBUG", False)
ALLOWED_HOSTS = env.list("ALLOWED_HOSTS", default=["localhost", "127.0.0.1", "[::1]"])

INSTALLED_APPS = [
    "django.contrib.admin",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "mcp_resources",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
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
            ]
        },
    }
]
TIME_ZONE = env.str("TIME_ZONE", "UTC")
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

STATIC_URL = "static/"
SERVESTATIC_USE_FINDERS = True


def _database(config: dict[str, Any]) -> dict[str, Any]:
    options = config.setdefault("OPTIONS", {})
    if config["ENGINE"].endswith("sqlite3"):
        # Readers never wait for a writer, and writers wait their turn instead of failing.
        options.update(
            init_command="PRAGMA journal_mode=WAL", transaction_mode="IMMEDIATE", timeout=20
        )
    else:
        options.setdefault("connect_timeout", 5)
        options.setdefault("pool", {"min_size": 2, "max_size": 20, "timeout": 10})
        config.update(CONN_MAX_AGE=0, CONN_HEALTH_CHECKS=True)
    return config


_SQLITE = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "db.sqlite3"}
DATABASES = {"default": _database(env.db() if env.str("DATABASE_URL", "") else _SQLITE)}

if _redis_url := env.str("REDIS_URL", ""):
    CHANNEL_LAYERS = {
        "default": {
            # The core Redis layer times out when it is idle.
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [_redis_url]},
        }
    }

_READERS: dict[Any, Any] = {
    bool: env.bool,
    int: env.int,
    float: env.float,
    Sequence[str]: env.list,
    Mapping[str, Any]: env.json,
}
MCP_RESOURCES: dict[str, Any] = {
    key.name: _READERS.get(key.type, env.str)(f"MCP_{key.name}")
    for key in fields(Settings)
    if os.environ.get(f"MCP_{key.name}")
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
}
