"""Content, pages, pinned versions and cache hints."""

import base64
from itertools import count

import pytest
from django.db import connection
from django.db.backends.utils import CursorWrapper

from mcp_resources import CacheHint, Content, Contents, ResourceHandler
from mcp_resources.actions.entries import drafts, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.handlers import registry
from mcp_resources.models import Entry, Usage
from tests.support.catalogue import publish, retire
from tests.support.clients import RpcFailure
from tests.support.servers import eventually

PUBLIC = {"visibility": "public"}


def upload(uri, data, **fields):
    return publish(uri, type="upload", config={"blob": base64.b64encode(data).decode()}, **fields)


def hint(client, uri, **params):
    result = client.call("resources/read", uri=uri, **params)
    return result["ttlMs"], result["cacheScope"]


def test_text_is_served_exactly_as_it_was_saved(dial):
    texts = ["", "\n a\r\nb\r \t", "<script>x</script> {{ x }} {% if %} DROP TABLE", "\u2028😀"]
    for number, text in enumerate(texts):
        publish(f"docs://{number}", text)
    client = dial()
    assert [client.text(f"docs://{number}") for number in range(len(texts))] == texts


def test_an_upload_is_text_in_any_encoding_and_else_a_standard_blob(dial):
    text = "Crème brûlée coûte 5 €, et c’est déjà trop cher pour un élève.\r\n"
    encodings = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
    for encoding in encodings:
        upload(f"files://{encoding}.MD", text.encode(encoding))
    upload("files://empty.txt", b"")
    upload("files://raw.bin", b"\xfb\xff\xfe")
    client = dial()
    for encoding in encodings:
        content = client.read(f"files://{encoding}.MD")
        assert (content["text"], content["mimeType"]) == (text, "text/markdown")
    assert client.text("files://empty.txt") == ""
    assert client.read("files://raw.bin")["blob"] == "+//+"
    assert client.resources()["files://raw.bin"]["size"] == 3


def test_a_warm_request_makes_no_query(dial, transport, monkeypatch):
    publish("docs://guide")
    publish("notes://{n}", "{{ n }}")
    client = dial("new", transport)
    client.text("docs://guide"), client.text("notes://1")
    queries, execute = [], CursorWrapper.execute
    monkeypatch.setattr(
        CursorWrapper, "execute", lambda *args: (queries.append(args[1]), execute(*args))[1]
    )
    serials = count(2)

    def is_served_with_no_query():
        queries.clear()
        client.text("docs://guide"), client.text(f"notes://{next(serials)}"), client.resources()
        return queries == []

    # Background work queries too, but only now and then.
    assert eventually(is_served_with_no_query)
    connection.cursor().execute("SELECT 1")
    assert "SELECT 1" in queries


def test_pages_hold_each_entry_once_while_the_catalogue_changes(configure, dial):
    configure(PAGE_SIZE=2)
    for name in "bdfh":
        publish(f"docs://{name}")
    client = dial()
    first = client.call("resources/list")
    publish("docs://a")
    retire("docs://d")
    drafts.delete(Entry.objects.filter(address="docs://d"), user=SYSTEM)
    second = client.call("resources/list", cursor=first["nextCursor"])
    uris = [each["uri"] for page in (first, second) for each in page["resources"]]
    assert uris == ["docs://b", "docs://d", "docs://f", "docs://h"]
    assert "nextCursor" not in second
    with pytest.raises(RpcFailure, match="cursor"):
        client.call("resources/templates/list", cursor=first["nextCursor"])


def test_an_older_version_can_be_pinned_only_while_it_is_kept(dial, transport):
    def pin(label):
        return {"_meta": {"catalogue": {"version": label}}}

    old = publish("docs://guide", "old", version="2.0").live
    entry = publish("docs://guide", "new", version="2.1", cache={"ttlMs": 500})
    client = dial("new", transport)
    assert client.read("docs://guide", **pin("2.1"))["text"] == "new"
    with pytest.raises(RpcFailure, match="not found"):
        client.read("docs://guide", **pin("2.0"))

    publishing.keep_available(entry, old, user=SYSTEM)
    ours = client.resources()["docs://guide"]["_meta"]["catalogue"]
    assert ours == {"tags": [], "version": "2.1", "versions": ["2.1", "2.0"]}
    assert client.read("docs://guide", **pin("2.0"))["text"] == "old"
    assert hint(client, "docs://guide") == (500, "private")
    assert hint(client, "docs://guide", **pin("2.1")) == (0, "private")

    retire("docs://guide")
    with pytest.raises(RpcFailure, match="not found"):
        client.read("docs://guide", **pin("2.0"))


def test_a_hint_comes_from_the_handler_then_the_entry_then_the_server(configure, dial, types):
    configure(CACHE_HINT={"ttlMs": 1})

    @types("hinted")
    class Hinted(ResourceHandler):
        def read(self, ctx):
            return Contents([Content("x")], cache=CacheHint(3, "public"))

    publish("docs://server")
    entry = publish("docs://entry", cache={"ttlMs": 2, "scope": "public"}, access=PUBLIC)
    publish("docs://handler", type="hinted", cache={"ttlMs": 2}, access=PUBLIC)
    client = dial()
    assert hint(client, "docs://server") == (1, "private")
    assert hint(client, "docs://entry") == (2, "public")
    assert hint(client, "docs://handler") == (3, "private"), "its content is not shared"
    tags_and_access.restrict([entry], {}, user=SYSTEM)
    assert hint(client, "docs://entry") == (2, "private")


def test_content_over_the_limit_is_an_error_that_gives_the_limit(configure, dial):
    configure(MAX_CONTENT_BYTES=100)
    publish("echo://{x}", "{{ x }}" * 10)
    client = dial()
    assert len(client.text("echo://" + "a" * 10)) == 100
    for value in ("a" * 11, "é" * 6):
        with pytest.raises(RpcFailure, match="limit of 100 bytes"):
            client.read(f"echo://{value}")


def test_an_entry_whose_type_is_gone_is_left_out_and_keeps_its_address(dial, types):
    @types("doomed")
    class Doomed(ResourceHandler):
        def read(self, ctx):
            return "x"

    publish("docs://{name}")
    publish("docs://doomed", type="doomed")
    del registry._handlers["doomed"]
    client = dial()
    assert client.resources() == {}
    assert not client.finds("docs://doomed")


def test_reads_and_failures_are_counted_and_added_up(configure, dial, server):
    configure(MAX_CONTENT_BYTES=10)
    entry = publish("echo://{x}", "{{ x }}")
    for _ in range(2):
        client = dial()
        client.read("echo://a")
        with pytest.raises(RpcFailure):
            client.read("echo://" + "a" * 11)
        server.reset()
    rows = Usage.objects.filter(entry=entry)
    assert (sum(row.reads for row in rows), sum(row.errors for row in rows)) == (4, 2)
    assert "limit of 10 bytes" in rows[0].last_error
