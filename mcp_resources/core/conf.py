"""The ``MCP_RESOURCES`` setting: every key, with its type and default."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True, slots=True)
class Settings:
    """The keys of ``MCP_RESOURCES``. Every number is a limit, and must be above zero."""

    # Who may call
    ALLOW_ANONYMOUS: bool = False
    ALLOWED_ORIGINS: Sequence[str] = ()
    AUTHENTICATION_CLASSES: Sequence[str] = ()
    AUTHENTICATION_HEADERS: Sequence[str] = ("X-API-Key",)

    # What operators may reach
    DIRECTORY_ROOTS: Sequence[str] = ()
    STORAGES: Sequence[str] = ()
    SQL_DATABASES: Sequence[str] = ()
    MODELS: Mapping[str, Any] = field(default_factory=dict)
    PRIVATE_HOSTS: Sequence[str] = ()

    # The site
    SERVER_INFO: Mapping[str, Any] = field(default_factory=dict)
    INSTRUCTIONS: str = ""
    BUILT_IN_TOOLS: bool = True
    REQUIRE_REVIEW: bool = False
    TELEMETRY: bool = False
    UPLOAD_STORAGE: str = ""
    HANDLER_CONTEXT: Any = None
    IDEMPOTENCY_STORE: str = "mcp_resources.server.tools.idempotency_store.DatabaseStore"
    CACHE_HINT: Mapping[str, Any] = field(default_factory=dict)
    TASK_BACKEND: str = "default"
    SEARCH_LANGUAGES: Sequence[str] = ()
    SEARCH_MODEL: str = ""
    TEXT_ENCODINGS: Sequence[str] = ()

    # Limits
    MAX_MESSAGE_BYTES: int = 4 * MIB
    MAX_MESSAGE_DEPTH: int = 64
    MAX_URI_BYTES: int = 8 * KIB
    MAX_CONTENT_BYTES: int = 32 * MIB
    MAX_REPLY_BYTES: int = 256 * MIB
    MAX_IMPORT_BYTES: int = 256 * MIB
    MAX_DOCUMENT_BYTES: int = 100 * MIB
    MAX_DOCUMENT_PAGES: int = 5000
    MAX_UNPACKED_BYTES: int = 256 * MIB
    MAX_EXTRACTION_MEMORY: int = 2048 * MIB
    MAX_IMAGE_PIXELS: int = 64_000_000
    INDEX_TIMEOUT: float = 300
    READ_TIMEOUT: float = 30
    LIST_TIMEOUT: float = 5
    INPUT_TIMEOUT: float = 600
    FILE_POLL_SECONDS: float = 2
    GIT_POLL_SECONDS: float = 60
    GIT_TIMEOUT: float = 120
    IDEMPOTENCY_SECONDS: float = 86_400
    AUDIT_DAYS: float = 30
    AUDIT_MAX_ROWS: int = 1_000_000
    PAGE_SIZE: int = 1000
    MAX_ROWS: int = 1000
    SQL_TIMEOUT: float = 10
    MAX_CHILDREN: int = 100_000
    MAX_TOOL_CHARACTERS: int = 40_000
    BODY_TIMEOUT: float = 30
    IDLE_TIMEOUT: float = 3600
    MAX_CONNECTIONS: int = 10_000
    MAX_IN_FLIGHT: int = 64
    MAX_QUEUED: int = 1000
    MAX_QUEUED_BYTES: int = 32 * MIB
    MAX_SUBSCRIPTIONS: int = 1000
    MAX_UNSENT: int = 4096
    OAUTH_ACCESS_SECONDS: int = 3600
    OAUTH_REFRESH_SECONDS: int = 30 * 86_400
    OAUTH_MAX_UNUSED_CLIENTS: int = 10_000
    RATE_LIMIT: float = 1000
    RATE_BURST: int = 10_000
    CONTENT_CACHE_BYTES: int = 128 * MIB
    THREADS_PER_TYPE: int = 64
    THREADS_PER_ENTRY: int = 16
    HANDLER_CONNECTIONS: int = 20
    REQUESTS_PER_ENTRY: int = 64
    REVALIDATION_CACHE_BYTES: int = 32 * MIB


# For each type of setting: its pydantic schema, and how an error describes it.
_SCHEMAS: dict[object, tuple[Any, str]] = {
    int: ({"type": "int", "gt": 0}, "a whole number above zero"),
    float: ({"type": "float", "gt": 0}, "a number above zero"),
    bool: ({"type": "bool"}, "True or False"),
    # A string is a sequence too: "/srv" would allow "/".
    Sequence[str]: ({"type": "is-instance", "cls": (list, tuple)}, "a list"),
    Mapping[str, Any]: ({"type": "is-instance", "cls": Mapping}, "a dict"),
}


@cache
def current() -> Settings:
    """Return the site's settings, or raise ``ImproperlyConfigured`` with the key at fault."""
    given = getattr(settings, "MCP_RESOURCES", {})
    if not isinstance(given, Mapping):
        raise ImproperlyConfigured(f"MCP_RESOURCES must be a dict, not {given!r}.")
    types = {each.name: each.type for each in fields(Settings)}
    for key, value in given.items():
        if key not in types:
            hint = "".join(f" Did you mean {name}?" for name in get_close_matches(key, types, 1))
            raise ImproperlyConfigured(f"MCP_RESOURCES has no key {key}.{hint}")
        if types[key] in _SCHEMAS:
            _validate(key, value, *_SCHEMAS[types[key]])
    return Settings(**given)


def _validate(key: str, value: object, schema: Any, expected: str) -> None:
    # This runs in django.setup(). Pydantic's core loads in a quarter of pydantic's time, and a
    # site that sets nothing loads neither.
    from pydantic_core import SchemaValidator

    if not SchemaValidator(schema).isinstance_python(value, strict=True):
        raise ImproperlyConfigured(f"MCP_RESOURCES[{key!r}] must be {expected}, not {value!r}.")


@receiver(setting_changed)
def _forget(setting: str, **kwargs: Any) -> None:
    if setting == "MCP_RESOURCES":
        current.cache_clear()
