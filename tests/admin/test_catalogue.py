"""Tokens, collections, uploads, reasons and the Connect page: what a browser adds nothing to."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from mcp_resources import ResourceHandler
from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.admin.connect.hosts import looks_public
from mcp_resources.models import Collection, Entry, Tag, Token
from tests.support import catalogue
from tests.support.admin_forms import ROOT, act, errors, inputs, send


def test_an_operator_issues_sees_and_revokes_only_their_own_tokens(operator):
    catalogue.token("boss")
    client = operator("add_token")
    issued = send(client, ROOT + "token/add/", owner="boss")
    assert "no-store" in issued["Cache-Control"]
    [own] = client.get(ROOT + "token/").context["cl"].result_list
    assert own.user.username == "operator"
    assert issued.context["secret"] not in client.get(f"{ROOT}token/{own.pk}/change/").text
    act(client, "token", "revoke", Token.objects.all())
    assert [x.user.username for x in Token.objects.all() if x.is_valid] == ["boss"]


def test_a_token_needs_an_owner_and_an_expiry_in_the_future(admin_client):
    assert set(errors(send(admin_client, ROOT + "token/add/", owner="nobody"))) == {"owner"}
    past = send(admin_client, ROOT + "token/add/", expires_at="2001-01-01T00:00")
    assert set(errors(past)) == {"expires_at"}


def test_the_second_editor_of_a_collection_does_not_undo_its_restriction(admin_client):
    collection = collections.save({"slug": "a", "instructions": "\nx\r\n"}, user=SYSTEM)
    page = f"{ROOT}collection/{collection.pk}/change/"
    stale = inputs(admin_client.get(page))
    send(admin_client, page, visibility="groups")
    told = admin_client.post(page, stale | {"title": "Mine"})
    assert "Someone else" in errors(told)["__all__"][0]
    admin_client.post(page, inputs(told))
    saved = Collection.objects.values_list("title", "visibility", "instructions").get()
    assert saved == ("Mine", "groups", "\nx\r\n")


def test_deleting_a_tag_shows_in_the_history_of_its_entries(admin_client):
    entry = catalogue.publish("a://b", tags=["hr", "old"])
    admin_client.post(f"{ROOT}tag/{Tag.objects.get(name='old').pk}/delete/", {"post": "yes"})
    event = entry.events.latest("pk")
    assert (event.username, event.detail) == ("admin", "hr")


def test_setting_access_in_bulk_has_no_default(admin_client):
    entry = catalogue.publish("a://b", access=catalogue.only("hr"))
    assert "visibility" not in inputs(act(admin_client, "resource", "restrict", [entry]))


def test_an_upload_replaces_content_only_when_asked_and_keeps_the_access(admin_client):
    old = catalogue.publish("files://a.txt", title="Kept", version="1", access=catalogue.only("hr"))

    def upload(*names, **more):
        files = [SimpleUploadedFile(name, b"new") for name in names]
        return send(admin_client, ROOT + "resource/upload/", uploads=files, _publish="1", **more)

    assert "files://a.txt" in errors(upload("b.txt", "a.txt"))["uploads"][0]
    assert "Two files" in errors(upload("b.txt", "b.txt"))["uploads"][0]
    assert Entry.objects.count() == 1
    upload("a.txt", replace="on", visibility="public")
    entry = Entry.objects.get()
    assert (entry.live.type, entry.live.title, entry.access) == ("upload", "Kept", old.access)


def test_who_sees_what_runs_no_handler_and_knows_accounts_and_collections(admin_client, types):
    calls = []

    @types("watched")
    class Watched(ResourceHandler):
        def read(self, ctx):
            calls.append(ctx)

        list = exists = read

    catalogue.publish("a://{x}", type="watched", access={"visibility": "public"})
    catalogue.user("left", is_active=False)
    collections.save({"slug": "other", "tags": ["x"]}, user=SYSTEM)
    collections.save({"slug": "closed", "access": {"scopes": ["s"]}}, user=SYSTEM)

    def reason(**query):
        [(_, why)] = admin_client.get(ROOT + "resource/who-sees-what/", query).context["rows"]
        return why

    assert reason(user="admin") is None
    assert reason(user="") == "The site allows no anonymous callers."
    assert reason(user="left") == "The account is not active."
    assert reason(user="admin", collection="other") == "It has none of the collection's tags."
    assert "The collection is closed." in reason(user="admin", collection="closed")
    assert calls == []


def test_the_connect_page_is_for_those_who_may_connect(client, db):
    assert client.get("/mcp-connect/").status_code == 302
    client.force_login(catalogue.user("shopper"))
    assert client.get("/mcp-connect/").status_code == 403
    catalogue.token("shopper")
    assert client.get("/mcp-connect/").context["url"] == "http://testserver/mcp"


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("https://mcp.example.com/mcp", True),
        ("http://mcp.example.com/mcp", False),
        ("https://localhost:8000/mcp", False),
        ("https://wiki.internal/mcp", False),
        ("https://10.0.0.5/mcp", False),
        ("https://[::1]/mcp", False),
    ],
)
def test_only_a_public_https_address_suits_a_host_in_the_cloud(url, public):
    assert looks_public(url) is public
