"""``completion/complete``."""

from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from typing import Any
from urllib.parse import quote

from mcp_resources.catalogue import long_uris
from mcp_resources.catalogue import prompts as entry_prompts
from mcp_resources.catalogue.loading import LiveEntry
from mcp_resources.catalogue.visibility import ResolvedResource, View, template_resource
from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.handlers.decorators.prompts import Prompt
from mcp_resources.protocol import templates
from mcp_resources.server import params, registry, tools_and_prompts
from mcp_resources.server.clients.base import Request, Result
from mcp_resources.server.methods import prompts

# The specification's limit, and how many more are looked at to give a total.
MAX_VALUES = 100
MAX_CANDIDATES = 1000

registry.capability("completions")


@registry.method("completion/complete")
async def complete(request: Request) -> Result:
    """Values for a variable that the user is typing."""
    ref = params.required(request.params, "ref", dict)
    argument = params.required(request.params, "argument", dict)
    name, typed = params.required(argument, "name", str), params.required(argument, "value", str)
    context = params.optional(request.params, "context", dict) or {}
    known = params.mapping(context, "arguments", str)
    if ref.get("type") == "ref/resource":
        address, typed = params.uri(request, ref.get("uri")), params.uri(request, typed)
        values, exhausted = await _for_template(request, address, name, typed, known)
    elif ref.get("type") == "ref/prompt":
        prompt = await prompts.find(request, params.required(ref, "name", str))
        if isinstance(prompt, LiveEntry):
            values, exhausted = await _for_entry(request, prompt, name, typed, known)
        else:
            values = await _for_prompt(request, prompt, name, typed, known)
            exhausted = len(values) < MAX_CANDIDATES
    else:
        raise InvalidParams('"ref" must have the type "ref/resource" or "ref/prompt".')
    completion: dict[str, Any] = {
        "values": values[:MAX_VALUES],
        "hasMore": len(values) > MAX_VALUES or not exhausted,
    }
    if exhausted:
        completion["total"] = len(values)
    return {"completion": completion}


def candidates(values: Iterable[Any] | None) -> list[str]:
    """A completer's first ``MAX_CANDIDATES`` values, as distinct strings."""
    return list(dict.fromkeys(map(str, islice(values or (), MAX_CANDIDATES))))


async def _for_prompt(
    request: Request, prompt: Prompt, name: str, typed: str, known: dict[str, str]
) -> list[str]:
    if name not in prompt.signature.fields:
        raise InvalidParams(f"The prompt's arguments are: {', '.join(prompt.signature.fields)}.")
    if name not in prompt.complete:
        return []
    ctx = tools_and_prompts.context(request, prompt)
    ctx.params = prompt.signature.accepted(known)
    return await tools_and_prompts.run(prompt, prompt.complete[name], ctx, candidates, typed)


async def _for_entry(
    request: Request, entry: LiveEntry, name: str, typed: str, known: dict[str, str]
) -> tuple[list[str], bool]:
    if entry.template is None or name not in entry.template.variables:
        raise entry_prompts.unknown_argument(entry)
    # A prompt's argument can be a long text, which neither has completions nor narrows any.
    limit = request.runtime.settings.MAX_URI_BYTES
    if len(typed.encode()) > limit:
        return [], True
    short = {key: value for key, value in known.items() if len(value.encode()) <= limit}
    return await _for_template(request, entry.key, name, typed, short)


async def _for_template(
    request: Request, address: str, name: str, typed: str, known: dict[str, str]
) -> tuple[list[str], bool]:
    view = request.view()
    if (found := _find_template(view, address)) is None:
        if view.find(address) is not None:
            return [], True
        raise InvalidParams(f"There is no resource template {address}.")
    resource, template = found
    if name not in template.variables:
        raise InvalidParams(f"The template's variables are: {', '.join(template.variables)}.")
    entry, reader = resource.entry, request.runtime.reader
    given = {key: params.uri(request, known[key]) for key in template.variables if key in known}
    resource.params = dict(given)
    ctx = await reader.context(resource, request)
    values = await reader.hook(ctx, "complete", candidates, name, typed)
    # Placeholders fill the missing variables, to find which entry would serve each URI.
    stand_ins = dict.fromkeys(template.required, "_") | {k: v for k, v in given.items() if v}

    def ours(view: View) -> list[str]:
        return [v for v in values if view.owns(entry, template.expand(stand_ins | {name: v}))]

    # Each URI repeats what the caller gave.
    characters = len(values) * len(quote("".join(given.values())))
    return await long_uris.look_up(request.view(), characters, ours), len(values) < MAX_CANDIDATES


def _find_template(view: View, address: str) -> tuple[ResolvedResource, templates.Template] | None:
    """A template in view: an entry, or one that lies under a mount."""
    if (entry := view.snapshot.addresses.templates.get(templates.normalise(address))) is not None:
        return (
            (template_resource(entry), entry.template)
            if entry.template and view.sees(entry)
            else None
        )
    resource = view.find(templates.sample(address))
    if resource is not None and resource.handler.mounts:
        resource.uri = address
        with suppress(ValueError):
            return resource, templates.Template(address)
    return None
