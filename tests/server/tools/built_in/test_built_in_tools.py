"""``list_resources``, ``search`` and ``fetch``."""

import base64
import json

import pytest

from mcp_resources import Child, Content, Contents, ResourceHandler
from mcp_resources.extraction import extractor
from mcp_resources.testing import McpError
from tests.support.catalogue import only, publish, retire
from tests.support.sources import docx, pdf, png
from tests.support.tools import caller, publish_many, search, upload


def size(result):
    return len(json.dumps(result, ensure_ascii=False, separators=(",", ":")))


def call(client, name, **arguments):
    return client.call("tools/call", name=name, arguments=arguments)


def slices(client, uri):
    offset = 0
    while offset is not None:
        yield (result := call(client, "fetch", id=uri, offset=offset))
        offset = result["structuredContent"]["metadata"].get("nextOffset")


def pages(client, **arguments):
    while arguments.get("cursor", "") is not None:
        yield (result := client.call_tool("list_resources", **arguments))
        arguments["cursor"] = result["structuredContent"].get("nextCursor")


@pytest.fixture
def shelf(types):
    """A template over the files in a dict."""
    files = {}

    @types("shelf")
    class Shelf(ResourceHandler):
        def read(self, ctx):
            return files.get(ctx.params["path"])

        def list(self, ctx):
            return [Child(ctx.expand(path=name), name) for name in files]

    publish("files://{+path}", type="shelf", tags=["files"])
    return files


def test_a_host_with_tools_alone_searches_and_reads(dial, revision):
    publish("docs://guide", "How to claim expenses", title="Guide")
    client = dial(transport="http", revision=revision)
    (hit,) = json.loads(call(client, "search", query="expense")["content"][0]["text"])["results"]
    document = json.loads(call(client, "fetch", id=hit["id"])["content"][0]["text"])
    place = {"section": "", "offset": 0, "length": len(document["text"])}
    assert hit == {key: document[key] for key in ("id", "title", "url", "text")} | place
    assert (hit["title"], hit["text"]) == ("Guide", "How to claim expenses")


def test_the_tools_are_read_only_and_need_one_argument_at_most():
    tools = caller().tools()
    required = {"list_resources": [], "search": ["query"], "fetch": ["id"]}
    for name, arguments in required.items():
        assert tools[name]["annotations"]["readOnlyHint"] is True
        assert tools[name]["inputSchema"].get("required", []) == arguments
        assert ("outputSchema" in tools[name]) == (name != "fetch")


def test_a_setting_turns_them_off(configure):
    configure(BUILT_IN_TOOLS=False)
    assert not {"list_resources", "search", "fetch"} & caller().tools().keys()
    with pytest.raises(McpError, match="Unknown tool"):
        search("anything")


def test_the_list_has_templates_resources_and_children_in_pages(configure, shelf):
    configure(MAX_TOOL_CHARACTERS=2500)
    shelf.update({f"{n}.md": f"file {n}" for n in range(12)})
    publish_many((f"a://{n}", "text", {"description": "long " * 200}) for n in range(4))
    publish("shop://items/{id}{?page}")
    publish("files://3.md", access=only("board"))
    client = caller()
    results = list(pages(client))
    assert len(results) > 3
    assert max(map(size, results)) <= 2500
    listed = [each["uri"] for r in results for each in r["structuredContent"]["resources"]]
    assert listed == list(client.resources())
    assert len(listed) == 15
    assert {block["type"] for r in results for block in r["content"]} == {"text"}
    assert results[0]["structuredContent"]["templates"][1]["variables"] == [
        {"name": "id", "required": True},
        {"name": "page", "required": False},
    ]
    assert client.call_tool("fetch", id=listed[-1])["structuredContent"]["text"] == "file 9"


def test_templates_are_paged_too(configure):
    configure(MAX_TOOL_CHARACTERS=1000)
    publish_many((f"a://{n}/{{x}}", "text", {}) for n in range(6))
    listed = [page["structuredContent"]["templates"] for page in pages(caller())]
    assert len(listed) > 1
    assert [each["uriTemplate"] for page in listed for each in page] == list(caller().templates())


def test_the_list_is_narrowed_by_tag(shelf):
    shelf["a.md"] = "text"
    publish("a://other", tags=["other"])
    page = caller().call_tool("list_resources", tag="files")["structuredContent"]
    assert [each["uriTemplate"] for each in page["templates"]] == ["files://{+path}"]
    assert [each["uri"] for each in page["resources"]] == ["files://a.md"]


def test_a_bad_cursor_or_offset_is_an_error_that_a_model_can_read():
    publish("a://doc", "hello")
    for name, arguments, cause in [
        ("list_resources", {"cursor": "nonsense"}, "cursor did not come from this list"),
        ("fetch", {"id": "a://doc", "offset": 6}, "past the end of the text, at 5"),
        ("fetch", {"id": "a://doc", "offset": -1}, "offset"),
    ]:
        result = caller().call_tool(name, **arguments)
        assert result["isError"]
        assert cause in result["content"][0]["text"]


def test_search_results_are_cut_to_the_limit(configure):
    configure(MAX_TOOL_CHARACTERS=3000)
    publish_many((f"a://{n}", "apple " * 100, {}) for n in range(8))
    result = caller().call_tool("search", query="apple")
    ids = [each["id"] for each in result["structuredContent"]["results"]]
    assert 1 < len(ids) < 8
    assert size(result) <= 3000
    assert [block["type"] for block in result["content"]] == ["text"]


def test_what_is_hidden_retired_or_absent_gets_the_same_answer():
    publish("a://hidden", access=only("board"))
    publish("a://hidden/{x}", access=only("board"))
    publish("a://retired")
    retire("a://retired")
    for uri in ("a://hidden", "a://hidden/{x}", "a://retired", "a://absent", "", "\0"):
        result = caller().call_tool("fetch", id=uri)
        assert (result["isError"], result["content"][0]["text"]) == (True, "Not found.")


def test_a_long_text_comes_in_slices_within_the_limit(dial):
    text = 'A "quoted" line\\ 日本語 😀\x01\n' * 4000
    publish("a://long", text)
    results = list(slices(dial(), "a://long"))
    assert "".join(result["structuredContent"]["text"] for result in results) == text
    assert all(39_000 < size(result) <= 40_000 for result in results[:-1])


def test_a_pdf_of_any_type_is_extracted_once_until_it_changes(dial, configure, shelf, monkeypatch):
    configure(MAX_TOOL_CHARACTERS=1500)
    calls, extract = [], extractor.extract_text
    monkeypatch.setattr(
        extractor, "extract_text", lambda *a, **k: calls.append(1) or extract(*a, **k)
    )
    shelf["report"] = pdf(*([f"This is page {n} of the report"] for n in range(40)))
    client = dial()
    texts = [result["structuredContent"]["text"] for result in slices(client, "files://report")]
    assert len(texts) > 2
    assert "page 39 of" in "".join(texts)
    assert len(calls) == 1
    shelf["report"] = pdf(["Rewritten"])
    assert "Rewritten" in call(client, "fetch", id="files://report")["structuredContent"]["text"]


def test_an_office_file_is_text_an_image_an_image_and_nothing_a_blob(shelf):
    upload("a://minutes.docx", docx("The motion carried."))
    shelf.update(
        {
            "logo.png": png(),
            "data.bin": b"\0\1\2",
            "empty.txt": "",
            "both": Contents([Content("one", uri="files://1"), Content("two", uri="files://2")]),
        }
    )
    client = caller()
    for uri, text, kinds in [
        ("a://minutes.docx", "The motion carried.", []),
        ("files://logo.png", "image/png", ["image"]),
        ("files://data.bin", "of 3 bytes. It has no text.", []),
        ("files://empty.txt", "", []),
        ("files://both", "# files://1\n\none\n\n# files://2\n\ntwo", []),
    ]:
        result = client.call_tool("fetch", id=uri)
        assert text in json.loads(result["content"][0]["text"])["text"]
        assert [block["type"] for block in result["content"]] == ["text", *kinds]
        assert ("structuredContent" in result) == (not kinds)
    image = client.call_tool("fetch", id="files://logo.png")["content"][1]
    assert base64.b64decode(image["data"]) == png()


def test_a_broken_pdf_is_an_error_with_its_cause(shelf):
    shelf["report.pdf"] = b"%PDF-1.7 and no more"
    result = caller().call_tool("fetch", id="files://report.pdf")
    assert result["isError"]
    assert "broken" in result["content"][0]["text"]


def test_a_template_that_search_found_explains_itself():
    publish("offices://{city}", "Office in {{ city }}", title="Offices")
    (hit,) = search("office")
    text = caller().call_tool("fetch", id=hit["id"])["structuredContent"]["text"]
    assert "fill in its variables, percent-encoded: city" in text
    document = caller().call_tool("fetch", id="offices://Oslo")["structuredContent"]
    assert (document["title"], document["text"]) == ("Offices: Oslo", "Office in Oslo")


def test_a_url_has_the_scheme_and_host_that_the_client_used(settings):
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    publish("a://x?q=1&r=%2F", "apple")
    client = caller(headers={"host": "example.org", "x-forwarded-proto": "https"})
    (hit,) = search("apple", client)
    assert hit["url"] == "https://example.org/mcp-document/?id=a://x%3Fq%3D1%26r%3D%252F"
    assert search("apple", caller(headers={"host": ""}))[0]["url"] == hit["id"]
