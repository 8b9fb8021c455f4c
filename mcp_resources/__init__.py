"""An admin-managed catalogue of Model Context Protocol resources for Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mcp_resources.core.access import Principal as Principal
    from mcp_resources.core.exceptions import Cancelled as Cancelled
    from mcp_resources.core.exceptions import InputRequired as InputRequired
    from mcp_resources.core.exceptions import InvalidConfig as InvalidConfig
    from mcp_resources.core.exceptions import InvalidParams as InvalidParams
    from mcp_resources.core.exceptions import NotFound as NotFound
    from mcp_resources.core.exceptions import ReadError as ReadError
    from mcp_resources.core.exceptions import ToolError as ToolError
    from mcp_resources.handlers.base import ResourceHandler as ResourceHandler
    from mcp_resources.handlers.config_fields import Choices as Choices
    from mcp_resources.handlers.config_fields import File as File
    from mcp_resources.handlers.config_fields import LongText as LongText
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
    from mcp_resources.handlers.decorators.prompts import prompt as prompt
    from mcp_resources.handlers.decorators.resources import resource as resource
    from mcp_resources.handlers.decorators.tools import ToolAnnotations as ToolAnnotations
    from mcp_resources.handlers.decorators.tools import tool as tool
    from mcp_resources.handlers.definition import Definition as Definition
    from mcp_resources.handlers.notifications import notify_updated as notify_updated
    from mcp_resources.handlers.registry import register as register
    from mcp_resources.protocol.fields import Annotations as Annotations
    from mcp_resources.protocol.fields import Icon as Icon
    from mcp_resources.protocol.fields import Metadata as Metadata

# Django imports this package before models can load, so each name is imported on first use.
_EXPORTS = {
    "core.access": ["Principal"],
    "handlers.notifications": ["notify_updated"],
    "core.exceptions": [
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
    "handlers.config_fields": ["Choices", "File", "LongText"],
    "handlers.decorators.resources": ["resource"],
    "handlers.decorators.prompts": ["prompt"],
    "handlers.registry": ["register"],
    "handlers.decorators.tools": ["ToolAnnotations", "tool"],
    "protocol.fields": ["Annotations", "Icon", "Metadata"],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
