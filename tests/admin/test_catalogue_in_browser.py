"""An operator's work on the whole catalogue, in Chromium."""

import json
import tomllib
from datetime import timedelta

import pytest
from django.utils import timezone
from playwright.sync_api import expect

from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry, Usage
from tests.support import catalogue
from tests.support.admin_forms import ROOT, file, press


def run_on_all(page, action):
    page.locator("#action-toggle").check()
    page.locator("select[name=action]").select_option(label=action)
    with page.expect_navigation():
        page.locator("button[name=index]").click()


def rows(page, table):
    cells = (row.locator("th, td") for row in page.locator(f"{table} tbody tr").all())
    return [[text.strip() for text in each.all_inner_texts()] for each in cells]


def test_many_files_are_uploaded_tagged_restricted_and_retired(page, dial):
    client, member = dial(), dial(catalogue.token("member", groups=["finance"]))
    page.goto(ROOT + "resource/")
    page.get_by_role("link", name="Upload files").click()
    files = [file("Q&A 2?.txt", "café".encode("utf-16")), file("empty.md", b"")]
    page.get_by_label("Files:").set_input_files(files)
    page.locator("#id_tags").fill("old")
    press(page, "Save and publish")
    assert client.text("files://Q%26A%202%3F.txt") == "café"
    assert client.text("files://empty.md") == ""

    for action, tags in (("Add tags", "hr, policy"), ("Remove tags", "old, policy")):
        run_on_all(page, f"{action}…")
        page.locator("#id_tags").fill(tags)
        press(page, action)
    assert [x["_meta"]["catalogue"]["tags"] for x in client.resources().values()] == [["hr"]] * 2

    run_on_all(page, "Set access…")
    page.get_by_label("finance").check()
    press(page, "Set access")
    assert (len(client.resources()), len(member.resources())) == (0, 2)

    run_on_all(page, "Retire")
    assert member.resources() == {}
    run_on_all(page, "Publish")
    assert len(member.resources()) == 2


def test_a_collection_follows_its_tag_through_a_rename_and_a_merge(page, dial):
    catalogue.publish("docs://leave", tags=["hr"])
    catalogue.publish("docs://hiring", tags=["people"])
    page.goto(ROOT + "collection/add/")
    page.get_by_label("Slug").fill("staff")
    page.get_by_role("button", name="hr").click()
    page.get_by_label("Instructions").fill("For staff.\nBe brief.")
    press(page, "Save")
    client = dial(path="/mcp/staff")
    assert client.call("server/discover")["instructions"] == "For staff.\nBe brief."

    def tags():
        return {uri: x["_meta"]["catalogue"]["tags"] for uri, x in client.resources().items()}

    assert tags() == {"docs://leave": ["hr"]}
    page.goto(ROOT + "tag/")
    page.get_by_role("link", name="hr", exact=True).click()
    page.locator("#id_name").fill("personnel")
    press(page, "Save")
    assert tags() == {"docs://leave": ["personnel"]}

    run_on_all(page, "Merge…")
    page.get_by_label("people").check()
    press(page, "Merge tags")
    assert tags() == {"docs://leave": ["people"], "docs://hiring": ["people"]}
    assert rows(page, "#result_list") == [["", "people", "2", "0", "staff"]]


def test_a_token_is_shown_once_and_works_until_it_is_revoked(page, server):
    catalogue.user("ann")
    page.goto(ROOT + "token/add/")
    page.get_by_label("Owner").fill("ann")
    page.get_by_label("Scopes").fill("pay:read other")
    page.get_by_label("Expires").fill("2999-01-02T03:04")
    press(page, "Save")
    secret = page.locator("#secret").text_content()

    def status():
        headers = {"Authorization": f"Bearer {secret}"}
        return page.request.post("/api/mcp/tickets/", headers=headers).ok

    assert status()
    press(page, "All tokens", "link")
    assert rows(page, "#result_list")[0][3:6] == ["ann", "other, pay:read", "Valid"]
    assert secret not in page.content()
    run_on_all(page, "Revoke")
    assert not status()


def test_who_sees_what_agrees_with_a_client_and_gives_the_reasons(page, dial):
    catalogue.publish("a://open")
    catalogue.publish("a://ours", access=catalogue.only("hr"))
    catalogue.publish("a://theirs", access=catalogue.only("finance"))
    catalogue.publish("a://scoped", access={"scopes": ["pay:read"]})
    catalogue.publish("a://retired")
    catalogue.retire("a://retired")
    catalogue.draft("a://draft")
    client = dial(catalogue.token("ann", groups=["hr"]))
    page.goto(ROOT + "resource/who-sees-what/")
    page.get_by_label("User:").fill("ann")
    press(page, "Check")
    assert dict(rows(page, "#verdicts")) == {
        "a://open": "Seen",
        "a://ours": "Seen",
        "a://theirs": "Hidden It needs one of the groups: finance.",
        "a://scoped": "Hidden It needs a token with the scopes: pay:read.",
        "a://retired": "Hidden It is retired.",
        "a://draft": "Hidden It is a draft.",
    }
    page.get_by_label("Show").select_option("seen")
    press(page, "Check")
    assert dict(rows(page, "#verdicts")).keys() == client.resources().keys()


def test_the_overview_charts_reads_and_names_what_stands_out(page):
    busy, broken, _idle = (catalogue.publish(f"a://{x}") for x in ("busy", "broken", "idle"))
    hour = timezone.now().replace(minute=0, second=0, microsecond=0)
    Usage.objects.create(entry=busy, hour=hour, reads=80)
    Usage.objects.create(entry=busy, hour=hour - timedelta(days=3), reads=1000)
    Usage.objects.create(entry=broken, hour=hour - timedelta(hours=2), reads=20, errors=10)
    Usage.objects.filter(entry=broken).update(last_error="<Down>")
    page.goto(ROOT + "usage/")
    heights = [bar.bounding_box()["height"] for bar in page.locator(".bars i").all()]
    assert [80 * height / heights[-1] for height in heights] == pytest.approx([20, 10, 80], abs=1)
    assert rows(page, "#most-read") == [["a://busy", "80"], ["a://broken", "20"]]
    assert rows(page, "#least-read")[0] == ["a://idle", "0"]
    [[address, count, cause]] = rows(page, "#failing")
    assert (address, count, cause[:6]) == ("a://broken", "10", "<Down>")
    page.get_by_role("link", name="7 days").click()
    expect(page.locator("figcaption")).to_contain_text("Reads: 1,100")


def test_a_file_is_tried_imported_and_exported(page):
    entry = {"uri": "a://b", "name": "b", "type": "text", "config": {"text": "é"}}
    outcome = page.locator("#outcome")

    def choose(*entries):
        data = json.dumps({"resources": entries}, ensure_ascii=False).encode("utf-16")
        page.get_by_label("Catalogue file").set_input_files(file("catalogue.json", data))

    page.goto(ROOT + "resource/import/")
    choose(entry, entry | {"uri": "a://c", "type": "<absent>"})
    page.get_by_role("button", name="Import").click()
    expect(outcome).to_contain_text('resources.1.type: a://c: There is no type "<absent>"')
    choose(entry)
    page.get_by_label("Publish the entries").check()
    page.get_by_role("button", name="Dry run").click()
    expect(outcome).to_contain_text("a://b")
    assert not Entry.objects.exists()

    with page.expect_response("**/import/"):
        page.get_by_role("button", name="Import").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download as JSON").click()
    [exported] = json.loads(download.value.path().read_bytes())["resources"]
    assert (exported["status"], exported["config"]["text"]) == ("published", "é")


def test_a_user_who_is_not_staff_gets_a_configuration_for_each_host(browse, server):
    collections.save({"slug": "open"}, user=SYSTEM)
    catalogue.user("boss", groups=["board"])
    collections.save({"slug": "closed", "access": catalogue.only("board")}, user=SYSTEM)
    page = browse(catalogue.user("ann", permissions=["connect"]))
    page.goto("/mcp-connect/")
    assert "closed" not in page.locator("#content").inner_text()
    page.get_by_role("link", name="open").click()
    endpoint = f"{server.url}/mcp/open"
    expect(page.locator("#endpoint")).to_have_text(endpoint)

    def host(name):
        return page.get_by_role("region", name=name, exact=True)

    def config(name, parse=json.loads):
        [servers] = parse(host(name).locator("pre").text_content()).values()
        return servers["open"]

    headers = {"Authorization": "Bearer <token>"}
    assert config("Claude Code") == {"type": "http", "url": endpoint, "headers": headers}
    assert config("Gemini CLI") == {"httpUrl": endpoint, "headers": headers}
    assert config("Codex", tomllib.loads)["url"] == endpoint
    stdio = ["/path/to/manage.py", "mcp_stdio", "--user=ann", "--collection=open"]
    assert config("Claude Desktop")["args"] == stdio
    expect(host("ChatGPT")).to_contain_text("Cannot reach this address")
