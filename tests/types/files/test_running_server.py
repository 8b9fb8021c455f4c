"""Files on a running server: changes, the cache, and back ends that hang."""

import threading

import pytest

from mcp_resources import ResourceHandler
from mcp_resources.actions import connections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.types.files import polling
from mcp_resources.types.files.directory import Disk
from tests.support import catalogue, file_servers
from tests.support.clients import RpcFailure
from tests.support.servers import eventually
from tests.types.files.conftest import on

CACHED = {"serverTtlMs": 600_000}


@pytest.fixture(autouse=True)
def _quick_polls(transactional_db, configure):
    configure(FILE_POLL_SECONDS=0.02)


@on("directory", "s3", "ftp", "sftp")
def test_a_subscriber_hears_of_a_change_and_reads_past_the_cache(place, dial):
    place.put({"a.md": "one"})
    place.publish(cache=CACHED)
    client = dial()
    assert client.subscribe("docs://a.md", "docs://absent.md") == ["docs://a.md"]
    assert client.text("docs://a.md") == "one"
    place.remove("a.md")
    assert client.notification("resources/updated")["uri"] == "docs://a.md"
    assert not client.finds("docs://a.md")
    place.put({"a.md": "three"})
    client.notification("resources/updated")
    eventually(lambda: client.text("docs://a.md") == "three")


@on("directory")
def test_subscribers_share_one_poll_which_ends_with_the_last(place, dial):
    place.put({"a.md": "one"})
    place.publish()
    place.publish("fixed://a", place.at("a.md"))
    uris = ["docs://a.md", "docs://a.md", "fixed://a"]
    clients = [dial() for _ in uris]
    for client, uri in zip(clients, uris, strict=True):
        client.subscribe(uri)
    eventually(lambda: [len(files) for files in polling._servers.values()] == [1])
    place.put({"a.md": "three"})
    assert [client.notification("resources/updated")["uri"] for client in clients] == uris
    for client in clients:
        client.close()
    eventually(lambda: not polling._servers)


@on("directory")
def test_a_new_file_appears_in_the_list(place, dial):
    place.publish()
    client = dial()
    assert client.resources() == {}
    place.put({"new.md": "new"})
    eventually(lambda: "docs://new.md" in client.resources())


@on("directory")
def test_a_slow_listing_does_not_hold_up_the_list(place, dial, monkeypatch):
    place.put({"a.md": "a"})
    place.publish()
    catalogue.publish("notes://a")
    gate, listed = threading.Event(), Disk.list
    monkeypatch.setattr(Disk, "list", lambda *args: gate.wait(20) and listed(*args))
    client = dial()
    assert list(client.resources()) == ["notes://a"]
    gate.set()
    eventually(lambda: "docs://a.md" in client.resources())


@on("directory")
def test_a_hundred_concurrent_reads_cause_one_fetch(place, dial, monkeypatch):
    place.put({"a.md": "one"})
    place.publish(cache=CACHED)
    catalogue.publish("notes://a")
    gate, fetches, read = threading.Event(), [], Disk.read

    def held(*args):
        fetches.append(gate.wait(20))
        return read(*args)

    monkeypatch.setattr(Disk, "read", held)
    clients = [dial(catalogue.token(name)) for name in ("first", "second")]
    started = [(c, c.start("resources/read", uri="docs://a.md")) for c in clients * 50]
    for client in clients:  # Answered after the reads before it have begun.
        client.text("notes://a")
    gate.set()
    assert {client.finish(id)["contents"][0]["text"] for client, id in started} == {"one"}
    place.put({"a.md": "two"})
    assert clients[0].text("docs://a.md") == "one"
    assert fetches == [True]


@on("directory")
def test_content_is_kept_only_for_the_time_that_the_operator_sets(place, dial):
    place.put({"a.md": "one"})
    place.publish()
    place.publish("brief://{+path}", cache={"serverTtlMs": 100})
    client = dial()
    assert client.text("docs://a.md") == client.text("brief://a.md") == "one"
    place.put({"a.md": "two"})
    assert client.text("docs://a.md") == "two"
    eventually(lambda: client.text("brief://a.md") == "two")


def test_content_that_is_not_shared_is_cached_for_each_caller(dial, types):
    calls = []

    @types("whoami")
    class WhoAmI(ResourceHandler):
        def read(self, ctx):
            calls.append(ctx.principal.username)
            return ctx.principal.username

    catalogue.publish("me://name", type="whoami", cache=CACHED)
    calls.clear()
    clients = {name: dial(catalogue.token(name)) for name in ("first", "second")}
    for name in [*clients] * 2:
        assert clients[name].text("me://name") == name
    assert calls == ["first", "second"]


@on("ftp", "sftp")
def test_reads_stuck_on_one_server_leave_another_of_its_type_free(place, dial):
    place.put({"a.md": "a"})
    place.publish()
    data = place.running.connection | {"name": "hung"}
    hung = connections.save(data, user=SYSTEM)
    for number in range(5):
        place.publish(f"hung{number}://{{+path}}", {"connection": "hung"})
    clients = [dial() for _ in range(5)]
    with file_servers.silent_server() as port:
        connections.save(data | {"port": port}, hung, user=SYSTEM)
        stuck = [
            (client, client.start("resources/read", uri=f"hung{number}://{each}.md"))
            for number, client in enumerate(clients)
            for each in range(40)
        ]
        assert [client.text("docs://a.md") for client in clients] == ["a"] * 5
    for client, id in stuck:
        with pytest.raises(RpcFailure, match=r"closed the connection|refused the connection"):
            client.finish(id)
