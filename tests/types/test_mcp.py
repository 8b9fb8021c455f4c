"""The ``mcp`` type, against upstreams of both eras that are built on the official SDK."""

import json

import pytest
from django.core.exceptions import ValidationError

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.testing import HandlerContract
from tests.support.catalogue import only, publish, retire, token
from tests.support.clients import STATELESS, RpcFailure
from tests.support.servers import eventually
from tests.support.upstreams import GUIDE, TEMPLATE, upstream_server
from tests.support.web import Reply, web_server

MOUNT = "up://{+uri}"
LISTED = [
    "up://docs://caf%C3%A9%20menu",
    "up://docs://find?q=a%20b#top",
    "up://docs://guide",
    "up://docs://logo",
]
# A secret of its own gives each test an endpoint that the process knows nothing of.
SECRETS = (f"s3cret-{number}" for number in range(10**6))


@pytest.fixture(scope="module", params=[True, False], ids=["stateless", "handshake"])
def _upstream(request):
    with upstream_server(request.param) as upstream:
        yield upstream


@pytest.fixture
def upstream(_upstream, db, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    _upstream.headers.clear()
    _upstream.reads.clear()
    _upstream.secret = connect(_upstream.port)
    return _upstream


@pytest.fixture
def mounted(server, upstream):
    mount()
    return upstream


def connect(port, secret=None):
    data = {"name": "up", "scheme": "http", "host": "127.0.0.1", "port": port, "path": "/mcp"}
    secret = secret or next(SECRETS)
    connections.save(data | {"auth": "bearer", "secret": secret}, user=SYSTEM)
    return secret


def mount(address=MOUNT, prefix=None, **fields):
    return publish(address, type="mcp", config={"connection": "up", "prefix": prefix}, **fields)


def listed(client):
    """The resources, once a first listing has had the time that it needs."""
    return eventually(client.resources)


@pytest.mark.django_db
@pytest.mark.usefixtures("upstream")
class TestContract(HandlerContract):
    type = "mcp"
    address = MOUNT
    config = {"connection": "up"}
    contents = dict(zip(LISTED, ["soup", "found", "# Guide", b"\xfb\xff\xfe"], strict=True))
    missing = ["up://docs://absent", "up://docs://x/../guide"]
    listed = LISTED
    completions = {
        ("uri", "docs://g"): ["docs://guide"],
        ("uri", "docs://f"): ["docs://find?q=a b#top"],
    }
    bad_configs = [{"connection": ""}, {"connection": "no"}, {"connection": "up", "prefix": "x:"}]


def test_descriptors_keep_their_metadata_under_our_uris(mounted, dial):
    client = dial()
    resources = listed(client)
    assert list(resources) == LISTED
    ours = {"catalogue": {"tags": [], "version": "1"}}
    expected = GUIDE | {"uri": "up://docs://guide", "_meta": GUIDE["_meta"] | ours}
    assert resources["up://docs://guide"] == expected
    assert "mimeType" not in resources["up://docs://logo"]
    assert client.read("up://docs://guide")["_meta"] == {"com.example/n": 1}
    both = client.call("resources/read", uri="up://odd://both")["contents"]
    assert [each["uri"] for each in both] == ["up://docs://guide", "up://docs://logo"]


def test_templates_are_listed_read_and_completed(server, upstream, dial, configure):
    configure(PAGE_SIZE=1)
    mount()
    client, template = dial(), f"up://{TEMPLATE}"
    listed(client)
    assert list(client.templates()) == [MOUNT, template]
    assert client.templates()[template]["title"] == "A city"
    assert client.text("up://cities://no/A%2FB?units=si") == "cities://no/A%2FB?units=si"
    assert client.complete(template, "city", "O", country="no") == ["Oslo"]


def test_an_address_can_mount_a_part_or_one_resource(server, upstream, dial):
    mount("docs://g{+rest}", prefix="")
    mount("a+docs://logo", prefix="a+")
    client = dial()
    eventually(lambda: len(client.resources()) == 2)
    assert list(client.resources()) == ["a+docs://logo", "docs://guide"]
    assert list(client.templates()) == ["docs://g{+rest}"]
    assert client.text("docs://guide") == "# Guide"
    assert client.read("a+docs://logo")["blob"] == "+//+"
    with pytest.raises(ValidationError, match="End the address"):
        mount("b://{uri}")


def test_a_hidden_entry_hides_its_part_of_a_mount(mounted, dial):
    publish("up://docs://guide", access=only("staff"))
    publish("up://cities://{+rest}", access=only("staff"))
    client = dial()
    assert "up://docs://guide" not in listed(client)
    assert list(client.templates()) == [MOUNT]
    for uri in ("docs://guide?x=1", "docs://guide#a", "cities://no/Oslo?a", "cities:%2F/no/Oslo"):
        assert not client.finds(f"up://{uri}")
    with pytest.raises(RpcFailure, match="no resource template"):
        client.complete(f"up://{TEMPLATE}", "city", country="no")
    assert mounted.reads == []


def test_a_retired_mount_does_not_fall_through(mounted, dial):
    publish("up:{+any}{?q}", "wider")
    retire(MOUNT)
    assert not dial().finds("up://docs://find?q=1")


def test_cache_hints_pass_and_are_public_only_for_a_public_entry(mounted, dial):
    mount("open://{+uri}", access={"visibility": "public"})
    client = dial()
    results = [client.call("resources/read", uri=f"{at}://docs://guide") for at in ("up", "open")]
    hints = [(result["ttlMs"], result["cacheScope"]) for result in results]
    passed = [(5000, "private"), (5000, "public")]
    assert hints == (passed if mounted.stateless else [(0, "private")] * 2)


def test_the_upstream_gets_the_connections_secret_and_nothing_of_the_callers(mounted, dial):
    secret = token()
    client = dial(secret, "http", headers={"Cookie": "a=b", "X-Tenant": "north"})
    with pytest.raises(RpcFailure, match="Broken for Bearer …") as failure:
        client.read("up://odd://fail")
    assert failure.value.code == -32603
    assert f"Bearer {mounted.secret}" in {each["authorization"] for each in mounted.headers}
    assert not any(each in json.dumps(mounted.headers) for each in (secret, "a=b", "north"))


@pytest.mark.parametrize("revision", [STATELESS, "2025-11-25"])
def test_questions_are_forwarded_and_one_callers_answers_reach_no_other(
    server, upstream, dial, revision
):
    mount(cache={"serverTtlMs": 60_000})
    for name in ("north", "south"):
        client = dial(token(name), revision=revision, capabilities={"elicitation": {}})
        client.answer = lambda question, name=name: {
            "action": "accept",
            "content": {"name": f"{name}-{question['params']['message'].split()[0]}"},
        }
        assert client.text("up://odd://ask") == f"{name}-First {name}-Last"
    with pytest.raises(RpcFailure):
        dial(revision=revision).read("up://odd://ask")


def test_concurrent_reads_of_cached_content_cause_one_fetch(server, upstream, dial):
    mount(cache={"serverTtlMs": 60_000})
    clients = [dial(token(name)) for name in ("north", "south")]
    reads = [(each, each.start("resources/read", uri="up://odd://slow")) for each in clients * 50]
    assert {each.finish(id)["contents"][0]["text"] for each, id in reads} == {"late"}
    assert upstream.reads == ["odd://slow"]


def test_the_upstream_is_subscribed_to_while_a_client_is(mounted, dial):
    first, second = dial(), dial(revision="2025-11-25")
    first.subscribe("up://docs://guide")
    second.subscribe("up://docs://guide", *LISTED[:2])
    assert mounted.subscribed == {"docs://guide", "docs://café menu", "docs://find?q=a%20b#top"}
    mounted.change("docs://guide", "# Guide")
    for client in (first, second):
        assert client.notification("resources/updated")["uri"] == "up://docs://guide"
    second.close()
    eventually(lambda: mounted.subscribed == {"docs://guide"})
    first.close()
    eventually(lambda: not mounted.subscribed)


def test_a_hung_read_holds_up_no_other_and_can_be_ended(server, upstream, dial):
    mount()
    mount("brief://{+uri}", timeout=0.1)
    client = dial()
    upstream.cancelled.clear()
    id = client.start("resources/read", uri="up://odd://hang")
    eventually(lambda: upstream.reads)
    assert client.text("up://docs://guide") == "# Guide"
    client.cancel(id)
    assert upstream.cancelled.wait(20)
    with pytest.raises(RpcFailure, match=r"time limit of 0\.1 seconds"):
        client.read("brief://odd://hang")


@pytest.mark.parametrize("eras", [(False, False), (False, True), (True, False)])
def test_reads_and_subscriptions_outlast_a_restart_in_any_era(server, dial, configure, eras):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with upstream_server(eras[0]) as old:
        connect(old.port)
        mount()
        client = dial()
        client.subscribe("up://docs://guide")
        assert client.text("up://docs://guide") == "# Guide"
    with pytest.raises(RpcFailure, match="refused the connection"):
        client.read("up://docs://guide")
    with upstream_server(eras[1], old.port) as new:
        client.notification("resources/updated")
        new.change("docs://guide", "after")
        client.notification("resources/updated")
        assert client.text("up://docs://guide") == "after"
        client.close()
        eventually(lambda: not new.subscribed)


def test_an_upstream_that_breaks_the_protocol_gives_a_clear_error(server, dial, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"], MAX_CONTENT_BYTES=1000, MAX_MESSAGE_BYTES=5000)

    def result(**members):
        return Reply(json.dumps({"result": members}).encode(), {})

    events = {"Content-Type": "text/event-stream"}
    with web_server() as web:
        connect(web.port)
        mount()
        client, discovered = dial(), result(supportedVersions=[STATELESS])
        for reply, cause in [
            (Reply(b"<html>"), "not valid MCP"),
            (result(contents="text"), "not valid MCP"),
            (result(contents=[{"uri": "a:b"}]), "not valid MCP"),
            (result(resultType="input_required", inputRequests={"a": {}}), "not valid MCP"),
            (Reply(b": nothing\n\n", events), "hung up"),
            (Reply(status=401), "credentials"),
            (Reply(status=502), "502 Bad Gateway"),
            (Reply(iter(lambda: b"x" * 1000, None)), "limit of 1,000 bytes"),
            (Reply(iter(lambda: b"data: xxxxxxxx\n", None), events), "limit of 1,000 bytes"),
        ]:
            web.routes["*"] = lambda seen, reply=reply: (
                discovered if seen.headers["mcp-method"] == "server/discover" else reply
            )
            with pytest.raises(RpcFailure, match=cause):
                client.read("up://a:b")
