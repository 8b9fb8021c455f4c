"""The ``mcp`` type: an upstream MCP server's resources, under a prefix."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from functools import partial
from typing import Annotated

from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core import network
from mcp_resources.core.exceptions import InvalidConfig, InvalidParams, NotFound, ReadError
from mcp_resources.handlers.content import Child, Contents
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.models import Connection
from mcp_resources.protocol import errors, templates, uris
from mcp_resources.types import http_client
from mcp_resources.types.connections import ConnectionHandler, Endpoint, Unverified, named
from mcp_resources.types.mcp import translation
from mcp_resources.types.mcp.sessions import Json, Rejected, Session, member
from mcp_resources.types.mcp.upstreams import Upstream
from mcp_resources.types.redaction import redactor


@register("mcp", label=_("MCP server"), description=_("Another MCP server's resources."))
class McpHandler(ConnectionHandler):
    # The upstream sees the connection's credentials, and never the caller's.
    shared = True
    asks = True
    mounts = True
    schemes = ("http", "https")

    class Config(BaseModel):
        connection: Annotated[str, named("http", "https")] = Field(min_length=1)
        prefix: str | None = Field(
            default=None,
            description="What stands before each of the server's URIs. By default it is the "
            'address up to its variable: "wiki://" for wiki://{+uri}.',
        )

    async def read(self, ctx: ReadContext) -> Contents:
        upstream, uri = await _upstream(ctx), _upstream_uri(ctx)
        async with http_client.request_limiter(ctx):
            asked = upstream.spelling(uri)
            try:
                result = await _read(ctx, upstream, asked)
            except (NotFound, InvalidParams):
                # The upstream may know the URI only in the form it had before normalising.
                await upstream.known()
                if upstream.spelling(uri) == asked:
                    raise
                result = await _read(ctx, upstream, asked := upstream.spelling(uri))
        translation.raise_if_input_required(ctx, result)
        return translation.contents(ctx, result, asked, _prefix(ctx))

    async def complete(self, ctx: ReadContext, variable: str, value: str) -> Sequence[str]:
        upstream, prefix = await _upstream(ctx), _prefix(ctx)
        async with http_client.request_limiter(ctx):
            if (mount := ctx.binding.template) and ctx.uri == mount.text:
                matches = (mount.match(_local_uri(prefix, uri)) for uri in await upstream.known())
                values = (str(each.get(variable, "")) for each in matches if each)
                return sorted(each for each in values if each.startswith(value))
            request = {
                "ref": {"type": "ref/resource", "uri": ctx.uri[len(prefix) :]},
                "argument": {"name": variable, "value": value},
                "context": {"arguments": ctx.params},
            }
            try:
                result = await upstream.call("completion/complete", request)
            except Rejected as error:
                if error.code in (errors.METHOD_NOT_FOUND, errors.INVALID_PARAMS):
                    return ()
                raise
        offered = member(member(result, "completion", dict), "values", list)
        return [str(each) for each in offered if not redactor(ctx.loaded).finds(str(each))]

    async def list(self, ctx: ReadContext) -> AsyncIterator[Child]:
        upstream, prefix = await _upstream(ctx), _prefix(ctx)
        for descriptor in await upstream.templates():
            if "{" in (template := member(descriptor, "uriTemplate", str)):
                yield translation.child(descriptor, prefix + template)
        for descriptor in await upstream.resources():
            if not _has_dot_segment(uri := member(descriptor, "uri", str)):
                yield translation.child(descriptor, _local_uri(prefix, uri))

    async def on_subscribe(self, ctx: ReadContext) -> None:
        upstream, uri = await _upstream(ctx), _upstream_uri(ctx)
        if "%" in uri:
            await upstream.known()
        await upstream.subscriptions.add(upstream.spelling(uri), ctx)

    async def on_unsubscribe(self, ctx: ReadContext) -> None:
        (await _upstream(ctx)).subscriptions.remove(ctx)

    def check(self, definition: Definition) -> None:
        super().check(definition)
        prefix, address = definition.config.prefix, templates.normalise(definition.address)
        if definition.template is not None and definition.template.rest is None:
            message = translate('End the address with {+uri}, as in "wiki://{+uri}".')
            raise InvalidConfig(message)
        if prefix is None and definition.template is None:
            raise InvalidConfig(translate("A fixed URI needs its prefix."), "prefix")
        if prefix and not address.partition("{")[0].startswith(uris.normalise(prefix)):
            raise InvalidConfig(translate("The address must start with the prefix."), "prefix")

    def recognises(self, connection: Connection) -> bool:
        # MCP opens with a POST, which must not go to just any API.
        return "mcp" in connection.url.lower()

    async def test(self, endpoint: Endpoint, timeout: float) -> str:  # noqa: ASYNC109
        try:
            await _sign_in(endpoint, timeout)
        except ReadError as error:
            raise ReadError(translate("No MCP session could be opened. %s") % error) from None
        if endpoint.auth == "none":
            return translate("An MCP server answered.")
        try:
            await _sign_in(endpoint.with_wrong_credentials(), timeout)
        except ReadError:
            return translate("An MCP server accepted the credentials, and refused wrong ones.")
        raise Unverified(translate("An MCP server answered, but it takes wrong credentials too."))


async def _sign_in(endpoint: Endpoint, seconds: float) -> None:
    try:
        async with asyncio.timeout(seconds):
            session = await Session.open(endpoint, {})
            try:
                # Some servers ask for credentials only after the handshake.
                if "resources" in session.features:
                    await session.call("resources/list", {})
            finally:
                await session.end()
    except TimeoutError as error:
        raise ReadError(network.explain(error)) from None


async def _upstream(ctx: ReadContext) -> Upstream:
    return await http_client.loop_local(ctx.loaded, partial(Upstream, ctx.loaded))


def _prefix(ctx: ReadContext) -> str:
    if ctx.config.prefix is not None:
        return uris.normalise(ctx.config.prefix)
    return templates.normalise(ctx.binding.address).partition("{")[0]


def _local_uri(prefix: str, uri: str) -> str:
    """Our URI for one of the upstream's."""
    return uris.normalise(prefix + uri)


def _upstream_uri(ctx: ReadContext) -> str:
    """The upstream's URI for ours."""
    uri = ctx.uri[len(_prefix(ctx)) :]
    if _has_dot_segment(uri):
        raise NotFound
    return uri


def _has_dot_segment(uri: str) -> bool:
    # An address may mount only a part of the upstream.
    return http_client.climbs(templates.without_query(uri))


async def _read(ctx: ReadContext, upstream: Upstream, uri: str) -> Json:
    params = {"uri": uri, **translation.retry_params(ctx)}
    capabilities, answer = translation.capabilities(ctx), translation.answerer(ctx)
    try:
        return await upstream.call("resources/read", params, capabilities, answer, ctx.principal)
    except Rejected as error:
        invalid = error.code == errors.INVALID_PARAMS
        names_uri = isinstance(error.data, dict) and "uri" in error.data
        if error.code == errors.RESOURCE_NOT_FOUND or (invalid and names_uri):
            raise NotFound from None
        raise InvalidParams(str(error)) if invalid else error from None
