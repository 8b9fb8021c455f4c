"""An admin-managed catalogue of Model Context Protocol resources for Django."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# "X as X" tells type checkers that a name is public. isort would give each its own statement.
# isort: off
if TYPE_CHECKING:
    from mcp_resources.core.access import Principal as Principal
    from mcp_resources.core.exceptions import (
        Cancelled as Cancelled,
        InputRequired as InputRequired,
        InvalidConfig as InvalidConfig,
        InvalidParams as InvalidParams,
        NotFound as NotFound,
        ReadError as ReadError,
        ToolError as ToolError,
    )
    from mcp_resources.handlers.base import ResourceHandler as ResourceHandler
    from mcp_resources.handlers.config_fields import (
        Choices as Choices,
        File as File,
        LongText as LongText,
    )
    from mcp_resources.handlers.content import (
        CacheHint as CacheHint,
        Child as Child,
        Content as Content,
        Contents as Contents,
        Link as Link,
        Message as Message,
        Searchable as Searchable,
        ToolResult as ToolResult,
    )
    from mcp_resources.handlers.context import (
        Context as Context,
        ReadContext as ReadContext,
        provide as provide,
    )
    from mcp_resources.handlers.decorators.prompts import prompt as prompt
    from mcp_resources.handlers.decorators.resources import resource as resource
    from mcp_resources.handlers.decorators.tools import (
        ToolAnnotations as ToolAnnotations,
        tool as tool,
    )
    from mcp_resources.handlers.definition import Definition as Definition
    from mcp_resources.handlers.notifications import notify_updated as notify_updated
    from mcp_resources.handlers.registry import register as register
    from mcp_resources.protocol.fields import (
        Annotations as Annotations,
        Icon as Icon,
        Metadata as Metadata,
    )
# isort: on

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
        "Searchable",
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
