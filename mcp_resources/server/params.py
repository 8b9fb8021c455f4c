"""A request's parameters, each checked for its type."""

from typing import Any, TypeVar

from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.protocol.fields import OUR_META_KEY
from mcp_resources.server.clients.base import Request

T = TypeVar("T")

_NAMES = {str: "a string", dict: "an object", list: "an array", bool: "true or false"}


def required(params: dict[str, Any], name: str, kind: type[T]) -> T:
    """A parameter that must be present. Raises ``InvalidParams`` otherwise."""
    value = params.get(name)
    if not isinstance(value, kind):
        raise InvalidParams(f'"{name}" must be {_NAMES[kind]}.')
    return value


def optional(params: dict[str, Any], name: str, kind: type[T]) -> T | None:
    """A parameter that may be absent or null."""
    return None if params.get(name) is None else required(params, name, kind)


def mapping(params: dict[str, Any], name: str, kind: type[T]) -> dict[str, T]:
    """An optional object whose values all have one type."""
    values = optional(params, name, dict) or {}
    return {key: required(values, key, kind) for key in values}


def catalogue_meta(request: Request, name: str) -> str | None:
    """A string under ``_meta.catalogue``."""
    if OUR_META_KEY not in request.meta:
        return None
    return optional(optional(request.meta, OUR_META_KEY, dict) or {}, name, str)


def uri(request: Request, value: object) -> str:
    """The value, if it is a string within ``MAX_URI_BYTES``."""
    if type(value) is not str:
        raise InvalidParams('"uri" must be a string.')
    limit = request.runtime.settings.MAX_URI_BYTES
    if (len(value) if value.isascii() else len(value.encode())) > limit:
        raise InvalidParams(f"The URI is longer than the limit of {limit:,} bytes.")
    return value
