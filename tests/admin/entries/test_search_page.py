"""The operator's page that runs a search, and shows the state of the index."""

import json

import pytest
from django.urls import reverse

from mcp_resources.models import Entry
from tests.support import catalogue
from tests.support.catalogue import only, publish
from tests.support.tools import caller, reindex

URL = reverse("admin:mcp_resources_resource_search")


@pytest.fixture(autouse=True)
def _entries(transactional_db):
    publish("a://open", "A <b>walrus</b>", title="<i>Open</i>")
    publish("a://board", "walrus", access=only("board"))


def ids(response):
    return sorted(each["id"] for each in response.context["found"]["results"])


def test_the_page_shows_what_the_tool_gives_its_operator(operator):
    response = operator("view_entry", "connect").get(URL, {"query": "walrus"})
    given = caller("operator").call_tool("search", query="walrus")["structuredContent"]
    assert json.loads(response.context["json"]) == given
    assert ids(response) == ["a://open"]
    assert "<i>" not in response.text


def test_only_a_superuser_searches_as_another_caller(operator, admin_client):
    catalogue.user("member", groups=["board"])
    asked = {"query": "walrus", "user": "member"}
    assert ids(admin_client.get(URL, asked)) == ["a://board", "a://open"]
    client = operator("view_entry", "connect")
    for other in (asked, asked | {"user": ""}, {"query": "walrus", "scopes": "x"}):
        assert client.get(URL, other).status_code == 403


def test_whoever_may_not_connect_finds_nothing(operator):
    response = operator("view_entry").get(URL, {"query": "walrus"})
    assert "found" not in response.context
    assert "mcp_resources.connect" in response.text
    assert operator(name="nobody").get(URL).status_code == 403


def test_an_operator_searches_sees_failures_and_turns_indexing_off(page, tmp_path, configure):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    (tmp_path / "leave.md").write_text("---\ntitle: Leave\n---\n# Parents\n\nSixteen walrus weeks.")
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.7 and no more")
    entry = publish("docs://{+path}", type="directory", config={"path": "."})
    reindex()
    page.goto(URL)
    page.get_by_label("Query").fill("sixteen walrus")
    page.keyboard.press("Enter")
    assert "Leave \u203a Parents" in page.locator("#found li").first.inner_text()
    page.get_by_text("1 could not be read").click()
    assert "docs://broken.pdf" in page.locator("#contents").inner_text()

    page.locator("#contents").get_by_role("link").click()
    for label, stored in (("No", False), ("As usual for its type", None), ("No", False)):
        page.get_by_label("Search its content").select_option(label=label)
        with page.expect_navigation():
            page.get_by_role("button", name="Save and publish").click()
        assert Entry.objects.get(pk=entry.pk).live.indexed is stored
    page.goto(f"{URL}?query=sixteen")
    assert "Nothing was found." in page.inner_text("#content")
    assert "Names alone" in page.inner_text("#contents")
