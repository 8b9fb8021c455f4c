"""``publishAt`` and ``expiresAt``."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.db import OperationalError
from django.utils import timezone

from mcp_resources.actions import datasources
from mcp_resources.actions.entries import drafts, due_versions, times
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.catalogue import snapshot, sync_access
from mcp_resources.core.access import Principal
from mcp_resources.db.changes import log
from mcp_resources.models import Change, Entry
from mcp_resources.types.datasource.visibility import visible_sources
from tests.api.conftest import api, api_with  # noqa: F401
from tests.support import catalogue
from tests.support.servers import eventually
from tests.teams.operators import text_entry

FAR, FARTHER = "2990-01-01T00:00:00Z", "2991-01-01T00:00:00Z"


def soon(seconds):
    return (timezone.now() + timedelta(seconds=seconds)).isoformat()


def let_the_time_come():
    Entry.objects.update(publish_at=timezone.now())


def actions():
    return list(Entry.objects.get().events.order_by("pk").values_list("action", flat=True))


def text(client):
    return client.text("docs://a") if client.finds("docs://a") else None


def test_a_version_goes_live_at_its_time_and_subscribers_hear(dial):
    catalogue.publish("docs://a", "old")
    entry, client = catalogue.publish("docs://a", "new", publishAt=FAR), dial()
    client.subscribe("docs://a")
    assert text(client) == "old"
    times.set_times(entry, {"publishAt": soon(0.5)}, user=SYSTEM)
    client.notification("resources/updated")
    assert not entry.is_embargoed
    assert text(client) == "new"


def test_a_process_that_starts_late_publishes_what_was_scheduled_once(dial):
    catalogue.publish("docs://a", "approved", publishAt=FAR)
    catalogue.draft("docs://a", "edited later")
    let_the_time_come()
    assert text(dial()) == "approved"
    due_versions.publish_due()
    assert actions().count("published") == 1
    assert Entry.objects.get().config["text"] == "edited later"


def test_serving_processes_hear_that_a_scheduled_draft_was_deleted(db):
    entry = catalogue.publish("docs://a", publishAt=FAR)
    scheduled = Change.objects.latest("generation")
    drafts.delete([entry], user=SYSTEM)
    assert Change.objects.get(generation__gt=scheduled.generation).touched == scheduled.touched


def test_an_entry_expires_with_no_write_and_comes_back_when_extended(dial):
    entry, client = catalogue.publish("docs://a", "old"), dial()
    client.subscribe("docs://a")
    assert text(client) == "old"
    times.set_times(entry, {"expiresAt": soon(0.7)}, user=SYSTEM)
    time.sleep(max(entry.expires_at.timestamp() - time.time(), 0))
    assert text(client) is None
    client.notification("resources/list_changed")
    assert Entry.objects.get().edits == entry.edits
    times.set_times(entry, {"expiresAt": None}, user=SYSTEM)
    assert text(client) == "old"


def test_a_django_view_obeys_an_expiry_with_no_server(db, monkeypatch):
    entry = catalogue.publish("docs://a", access={"visibility": "public"}, expiresAt=FAR)

    def is_seen():
        with sync_access.view(Principal()) as view:
            return view.find("docs://a") is not None

    assert is_seen()
    monkeypatch.setattr(time, "time", entry.expires_at.timestamp)
    assert not is_seen()


def test_an_expiry_needs_retire_and_extending_it_publish(api_with):  # noqa: F811
    path = f"resources/{catalogue.publish('docs://a').pk}/"
    editor, retirer = api_with("change_entry"), api_with("change_entry", "retire_entry")
    editor("PATCH", path, {"expiresAt": FAR}, status=403)
    assert retirer("PATCH", path, {"expiresAt": FAR})["expiresAt"] == FAR
    assert editor("PATCH", path, {"title": "Kept"})["expiresAt"] == FAR
    for later in (FARTHER, None):
        retirer("PATCH", path, {"expiresAt": later}, status=403)
    publisher = api_with("view_entry", "publish_entry")
    assert "expiresAt" not in publisher("PATCH", path, {"expiresAt": None})


def test_an_editor_cannot_hasten_or_open_what_is_scheduled(api_with):  # noqa: F811
    path = f"resources/{catalogue.publish('docs://a', publishAt=FAR).pk}/"
    editor = api_with("change_entry")
    editor("PATCH", path, {"access": {"visibility": "public"}}, status=403)
    assert "scheduled" not in editor("PATCH", path, {"publishAt": soon(-1)})
    due_versions.publish_due()
    assert Entry.objects.get().live is None


def test_retiring_cancels_a_schedule(db):
    catalogue.publish("docs://a", publishAt=FAR)
    catalogue.retire("docs://a")
    let_the_time_come()
    due_versions.publish_due()
    assert actions()[-1] == "unscheduled"


def test_a_version_that_cannot_go_live_says_why_in_the_history(api):  # noqa: F811
    catalogue.publish("docs://a", "old")
    entry = catalogue.publish("docs://a", "new", version="next", publishAt=FAR)
    api("POST", f"resources/{entry.pk}/rollback/", {"version": "1", "label": "next"})
    let_the_time_come()
    due_versions.publish_due()
    assert "exists already" in entry.events.get(action="unscheduled").detail


@pytest.mark.parametrize(
    "fields", [{"expiresAt": "soon"}, {"expiresAt": 5}, {"publishAt": FARTHER, "expiresAt": FAR}]
)
def test_a_bad_time_is_refused(api, fields):  # noqa: F811
    assert "expiresAt" in str(api("POST", "resources/", text_entry("docs://a", **fields), 400))
    assert not Entry.objects.exists()


def test_a_catalogue_file_carries_the_times(api):  # noqa: F811
    catalogue.publish("docs://new", publishAt=FAR, expiresAt=FARTHER)
    catalogue.publish("docs://old")
    catalogue.draft("docs://old", "edit", publishAt=FAR)
    file = api("GET", "export/")
    assert api("POST", "import/", file)["changes"] == []
    api("POST", "import/", {"resources": [text_entry("docs://new", expiresAt=None)]}, 400)
    Entry.objects.all().delete()
    api("POST", "import/", file)
    assert api("GET", "export/") == file
    states = Entry.objects.order_by("address").values_list("status", "is_scheduled")
    assert list(states) == [("draft", True), ("published", False)]


def test_coming_expiries_are_those_of_the_users_teams(ruby, jade):
    for team in (ruby, jade):
        times.set_times(team.resource, {"expiresAt": soon(3600)}, user=SYSTEM)
    times.set_times(ruby.template, {"expiresAt": FAR}, user=SYSTEM)
    assert list(times.coming_expiries(ruby.member.user)) == [ruby.resource]


def test_an_expiry_holds_while_the_change_log_cannot_be_read(dial, monkeypatch):
    def fail():
        raise OperationalError

    catalogue.publish("docs://other", "other")
    entry, client = catalogue.publish("docs://a", expiresAt=FAR), dial()
    assert (text(client), client.text("docs://other")) == ("hello", "other")
    monkeypatch.setattr(log, "head", fail)
    monkeypatch.setattr(snapshot, "time", SimpleNamespace(time=entry.expires_at.timestamp))
    eventually(lambda: not client.finds("docs://a"))
    assert client.text("docs://other") == "other"


def test_search_drops_what_has_expired_and_finds_it_again(dial):
    def found():
        result = client.call("tools/call", name="search", arguments={"query": "walrus"})
        return len(result["structuredContent"]["results"])

    entry, client = catalogue.publish("docs://a", "walrus"), dial()
    for end, count in ((FAR, 1), (soon(-1), 0), (None, 1)):
        times.set_times(entry, {"expiresAt": end}, user=SYSTEM)
        eventually(lambda count=count: found() == count)


def test_a_data_source_expires_with_the_entry_that_it_follows(db, tmp_path, configure):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    entry = catalogue.publish("f://{+path}", type="directory", config={"path": str(tmp_path)})
    source = datasources.save({"slug": "s", "follows": entry.address}, user=SYSTEM)
    datasources.publish([source], user=SYSTEM)
    assert visible_sources(Principal("1")) == [source]
    times.set_times(entry, {"expiresAt": soon(-1)}, user=SYSTEM)
    assert visible_sources(Principal("1")) == []
