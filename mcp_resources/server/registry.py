"""The MCP methods and capabilities that the folders of ``server/`` register.

An extension is one such folder. It creates an ``Extension`` and decorates its methods with it.
"""

import pkgutil
from collections.abc import Callable, Iterable, Mapping
from importlib import import_module
from typing import Any, TypeVar

from mcp_resources import server
from mcp_resources.protocol.errors import METHOD_NOT_FOUND, RpcError
from mcp_resources.protocol.revisions import REVISIONS, Revision
from mcp_resources.server.clients.base import Later, Request, Result

Method = Callable[[Request], Result | Later]
Condition = Callable[[Request], object]
M = TypeVar("M", bound=Method)

STATELESS = [revision for revision in REVISIONS.values() if revision.stateless]
HANDSHAKE = [revision for revision in REVISIONS.values() if not revision.stateless]

_methods: dict[tuple[str, Revision], Method] = {}
_capabilities: dict[str, tuple[Mapping[str, Any], Condition | None]] = {}
_extensions: dict[str, tuple[Mapping[str, Any], Condition | None]] = {}


def method(name: str, revisions: Iterable[Revision] = REVISIONS.values()) -> Callable[[M], M]:
    """Register the decorated function as a method of these revisions, by default of all."""

    def register(function: M) -> M:
        for revision in revisions:
            if _methods.setdefault((name, revision), function) is not function:
                raise ValueError(f"The method {name} is already registered for {revision.name}.")
        return function

    return register


def capability(name: str, settings: Mapping[str, Any] = {}, when: Condition | None = None) -> None:
    """Declare a capability of the core protocol, always or only ``when`` a request has it."""
    _capabilities[name] = (settings, when)


class Extension:
    """An MCP extension. It is declared and served only in the revisions that have extensions."""

    def __init__(
        self, identifier: str, settings: Mapping[str, Any] = {}, when: Condition | None = None
    ) -> None:
        _extensions[identifier] = (settings, when)

    def method(self, name: str) -> Callable[[M], M]:
        """Register the decorated function as one of the extension's methods."""
        return method(name, [each for each in REVISIONS.values() if each.has("extensions")])


def load() -> None:
    """Import the modules in every folder of ``server/``, so that they register what they serve."""
    for module in pkgutil.walk_packages(server.__path__, f"{server.__name__}."):
        folder, _, name = module.name.removeprefix(f"{server.__name__}.").partition(".")
        # The clients serve no method, and they import the dispatcher, which calls this.
        if name and folder != "clients":
            import_module(module.name)


def find(request: Request) -> Method:
    """The function that serves a request. Raises ``RpcError`` if its revision has none."""
    function = _methods.get((request.method, request.revision))
    if function is None:
        message = f"Method not found: {request.method[:100]} (revision {request.revision.name})"
        raise RpcError(METHOD_NOT_FOUND, message, status=404 if request.revision.stateless else 200)
    return function


def capabilities(request: Request, revision: Revision) -> dict[str, Any]:
    """The server's ``capabilities`` for a caller, without those that the revision lacks."""
    declared, extensions = (
        {name: settings for name, (settings, when) in table.items() if not when or when(request)}
        for table in (_capabilities, _extensions)
    )
    return revision.trim(declared | {"extensions": extensions} if extensions else declared)
