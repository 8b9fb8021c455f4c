"""What tools and prompts share: who sees them, their lists, and how they are run."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from mcp_resources.catalogue import declared, invocation
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.decorators.declarations import Declaration
from mcp_resources.protocol import cursors
from mcp_resources.protocol.errors import INVALID_PARAMS, RpcError
from mcp_resources.server.clients.base import Request, Result
from mcp_resources.server.methods.discovery import PRIVATE

D = TypeVar("D", bound=Declaration)
T = TypeVar("T")


async def visible(request: Request, declarations: Collection[D]) -> list[D]:
    """The tools or prompts that the caller may see. A collection selects them by tag."""
    ids = await declared.group_ids(declarations)
    return declared.in_view(request.view(), declarations, ids)


async def find(request: Request, declarations: Mapping[str, D], name: str) -> D | None:
    """The tool or prompt with this name, if the caller may see it."""
    request.view()
    return (
        declarations[name]
        if name in declarations and await visible(request, [declarations[name]])
        else None
    )


def unknown(kind: str, name: str) -> RpcError:
    """The error for a tool or prompt that is missing or hidden."""
    return RpcError(INVALID_PARAMS, f"Unknown {kind}: {name[:128]}")


def page(request: Request, member: str, descriptors: Iterable[dict[str, Any]]) -> Result:
    """One page of a list, in order of name."""
    after = cursors.decode(member, request.params.get("cursor"))
    rest = sorted((each for each in descriptors if each["name"] > after), key=lambda d: d["name"])
    size = request.runtime.settings.PAGE_SIZE
    result: dict[str, Any] = {member: rest[:size]}
    if len(rest) > size:
        result["nextCursor"] = cursors.encode(member, rest[size - 1]["name"])
    return result | PRIVATE if request.revision.stateless else result


def context(request: Request, declaration: Declaration) -> Context:
    """A new context, in which the function may ask for input."""
    limit = request.runtime.settings.READ_TIMEOUT
    return Context(request, min(limit, declaration.timeout or limit), asks=True)


async def run(
    declaration: Declaration,
    function: Callable[..., Any],
    ctx: Context,
    finish: Callable[[Any], T],
    *args: Any,
) -> T:
    """Call a site's function as a handler is called, on threads apart from the handlers'."""
    pool_key = invocation.PoolKey(f"@{type(declaration).__name__.lower()}", declaration.name)
    return await invocation.Invocation(function, ctx, finish, *args).run(pool_key)
