"""``prompts/list`` and ``prompts/get``."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from mcp_resources.catalogue import long_uris
from mcp_resources.catalogue import prompts as entry_prompts
from mcp_resources.catalogue.encoding import EncodedContents
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.core import conf, threads
from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.content import Message
from mcp_resources.handlers.context import Call, Context
from mcp_resources.handlers.decorators import prompts
from mcp_resources.handlers.decorators.prompts import Prompt
from mcp_resources.server import (
    content_blocks,
    input_requests,
    params,
    read_log,
    registry,
    tools_and_prompts,
)
from mcp_resources.server.clients.base import Request, Result
from mcp_resources.server.methods import reads

Messages = list[dict[str, Any]]

# Arguments of up to this length in all take a few milliseconds at most to put into a URI.
_SHORT_CHARACTERS = 1000

# Always, since an operator can publish the first prompt while a client is connected.
registry.capability("prompts", {"listChanged": True})


@registry.method("prompts/list")
async def list_prompts(request: Request) -> Result:
    """One page of the prompts that the caller may get."""
    trim = request.revision.trim
    declared = await tools_and_prompts.visible(request, prompts.registered.values())
    descriptors = [each.descriptor for each in declared]
    descriptors += map(entry_prompts.descriptor, entry_prompts.in_view(request.view()))
    trimmed = (trim(d) | {"arguments": list(map(trim, d["arguments"]))} for d in descriptors)
    return tools_and_prompts.page(request, "prompts", trimmed)


@registry.method("prompts/get")
async def get_prompt(request: Request) -> Result:
    """A prompt's messages, for these arguments."""
    name = params.required(request.params, "name", str)
    arguments = params.mapping(request.params, "arguments", str)
    return await input_requests.with_input(request, partial(_get, request, name, arguments))


async def find(request: Request, name: str) -> Prompt | LiveEntry:
    """The prompt with this name. A hidden one is as unknown as a missing one."""
    found: Prompt | LiveEntry | None
    if name in prompts.registered:
        found = await tools_and_prompts.find(request, prompts.registered, name)
    else:
        found = entry_prompts.find(request.view(), name)
    if found is None:
        raise tools_and_prompts.unknown("prompt", name)
    return found


async def _get(request: Request, name: str, arguments: dict[str, str]) -> Result:
    prompt = await find(request, name)
    if isinstance(prompt, LiveEntry):
        descriptor = entry_prompts.descriptor(prompt)
        messages = await _read(request, await _uri(prompt, arguments))
    else:
        descriptor, messages = prompt.descriptor, await _call(request, prompt, arguments)
    described = {key: text for key, text in descriptor.items() if key == "description"}
    return {**described, "messages": messages}


async def _uri(entry: LiveEntry, arguments: dict[str, str]) -> str:
    if sum(map(len, arguments.values())) <= _SHORT_CHARACTERS:
        return entry_prompts.uri_for(entry, arguments)
    return await threads.compute(entry_prompts.uri_for, entry, arguments)


async def _read(request: Request, uri: str) -> Messages:
    settings = request.runtime.settings
    # An argument can be a whole document, which is no matter for the log.
    logged = uri[: settings.MAX_URI_BYTES]
    try:
        resource = await long_uris.resolve(request.view(), uri)
    except NotFound as error:
        read_log.record(request, logged, None, error)
        raise
    with read_log.recording(request, replace(resource, uri=logged)):
        contents = await reads.fetch(request, resource)
    return from_contents(request, contents, uri)


def from_contents(call: Call, contents: EncodedContents, uri: str) -> Messages:
    """What a read of an entry gave, as a prompt's messages."""
    ctx = Context(call, conf.current().READ_TIMEOUT)
    return _messages(ctx, entry_prompts.message_contents(contents, uri))


async def _call(request: Request, prompt: Prompt, arguments: dict[str, str]) -> Messages:
    ctx = tools_and_prompts.context(request, prompt)
    # Hosts send a field that the user left blank as empty text.
    optional = prompt.signature.fields.keys() - prompt.signature.required
    given = {key: value for key, value in arguments.items() if value or key not in optional}
    return await tools_and_prompts.run(prompt, prompt.run, ctx, partial(_messages, ctx), given)


def _messages(ctx: Context, value: Any) -> Messages:
    if value is None:
        raise NotFound
    items = value if isinstance(value, list | tuple | Iterator) else [value]
    messages = [item if isinstance(item, Message) else Message("user", item) for item in items]
    encoded = content_blocks.encode(ctx, (message.content for message in messages))
    return [
        {"role": message.role, "content": content_blocks.for_revision(block, ctx.call.revision)}
        for message, block in zip(messages, encoded, strict=True)
    ]
