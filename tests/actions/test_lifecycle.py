"""Draft, published, retired, and who may move an entry between them."""

import base64

import pytest
from django.core.exceptions import ImproperlyConfigured, PermissionDenied, ValidationError

from mcp_resources import ReadError, ResourceHandler, signals
from mcp_resources.actions import tokens
from mcp_resources.actions.entries import drafts, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import uploads
from mcp_resources.db.changes import log
from mcp_resources.models import Entry, Token, Upload, Version
from tests.support.catalogue import draft, only, publish, retire, user

pytestmark = pytest.mark.django_db


def fresh():
    return Entry.objects.get()


def blob(data):
    return {"type": "upload", "config": {"blob": base64.b64encode(data).decode()}}


def test_versions_are_counted_and_frozen_with_their_history():
    publish("docs://a", "one")
    draft("docs://a", "two")
    assert fresh().has_unpublished_changes
    publishing.publish([fresh()], user=user("editor", permissions=["publish_entry"]))
    assert publishing.publish([fresh()], user=SYSTEM) == []
    retire("docs://a")
    publishing.publish([fresh()], user=SYSTEM)

    versions = list(Version.objects.order_by("number"))
    assert [(each.label, each.config["text"]) for each in versions] == [("1", "one"), ("2", "two")]
    assert list(fresh().events.order_by("pk").values_list("action", "detail", "username")) == [
        ("created", "", ""),
        ("published", "1", ""),
        ("edited", "", ""),
        ("published", "2", "editor"),
        ("retired", "", ""),
        ("published", "2", ""),
    ]
    with pytest.raises(TypeError, match="cannot be changed"):
        versions[0].save()


def test_changed_content_under_a_used_label_is_refused():
    publish("docs://a", "one", version="2")
    with pytest.raises(ValidationError, match='"2" exists already'):
        publish("docs://a", "two", version="2")
    assert fresh().live.config["text"] == "one"
    assert publish("docs://a", "two").live.label == "3"


@pytest.mark.parametrize(("unpublished", "left"), [(None, "one"), ("three", "three")])
def test_a_rollback_is_a_new_version_and_keeps_unpublished_edits(unpublished, left):
    first = publish("docs://a", "one", version="1.0").live
    publish("docs://a", "two")
    if unpublished:
        draft("docs://a", unpublished)
    version = publishing.roll_back(fresh(), first, user=SYSTEM)
    assert (version.label, version.config["text"], fresh().live) == ("3", "one", version)
    assert fresh().config["text"] == left
    assert fresh().has_unpublished_changes == bool(unpublished)


def test_a_failed_trial_read_names_its_cause_and_changes_nothing(types):
    @types("down")
    class Down(ResourceHandler):
        async def read(self, ctx):
            raise ReadError("The wiki is down.")

    entries, before = [draft("docs://good"), draft("docs://bad", type="down")], log.head()
    with pytest.raises(ValidationError, match=r"docs://bad: .*The wiki is down"):
        publishing.publish(entries, user=SYSTEM)
    assert set(Entry.objects.values_list("status", flat=True)) == {"draft"}
    assert (Version.objects.count(), log.head()) == (0, before)


def test_an_address_is_unique_in_any_spelling_and_fixed_once_published():
    entry = publish("docs://sé")
    draft("notes://{a}")
    for address in ("DOCS://%73%C3%A9", "notes://{b}"):
        with pytest.raises(ValidationError, match="already has this address"):
            draft(address)
    data = {"uri": "docs://other", "name": "x", "type": "text", "config": {"text": ""}}
    with pytest.raises(ValidationError, match="fixed once published"):
        drafts.save(data, entry, user=SYSTEM)
    assert drafts.save(data, draft("docs://typo"), user=SYSTEM).address == "docs://other"


def test_only_a_draft_or_retired_entry_can_be_deleted():
    publish("docs://a")
    with pytest.raises(ValidationError, match="Retire it"):
        drafts.delete([fresh()], user=SYSTEM)
    retire("docs://a")
    drafts.delete([fresh()], user=SYSTEM)
    assert (Entry.objects.count(), Version.objects.count()) == (0, 0)


def test_the_second_of_two_writers_is_told():
    draft("docs://a")
    stale = fresh()
    draft("docs://a", "first came first")
    for change in (publishing.publish, drafts.delete):
        with pytest.raises(Conflict, match="docs://a"):
            change([stale], user=SYSTEM)
    assert (fresh().status, fresh().config["text"]) == ("draft", "first came first")


def test_publishing_retiring_and_widening_need_their_own_permissions():
    editor = user("editor", permissions=["add_entry", "change_entry"])
    publish("docs://a", access=only("hr", "it"))
    for change in (publishing.publish, publishing.retire, drafts.delete):
        with pytest.raises(PermissionDenied):
            change([fresh()], user=editor)
    tags_and_access.restrict([fresh()], only("hr", scopes=["pay"]), user=editor)
    for wider in (only("hr"), only("hr", "it", scopes=["pay"]), {"scopes": ["pay"]}):
        with pytest.raises(PermissionDenied, match="more callers"):
            tags_and_access.restrict([fresh()], wider, user=editor)
    assert fresh().access.scopes == {"pay"}
    assert [group.name for group in fresh().groups.all()] == ["hr"]


def test_signals_follow_the_commit(django_capture_on_commit_callbacks):
    heard = []

    def listen(signal, entry, **kwargs):
        heard.append((signal, entry.address, str(kwargs.get("version"))))

    signals.entry_published.connect(listen)
    signals.entry_retired.connect(listen)
    with django_capture_on_commit_callbacks(execute=True):
        publish("docs://a")
        retire("docs://a")
        assert heard == []
    assert heard == [
        (signals.entry_published, "docs://a", "1"),
        (signals.entry_retired, "docs://a", "None"),
    ]


@pytest.mark.parametrize("alias", ["", "uploads"])
def test_a_file_is_kept_once_and_while_anything_refers_to_it(
    alias, settings, configure, tmp_path, django_capture_on_commit_callbacks
):
    backend = "django.core.files.storage.FileSystemStorage"
    storage = {"BACKEND": backend, "OPTIONS": {"location": tmp_path}}
    settings.STORAGES = {**settings.STORAGES, "uploads": storage}
    configure(UPLOAD_STORAGE=alias)
    with django_capture_on_commit_callbacks(execute=True):
        publish("docs://a", **blob(b"published"))
        draft("docs://b", **blob(b"published"))
        draft("docs://a", **blob(b"replaced"))
        draft("docs://a", **blob(b"kept"))
    assert {uploads.load(each.pk) for each in Upload.objects.all()} == {b"published", b"kept"}
    assert sum(path.is_file() for path in tmp_path.rglob("*")) == (2 if alias else 0)
    with django_capture_on_commit_callbacks(execute=True):
        retire("docs://a")
        drafts.delete(Entry.objects.all(), user=SYSTEM)
    assert not Upload.objects.exists()
    assert not any(path.is_file() for path in tmp_path.rglob("*"))


def test_only_a_superuser_issues_a_token_for_another_user():
    operator, other = user("operator", permissions=["add_token"]), user("other")
    with pytest.raises(PermissionDenied, match="superuser"):
        tokens.issue(other, user=operator)
    _, secret = tokens.issue(operator, user=operator)
    tokens.issue(other, user=user("root", is_superuser=True))
    assert secret not in str(list(Token.objects.values()))
    with pytest.raises(PermissionDenied):
        tokens.revoke(Token.objects.all(), user=operator)
    assert len(tokens.revoke(operator.mcp_tokens.all(), user=operator)) == 1


@pytest.mark.parametrize("name", ["text", "sftp", "twice"])
def test_a_type_name_can_be_taken_once(types, name):
    class Handler(ResourceHandler):
        def read(self, ctx):
            return ""

    types("twice")(Handler)
    with pytest.raises(ImproperlyConfigured, match=f'"{name}" is registered twice'):
        types(name)(Handler)


def test_issuing_ones_own_token_opens_no_scope():
    staff = user("staff", permissions=["add_token"])
    with pytest.raises(PermissionDenied, match="view_entry"):
        tokens.issue(staff, scopes=["payroll:read"], user=staff)
    tokens.issue(staff, scopes=["catalogue:manage"], user=staff)
    viewer = user("viewer", permissions=["add_token", "view_entry"])
    assert tokens.issue(viewer, scopes=["payroll:read"], user=viewer)[0].scopes == ["payroll:read"]
