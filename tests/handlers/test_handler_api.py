"""What a handler is told, what it can return, and how a read ends."""

import asyncio
import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured, PermissionDenied, ValidationError
from django.http import Http404
from pydantic import BaseModel

from mcp_resources import (
    Annotations,
    CacheHint,
    Content,
    Contents,
    Icon,
    InvalidConfig,
    InvalidParams,
    Metadata,
    NotFound,
    ReadError,
    ResourceHandler,
    provide,
)
from mcp_resources.testing import Client, McpError
from tests.support.catalogue import publish, user
from tests.support.clients import RpcFailure
from tests.support.servers import eventually


class Model(BaseModel):
    price: Decimal


@dataclass
class Row:
    day: date


@pytest.fixture
def serve(types, db):
    """Publish ``NAME://{x}`` with a new type that has these members."""

    def serve(read, name="t", fields=None, **members):
        types(name)(type("Handler", (ResourceHandler,), {"read": staticmethod(read), **members}))
        publish(**{"address": name + "://{x}", "type": name, **(fields or {})})

    return serve


def raising(error):
    def read(ctx):
        raise error

    return read


def test_the_context_tells_of_the_request_and_keeps_credentials_out(dial, serve):
    class Pool:
        size = 3

    def read(ctx):
        assert 0 < ctx.remaining <= 30
        assert not ctx.cancelled
        return {
            "call": [ctx.uri, ctx.params, ctx.config, ctx.user.username, ctx.get(Pool).size],
            "host": ctx.host,
            "headers": [ctx.headers.get(name) for name in ("X-TENANT", "Authorization", "Cookie")],
        }

    provide(Pool())
    serve(read, Config=Model, fields={"config": {"price": "1.50"}})
    for transport in ("http", "websocket"):
        client = dial(transport=transport, headers={"X-Tenant": "acme", "Cookie": "a=b"})
        told = json.loads(client.text("T://a%20b"))
        assert told["call"] == ["t://a%20b", {"x": "a b"}, {"price": "1.50"}, "reader", 3]
        assert told["host"].startswith("127.0.0.1:")
        assert told["headers"] == ["acme", None, None]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("", {"mimeType": "text/plain", "text": ""}),
        (b"\xfb\xff\xfe", {"mimeType": "application/octet-stream", "blob": "+//+"}),
        (Content("<b>", mime_type="text/html"), {"mimeType": "text/html", "text": "<b>"}),
        ([], "[]"),
        (0, "0"),
        (False, "false"),
        (Model(price="1.50"), '{"price":"1.50"}'),
        ([Row(date(2025, 1, 12))], '[{"day":"2025-01-12"}]'),
        ({"big": 2**70, "nan": float("nan")}, f'{{"big":{2**70},"nan":null}}'),
        (Group.objects.values("name"), "[]"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_result_is_text_bytes_or_json(serve, value, expected):
    serve(lambda ctx: value)
    if isinstance(expected, str):
        expected = {"mimeType": "application/json", "text": expected}
    assert Client(user()).contents("t://1") == [{"uri": "t://1", **expected}]


@pytest.mark.parametrize("wrap", [list, tuple, iter, Contents])
def test_several_contents_keep_their_own_fields(serve, wrap):
    both = [Content("a", meta={"com.example/n": 1}), Content(b"b", mime_type="a/b", uri="t://b")]
    serve(lambda ctx: wrap(both))
    assert Client(user()).contents("t://1") == [
        {"uri": "t://1", "mimeType": "text/plain", "text": "a", "_meta": {"com.example/n": 1}},
        {"uri": "t://b", "mimeType": "a/b", "blob": "Yg=="},
    ]
    assert "_meta" not in Client(user(), revision="2025-03-26").contents("t://1")[0]


def test_the_handlers_cache_hint_wins_then_the_entrys_then_the_servers(serve, configure):
    configure(CACHE_HINT={"ttlMs": 1})
    entry = {"cache": {"ttlMs": 2}}
    serve(lambda ctx: "", "a")
    serve(lambda ctx: "", "b", entry)
    serve(lambda ctx: Contents([Content("")], cache=CacheHint(3, "public")), "c", entry)
    results = [Client(user()).request("resources/read", uri=f"{name}://1") for name in "abc"]
    assert [each["ttlMs"] for each in results] == [1, 2, 3]
    assert {each["cacheScope"] for each in results} == {"private"}


def test_a_handler_supplies_defaults_and_checks_a_config(serve):
    def check(self, definition):
        if definition.config.price < 0:
            raise InvalidConfig("Nothing is that cheap.", "price")

    icon = Icon(src="https://example.com/a.png")
    defaults = Metadata(title="Default", icons=[icon], annotations=Annotations(priority=1), size=5)
    fields = {"address": "t://1", "title": "Own", "config": {"price": 1}}
    serve(lambda ctx: "", fields=fields, Config=Model, check=check, describe=lambda *_: defaults)
    descriptor = Client(user()).resources()["t://1"]
    assert descriptor.items() >= (defaults.to_json() | {"title": "Own"}).items()
    with pytest.raises(ValidationError) as refusal:
        publish("t://2", type="t", config={"price": -1})
    assert refusal.value.message_dict == {"config.price": ["t://2: Nothing is that cheap."]}


@pytest.mark.parametrize(
    ("server_limit", "entry", "handler"), [(1, 5, 9), (5, 1, 9), (9, 5, 1), (1, None, None)]
)
def test_the_tightest_timeout_holds(serve, configure, server_limit, entry, handler):
    configure(READ_TIMEOUT=server_limit)
    serve(lambda ctx: ctx.timeout, fields={"timeout": entry}, timeout=handler)
    assert float(Client(user()).read("t://1")) == 1


def test_a_timeout_of_zero_is_refused_everywhere(serve, configure):
    with pytest.raises(ImproperlyConfigured, match="timeout above zero"):
        serve(lambda ctx: "", timeout=0)
    with pytest.raises(ValidationError, match="greater than 0"):
        publish("docs://a", timeout=0)
    configure(READ_TIMEOUT=0)
    with pytest.raises(ImproperlyConfigured, match="above zero"):
        publish("docs://a")


def test_a_late_result_is_dropped_and_blocked_threads_starve_no_other_type(dial, serve, configure):
    release, seen = threading.Event(), []

    def stuck(ctx):
        seen.append(ctx)
        return str(release.wait(20))

    configure(THREADS_PER_TYPE=2)
    serve(stuck, "stuck", {"timeout": 0.2, "cache": {"serverTtlMs": 60_000}})
    serve(lambda ctx: "fine", "other")
    client = dial()
    for id in [client.start("resources/read", uri=f"stuck://{n}") for n in range(5)]:
        with pytest.raises(RpcFailure, match=r"time limit of 0\.2 seconds"):
            client.finish(id)
    assert client.text("other://1") == "fine"
    assert [ctx.cancelled for ctx in seen] == [True, True]
    release.set()
    assert client.text(seen[0].uri) == "True"
    assert (len(seen), client.backlog) == (3, [])


def test_cancelling_reaches_sync_and_async_handlers(dial, serve, transport):
    started, ended = [], []

    def blocking(ctx):
        started.append(ctx)
        ended.append(eventually(lambda: ctx.cancelled))

    async def awaiting(ctx):
        started.append(ctx)
        try:
            await asyncio.sleep(20)
        except asyncio.CancelledError:
            ended.append(True)
            raise

    serve(blocking, "a")
    serve(awaiting, "b")
    client = dial(transport=transport)
    ids = [client.start("resources/read", uri=f"{name}://1") for name in "ab"]
    eventually(lambda: len(started) == 2)
    for id in ids:
        client.cancel(id)
    eventually(lambda: ended == [True, True])
    client.call("resources/list")
    assert client.backlog == []


@pytest.mark.parametrize("error", [NotFound, Group.DoesNotExist, Http404, PermissionDenied])
def test_djangos_own_errors_mean_not_found(serve, error):
    serve(raising(error("secret")))
    with pytest.raises(McpError, match=r"^Resource not found \(-32602\)$"):
        Client(user()).read("t://1")


@pytest.mark.parametrize(("error", "code"), [(ReadError, -32603), (InvalidParams, -32602)])
def test_an_expected_error_reaches_the_client(serve, caplog, error, code):
    serve(raising(error("The wiki is down.")))
    with pytest.raises(McpError, match=rf"^The wiki is down. \({code}\)$"):
        Client(user()).read("t://1")
    assert caplog.text == ""


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    "error", [KeyError, SystemExit, TimeoutError, StopIteration, asyncio.CancelledError]
)
def test_a_crash_is_logged_under_an_id_and_the_client_gets_only_that(
    serve, caplog, error, is_async
):
    async def read(ctx):
        raise error("secret")

    serve(read if is_async else raising(error("secret")))
    with pytest.raises(McpError, match="-32603") as crash:
        Client(user()).read("t://1")
    assert "secret" not in f"{crash.value} {crash.value.data}"
    assert crash.value.data["errorId"] in caplog.text
    assert "secret" in caplog.text


@pytest.mark.parametrize("blocking", [True, False])
def test_the_sites_context_surrounds_each_call_on_its_thread(dial, serve, configure, blocking):
    local, left = threading.local(), []

    @contextmanager
    def tenant(ctx):
        local.name = ctx.headers["X-Tenant"]
        yield
        left.append(local.__dict__.pop("name"))

    configure(HANDLER_CONTEXT=tenant)
    serve(lambda ctx: local.name, blocking=blocking, complete=lambda *_: [local.name])
    for name in ("acme", "zeta"):
        client = dial(headers={"X-Tenant": name})
        assert client.text("t://1") == name
        assert client.complete("t://{x}", "x") == [name]
    assert left == ["acme", "acme", "zeta", "zeta"]


def test_an_https_address_must_be_declared_by_the_handler_or_the_entry(serve):
    with pytest.raises(ValidationError, match="directFetch"):
        publish("https://example.com/a")
    publish("https://example.com/a", directFetch=True)
    serve(lambda ctx: "", fields={"address": "https://example.com/b"}, direct_fetch=True)
    listed = Client(user()).resources().values()
    assert [each["_meta"]["catalogue"]["directFetch"] for each in listed] == [True, True]
    oldest = Client(user(), revision="2024-11-05")
    assert "directFetch" not in str(oldest.resources())
    assert oldest.read("https://example.com/a") == "hello"


def test_the_site_names_the_server(db, configure):
    icons = [{"src": "https://example.com/a.png"}]
    info = {"name": "shop", "title": "Shop", "version": "7", "icons": icons}
    configure(SERVER_INFO=info, INSTRUCTIONS="Be brief.")
    result = Client().request("server/discover")
    assert result["_meta"]["io.modelcontextprotocol/serverInfo"] == info
    assert result["instructions"] == "Be brief."
    result = Client(revision="2024-11-05").request("initialize", protocolVersion="2024-11-05")
    assert result["serverInfo"] == {"name": "shop", "version": "7"}
