"""Collections in the REST API."""

from mcp_resources.testing import Client
from tests.support.catalogue import only, publish, user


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
