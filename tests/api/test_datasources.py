"""Data sources and their documents in the REST API."""

from django.core.files.uploadedfile import SimpleUploadedFile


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
