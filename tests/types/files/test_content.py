"""A file gives the same content on every back end, however it was saved or named."""

import mimetypes

import pytest

from mcp_resources.core import media
from mcp_resources.testing import McpError
from tests.support.catalogue import publish
from tests.types.files.conftest import on

TEXT = "Le café coûte 5 €. « Très bien », dit-elle à l’hôtel où ça s’était passé.\r\nFin.\n"
MARKUP = "# Hi\r\n<script>alert(1)</script> {{ x }} {% if %} '; DROP TABLE entry; --\n"
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def only_content(client, uri):
    (content,) = client.request("resources/read", uri=uri)["contents"]
    return content


def test_text_is_text_in_any_encoding_and_all_else_is_a_blob(place, client):
    place.put({f"{name}.txt": TEXT.encode(name) for name in ENCODINGS})
    place.put({"a.bin": b"\xfb\xff\xfe", "empty.txt": "", "EMPTY": "", "a.md": MARKUP})
    place.put({"README": TEXT, "core": bytes(range(256)) * 4})
    place.publish()
    assert {client.read(f"docs://{name}.txt") for name in ENCODINGS} == {TEXT}
    assert only_content(client, "docs://a.bin")["blob"] == "+//+"
    assert only_content(client, "docs://empty.txt")["text"] == client.read("docs://EMPTY") == ""
    assert client.read("docs://a.md") == MARKUP
    assert client.read("docs://README") == TEXT
    assert client.read("docs://core") == bytes(range(256)) * 4


def test_text_and_uploads_are_served_as_they_were_given(client):
    publish("docs://text", MARKUP)
    publish("docs://empty", "")
    publish("docs://a.bin", type="upload", config={"blob": "+//+"})
    publish("docs://a.txt", type="upload", config={"blob": TEXT.encode("utf-16")})
    assert client.read("docs://text") == MARKUP
    assert only_content(client, "docs://empty")["text"] == ""
    assert only_content(client, "docs://a.bin")["blob"] == "+//+"
    assert client.read("docs://a.txt") == TEXT


def test_each_listed_uri_reads_its_own_file(place, client):
    names = ["Q&A 2?.txt", "a%20b.txt", "a b.txt", "a+b#c.txt", "é 漢/[x]*.txt", "-la", "a%2Fb"]
    names += [" lead.txt", "a -> b.txt", "1 Jan 1 2020 x", "2024/01"]
    place.put({name: f"I am {name}" for name in names})
    place.publish()
    listed = client.resources()
    assert sorted(each["name"] for each in listed.values()) == sorted(names)
    for uri, each in listed.items():
        assert client.read(uri) == f"I am {each['name']}"
        assert each["size"] == len(client.read(uri).encode())


@pytest.fixture
def misleading_mime_types(tmp_path_factory):
    """The machine's mime.types is wrong, for an extension that Python knows and two of ours."""
    file = tmp_path_factory.mktemp("etc") / "mime.types"
    file.write_text("application/x-wrong csv md docx\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(mimetypes, "knownfiles", [str(file)])
        mimetypes.init()
        media._types.cache_clear()
        assert mimetypes.guess_type("c.csv")[0] == "application/x-wrong"
        yield
    mimetypes.init()
    media._types.cache_clear()


@on("directory")
def test_mime_types_do_not_depend_on_the_machine(place, client, misleading_mime_types):
    place.put({"A.MD": "a", "b.docx": b"PK\x03\x04", "c.csv": "a,b"})
    place.publish()
    place.publish("fixed://a", place.at("A.MD"))
    word = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
    wanted = {"docs://A.MD": "text/markdown", "docs://b.docx": word, "fixed://a": "text/markdown"}
    wanted["docs://c.csv"] = "text/csv"
    assert {uri: each["mimeType"] for uri, each in client.resources().items()} == wanted
    assert {uri: only_content(client, uri)["mimeType"] for uri in wanted} == wanted


def test_a_file_over_the_limit_is_refused_before_it_is_read(place, client, configure, monkeypatch):
    place.put({"fits.txt": "x" * 100, "over.txt": "x" * 101})
    place.publish()
    configure(MAX_CONTENT_BYTES=100)
    assert len(client.read("docs://fits.txt")) == 100
    monkeypatch.setattr(type(place.folder().back_end), "read", None)
    with pytest.raises(McpError, match="limit of 100 bytes"):
        client.read("docs://over.txt")


def test_a_file_that_outgrows_its_stat_is_whole_or_refused(place, client, configure, monkeypatch):
    place.put({"grown.txt": "x" * 300_000, "over.txt": "x" * 900_000})
    place.publish()
    configure(MAX_CONTENT_BYTES=400_000)
    monkeypatch.setattr(type(place.folder().back_end), "stat", lambda *args: (3, "old"))
    assert len(client.read("docs://grown.txt")) == 300_000
    with pytest.raises(McpError, match="limit of 400,000 bytes"):
        client.read("docs://over.txt")


@on("storage", "s3", "ftp")
def test_a_resource_serves_one_file(place, client):
    place.put({"sub/a.md": "one"})
    place.publish("fixed://a", place.at("sub/a.md"))
    assert client.read("fixed://a") == "one"
