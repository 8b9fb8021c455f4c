"""Reads that go wrong show in the overview, unless the fault is the caller's."""

import pytest
from bs4 import BeautifulSoup
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from mcp_resources import ResourceHandler
from mcp_resources.admin import usage_overview
from mcp_resources.models import Usage, Version
from tests.support import catalogue, tools
from tests.support.web import Reply, web_server

NONE = [["No published entry failed in this time."]]


@pytest.fixture
def failing(server, admin_client):
    def failing():
        server.reset()  # Saves the counts.
        page = BeautifulSoup(admin_client.get("/admin/mcp_resources/usage/").text, "lxml")
        rows = page.select("#failing tbody tr")
        return [[cell.get_text().strip() for cell in row.select("th, td")] for row in rows]

    return failing


@pytest.fixture(params=["resources/read", "fetch"])
def gets(request, dial):
    def gets(uri):
        if request.param == "resources/read":
            return dial().finds(uri)
        return not dial().call("tools/call", name="fetch", arguments={"id": uri}).get("isError")

    return gets


def test_a_resource_whose_file_is_gone_is_failing(tmp_path, configure, gets, failing):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    (file := tmp_path / "guide.md").write_text("Guide")
    catalogue.publish("a://guide", type="directory", config={"path": str(file)})
    assert gets("a://guide")
    file.unlink()
    assert not gets("a://guide")
    [[address, count, cause]] = failing()
    assert (address, count, cause[:16]) == ("a://guide", "1", "No file is there")
    assert Usage.objects.get().reads == 2


def test_a_template_whose_whole_folder_is_gone_is_failing(tmp_path, configure, gets, failing):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    (folder := tmp_path / "docs").mkdir()
    catalogue.publish("a://{+path}", type="directory", config={"path": str(folder)})
    folder.rmdir()
    assert not gets("a://guide.md")
    [[address, _count, cause]] = failing()
    assert (address, cause[:25]) == ("a://{+path}", "The folder does not exist")


def test_a_resource_whose_url_gives_404_is_failing(configure, gets, failing):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with web_server({"/": Reply(b"Here")}) as web:
        catalogue.publish("a://page", type="http", config={"url": f"{web.url}/"})
        web.routes.clear()
        assert not gets("a://page")
    [[address, _count, cause]] = failing()
    assert address == "a://page"
    assert "404" in cause


def test_a_missing_child_and_a_refused_caller_are_no_errors(
    tmp_path, configure, types, gets, failing
):
    @types("guarded")
    class AccessControlMixin(ResourceHandler):
        def read(self, ctx):
            if ctx.principal.username == "reader":
                raise PermissionDenied
            return "Yours"

    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    catalogue.publish("files://{+path}", type="directory", config={"path": str(tmp_path)})
    catalogue.publish("a://guarded", type="guarded")
    catalogue.publish("a://hidden", access=catalogue.only("board"))
    assert not any(map(gets, ["files://typo.md", "a://guarded", "a://hidden", "a://typo"]))
    assert failing() == NONE


def test_a_file_that_fetch_cannot_turn_into_text_is_failing(dial, failing):
    tools.upload("a://broken.pdf", b"%PDF-1.7 and no more \xff\x00", mimeType="application/pdf")
    assert dial().call("tools/call", name="fetch", arguments={"id": "a://broken.pdf"})["isError"]
    assert [row[:2] for row in failing()] == [["a://broken.pdf", "1"]]
    assert Usage.objects.get().reads == 1


def test_a_list_of_failures_that_is_cut_says_so(failing, monkeypatch):
    monkeypatch.setattr(usage_overview, "MAX_FAILING", 1)
    for name in "abc":
        entry = catalogue.publish(f"a://{name}")
        Usage.objects.create(entry=entry, hour=timezone.now(), reads=1, errors=1)
    assert failing()[1:] == [["And 2 more."]]


def test_a_live_type_that_is_gone_is_failing_whatever_the_draft_holds(failing):
    catalogue.publish("a://old")
    Version.objects.update(type="removed")
    assert failing() == [["a://old", "", "Its type or function is gone."]]
