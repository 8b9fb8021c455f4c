"""An admin-managed catalogue of Model Context Protocol resources for Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_resources.access import Principal as Principal
    from mcp_resources.catalogue.updates import notify_updated as notify_updated
    from mcp_resources.exceptions import Cancelled as Cancelled
    from mcp_resources.exceptions import InputRequired as InputRequired
    from mcp_resources.exceptions import InvalidConfig as InvalidConfig
    from mcp_resources.exceptions import InvalidParams as InvalidParams
    from mcp_resources.exceptions import NotFound as NotFound
    from mcp_resources.exceptions import ReadError as ReadError
    from mcp_resources.exceptions import ToolError as ToolError
    from mcp_resources.handlers.base import ResourceHandler as ResourceHandler
    from mcp_resources.handlers.content import CacheHint as CacheHint
    from mcp_resources.handlers.content import Child as Child
    from mcp_resources.handlers.content import Content as Content
    from mcp_resources.handlers.content import Contents as Contents
    from mcp_resources.handlers.content import Link as Link
    from mcp_resources.handlers.content import Message as Message
    from mcp_resources.handlers.content import ToolResult as ToolResult
    from mcp_resources.handlers.context import Context as Context
    from mcp_resources.handlers.context import ReadContext as ReadContext
    from mcp_resources.handlers.context import provide as provide
    from mcp_resources.handlers.definition import Definition as Definition
    from mcp_resources.handlers.fields import Choices as Choices
    from mcp_resources.handlers.fields import File as File
    from mcp_resources.handlers.fields import LongText as LongText
    from mcp_resources.handlers.function import resource as resource
    from mcp_resources.handlers.prompts import prompt as prompt
    from mcp_resources.handlers.registry import register as register
    from mcp_resources.handlers.tools import ToolAnnotations as ToolAnnotations
    from mcp_resources.handlers.tools import tool as tool
    from mcp_resources.protocol.fields import Annotations as Annotations
    from mcp_resources.protocol.fields import Icon as Icon
    from mcp_resources.protocol.fields import Metadata as Metadata

# Django imports this package before models can load, so each name is imported on first use.
_EXPORTS = {
    "access": ["Principal"],
    "catalogue.updates": ["notify_updated"],
    "exceptions": [
        "Cancelled",
        "InputRequired",
        "InvalidConfig",
        "InvalidParams",
        "NotFound",
        "ReadError",
        "ToolError",
    ],
    "handlers.base": ["ResourceHandler"],
    "handlers.content": [
        "CacheHint",
        "Child",
        "Content",
        "Contents",
        "Link",
        "Message",
        "ToolResult",
    ],
    "handlers.context": ["Context", "ReadContext", "provide"],
    "handlers.definition": ["Definition"],
    "handlers.fields": ["Choices", "File", "LongText"],
    "handlers.function": ["resource"],
    "handlers.prompts": ["prompt"],
    "handlers.registry": ["register"],
    "handlers.tools": ["ToolAnnotations", "tool"],
    "protocol.fields": ["Annotations", "Icon", "Metadata"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
