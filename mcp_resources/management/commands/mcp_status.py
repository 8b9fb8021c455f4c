"""``manage.py mcp_status``."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError
from django.db import DatabaseError, connection
from django.db.models import Count

from mcp_resources.auth import credentials
from mcp_resources.core import conf
from mcp_resources.handlers import registry
from mcp_resources.handlers.decorators import prompts, resources, tools
from mcp_resources.handlers.decorators.declarations import Declaration
from mcp_resources.handlers.decorators.signatures import path_of
from mcp_resources.models import Collection, Entry
from mcp_resources.server import registry as method_registry
from mcp_resources.server.tools.methods import built_in_tools
from mcp_resources.types.function import FunctionHandler, definition_of

Row = tuple[str, str]


class Command(BaseCommand):
    help = "Print what is registered, what is live, and which stores and layers are in use."

    def handle(self, *args: Any, **options: Any) -> None:
        self._section("Stores and layers", _stores())
        self._section("Types", _types())
        method_registry.load()
        ours = dict.fromkeys(built_in_tools(), "built in")
        self._section("Tools", sorted((ours | dict(_declared(tools.registered))).items()))
        self._section("Prompts", sorted(_declared(prompts.registered)))
        try:
            self._section("Functions", _functions())
            self._section("Catalogue", _catalogue())
            self._section("Published, but left out because its code is gone", _orphans())
        except DatabaseError as error:
            raise CommandError(f"The catalogue cannot be read: {error}. Has migrate run?") from None
        except ImproperlyConfigured as error:
            raise CommandError(error) from None

    def _section(self, title: str, found: Iterable[Row]) -> None:
        rows = list(found) or [("none", "")]
        width = max(len(name) for name, _ in rows)
        self.stdout.write(title, self.style.MIGRATE_HEADING)
        for name, detail in rows:
            self.stdout.write(f"  {name:{width}}  {detail}".rstrip())


def _stores() -> Iterator[Row]:
    current = conf.current()
    layer = getattr(settings, "CHANNEL_LAYERS", {}).get("default", {}).get("BACKEND")
    context = current.HANDLER_CONTEXT or "none"
    further = (*credentials.authentication_classes, *current.AUTHENTICATION_CLASSES)
    anonymous = ["anonymous callers"] if current.ALLOW_ANONYMOUS else []
    yield "database", f"{connection.display_name} ({connection.settings_dict['NAME']})"
    yield "channel layer", layer or "none (processes poll the database)"
    yield "uploads", f"storage {current.UPLOAD_STORAGE}" if current.UPLOAD_STORAGE else "database"
    yield "idempotency", current.IDEMPOTENCY_STORE
    yield "authentication", ", ".join(["tokens", *further, *anonymous])
    yield "handler context", context if isinstance(context, str) else path_of(context)


def _types() -> Iterator[Row]:
    usable = registry.handlers()
    for name, handler in usable.items():
        yield name, path_of(handler.__class__)
    for name in registry.BUILT_IN:
        if name not in usable:
            yield name, f"not available: it needs {registry.missing_module(name)}"


def _declared(registered: Mapping[str, Declaration]) -> Iterator[Row]:
    for name, declared in registered.items():
        rule = declared.rule
        who = f"groups: {', '.join(sorted(rule.groups))}" if rule.groups else rule.visibility
        scopes = f"; scopes: {', '.join(sorted(rule.scopes))}" if rule.scopes else ""
        yield name, f"{path_of(declared.function)} ({who}{scopes})"


def _functions() -> Iterator[Row]:
    for declared in resources.registered.values():
        entry = Entry.objects.filter(address_key=Entry.key_of(declared.address)).first()
        if entry is None:
            state = "no entry: run migrate"
        elif entry.type != FunctionHandler.type:
            state = f"not served: an entry of the type {entry.type} has the address"
        elif entry.digest != definition_of(declared).columns["digest"]:
            state = f"{entry.status}, and changed since: run migrate"
        else:
            state = str(entry.status)
        yield declared.address, f"{path_of(declared.function)} ({state})"


def _catalogue() -> Iterator[Row]:
    rows = Entry.objects.order_by().values_list("kind", "status").annotate(count=Count("pk"))
    counts = {(kind, status): count for kind, status, count in rows}
    for kind in Entry.Kind.values:
        parts = (f"{counts.get((kind, status), 0):,} {status}" for status in Entry.Status.values)
        yield f"{kind}s", ", ".join(parts)
    yield "collections", ", ".join(Collection.objects.values_list("slug", flat=True)) or "none"


def _orphans() -> Iterator[Row]:
    live = Entry.objects.filter(status=Entry.Status.PUBLISHED).order_by("pk")
    for address, type in live.values_list("address", "live__type").iterator():
        if registry.serving(type, address) is None:
            yield address, type
