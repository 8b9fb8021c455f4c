"""Tags, collections, connections, data sources, import and export."""

from django.core.files.uploadedfile import SimpleUploadedFile

from mcp_resources.models import Connection, Entry
from mcp_resources.testing import Client
from mcp_resources.types.connections import unseal
from tests.actions.transfer.files import exported
from tests.support.catalogue import only, publish, user
from tests.support.servers import free_port

YAML = b"resources:\n- {uri: 'a://1', name: no, version: 2.10, type: text, config: {text: hi}}\n"


def test_tags_are_counted_renamed_merged_and_deleted(api):
    publish("a://1", tags=["hr", "people"])
    publish("a://2", tags=["people"])
    hr, people = api("GET", "tags/")["results"]
    assert (hr["entries"], people["entries"]) == (1, 2)
    assert "merge" in api("PATCH", f"tags/{hr['id']}/", {"name": "people"}, 400)["name"][0]
    api("PATCH", f"tags/{hr['id']}/", hr | {"name": "staff"})
    assert "into" in api("POST", f"tags/{people['id']}/merge/", {"into": "absent"}, 400)
    merged = api("POST", f"tags/{people['id']}/merge/", {"into": "staff"})
    assert api("GET", "tags/")["results"] == [merged] == [hr | {"name": "staff", "entries": 2}]
    api("DELETE", f"tags/{hr['id']}/", status=204)
    assert [entry["tags"] for entry in api("GET", "resources/")["results"]] == [[], []]


def test_a_collection_is_created_changed_and_deleted(api):
    publish("a://1", tags=["hr"], access=only("staff"))
    publish("a://2")
    body = {"slug": "hr", "title": "People", "tags": ["hr"], "access": only("staff")}
    created = api.send("POST", "collections/", body)
    path, etag = created["Location"], created["ETag"]
    assert list(Client(user(groups=["staff"]), collection="hr").resources()) == ["a://1"]
    assert list(api("POST", "collections/", body, 400)) == ["slug"]
    changed = api("PATCH", path, {"instructions": "Be kind."}, If_Match=etag)
    assert changed == created.json() | {"instructions": "Be kind."}
    api("DELETE", path, status=412, If_Match=etag)
    api("DELETE", path, status=204)


def test_a_connections_secret_goes_in_and_never_comes_out(api):
    body = {"name": "box", "scheme": "ftp", "host": "127.0.0.1", "port": free_port()}
    body |= {"auth": "password", "username": "u"}
    created = api("POST", "connections/", body | {"secret": "hunter2"}, 201)
    path = f"connections/{created['id']}/"
    assert created == {"id": created["id"], **body, "lacksSecret": False}
    assert api("PATCH", path, created | {"name": "renamed"})["name"] == "renamed"
    assert list(api("PATCH", path, {"host": "elsewhere.example"}, 400)) == ["secret"]
    assert unseal(Connection.objects.get())[0] == "hunter2"
    assert api("POST", f"{path}test/")["ok"] is False
    api("DELETE", path, status=204)


def test_a_data_source_takes_documents_and_is_published(api):
    created = api("POST", "datasources/", {"slug": "kb", "syncMinutes": 5}, 201)
    path = f"/api/mcp/datasources/{created['id']}/"
    assert api("PATCH", path, created | {"title": "KB"}) == created | {"title": "KB"}
    files = [SimpleUploadedFile("a.txt", b"one"), SimpleUploadedFile("a.txt", b"two")]
    added = api.client.post(f"{path}documents/", {"files": files}).json()
    assert (added["queued"], list(added["refused"])) == (["a.txt"], ["a.txt"])
    (document,) = api("GET", f"{path}documents/?state=queued")["results"]
    assert "follows" in api("POST", f"{path}sync/", status=400)
    assert api("POST", f"{path}publish/")["status"] == "published"
    api("DELETE", path, status=400)
    api("DELETE", f"{path}documents/{document['id']}/", status=204)
    assert api("GET", f"{path}documents/")["results"] == []
    api("POST", f"{path}retire/")
    api("DELETE", path, status=204)


def test_a_file_is_tried_imported_and_exported(api):
    change = {"kind": "resource", "name": "a://1", "steps": ["created", "published"]}
    tried = api("POST", "import/?publish=1&dryRun=true", YAML, content_type="application/yaml")
    assert (tried["dryRun"], tried["changes"], Entry.objects.count()) == (True, [change], 0)
    assert list(api("POST", "import/?dryrun=true", YAML, 400)) == ["dryrun"]

    form = {"file": SimpleUploadedFile("catalogue.yml", YAML)}
    assert api.client.post("/api/mcp/import/?publish=true", form).json()["changes"] == [change]
    assert Client(user()).resources()["a://1"]["_meta"]["catalogue"]["version"] == "2.10"
    assert api.send("GET", "export/?format=yaml").content == exported("yaml")
    assert api("POST", "import/", api("GET", "export/"))["changes"] == []


def test_an_imports_errors_name_the_entry_and_the_field(api):
    errors = api("POST", "import/", YAML.replace(b"name: no,", b""), 400)
    assert errors == {"resources": {"0": {"name": ["a://1: Field required"]}}}
