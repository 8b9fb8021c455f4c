"""What tools and prompts share: who sees them, their lists, and how they are run."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

from mcp_resources.auth import named_groups
from mcp_resources.catalogue import invocation
from mcp_resources.core import threads
from mcp_resources.core.access import Access
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.decorators.declarations import Declaration
from mcp_resources.protocol import cursors
from mcp_resources.protocol.errors import INVALID_PARAMS, RpcError
from mcp_resources.server.clients.base import Request, Result
from mcp_resources.server.methods.discovery import PRIVATE

D = TypeVar("D", bound=Declaration)
T = TypeVar("T")


async def visible(request: Request, offers: Collection[D]) -> list[D]:
    """Those that the caller may see. A collection selects them by tag, as it does entries."""
    names = {name for offer in offers for name in offer.rule.groups}
    ids = await threads.query(named_groups.resolve, named_groups.DECORATORS, names) if names else {}
    view = request.view()

    def access(offer: D) -> Access:
        allowed = frozenset(ids[name] for name in offer.rule.groups if name in ids)
        return Access(offer.rule.visibility, allowed, offer.rule.scopes)

    return [offer for offer in offers if view.admits(access(offer), offer.tags)]


async def find(request: Request, offers: Mapping[str, D], name: str) -> D | None:
    """The one with this name, if the caller may see it."""
    request.view()
    return offers[name] if name in offers and await visible(request, [offers[name]]) else None


def unknown(kind: str, name: str) -> RpcError:
    """The error for what is not there, and for what is hidden."""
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


def context(request: Request, offer: Declaration) -> Context:
    """A new context, in which the function may ask for input."""
    limit = request.runtime.settings.READ_TIMEOUT
    return Context(request, min(limit, offer.timeout or limit), asks=True)


async def run(
    offer: Declaration,
    function: Callable[..., Any],
    ctx: Context,
    finish: Callable[[Any], T],
    *args: Any,
) -> T:
    """Call a site's function as a handler is called, on threads apart from the handlers'."""
    lane = invocation.PoolKey(f"@{type(offer).__name__.lower()}", offer.name)
    return await invocation.Invocation(function, ctx, finish, *args).run(lane)
