"""A server that repeats its connection's secret, through the ``http`` and ``mcp`` types."""

import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from tests.support.catalogue import publish
from tests.support.clients import RpcFailure
from tests.support.servers import eventually
from tests.support.upstreams import upstream_server
from tests.support.web import Reply, web_server

MARK = "…[redacted]"
SECRET = 'Kx7/tiger+"lily"&<9>'


def b64(text):
    return base64.b64encode(text.encode()).decode()


def connect(port, path="", **credentials):
    data = {"name": "api", "scheme": "http", "host": "127.0.0.1", "port": port, "path": path}
    connections.save(data | {"auth": "bearer", "secret": SECRET} | credentials, user=SYSTEM)


@pytest.fixture
def web(server, configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with web_server() as web:
        yield web


@pytest.fixture
def echo(web, dial):
    """Connect with some credentials, and return a function that reads a reply."""

    def echo(**credentials):
        connect(web.port, **credentials)
        publish("web://{x}", type="http", config={"url": "{x}", "connection": "api"})
        client = dial()

        def read(reply):
            web.routes["*"] = Reply(reply.encode()) if isinstance(reply, str) else reply
            return client.read("web://page")

        return read

    return echo


@pytest.mark.parametrize(
    ("credentials", "header", "shown"),
    [
        ({"auth": "bearer"}, "authorization", f"Bearer {MARK}"),
        ({"auth": "password", "username": "u"}, "authorization", f"Basic {MARK}"),
        ({"auth": "password", "username": "key", "secret": "x"}, "authorization", f"Basic {MARK}"),
        ({"auth": "header", "header": "X-Key"}, "x-key", MARK),
    ],
)
def test_an_echoed_header_is_redacted(echo, credentials, header, shown):
    content = echo(**credentials)(lambda seen: Reply(json.dumps(seen.headers).encode()))
    assert json.loads(content["text"])[header] == shown


def test_the_secret_is_redacted_in_each_usual_encoding(echo):
    secret = f"{SECRET} é"
    read = echo(auth="password", username="u", secret=secret)
    for spelling in (
        secret,
        secret.upper(),
        quote(secret),
        quote_plus(secret),
        quote(quote(secret, safe="")),
        "".join(f"%{byte:02X}" for byte in secret.encode()),
        html.escape(secret),
        json.dumps(secret)[1:-1].replace("/", "\\/").replace("<", "\\u003C"),
        json.dumps(json.dumps(secret)[1:-1])[1:-1],
        secret.encode().hex(),
        b64(secret),
        quote(b64(f"u:{secret}"), safe=""),
    ):
        assert read(f"Für dich: ({spelling})")["text"] == f"Für dich: ({MARK})", spelling
    for before in ("a", "ab", "abc"):
        assert MARK in read(b64(f"{before}{secret} and more"))["text"]
    assert read(Reply(f"is {secret}".encode("utf-16")))["text"] == f"is {MARK}"


def test_the_key_of_a_longer_header_is_redacted_alone(echo):
    read = echo(auth="header", header="Cookie", secret="session=0a1b2c3d4e; theme=dark")
    assert read("dark 0a1b2c3d4e")["text"] == f"dark {MARK}"


def test_the_key_after_a_colon_is_redacted_alone(echo):
    read = echo(auth="header", header="X-Key", secret="ApiKey bob:abcdef123456789")
    assert read("bob has abcdef123456789")["text"] == f"bob has {MARK}"


def test_base64_is_redacted_across_its_line_ends(echo):
    read = echo(secret="sk-abcdef123456789")
    lines = base64.encodebytes(b"x" * 48 + b"sk-abcdef123456789 and more").decode()
    for spelling in (lines, lines.replace("\n", "\r\n"), json.dumps(lines)):
        assert MARK in read(spelling)["text"]


@pytest.mark.parametrize("secret", ["correct horse battery staple", "k=abc123456; plan=standard"])
def test_a_plain_word_of_a_secret_stays_in_content(echo, secret):
    read = echo(auth="header", header="X-Key", secret=secret)
    assert read(f"A standard staple: {secret}")["text"] == f"A standard staple: {MARK}"


def test_json_stays_json_when_the_secret_is_one_of_its_numbers(echo):
    content = echo(secret="12345678901")('{"id": 12345678901, "text": "is 12345678901", "n": 1}')
    assert json.loads(content["text"]) == {"id": MARK, "text": f"is {MARK}", "n": 1}


def test_a_short_secret_is_redacted_only_as_a_whole_word(echo):
    read = echo(secret="admin")
    assert read("administer Bearer%20admin")["text"] == f"administer Bearer%20{MARK}"


def test_a_blob_a_mime_type_and_a_redirect_do_not_carry_the_secret(echo):
    read = echo(secret="Tiger-Lily-42")
    with pytest.raises(RpcFailure, match="holds the connection's secret"):
        read(Reply(b"\x89PNG\xff Tiger-Lily-42", {"Content-Type": "image/png"}))
    assert "tiger" not in str(read(Reply(b"page", {"Content-Type": "text/Tiger-Lily-42"})))
    with web_server() as other:
        with pytest.raises(RpcFailure, match="to another host"):
            read(Reply(status=302, headers={"Location": f"{other.url}/?key=Tiger-Lily-42"}))
        assert other.seen == []


@pytest.mark.parametrize("stateless", [True, False])
def test_an_upstreams_contents_and_lists_are_redacted(server, configure, dial, stateless):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with upstream_server(stateless) as upstream:
        upstream.contents = {
            "docs://text": f"Hello {SECRET}",
            "docs://blob": b"\xff" + SECRET.encode(),
            f"docs://for?key={quote(SECRET)}": "",
        }
        connect(upstream.port, "/mcp")
        publish("up://{+uri}", type="mcp", config={"connection": "api"})
        client = dial()
        assert client.text("up://docs://text") == f"Hello {MARK}"
        with pytest.raises(RpcFailure, match="holds the connection's secret"):
            client.read("up://docs://blob")
        shown = f"{eventually(client.resources)} {client.complete('up://{+uri}', 'uri', 'docs')}"
        assert "docs://for" in shown
        assert "tiger" not in shown
