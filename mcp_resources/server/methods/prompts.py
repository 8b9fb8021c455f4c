"""``prompts/list`` and ``prompts/get``."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from mcp_resources.core.exceptions import NotFound
from mcp_resources.handlers.content import Message
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.decorators import prompts
from mcp_resources.handlers.decorators.prompts import Prompt
from mcp_resources.server import content_blocks, input_requests, params, registry, tools_and_prompts
from mcp_resources.server.clients.base import Request, Result

registry.capability("prompts", when=lambda request: prompts.registered)


@registry.method("prompts/list")
async def list_prompts(request: Request) -> Result:
    """One page of the prompts that the caller may get."""
    trim = request.revision.trim
    descriptors = (
        trim(each.descriptor) | {"arguments": list(map(trim, each.descriptor["arguments"]))}
        for each in await tools_and_prompts.visible(request, prompts.registered.values())
    )
    return tools_and_prompts.page(request, "prompts", descriptors)


@registry.method("prompts/get")
async def get_prompt(request: Request) -> Result:
    """A prompt's messages, for these arguments."""
    name = params.required(request.params, "name", str)
    arguments = params.mapping(request.params, "arguments", str)
    return await input_requests.with_input(request, partial(_get, request, name, arguments))


async def find(request: Request, name: str) -> Prompt:
    """The prompt with this name. A hidden one is as unknown as a missing one."""
    if (prompt := await tools_and_prompts.find(request, prompts.registered, name)) is None:
        raise tools_and_prompts.unknown("prompt", name)
    return prompt


async def _get(request: Request, name: str, arguments: dict[str, str]) -> Result:
    prompt = await find(request, name)
    ctx = tools_and_prompts.context(request, prompt)
    # Hosts send a field that the user left blank as empty text.
    optional = prompt.signature.fields.keys() - prompt.signature.required
    given = {key: value for key, value in arguments.items() if value or key not in optional}
    messages = await tools_and_prompts.run(prompt, prompt.run, ctx, partial(_messages, ctx), given)
    described = {key: text for key, text in prompt.descriptor.items() if key == "description"}
    return {**described, "messages": messages}


def _messages(ctx: Context, value: Any) -> list[dict[str, Any]]:
    if value is None:
        raise NotFound
    items = value if isinstance(value, list | tuple | Iterator) else [value]
    messages = [item if isinstance(item, Message) else Message("user", item) for item in items]
    encoded = content_blocks.encode(ctx, (message.content for message in messages))
    return [
        {"role": message.role, "content": content_blocks.for_revision(block, ctx.call.revision)}
        for message, block in zip(messages, encoded, strict=True)
    ]
