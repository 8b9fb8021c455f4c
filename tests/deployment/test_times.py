"""``publishAt`` and ``expiresAt``, as clients of two processes see them."""

from mcp_resources.actions.entries import times
from mcp_resources.actions.permissions import SYSTEM
from tests.support.catalogue import publish
from tests.teams.test_times import FAR, soon


def test_two_processes_publish_a_version_once_and_both_tell_their_subscribers(dial, launch):
    publish("docs://a", "old")
    entry = publish("docs://a", "new", publishAt=FAR)
    clients = [dial(to=server) for server in launch(2)]
    for client in clients:
        client.subscribe("docs://a")
        assert client.text("docs://a") == "old"
    times.set_times(entry, {"publishAt": soon(1)}, user=SYSTEM)
    for client in clients:
        client.notification("resources/updated")
        assert client.text("docs://a") == "new"
    assert entry.events.filter(action="published").count() == entry.versions.count() == 2
