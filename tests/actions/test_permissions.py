"""The admin, the REST API and the actions all follow the one permission policy."""

import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client
from django.urls import reverse

from mcp_resources.actions import permissions
from mcp_resources.actions.entries import drafts, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import exporting
from mcp_resources.models import Entry, Event, Resource, Token
from tests.api.conftest import Api
from tests.support import catalogue

pytestmark = pytest.mark.django_db


def test_no_user_is_an_error_and_changes_nothing():
    entry = catalogue.draft("docs://a")
    with pytest.raises(TypeError, match="pass SYSTEM"):
        publishing.publish([entry], user=None)
    assert Entry.objects.get().status == "draft"


def test_the_system_user_leaves_no_name_in_the_history():
    publishing.publish([catalogue.draft("docs://a")], user=SYSTEM)
    assert set(Event.objects.values_list("user", "username")) == {(None, "")}


def test_a_proxy_has_the_permissions_of_its_table_and_changing_implies_viewing():
    editor = catalogue.user("editor", permissions=["change_entry"])
    actions = ("view", "add", "change", "publish")
    assert [a for a in actions if permissions.allows(editor, a, Resource)] == ["view", "change"]


def test_whoever_may_only_issue_tokens_gets_their_own():
    ann = catalogue.user("ann", permissions=["add_token"])
    catalogue.token("ann")
    catalogue.token("bob")
    own, other = Token.objects.order_by("pk")
    assert list(permissions.accessible(ann, Token.objects.all())) == [own]
    assert permissions.allows(ann, "change", own)
    assert not permissions.allows(ann, "change", other)


@pytest.fixture
def root():
    return catalogue.user("root", is_superuser=True, is_staff=True)


@pytest.mark.parametrize(
    "act",
    [
        publishing.publish,
        publishing.retire,
        drafts.delete,
        lambda entries, user: tags_and_access.tag(entries, add=["hr"], user=user),
        lambda entries, user: tags_and_access.restrict(entries, {"scopes": ["hr"]}, user=user),
    ],
)
def test_a_policy_that_refuses_one_entry_stops_a_bulk_action(act, root, monkeypatch):
    ours, theirs = catalogue.draft("docs://ours"), catalogue.draft("docs://theirs")
    monkeypatch.setattr(permissions, "allows", lambda user, action, subject: subject != theirs)
    with pytest.raises(PermissionDenied):
        act([ours, theirs], user=root)
    act([ours], user=root)


def test_an_entry_that_the_policy_filters_out_is_shown_nowhere(root, monkeypatch):
    catalogue.publish("docs://ours")
    theirs = catalogue.publish("docs://theirs")

    def accessible(user, rows):
        return rows.exclude(pk=theirs.pk) if issubclass(rows.model, Entry) else rows

    monkeypatch.setattr(permissions, "accessible", accessible)
    api, browser = Api(catalogue.token("root", scopes=["catalogue:manage"])), Client()
    browser.force_login(root)
    admin = reverse("admin:mcp_resources_resource_changelist")
    overview = reverse("admin:mcp_resources_usage_changelist")
    for shown in (
        *(browser.get(url).content for url in (admin, f"{admin}who-sees-what/", overview)),
        api.send("GET", "resources/").content,
        b"".join(exporting.export(user=root)),
    ):
        assert b"docs://ours" in shown
        assert b"docs://theirs" not in shown
    api("GET", f"resources/{theirs.pk}/", status=404)
    for page in ("change", "preview", "download", "history"):
        assert browser.get(f"{admin}{theirs.pk}/{page}/").status_code == 404
