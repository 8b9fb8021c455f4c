"""The ``http`` type: a GET of a web page or API."""

import asyncio
import codecs
import re
from collections.abc import Hashable
from contextlib import suppress
from functools import lru_cache, partial
from typing import Annotated, NamedTuple
from urllib.parse import quote

import httpx2
from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from mcp.shared.uri_template import UriTemplate
from pydantic import BaseModel, Field, StringConstraints

from mcp_resources.core import conf, media, network
from mcp_resources.core.caches import Lru
from mcp_resources.core.exceptions import InvalidConfig, InvalidParams, NotFound, ReadError
from mcp_resources.handlers.config_fields import check_variables
from mcp_resources.handlers.content import Content
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.protocol.templates import Params
from mcp_resources.types import http_client
from mcp_resources.types.connections import ConnectionHandler, Endpoint, Unverified, named
from mcp_resources.types.redaction import redactor

MAX_REDIRECTS = 5

# An absolute URL whose host no variable can extend.
_ABSOLUTE = re.compile(r"(?i)https?://[^/?#{}@\\\s]+(?=[/?]|\{[/?][^{}]*\}(?:[/?]|\{[/?&]|$)|$)")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.\-]*://|//")
_MIME_TYPE = re.compile(r"[\w.+\-]+/[\w.+\-]+", re.ASCII)
_VALIDATORS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# Larger bodies are decoded on a thread, so that they do not block the event loop.
_DECODED_IN_PLACE = 4 * conf.KIB

_parse = lru_cache(1024)(UriTemplate.parse)


class _Page(NamedTuple):
    """Cached content, and the headers of the conditional request that revalidates it."""

    content: Content
    conditions: dict[str, str]


@register("http", label=_("Web page or API"), description=_("What a GET of a URL returns."))
class HttpHandler(ConnectionHandler):
    shared = True
    schemes = ("http", "https")

    class Config(BaseModel):
        url: Annotated[str, StringConstraints(strip_whitespace=True)] = Field(
            title="URL",
            max_length=8192,
            description="It can hold the address's variables, as in https://example.com/users/{id}"
            ". With a connection, give only what follows its base path: users/{id}.",
        )
        connection: Annotated[str, named("http", "https")] = ""

    async def read(self, ctx: ReadContext) -> Content:
        url = _expand(ctx.config.url, ctx.params, ctx.loaded)
        async with http_client.request_limiter(ctx):
            for _hop in range(MAX_REDIRECTS + 1):
                outcome = await _get(ctx, url)
                if isinstance(outcome, Content):
                    return outcome
                url = outcome
        raise ReadError(f"The server redirected more than {MAX_REDIRECTS} times.")

    def check(self, definition: Definition) -> None:
        super().check(definition)
        url, endpoint = definition.config.url, self.load(definition.config)
        try:
            names = _parse(url).variable_names
        except ValueError as error:
            raise InvalidConfig(str(error), "url") from None
        check_variables(names, definition.template, "url")
        if endpoint and _SCHEME.match(url):
            raise InvalidConfig(translate("With a connection, give only the path."), "url")
        if not endpoint and not _ABSOLUTE.match(url):
            message = translate(
                'Give a whole URL, such as "https://example.com/{page}", with no variable in '
                "its host. A user name and password belong in a connection."
            )
            raise InvalidConfig(message, "url")
        try:
            sample = _expand(url, dict.fromkeys(names, "_"), endpoint)
        except ReadError as error:
            raise InvalidConfig(str(error), "url") from None
        # A template gets no trial read. A failed DNS lookup may be temporary, so it passes.
        try:
            network.resolve(sample.raw_host.decode())
        except network.PrivateAddress as error:
            raise InvalidConfig(str(error), "connection" if endpoint else "url") from None
        except ReadError:
            pass

    async def test(self, endpoint: Endpoint, timeout: float) -> str:  # noqa: ASYNC109
        status = await _status(endpoint, timeout)
        if status in (401, 403, 407) or status >= 500:
            raise http_client.bad_status(status)
        answered = translate("The server answered with the status %d at the base path.") % status
        # Many APIs serve nothing at their base path, so this does not prove a failure.
        if status >= 300:
            advice = translate("Check the path, and preview an entry that uses the connection.")
            raise Unverified(f"{answered} {advice}")
        if endpoint.auth == "none":
            return answered
        with suppress(ReadError):
            control = await _status(endpoint.with_wrong_credentials(), timeout)
            if 300 <= control < 500 and control != 429:
                return translate("The server accepted the credentials, and refused wrong ones.")
        advice = translate("It did not refuse wrong credentials there, so preview an entry.")
        raise Unverified(f"{answered} {advice}")


async def _status(endpoint: Endpoint, seconds: float) -> int:
    try:
        async with (
            asyncio.timeout(seconds),
            http_client.send("GET", endpoint.url, endpoint, {}) as got,
        ):
            return got.status_code
    except TimeoutError as error:
        raise ReadError(network.explain(error)) from None


def _expand(text: str, params: Params, endpoint: Endpoint | None) -> httpx2.URL:
    """The URL for these variables. They cannot change its host or leave its fixed path."""
    template = _parse(text)
    # {+path} would pass "?", "#", "&" and "%" through.
    reserved = {each.name for each in template.variables if each.operator in ("+", "#")}
    url = template.expand(
        {
            name: quote(value if isinstance(value, str) else "/".join(value))
            if name in reserved
            else value
            for name, value in params.items()
        }
    )
    if http_client.climbs(url.partition("?")[0]):
        raise NotFound('A URL cannot hold a "." or ".." segment.')
    if endpoint is not None:
        url = endpoint.url + (url if url[:1] in ("", "/", "?") else f"/{url}")
    try:
        return httpx2.URL(url)
    except (httpx2.InvalidURL, UnicodeError) as error:
        raise InvalidParams(f"That does not make a valid URL: {error}") from None


async def _get(ctx: ReadContext, url: httpx2.URL) -> Content | httpx2.URL:
    """The content at a URL, or the URL that it redirects to."""
    settings = conf.current()
    pages: Lru[_Page] = await http_client.loop_local(
        _Page, partial(Lru, settings.REVALIDATION_CACHE_BYTES)
    )
    key: Hashable = (str(url), ctx.loaded, ctx.mime_type)
    known = pages.get(key)
    headers = {"Accept": f"{ctx.mime_type}, */*;q=0.1" if ctx.mime_type else "*/*"}
    async with http_client.send(
        "GET", url, ctx.loaded, headers | (known.conditions if known else {})
    ) as got:
        if got.status_code == 304 and known is not None:
            # Draining the empty body lets the connection be reused.
            await http_client.body(got, 2**63)
            return known.content
        pages.drop(key)
        if got.has_redirect_location:
            return redirect_target(url, got.headers["location"], ctx.loaded)
        if got.status_code in (404, 410):
            raise NotFound(str(http_client.bad_status(got.status_code)))
        if got.status_code not in (200, 203, 204):
            raise http_client.bad_status(got.status_code)
        data = await http_client.body(got, settings.MAX_CONTENT_BYTES)

    def decode() -> Content:
        content = _content(data, ctx.mime_type or _mime_type(got), got.charset_encoding)
        return redactor(ctx.loaded).content(content)

    content = decode() if len(data) <= _DECODED_IN_PLACE else await asyncio.to_thread(decode)
    conditions = {
        asks: value
        for name, asks in _VALIDATORS.items()
        if (value := got.headers.get(name)) and value.isascii()
    }
    if conditions and "no-store" not in got.headers.get("cache-control", "").lower():
        pages.put(key, _Page(content, conditions), len(data) + len(str(url)) + conf.KIB)
    return content


def redirect_target(url: httpx2.URL, location: str, endpoint: Endpoint | None) -> httpx2.URL:
    """Where a redirect leads. Raises ``ReadError`` if it is not safe to follow."""
    with suppress(httpx2.InvalidURL, ValueError):
        target = url.join(location)
        if target.scheme in ("https", url.scheme) and target.raw_host:
            is_own = endpoint and http_client.origin(target) == http_client.origin(
                httpx2.URL(endpoint.url)
            )
            if not is_own and redactor(endpoint).finds(location):
                raise ReadError("The server's redirect would take the secret to another host.")
            return target
    raise ReadError("The server redirected to an address that is not valid, or is less secure.")


def _mime_type(response: httpx2.Response) -> str | None:
    declared = http_client.mime_type(response)
    if declared != "application/octet-stream" and _MIME_TYPE.fullmatch(declared):
        return declared
    return media.guess_mime_type(response.url.path)


def _content(data: bytes, mime_type: str | None, charset: str | None) -> Content:
    # Many servers declare one charset for all files, so a BOM wins, as it does in a browser.
    if charset and mime_type and media.is_text(mime_type) and not data.startswith(_BOMS):
        # The web takes this label to mean Windows-1252 (WHATWG Encoding, section 4.2).
        codec = "cp1252" if charset == "iso-8859-1" else charset
        with suppress(LookupError, ValueError):
            return Content(data.decode(codec), mime_type=mime_type)
    return Content.from_file(data, mime_type)
