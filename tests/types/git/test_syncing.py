"""What a new commit does to an entry."""

import io
import json
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.utils import timezone
from playwright.sync_api import expect

from mcp_resources.actions.entries import editing, publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.syncing import looks
from mcp_resources.actions.transfer import exporting, importing
from mcp_resources.core.exceptions import Conflict
from mcp_resources.models import SyncState
from mcp_resources.testing import Client
from tests.api.conftest import Api
from tests.support import catalogue
from tests.support.admin_forms import ROOT, press
from tests.support.git_servers import NAME
from tests.support.servers import eventually
from tests.support.web import Reply
from tests.types.git.conftest import ADDRESS, entry, report, served, sync

FIRST = {"a.md": "one", "b.md": "walrus"}
SECOND = FIRST | {"a.md": "two"}


@pytest.fixture(autouse=True)
def first(repository):
    return repository.commit(FIRST, "The first")


def publish():
    publishing.publish([entry()], user=SYSTEM)


def test_mcp_sync_takes_a_deleted_file_from_lists_reads_and_search(
    repository, follow, transactional_db
):
    def search():
        call_command("mcp_sync", stdout=output)
        return json.dumps(Client(catalogue.user()).call_tool("search", query="walrus"))

    output = io.StringIO()
    follow()
    assert "book://b.md" in search()
    commit = repository.commit({"b.md": None})
    assert "book://b.md" not in search()
    assert (served(), Client(catalogue.user()).finds("book://b.md")) == ({"a.md": "one"}, False)
    assert f"published. The commit {commit[:12]} is live." in output.getvalue()
    assert not entry().has_unpublished_changes


def test_a_waiting_commit_is_replaced_undone_or_published_exactly(repository, follow, first):
    follow(onNewCommit="draft")
    repository.commit({"a.md": "wrong"})
    assert (sync(), served()) == ("drafted", FIRST)
    repository.git("update-ref", "refs/heads/main", first)
    assert (sync(), entry().has_unpublished_changes) == ("unchanged", False)
    for text in ("nearly", "two"):
        commit = repository.commit({"a.md": text})
        assert (sync(), report().waiting_commit) == ("drafted", commit)
    repository.commit({"a.md": "unseen"})
    publish()
    assert (served(), report().commit) == (SECOND, commit)


def test_a_rollback_holds_until_a_newer_commit(repository, web, follow):
    follow()
    repository.commit(SECOND)
    sync()
    web.seen.clear()
    publishing.roll_back(entry(), entry().versions.get(number=1), label="safe", user=SYSTEM)
    editing.apply({"title": "Book"}, entry(), user=SYSTEM)
    editing.apply({"version": None}, entry(), user=SYSTEM)
    publish()
    assert web.seen == []
    assert (sync(), served()) == ("unchanged", FIRST)
    repository.commit({"c.md": "new"})
    assert (sync(), served()) == ("published", SECOND | {"c.md": "new"})


def test_a_rollback_to_another_branch_holds_too(repository, follow):
    follow()
    repository.commit(SECOND)
    sync()
    repository.commit({"a.md": "next"}, branch="next")
    follow(ref="next")
    publishing.roll_back(entry(), entry().versions.get(number=1), user=SYSTEM)
    assert (sync(), served()) == ("unchanged", FIRST)


def test_an_operators_edit_is_neither_published_nor_lost(repository, follow):
    follow()
    editing.apply({"title": "Not yet"}, entry(), user=SYSTEM)
    repository.commit(SECOND)
    assert (sync(), served()) == ("published", SECOND)
    assert (entry().title, entry().live.title) == ("Not yet", "")
    publish()
    assert (served(), entry().live.title) == (SECOND, "Not yet")


def test_a_sync_uses_the_live_config_and_leaves_an_edited_draft(repository, follow):
    config = follow(onNewCommit="draft").config
    repository.commit({"a.md": "next"}, branch="next")
    editing.apply({"config": {"url": config["url"], "ref": "next"}}, entry(), user=SYSTEM)
    edits, commit = entry().edits, repository.commit(SECOND)
    assert (sync(), report().waiting_commit, entry().edits) == ("blocked", commit, edits)
    editing.apply({"config": {"url": config["url"]}}, entry(), user=SYSTEM)
    assert (sync(), served()) == ("drafted", FIRST)


def test_excluding_a_file_takes_no_new_commit(repository, follow):
    follow(onNewCommit="draft")
    repository.commit(SECOND)
    follow(onNewCommit="draft", exclude=["b.md"])
    assert served() == {"a.md": "one"}


def test_a_retired_entry_is_left_alone(repository, web, follow):
    follow()
    catalogue.retire(ADDRESS)
    repository.commit(SECOND)
    SyncState.objects.update(due_at=timezone.now())
    web.seen.clear()
    call_command("mcp_sync", verbosity=0)
    with pytest.raises(ValidationError, match="Only a published entry"):
        sync()
    assert (looks.due(), web.seen, entry().status) == ([], [], "retired")


def test_a_commit_that_moves_a_restricted_file_waits(repository, follow):
    follow()
    catalogue.publish("book://b.md", "walrus", access=catalogue.only("hr"))
    repository.commit({"b.md": None, "open.md": "walrus"})
    assert (sync(), served()) == ("drafted", {"a.md": "one"})
    repository.commit({"a.md": "two"})
    assert (sync(), served()) == ("drafted", {"a.md": "one"})


def test_an_outage_a_deleted_branch_and_a_force_push_lose_nothing(repository, web, follow):
    follow(ref="main")
    routes, web.routes = web.routes, {"*": Reply(status=503)}
    with pytest.raises(CommandError, match="503"):
        call_command("mcp_sync", ADDRESS)
    web.routes = routes
    repository.git("update-ref", "-d", "refs/heads/main")
    repository.git("gc", "--prune=now")
    assert (sync(), served()) == ("failed", FIRST)
    assert 'no branch or tag "main"' in report().failure
    repository.commit({"new.md": "anew"}, orphan=True)
    assert (sync(), served(), report().failure) == ("published", {"new.md": "anew"}, None)
    publishing.roll_back(entry(), entry().versions.get(number=1), user=SYSTEM)
    assert served() == FIRST


def test_one_process_looks_at_a_time_until_its_lease_ends(repository, web, follow):
    pk = follow().pk
    repository.commit(SECOND)
    web.seen.clear()
    now = timezone.now()
    SyncState.objects.update(due_at=now, leased_until=now + timedelta(minutes=1))
    looks.sync_if_due(pk)
    with pytest.raises(Conflict, match="Another process"):
        looks.sync(entry(), user=SYSTEM, patience=0.01)
    assert web.seen == []
    SyncState.objects.update(leased_until=now)
    looks.sync_if_due(pk)
    assert (served(), looks.due()) == (SECOND, [])


def test_a_serving_process_finds_a_new_commit(repository, follow, dial, configure):
    configure(GIT_POLL_SECONDS=0.1)
    follow()
    client = dial()
    repository.commit(SECOND)
    eventually(lambda: client.text("book://a.md") == "two")
    catalogue.retire(ADDRESS)
    eventually(lambda: SyncState.objects.filter(leased_until=None).exists())


def test_an_export_has_no_files_and_importing_it_again_changes_nothing(repository, follow):
    follow(onNewCommit="draft")
    repository.commit(SECOND)
    sync()
    exported, edits = b"".join(exporting.export(user=SYSTEM)), entry().edits
    (template,) = (e for e in json.loads(exported)["resourceTemplates"] if e["type"] == "git")
    assert {"files", "commit", "draft"}.isdisjoint({*template, *template["config"]})
    importing.import_file(exported, user=SYSTEM)
    assert (entry().edits, served()) == (edits, FIRST)
    importing.import_file(exported.replace(b"book://", b"copy://"), user=SYSTEM)
    assert Client(catalogue.user()).read("copy://a.md") == "two"


def test_the_api_publishes_and_syncs_for_the_owning_team_only(repository, web, db, first):
    def api(name, *permissions):
        catalogue.user(name, groups=[name.rstrip("2")], permissions=permissions)
        return Api(catalogue.token(name, scopes=["catalogue:manage"]))

    ours = api("ours", "add_entry", "change_entry", "publish_entry")
    config = {"url": f"{web.url}/{NAME}", "onNewCommit": "publish"}
    body = {"uriTemplate": ADDRESS, "name": "b", "type": "git", "config": config, "owner": "ours"}
    made = ours("POST", "templates/", body | {"status": "published"}, 201)
    path = f"templates/{made['id']}/sync/"
    assert (made["hasUnpublishedChanges"], ours("GET", path)["commit"]) == (False, first)
    commit = repository.commit(SECOND, "The second")
    api("theirs", "change_entry", "publish_entry")("POST", path, status=404)
    api("ours2", "view_entry")("POST", path, status=403)
    reply = ours("POST", path)
    assert (reply["commit"], reply["message"], reply["failure"]) == (commit, "The second", None)


def test_an_operator_follows_a_repository_and_reviews_a_commit(repository, web, page, dial, first):
    page.goto(f"{ROOT}resourcetemplate/add/")
    page.fill("[name=address]", ADDRESS)
    page.fill("[name=name]", "book")
    page.select_option("[name=type]", "git")
    page.fill("[name=config-git-url]", f"{web.url}/{NAME}")
    press(page, "Save and publish")
    panel, client = page.locator("#repository"), dial()
    expect(panel).to_contain_text(first)
    repository.commit({"a.md": "two", "link": ("120000", "a.md")}, "<b>Second</b>")
    press(page, "Sync now")
    page.reload()
    expect(panel).to_contain_text("waits as a draft")
    expect(page.locator("#unpublished")).to_contain_text("Changed: a.md")
    assert client.text("book://a.md") == "one"
    repository.commit({"c.md": "unseen"}, "<b>Third</b>")
    sync()
    page.fill("[name=title]", "Book")
    press(page, "Save and publish")
    expect(page.locator("#unpublished")).to_contain_text("Added: c.md")
    assert client.text("book://a.md") == "one"
    press(page, "Save and publish")
    expect(panel).to_contain_text("<b>Third</b>")
    assert client.text("book://a.md") == "two"
    web.routes = {"*": Reply(status=503)}
    press(page, "Sync now")
    expect(panel.locator(".errornote")).to_contain_text("503")
