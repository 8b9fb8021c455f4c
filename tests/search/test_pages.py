"""A web page is fetched and found as a person sees it, and read as it was saved."""

import pytest

from mcp_resources.catalogue import text_rendering
from tests.support.catalogue import publish
from tests.support.tools import caller, fetch_section, found, reindex, search, upload

PAGE = (
    '<meta charset="koi8-r"><style>.draft {display: none}</style>'
    '<p class="draft">otter</p><h1>Цены</h1><p>A walrus costs 10<sup>6</sup> &lt;net&gt;.</p>'
)
SHOWN = "# Цены\n\nA walrus costs 10⁶ <net>.\n"


def fetched(uri):
    return caller().call_tool("fetch", id=uri)["structuredContent"]["text"]


@pytest.mark.parametrize("kind", ["upload", "text", "directory"])
def test_a_page_is_fetched_and_found_without_what_it_hides(kind, configure, tmp_path):
    uri, data = "a://fees.html", PAGE.encode("koi8-r")
    if kind == "upload":
        upload(uri, data)
    elif kind == "text":
        publish(uri, PAGE)
    else:
        configure(DIRECTORY_ROOTS=[str(tmp_path)])
        (tmp_path / "fees.html").write_bytes(data)
        publish("a://{+path}", type=kind, config={"path": str(tmp_path)})
        reindex()
    assert fetched(uri) == SHOWN
    assert (found("net"), found("otter")) == ([uri], [])
    assert fetch_section(search("walrus")[0])["text"].strip() == SHOWN.strip()
    assert caller().read(uri) == PAGE


def test_a_skills_template_is_fetched_as_its_source():
    publish("skill://report/page.html", PAGE)
    assert fetched("skill://report/page.html") == PAGE


def test_a_site_that_has_no_converter_serves_a_page_as_its_source(monkeypatch):
    monkeypatch.setattr(text_rendering, "find_spec", lambda name: None)
    publish("a://fees.html", PAGE)
    assert (fetched("a://fees.html"), found("walrus"), found("draft")) == (
        PAGE,
        ["a://fees.html"],
        [],
    )
