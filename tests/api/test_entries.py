"""Resources, templates and their versions."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from mcp_resources import ResourceHandler
from mcp_resources.actions.entries import publish_checks
from mcp_resources.handlers import registry
from mcp_resources.models import Entry
from mcp_resources.testing import Client
from tests.actions.transfer.files import load, text
from tests.support.catalogue import draft, only, publish, retire, user


def test_an_entry_is_created_published_changed_rolled_back_retired_and_deleted(api):
    reader = Client(user())
    created = api.send("POST", "resources/", text("docs://guide", "first"))
    path = created["Location"]
    assert (created.status_code, created.json()["status"]) == (201, "draft")
    assert not reader.finds("docs://guide")

    assert api("POST", f"{path}publish/")["liveVersion"] == "1"
    assert api("PATCH", path, {"config": {"text": "second"}})["hasUnpublishedChanges"]
    assert reader.read("docs://guide") == "first"
    api("POST", f"{path}publish/")
    assert reader.read("docs://guide") == "second"

    assert api("POST", f"{path}rollback/", {"version": "1"})["config"]["text"] == "first"
    assert reader.read("docs://guide") == "first"
    versions = api("GET", f"{path}versions/")["results"]
    assert [(v["version"], v["live"]) for v in versions] == [
        ("3", True),
        ("2", False),
        ("1", False),
    ]
    assert api("GET", f"{path}versions/2/")["config"]["text"] == "second"
    api("PATCH", f"{path}versions/2/", {"available": True})
    assert reader.resources()["docs://guide"]["_meta"]["catalogue"]["versions"] == ["3", "2"]
    assert "version" in api("POST", f"{path}rollback/", {"version": "9"}, 400)

    assert "Retire it" in api("DELETE", path, status=400)["non_field_errors"][0]
    api("POST", f"{path}retire/")
    assert not reader.finds("docs://guide")
    api("DELETE", path, status=204)
    api("GET", path, status=404)


def test_a_reply_can_be_edited_and_sent_back(api):
    fields = {"type": "upload", "config": {"blob": "+//+"}, "tags": ["x"], "title": "Old"}
    path = f"resources/{publish('a://raw', **fields).pk}/"
    changed = api("PATCH", path, api("GET", path) | {"description": "New", "title": None})
    assert (changed["description"], changed["config"]) == ("New", {"blob": "+//+"})
    assert "title" not in changed
    assert changed["hasUnpublishedChanges"]
    assert api("PATCH", path, {"name": "renamed"})["config"] == {"blob": "+//+"}


def test_a_status_publishes_in_the_same_step_or_nothing_is_saved(api):
    template = text("a://{x}", "{{ x }}", status="published")
    bad = template | {"config": {"text": "", "choices": {"y": []}}}
    assert "choices" in api("POST", "templates/", bad, 400)["config"]
    assert not Entry.objects.exists()
    path = f"templates/{api('POST', 'templates/', template, 201)['id']}/"
    assert Client(user()).read("a://hi") == "hi"
    assert "status" in api("PATCH", path, {"status": "draft"}, 400)
    assert api("PATCH", path, {"status": "retired"})["status"] == "retired"


def test_adding_a_scope_keeps_the_groups(api):
    path = f"resources/{publish('a://1', access=only('hr')).pk}/"
    assert api("PATCH", path, {"access": {"scopes": ["s"]}})["access"] == only("hr", scopes=["s"])
    public = {"visibility": "public"}
    assert api("PATCH", path, {"access": public})["access"] == public


def test_an_entry_whose_type_is_gone_can_be_read_tagged_and_retired(api, types):
    @types("passing")
    class Passing(ResourceHandler):
        def read(self, ctx):
            return "here"

    path = f"resources/{publish('a://1', type='passing', tags=['old']).pk}/"
    del registry._handlers["passing"]
    changed = api("PATCH", path, {"tags": ["new"], "status": "retired"})
    assert (changed["type"], changed["tags"], changed["status"]) == ("passing", ["new"], "retired")


def test_errors_are_keyed_by_field_and_come_at_once(api):
    body = text("my_docs://x", config={"txet": ""}, icons=[{"src": "x"}], tags=["\ud800"])
    errors = api("POST", "resources/", body, 400)
    assert set(errors) == {"uri", "config", "icons", "tags"}
    assert errors["config"] == {"text": ["Field required"], "txet": ["There is no such field."]}
    assert list(errors["icons"]["0"]) == ["src"]
    draft("a://taken")
    assert list(api("POST", "resources/", text("A://taken"), 400)) == ["uri"]
    assert list(api("POST", "resources/", text("a://{x}"), 400)) == ["uriTemplate"]


@pytest.mark.parametrize("body", [b"{", b"[]", b'{"name": "a", "name": "b"}', b"\xff\x00\x01"])
def test_a_body_that_is_not_one_json_object_is_refused(api, body):
    assert api("PATCH", f"resources/{draft('a://1').pk}/", body, 400)


def test_a_body_of_another_type_or_over_the_limit_is_refused(api, configure):
    api("POST", "resources/", b"uri=a", 415, content_type="application/x-www-form-urlencoded")
    configure(MAX_IMPORT_BYTES=20)
    assert "20 bytes" in api("POST", "resources/", text("a://1"), 413)["detail"]


def test_an_upload_can_be_larger_than_djangos_limit_on_forms(api, settings):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    body = {"uri": "a://1", "name": "n", "type": "upload", "config": {"blob": "AAAA" * 100}}
    assert api("POST", "resources/", body, 201)["config"] == body["config"]


@pytest.mark.parametrize("id", ["0", "x", "-1", "9" * 30, "²"])
def test_an_id_of_nothing_is_not_found(api, id):
    api("GET", f"resources/{id}/", status=404)


def test_a_template_is_not_found_among_the_resources(api):
    api("GET", f"resources/{draft('a://{x}').pk}/", status=404)


def test_a_stale_etag_changes_nothing(api):
    path = f"resources/{draft('a://1').pk}/"
    stale = api.send("GET", path)["ETag"]
    fresh = api.send("PATCH", path, {"tags": ["x"]}, If_Match=stale)["ETag"]
    for method, target in [("PATCH", path), ("DELETE", path), ("POST", f"{path}publish/")]:
        api(method, target, {"title": "Late"}, 412, If_Match=stale)
    assert api.send("GET", path)["ETag"] == fresh != stale
    api("POST", f"{path}publish/", If_Match=f"W/{fresh}")


def test_an_edit_during_the_trial_read_is_a_conflict(api, monkeypatch):
    entry, prepare = draft("a://1"), publish_checks.prepare

    def overtaken(*args, **options):
        draft("a://1", "unseen")
        return prepare(*args, **options)

    monkeypatch.setattr(publish_checks, "prepare", overtaken)
    api("POST", f"resources/{entry.pk}/publish/", status=409)
    assert Entry.objects.get().status == "draft"


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("", ["a://both", "a://edited", "a://retired", "a://draft"]),
        ("status=retired", ["a://retired"]),
        ("tag=x", ["a://both", "a://edited"]),
        ("tag=x&tag=y", ["a://both"]),
        ("type=upload", ["a://draft"]),
        ("visibility=groups", ["a://both"]),
        ("uri=A://%2562oth", ["a://both"]),
        ("search=100%25", ["a://retired"]),
        ("hasUnpublishedChanges=true", ["a://edited"]),
        ("hasUnpublishedChanges=false", ["a://both", "a://retired", "a://draft"]),
    ],
)
def test_a_list_is_filtered(api, query, found):
    publish("a://both", tags=["x", "y"], access=only("hr"))
    publish("a://edited", tags=["x"], title="1000")
    draft("a://edited", "changed", title="1000")
    publish("a://retired", title="100% sure")
    retire("a://retired")
    draft("a://draft", type="upload", config={"blob": ""})
    assert [entry["uri"] for entry in api("GET", f"resources/?{query}")["results"]] == found


@pytest.mark.parametrize(
    "query", ["stauts=draft", "status=x", "limit=0", "cursor=cD14", "cursor=%", "tag=%00"]
)
def test_a_bad_query_is_refused_under_its_name(api, query):
    assert list(api("GET", f"resources/?{query}", status=400)) == [query.partition("=")[0]]


def test_pages_miss_nothing_when_entries_are_deleted_between_them(api):
    load(*(text(f"a://{n}") for n in range(5)))
    seen, link = [], "resources/?limit=2"
    while link:
        page = api("GET", link)
        for entry in page["results"]:
            seen.append(entry["uri"])
            api("DELETE", f"resources/{entry['id']}/", status=204)
        link = page["next"]
    assert seen == [f"a://{n}" for n in range(5)]


@pytest.mark.parametrize("path", ["resources/", "tags/", "collections/", "connections/"])
def test_a_list_makes_a_constant_number_of_queries(api, path):
    counts = []
    for size in (1, 20):
        placed = [{"tags": [f"t{n}"], "access": only(f"g{n}")} for n in range(size)]
        load(
            *(text(f"a://{n}", **each) for n, each in enumerate(placed)),
            collections=[{"slug": f"c{n}", **each} for n, each in enumerate(placed)],
            connections=[{"name": f"c{n}", "scheme": "http", "host": "a"} for n in range(size)],
            publish=True,
        )
        with CaptureQueriesContext(connection) as queries:
            assert len(api("GET", path)["results"]) == size
        counts.append(len(queries))
    assert counts[0] == counts[1]
