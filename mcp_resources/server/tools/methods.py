"""``tools/list`` and ``tools/call``."""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from functools import partial
from typing import Any, Unpack

from django.utils.functional import Promise

from mcp_resources.core import conf
from mcp_resources.core.exceptions import Crash, InvalidParams, NotFound, ReadError
from mcp_resources.handlers.content import Child, Content, ToolResult
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.decorators import tools
from mcp_resources.handlers.decorators.declarations import F, Options
from mcp_resources.handlers.decorators.tools import Schema, Tool
from mcp_resources.protocol.errors import INTERNAL_ERROR, INVALID_PARAMS, RpcError
from mcp_resources.protocol.revisions import Revision
from mcp_resources.server import content_blocks, input_requests, params, registry, tools_and_prompts
from mcp_resources.server.clients.base import Request, Result
from mcp_resources.server.tools import idempotency
from mcp_resources.server.tools.idempotency import Outcome

_TEXT_OR_BYTES = str | Promise | bytes | bytearray | memoryview

_built_in: dict[str, Tool] = {}
_site_notes: dict[Callable[..., Any], Callable[[], str]] = {}

registry.capability(
    "tools", when=lambda request: tools.registered or request.runtime.settings.BUILT_IN_TOOLS
)


def built_in(
    *,
    output_schema: Schema | type | None = None,
    site_notes: Callable[[], str] | None = None,
    **options: Unpack[Options],
) -> Callable[[F], F]:
    """Add a read-only tool of the server's own: an ``async def`` that takes ``request``.

    Every caller sees it, so it must go through ``request.view()``. A site's tool of the same
    name takes its place. ``site_notes`` ends its description with what holds on this site now.
    """

    def decorate(function: F) -> F:
        hints = {"readOnlyHint": True, "openWorldHint": False}
        Tool(function, options, hints, None, output_schema, "request").add_to(_built_in)
        if site_notes:
            _site_notes[function] = site_notes
        return function

    return decorate


@registry.method("tools/list")
async def list_tools(request: Request) -> Result:
    """One page of the tools that the caller may call."""
    own = await tools_and_prompts.visible(request, tools.registered.values())
    listed = {**built_in_tools(), **{tool.name: tool for tool in own}}.values()
    return tools_and_prompts.page(
        request, "tools", (_describe(tool, request.revision) for tool in listed)
    )


@registry.method("tools/call")
async def call_tool(request: Request) -> Result:
    """Call a tool. What a model could put right comes back as a result with ``isError``."""
    name = params.required(request.params, "name", str)
    arguments = params.optional(request.params, "arguments", dict) or {}
    return await input_requests.with_input(request, partial(_call, request, name, arguments))


def built_in_tools() -> Mapping[str, Tool]:
    """The server's own tools, unless the site has turned them off."""
    return _built_in if conf.current().BUILT_IN_TOOLS else {}


async def _call(request: Request, name: str, arguments: dict[str, Any]) -> Result:
    # Looked up again in each round, since access may end while the user thinks.
    tool = await tools_and_prompts.find(request, tools.registered, name) or built_in_tools().get(
        name
    )
    if tool is None:
        raise tools_and_prompts.unknown("tool", name)
    if tool.mirrors_headers and request.revision.stateless:
        request.client.check_arguments(tool.descriptor["inputSchema"], arguments)
    ctx = tools_and_prompts.context(request, tool)
    finish = partial(_result, tool, ctx)
    if tool is _built_in.get(name):

        async def serve() -> dict[str, Any]:
            return finish(await tool.run(request, arguments))

        return _reply(await _outcome(serve), request.revision)
    run = partial(_outcome, partial(tools_and_prompts.run, tool, tool.run, ctx, finish, arguments))
    return _reply(await idempotency.once(request, ctx, name, arguments, run), request.revision)


async def _outcome(run: Callable[[], Awaitable[dict[str, Any]]]) -> Outcome:
    try:
        return {"result": await run()}
    except InvalidParams as error:
        return {"invalid": str(error)}
    except Crash as error:
        return {"crash": error.error_id}
    except ReadError as error:
        return {"result": _failure("Not found." if isinstance(error, NotFound) else str(error))}


def _failure(message: str) -> dict[str, Any]:
    return {"content": [{"type": "text", "text": message}], "isError": True}


def _result(tool: Tool, ctx: Context, value: Any) -> dict[str, Any]:
    """What a function returned, as the newest revision has it."""
    promised = "outputSchema" in tool.descriptor
    if not isinstance(value, ToolResult):
        value = list(value) if isinstance(value, Iterator) else value
        items = value if isinstance(value, list | tuple) else [value]
        is_content = (
            (tool.gives_content and value is not None)
            or isinstance(value, _TEXT_OR_BYTES)
            or any(isinstance(item, Content | Child) for item in items)
        )
        value = ToolResult(items) if is_content and not promised else ToolResult(structured=value)
    is_one = isinstance(value.content, _TEXT_OR_BYTES | Content | Child | Mapping)
    content = [value.content] if is_one else list(value.content)
    result: dict[str, Any] = {}
    if value.is_error:
        result["isError"] = True
    elif promised or value.structured is not None:
        structured = result["structuredContent"] = tool.conform(
            value.structured, content_blocks.plain
        )
        # For the clients and revisions that know no structured content.
        if all(isinstance(each, Child) for each in content):
            content.insert(0, structured)
    if value.meta:
        result["_meta"] = content_blocks.plain(dict(value.meta))
    return {"content": content_blocks.encode(ctx, content), **result}


def _reply(outcome: Outcome, revision: Revision) -> Result:
    if error_id := outcome.get("crash"):
        raise RpcError(INTERNAL_ERROR, str(Crash(error_id)), {"errorId": error_id})
    if "invalid" in outcome and revision.name < "2025-11-25":
        raise RpcError(INVALID_PARAMS, outcome["invalid"])
    result = dict(outcome.get("result") or _failure(outcome["invalid"]))
    result["content"] = [
        content_blocks.for_revision(block, revision) for block in result["content"]
    ]
    if not _has_structure(revision, isinstance(result.get("structuredContent"), dict)):
        result.pop("structuredContent", None)
    return result


def _describe(tool: Tool, revision: Revision) -> dict[str, Any]:
    descriptor = revision.trim(tool.descriptor)
    if notes := _site_notes.get(tool.function):
        descriptor["description"] += f"\n\n{notes()}"
    if not _has_structure(revision, descriptor.get("outputSchema", {}).get("type") == "object"):
        descriptor.pop("outputSchema", None)
    if revision.name < "2025-03-26":
        descriptor.pop("annotations", None)
    return descriptor


def _has_structure(revision: Revision, is_object: bool) -> bool:
    # Before 2026-07-28, structured content could only be an object.
    return revision.stateless or (is_object and revision.has("structuredContent"))
