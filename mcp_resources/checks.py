"""System checks. Every command runs them, so they import only what a setting names."""

import inspect
import re
from collections.abc import Callable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.apps import apps
from django.conf import settings
from django.core import checks
from django.core.checks import CheckMessage, Error, Warning
from django.core.exceptions import ImproperlyConfigured
from django.db import connection
from django.urls import NoReverseMatch, get_script_prefix, resolve, reverse
from django.utils.module_loading import import_string

from mcp_resources.core import conf, encodings
from mcp_resources.db import vendors

TAG = "mcp_resources"

LOGIN_HINT = (
    'Name the site\'s login page in LOGIN_URL, or add path("accounts/", '
    'include("mcp_resources.members.urls")) to urlpatterns.'
)

# Each app, with what it is needed for.
REQUIRED_APPS = {
    "django.contrib.auth": "users, groups and permissions",
    "django.contrib.contenttypes": "permissions",
}


def _server_info(value: Any) -> None:
    from mcp_resources.server.identity import ServerInfo

    ServerInfo.model_validate(value)


def _cache_hint(value: Any) -> None:
    from mcp_resources.handlers.content import CacheHint

    if unknown := value.keys() - {"ttlMs", "scope"}:
        raise ValueError(f"It has no key {min(unknown)}.")
    CacheHint(value.get("ttlMs", 0), value.get("scope", "private"))


def _handler_context(value: Any) -> None:
    inspect.signature(import_string(value) if isinstance(value, str) else value).bind("ctx")


def _authentication_classes(paths: Any) -> None:
    for path in paths:
        if not isinstance(path, str) or not hasattr(import_string(path), "authenticate"):
            raise ValueError(f"{path!r} is not the dotted path of an authentication class.")


def _upload_storage(alias: Any) -> None:
    if alias not in settings.STORAGES:
        raise ValueError(f"STORAGES has no alias {alias!r}.")


def _idempotency_store(path: Any) -> None:
    store = import_string(str(path))
    if missing := [name for name in ("add", "get", "set", "delete") if not hasattr(store, name)]:
        raise ValueError(f"{path} lacks {', '.join(missing)}.")


def _models(value: Any) -> None:
    from mcp_resources.types.model.allowed_models import allowed_models

    for each in allowed_models().values():
        if isinstance(each.rows, str):
            import_string(each.rows)


def _text_encodings(names: Any) -> None:
    for name in names:
        encodings.check(str(name) or " ")


def _search_languages(codes: Any) -> None:
    for code in codes:
        if not re.fullmatch(r"[a-zA-Z]{2}([-_]\w+)?", str(code)):
            raise ValueError(f"{code!r} is not an ISO 639-1 code.")


def _aliases_in(setting: str) -> Callable[[Any], None]:
    def check(aliases: Any) -> None:
        if unknown := [each for each in aliases if each not in getattr(settings, setting)]:
            raise ValueError(f"{setting} has no alias {unknown[0]!r}.")

    return check


# Each row holds a key, its check id, a function that raises for a bad value, and a hint.
_VALUES: list[tuple[str, str, Callable[[Any], None], str]] = [
    (
        "SERVER_INFO",
        "E002",
        _server_info,
        'Write {"name": "shop", "version": "2"}, and optionally title, description, websiteUrl '
        "and icons.",
    ),
    ("CACHE_HINT", "E003", _cache_hint, 'Write {"ttlMs": 60000, "scope": "private"}.'),
    (
        "HANDLER_CONTEXT",
        "E004",
        _handler_context,
        "Give the dotted path of a function that takes ctx and returns a context manager.",
    ),
    (
        "AUTHENTICATION_CLASSES",
        "E005",
        _authentication_classes,
        'List dotted paths, such as "rest_framework.authentication.SessionAuthentication".',
    ),
    (
        "UPLOAD_STORAGE",
        "E006",
        _upload_storage,
        "Add the alias to STORAGES, or leave the key out to keep uploads in the database.",
    ),
    (
        "IDEMPOTENCY_STORE",
        "E007",
        _idempotency_store,
        "Give the dotted path of a class or object with add(), get(), set() and delete().",
    ),
    ("STORAGES", "E008", _aliases_in("STORAGES"), "List aliases of Django's STORAGES."),
    ("SQL_DATABASES", "E009", _aliases_in("DATABASES"), "List aliases of Django's DATABASES."),
    ("MODELS", "E012", _models, 'Write {"shop.Order": {"fields": ["id"], "rows": "dotted.path"}}.'),
    ("SEARCH_LANGUAGES", "E013", _search_languages, 'Write ["en", "de"].'),
    ("TEXT_ENCODINGS", "E020", _text_encodings, 'Write ["cp1252"].'),
]


@checks.register(TAG)
def check_settings(**kwargs: Any) -> list[CheckMessage]:
    """The keys and values of ``MCP_RESOURCES``."""
    try:
        current, defaults = conf.current(), conf.Settings()
    except ImproperlyConfigured as error:
        return [
            Error(
                str(error),
                "Correct the key, or leave it out for its default.",
                id="mcp_resources.E001",
            )
        ]
    found: list[CheckMessage] = []
    for key, id, check, hint in _VALUES:
        try:
            if (value := getattr(current, key)) != getattr(defaults, key):
                check(value)
        except (ImportError, ImproperlyConfigured, TypeError, ValueError) as error:
            message = f"MCP_RESOURCES[{key!r}] is not valid. {_cause(error)}"
            found.append(Error(message, hint, id=f"mcp_resources.{id}"))
    return found


@checks.register(TAG)
def check_embedding(**kwargs: Any) -> list[CheckMessage]:
    """The database, and the site's ``INSTALLED_APPS``, URLs and ASGI application."""
    return [*_database(), *_apps(), *_urls(), *_asgi()]


@checks.register(TAG, deploy=True)
def check_sqlite(**kwargs: Any) -> list[CheckMessage]:
    """Whether several threads and processes can write to SQLite."""
    if not vendors.defers_write_lock():
        return []
    options = '{"transaction_mode": "IMMEDIATE", "init_command": "PRAGMA journal_mode=WAL"}'
    message = 'Two writes at once can fail with "database is locked".'
    return [
        Warning(
            message, f"Set the default database's OPTIONS to {options}.", id="mcp_resources.W003"
        )
    ]


@checks.register(TAG, deploy=True)
def check_members(**kwargs: Any) -> list[CheckMessage]:
    """Whether users who are not staff can sign in. With OAuth, W020 says so at every start."""
    from mcp_resources.auth.challenges import has_oauth
    from mcp_resources.members import login_page

    if has_oauth() or not getattr(settings, "ROOT_URLCONF", None):
        return []
    if login_page.admits_everyone() or not login_page.exists():
        return []
    message = "Citation links lead to the admin's login, which refuses users who are not staff."
    return [Warning(message, LOGIN_HINT, id="mcp_resources.W006")]


def _database() -> Iterator[CheckMessage]:
    if not vendors.is_supported():
        message = f"The catalogue cannot be kept in {connection.display_name}."
        yield Error(
            message, "Make the default database PostgreSQL or SQLite.", id="mcp_resources.E010"
        )


def _apps() -> Iterator[CheckMessage]:
    for name, purpose in REQUIRED_APPS.items():
        if not apps.is_installed(name):
            message = f"{name} is not installed, and is needed for {purpose}."
            yield Error(message, f'Add "{name}" to INSTALLED_APPS.', id="mcp_resources.E011")


def _urls() -> Iterator[CheckMessage]:
    if not getattr(settings, "ROOT_URLCONF", None):
        return
    try:
        path = "/" + reverse("mcp_resources:tickets").removeprefix(get_script_prefix())
    except NoReverseMatch:
        hint = 'Add path("", include("mcp_resources.urls")) to urlpatterns.'
        yield Warning(
            "The REST API, tickets and discovery have no URLs.", hint, id="mcp_resources.W001"
        )
        return
    if "mcp_resources" not in (match := resolve(path)).app_names:
        hint = 'Move path("", include("mcp_resources.urls")) above it in urlpatterns.'
        yield Warning(
            f"The pattern {match.route} takes the app's URLs.", hint, id="mcp_resources.W004"
        )
    yield from _login_page()


def _login_page() -> Iterator[CheckMessage]:
    from mcp_resources.members import login_page

    if not login_page.exists():
        message = f"Citation links lead to LOGIN_URL, and {settings.LOGIN_URL} is no page."
        yield Warning(message, LOGIN_HINT, id="mcp_resources.W005")


def _asgi() -> Iterator[CheckMessage]:
    default = (settings.WSGI_APPLICATION or "").replace("wsgi.", "asgi.")
    module = (getattr(settings, "ASGI_APPLICATION", None) or default).rpartition(".")[0]
    # The source is only read: importing it would build the whole application in every command.
    if module and "with_mcp" not in (source := _source(module)):
        fault = "does not call with_mcp" if source else "is missing"
        hint = (
            "There, set DJANGO_SETTINGS_MODULE as wsgi.py does, import with_mcp from "
            "mcp_resources.routing, and write application = with_mcp(get_asgi_application()). "
            "If another module does so, name it in ASGI_APPLICATION."
        )
        yield Warning(f"{module} {fault}, so /mcp is not served.", hint, id="mcp_resources.W002")


def _source(module: str) -> str:
    try:
        spec = find_spec(module)
    except ImportError:
        return ""
    return Path(spec.origin).read_text("latin-1") if spec and spec.origin else ""


def _cause(error: Exception) -> str:
    from pydantic import ValidationError

    from mcp_resources.handlers.elicitation import explain

    return explain(error) if isinstance(error, ValidationError) else str(error)
