"""The ``http`` type, against web servers on loopback ports."""

import base64
import gzip
import itertools
import socket
import ssl
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from django.core.exceptions import ValidationError

from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.testing import HandlerContract
from tests.support.catalogue import publish
from tests.support.clients import RpcFailure
from tests.support.servers import eventually
from tests.support.web import Reply, web_server

PNG = b"\x89PNG\r\n\x1a\n\xfb\xff\xfe"
PROSE = "Le cœur a ses raisons que la raison ne connaît point — déjà, à Noël, l’été était là.\n"


@pytest.fixture
def web(configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with web_server() as web:
        yield web


@pytest.fixture
def client(server, web, dial):
    """A client for which ``web://x`` is the web server's ``/base/x``."""
    serve("web://{+path}", web.url + "/base/{+path}")
    return dial()


def serve(address, url, connection="", **fields):
    return publish(address, type="http", config={"url": url, "connection": connection}, **fields)


def connect(web, old=None, **fields):
    data = {"name": "api", "scheme": "http", "host": "127.0.0.1", "port": web.port, "path": "/v1"}
    return connections.save(data | fields, old, user=SYSTEM)


def redirect(location):
    return Reply(status=302, headers={"Location": location})


@pytest.mark.django_db
class TestContract(HandlerContract):
    type = "http"
    address = "web://{+path}"
    config = {"connection": "api", "url": "pages/{+path}"}
    contents = {"web://a/b.md": "# B", "web://logo": PNG, "web://empty": ""}
    missing = ["web://absent", "web://../secret"]
    bad_configs = [{"connection": "other", "url": "x"}, {"connection": "api", "url": "{nope}"}]

    @pytest.fixture(autouse=True)
    def _site(self, db, web):
        connect(web)
        web.routes = {
            "/v1/pages/a/b.md": Reply(b"# B", {}),
            "/v1/pages/logo": Reply(PNG, {"Content-Type": "image/png"}),
            "/v1/pages/empty": Reply(),
            "/v1/secret": Reply(b"secret"),
        }


def test_an_image_is_a_blob_and_an_error_is_never_content(client, web):
    web.routes["/base/logo"] = Reply(PNG, {"Content-Type": "image/png"})
    assert client.read("web://logo") == {
        "uri": "web://logo",
        "mimeType": "image/png",
        "blob": base64.b64encode(PNG).decode(),
    }
    assert not client.finds("web://absent")
    for status in (500, 403, 429, 206, 304):
        web.routes["*"] = Reply(b"" if status == 304 else b"stack trace", status=status)
        with pytest.raises(RpcFailure, match=f"answered {status}") as failure:
            client.read("web://broken")
        assert failure.value.code == -32603
        assert "stack trace" not in failure.value.message


def test_text_reads_the_same_in_any_encoding(client, web):
    for encoding, label in [
        *itertools.product(["utf-8", "utf-8-sig", "utf-16", "cp1252"], ["", "; charset=nonsense"]),
        ("utf-8-sig", "; charset=UTF-8"),
        ("cp1252", "; charset=ISO-8859-1"),
        ("cp1252", "; charset=utf-8"),
        ("utf-8-sig", "; charset=ISO-8859-1"),
        ("utf-16", "; charset=ISO-8859-1"),
    ]:
        for text in (PROSE, PROSE * 100):
            web.routes["*"] = Reply(text.encode(encoding), {"Content-Type": f"Text/HTML{label}"})
            content = client.read("web://page")
            assert (content["text"], content["mimeType"]) == (text, "text/html"), (encoding, label)


def test_a_pasted_url_loses_its_spaces_and_a_bad_port_is_named(client, web):
    web.routes = {"/page": Reply(b"here"), "/base/moved": redirect("http://127.0.0.1:99999/")}
    serve("pasted://page", f" {web.url}/page ")
    assert client.text("pasted://page") == "here"
    with pytest.raises(RpcFailure, match="port is not from 1 to 65535"):
        client.read("web://moved")


def test_variables_are_encoded_and_stay_in_their_place(client, web):
    web.routes["*"] = lambda seen: Reply(seen.path.encode())
    serve("find://{name}{?q}", web.url + "/users/{name}/posts{?q}")
    assert (
        client.text("find://a%2Fb%40c?q=x%26admin%3D1") == "/users/a%2Fb%40c/posts?q=x%26admin%3D1"
    )
    assert client.text("find://S%C3%A3o") == "/users/S%C3%A3o/posts"
    assert client.text("web://a/b%3Fc%23d%2520") == "/base/a/b%3Fc%23d%2520"
    assert client.text("web://a%0D%0AX:%201") == "/base/a%0D%0AX%3A%201"
    web.seen.clear()
    for value in ("..", ".", "../x", "a/../../x", "..\\x", "%2e%2e/x", "..;/x"):
        assert not client.finds(f"web://{quote(value, safe='')}"), value
        assert not client.finds(f"find://{quote(value, safe='')}"), value
    assert web.seen == []


@pytest.mark.parametrize(
    "url",
    [
        "http://{x}/",
        "http://HOST{x}",
        "http://HOST{+x}/a",
        "http://HOST{/x}{+y}",
        "http://user:secret@HOST/",
        "{+x}",
        "ftp://HOST/{x}",
        "/relative",
        "http://HOST/a/../{x}",
        "http://HOST/{z}",
        "http://HOST/{x",
    ],
)
def test_a_url_whose_host_or_path_is_not_fixed_is_refused(db, web, url):
    with pytest.raises(ValidationError) as refusal:
        serve("web://{x}/{y}", url.replace("HOST", f"127.0.0.1:{web.port}"))
    assert list(refusal.value.message_dict) == ["config.url"]


def test_a_private_address_is_refused_on_publishing_and_on_each_read(client, web, configure):
    web.routes["*"] = Reply(b"inside")
    assert client.text("web://page") == "inside"
    configure(PRIVATE_HOSTS=[])
    with pytest.raises(RpcFailure, match="PRIVATE_HOSTS"):
        client.read("web://page")
    for host in ("127.0.0.1", "localhost", "2130706433", "[::ffff:127.0.0.1]"):
        with pytest.raises(ValidationError, match="PRIVATE_HOSTS"):
            serve("other://{x}", f"http://{host}:{web.port}/{{x}}")
    assert len(web.seen) == 1


def test_each_redirect_is_checked(server, web, dial, configure):
    configure(PRIVATE_HOSTS=["localhost"])
    serve("web://{x}", f"http://localhost:{web.port}/{{x}}")
    web.routes = {
        "/moved": redirect("here"),
        "/here": Reply(b"here"),
        "/inside": redirect(f"{web.url}/private"),
        "/file": redirect("file:///nothing"),
        "/loop": redirect("/loop"),
    }
    client = dial()
    assert client.text("web://moved") == "here"
    for name, cause in {"inside": "PRIVATE_HOSTS", "file": "not valid", "loop": "5 times"}.items():
        with pytest.raises(RpcFailure, match=cause):
            client.read(f"web://{name}")
    assert "/private" not in [seen.path for seen in web.seen]


@pytest.mark.parametrize(
    ("credentials", "header", "value"),
    [
        ({"auth": "bearer"}, "authorization", "Bearer s3cret"),
        ({"auth": "password", "username": "u"}, "authorization", "Basic dTpzM2NyZXQ="),
        ({"auth": "header", "header": "X-Key"}, "x-key", "s3cret"),
    ],
)
def test_credentials_go_only_to_the_connections_own_host(
    server, web, dial, credentials, header, value
):
    connect(web, secret="s3cret", **credentials)
    with web_server({"*": Reply(b"elsewhere")}) as other:
        web.routes = {"/v1/a": redirect("/v1/b"), "/v1/b": redirect(other.url)}
        serve("web://{x}", "/{x}", "api")
        assert dial().text("web://a") == "elsewhere"
        assert [seen.headers[header] for seen in web.seen] == [value, value]
        assert other.seen[0].headers.keys() == {"host", "accept", "accept-encoding", "user-agent"}
        with pytest.raises(ValidationError, match="only the path"):
            serve("other://{x}", other.url, "api")


def test_an_edited_connection_is_used_at_once_and_can_be_tested(server, web, dial):
    web.routes["*"] = lambda seen: Reply(
        status=200 if "new" in seen.headers["authorization"] else 401
    )
    row = connect(web, auth="bearer", secret="old")
    serve("web://{x}", "{x}", "api")
    client = dial()
    with pytest.raises(RpcFailure, match="credentials"):
        client.read("web://a")
    assert "401" in connections.test(row, user=SYSTEM).message
    row = connect(web, row, auth="bearer", secret="new")
    assert client.finds("web://a")
    assert connections.test(row, user=SYSTEM).ok


def test_unchanged_content_is_revalidated_on_one_connection_with_no_cookies(client, web):
    version = '"1"'

    def page(seen):
        if seen.headers.get("if-none-match") == version:
            return Reply(status=304)
        headers = {"ETag": version, "Set-Cookie": "who=first", "Content-Type": "text/plain"}
        return Reply(version.encode(), headers)

    web.routes["*"] = page
    assert [client.text("web://page") for _ in range(2)] == ['"1"', '"1"']
    version = '"2"'
    assert client.text("web://page") == '"2"'
    assert [seen.headers.get("if-none-match") for seen in web.seen] == [None, '"1"', '"1"']
    assert len({seen.client_port for seen in web.seen}) == 1
    assert not any("cookie" in seen.headers for seen in web.seen)


def test_too_much_is_refused_whether_declared_endless_or_compressed(client, web, configure):
    configure(MAX_CONTENT_BYTES=100_000)
    zipped = {"Content-Encoding": "gzip", "Content-Type": "text/plain"}
    for reply in (
        Reply(iter([]), {"Content-Length": 10**12}),
        Reply(itertools.repeat(b"x" * 10_000)),
        Reply(gzip.compress(bytes(10**7)), zipped),
    ):
        web.routes["*"] = reply
        with pytest.raises(RpcFailure, match="limit of 100,000 bytes"):
            client.read("web://large")
    web.routes["*"] = Reply(gzip.compress(b"x" * 100_000), zipped)
    assert len(client.text("web://large")) == 100_000


def test_a_reply_that_breaks_off_is_never_served(client, web):
    web.routes["*"] = Reply(iter([b"half"]), {"Content-Length": 8})
    with pytest.raises(RpcFailure, match="broke off"):
        client.read("web://cut")


def test_a_server_that_is_down_or_no_tls_server_is_explained(client, web):
    serve("tls://{x}", f"https://127.0.0.1:{web.port}/")
    with pytest.raises(RpcFailure, match="TLS handshake failed"):
        client.read("tls://a")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        serve("down://{x}", f"http://127.0.0.1:{closed.getsockname()[1]}/?key=s3cret")
        with pytest.raises(RpcFailure, match="refused the connection") as failure:
            client.read("down://a")
    assert "s3cret" not in failure.value.message


def test_a_hung_entry_takes_few_sockets_and_holds_up_no_other(client, web, configure):
    configure(REQUESTS_PER_ENTRY=3)
    web.routes = {"*": web.hang, "/base/quick": Reply(b"quick")}
    serve("hung://{x}", web.url + "/{x}")
    serve("brief://{x}", web.url + "/{x}", timeout=0.1)
    for number in range(20):
        client.start("resources/read", uri=f"hung://{number}")
    eventually(lambda: len(web.seen) == 3)
    assert client.text("web://quick") == "quick"
    assert len(web.seen) == 4
    with pytest.raises(RpcFailure, match=r"time limit of 0\.1 seconds"):
        client.read("brief://a")


def test_https_verifies_the_name_that_was_asked_for(server, dial, configure, tmp_path):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=localhost"), datetime.now(UTC)
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
    ).add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    pem = builder.sign(key, hashes.SHA256()).public_bytes(Encoding.PEM)
    path = tmp_path / "server.pem"
    path.write_bytes(pem + key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(path)
    with web_server({"/v1/a": Reply(b"safe")}, tls) as web:
        web.routes["/v1/plain"] = redirect(f"http://localhost:{web.port}/")
        trusting = {"scheme": "https", "caCertificate": pem.decode()}
        connect(web, name="named", host="localhost", **trusting)
        connect(web, name="misnamed", **trusting)
        connect(web, name="unknown", host="localhost", scheme="https")
        for each in ("named", "misnamed", "unknown"):
            serve(f"{each}://{{x}}", "{x}", each)
        client = dial()
        assert client.text("named://a") == "safe"
        for uri in ("misnamed://a", "unknown://a"):
            with pytest.raises(RpcFailure, match="certificate is not trusted"):
                client.read(uri)
        with pytest.raises(RpcFailure, match="less secure"):
            client.read("named://plain")
