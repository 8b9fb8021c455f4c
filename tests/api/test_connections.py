"""Connections in the REST API."""

from mcp_resources.models import Connection
from mcp_resources.types.connections import decrypt_secret
from tests.support.servers import free_port


def test_a_connections_secret_goes_in_and_never_comes_out(api):
    body = {"name": "box", "scheme": "ftp", "host": "127.0.0.1", "port": free_port()}
    body |= {"auth": "password", "username": "u"}
    created = api("POST", "connections/", body | {"secret": "hunter2"}, 201)
    path = f"connections/{created['id']}/"
    assert created == {"id": created["id"], **body, "lacksSecret": False}
    assert api("PATCH", path, created | {"name": "renamed"})["name"] == "renamed"
    assert list(api("PATCH", path, {"host": "elsewhere.example"}, 400)) == ["secret"]
    assert decrypt_secret(Connection.objects.get())[0] == "hunter2"
    assert api("POST", f"{path}test/")["ok"] is False
    api("DELETE", path, status=204)
