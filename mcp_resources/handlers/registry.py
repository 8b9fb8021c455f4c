"""Which handler serves which type."""

import re
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar

from django.core.exceptions import ImproperlyConfigured

from mcp_resources.protocol.templates import Template

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

    from mcp_resources.handlers.base import ResourceHandler

H = TypeVar("H", bound="type[ResourceHandler]")

BUILT_IN: dict[str, str] = {}
"""The module of each type that is imported on first use. The package ``types`` fills it."""

_handlers: dict[str, "ResourceHandler"] = {}


def register(
    type: str, *, label: "StrOrPromise" = "", description: "StrOrPromise" = ""
) -> Callable[[H], H]:
    """Make a ``ResourceHandler`` class the handler of a type. A name can be taken only once."""
    if not isinstance(type, str) or not re.fullmatch(r"[a-z][a-z0-9_.\-]{0,63}", type):
        raise ImproperlyConfigured(
            f'{type!r} is not a type name: write @register("wiki"), in lower-case letters, '
            'digits, "_", "." or "-".'
        )

    def decorate(cls: H) -> H:
        owner = _handlers[type].__module__ if type in _handlers else BUILT_IN.get(type)
        if type in _handlers or owner not in (None, cls.__module__):
            raise ImproperlyConfigured(
                f'The type "{type}" is registered twice: by {owner} and by '
                f"{cls.__module__}.{cls.__qualname__}. Give one of them another name."
            )
        handler = cls()
        _check(handler)
        cls.type, cls.label, cls.description = type, label or type, description
        _handlers[type] = handler
        return cls

    return decorate


def _count_files(config: Any) -> int:
    # Types are registered in django.setup(), where most need not wait for these imports.
    from mcp_resources.handlers.bundle_files import Files
    from mcp_resources.handlers.config_fields import file_fields

    return len(file_fields(config) + file_fields(config, Files))


def _check(handler: "ResourceHandler") -> None:
    from pydantic import BaseModel

    from mcp_resources.handlers.base import ResourceHandler

    if not isinstance(handler, ResourceHandler) or not handler.implements("read"):
        fault = "must extend ResourceHandler and implement read()"
    elif not (isinstance(handler.Config, type) and issubclass(handler.Config, BaseModel)):
        fault = "needs a Config that extends pydantic's BaseModel"
    elif len(handler.Config.model_fields) > 1 and _count_files(handler.Config) > 1:
        fault = "can have only one File in its Config"
    elif handler.timeout is not None and not handler.timeout > 0:
        fault = "needs a timeout above zero, or None for the server's"
    else:
        return
    raise ImproperlyConfigured(f"{handler.__class__.__qualname__} {fault}.")


def find(type: str) -> "ResourceHandler | None":
    """The handler of a type, or None if it is not registered or its extra is not installed."""
    if type not in _handlers and type in BUILT_IN:
        missing_module(type)
    return _handlers.get(type)


def serving(type: str, address: str) -> "ResourceHandler | None":
    """The handler of an entry, or None if its type or its function is gone."""
    handler = find(type)
    return handler and handler.for_entry(address)


def template(type: str, address: str) -> Template:
    """An entry's parsed template. A type that ``mounts`` matches queries and fragments too."""
    handler = find(type)
    return Template(address, handler is not None and handler.mounts)


def handlers() -> dict[str, "ResourceHandler"]:
    """Every usable handler by type, the built-in ones first."""
    return {name: found for name in (*BUILT_IN, *_handlers) if (found := find(name)) is not None}


@cache
def missing_module(type: str) -> str | None:
    """Import a built-in type, and name the library that it lacks, if any."""
    try:
        import_module(BUILT_IN[type])
    except ModuleNotFoundError as error:
        return error.name
    return None
