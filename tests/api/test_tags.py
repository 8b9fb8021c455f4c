"""Tags in the REST API."""

from tests.support.catalogue import publish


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
