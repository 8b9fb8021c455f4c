"""Settings from environment variables. A value that cannot be read stops the site, by name."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import environ
from django.core.exceptions import ImproperlyConfigured

from mcp_resources.core.conf import Settings

SQLITE = "django.db.backends.sqlite3"
# Without these, a query to a machine that has vanished waits a quarter of an hour or more.
_LOST_SERVER = {"connect_timeout": 5, "keepalives_idle": 10, "tcp_user_timeout": 20_000}

given: dict[str, str] = {}
"""The variables that the settings were read from."""


def _flag(value: str) -> bool:
    if value.lower() in ("false", "off", "no", "n", "0"):
        return False
    if value.lower() in environ.Env.BOOLEAN_TRUE_STRINGS:
        return True
    raise ValueError(value)


def _items(value: str) -> list[str]:
    return [item.strip() for item in value.split(",") if item.strip()]


def _database(url: str) -> dict[str, Any]:
    if url.partition("://")[0] not in ("postgres", "postgresql", "sqlite"):
        raise ValueError(url)
    return dict(environ.Env.db_url_config(url))


def _email(url: str) -> dict[str, Any]:
    if url.partition("://")[0] not in environ.Env.EMAIL_SCHEMES:
        raise ValueError(url)
    return dict(environ.Env.email_url_config(url))


# Stricter than django-environ's own casts, for which "ture" is off and "1e3" is 13.
_KINDS: dict[Any, tuple[Callable[[str], Any], str]] = {
    bool: (_flag, '"on" or "off"'),
    int: (int, "a whole number"),
    float: (float, "a number"),
    Sequence[str]: (_items, "a list with commas"),
    Mapping[str, Any]: (json.loads, "a JSON object"),
    "email": (_email, "a URL such as smtp+tls://user:password@host:587"),
    "database": (_database, "a postgres:// or sqlite:// URL, with its password percent-encoded"),
}


def read(name: str, kind: Any = str, default: Any = None) -> Any:
    """A variable's value, or the default if it is unset or empty."""
    if not (value := os.environ.get(name, "").strip()):
        return default
    given[name] = value
    parse, wanted = _KINDS.get(kind, (str, "text"))
    try:
        return parse(value)
    except ValueError:
        # Without the value, which may hold a password.
        raise ImproperlyConfigured(f"The environment variable {name} must be {wanted}.") from None


def main_database(default_file: Path) -> dict[str, Any]:
    """``DATABASE_URL``, or else a SQLite file, set up for many threads and processes."""
    database: dict[str, Any] | None = read("DATABASE_URL", "database")
    if database is None:
        if not default_file.exists():
            # SQLite would let every account on the machine read it.
            default_file.touch(mode=0o600)
        database = {"ENGINE": SQLITE, "NAME": default_file}
    options = database.setdefault("OPTIONS", {})
    if database["ENGINE"] == SQLITE:
        # Readers never wait for a writer, and writers wait their turn instead of failing.
        options.update(
            init_command="PRAGMA journal_mode=WAL", transaction_mode="IMMEDIATE", timeout=20
        )
    else:
        for option, value in _LOST_SERVER.items():
            options.setdefault(option, value)
        options["pool"] = {
            "min_size": 2,
            "max_size": read("DATABASE_POOL_SIZE", int, 20),
            "timeout": 10,
            # Until it gives up and starts anew, the pool doubles its pause after each attempt.
            "reconnect_timeout": 10,
        }
        database.update(CONN_MAX_AGE=0, CONN_HEALTH_CHECKS=True)
    return database


def further_databases() -> dict[str, dict[str, Any]]:
    """Each ``MCP_DATABASE_<ALIAS>_URL``, by its alias in lower case."""
    found = filter(None, map(re.compile(r"MCP_DATABASE_(\w+)_URL").fullmatch, os.environ))
    databases = {name[1].lower(): read(name[0], "database") for name in found}
    if "default" in databases:
        raise ImproperlyConfigured(
            'Rename MCP_DATABASE_DEFAULT_URL: "default" is the alias of DATABASE_URL.'
        )
    return {alias: database for alias, database in databases.items() if database}


def email() -> dict[str, Any]:
    """Django's e-mail settings, from ``EMAIL_URL``. Without it, no e-mail is sent."""
    return dict(read("EMAIL_URL", "email") or _email("dummymail://"))


def app_settings() -> dict[str, Any]:
    """``MCP_RESOURCES``, from each ``MCP_<KEY>``."""
    values = {key.name: read(f"MCP_{key.name}", key.type) for key in fields(Settings)}
    return {key: value for key, value in values.items() if value is not None}
