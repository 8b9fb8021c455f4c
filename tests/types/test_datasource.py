import base64
import queue
from io import BytesIO

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from PIL import Image

from mcp_resources.actions import datasources, documents
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Part
from mcp_resources.types.datasource.visibility import DOCUMENT_TEMPLATE, FIGURE_TEMPLATE, figure_uri
from tests.support import catalogue, sources
from tests.support.clients import RpcFailure
from tests.support.sources import document_uri, png

CACHED = {"serverTtlMs": 600_000}


@pytest.fixture(autouse=True)
def _read_here(monkeypatch):
    sources.read_here(monkeypatch)


def refusal(client, uri):
    with pytest.raises(RpcFailure) as caught:
        client.read(uri)
    return caught.value.code, caught.value.message.replace(uri, ""), set(caught.value.data)


def test_a_figure_is_served_only_to_those_who_may_see_its_source(dial):
    shown = sources.source("shown", {"red box.png": png("red"), "notes.md": "Hello"})
    hidden = sources.source("hidden", {"pay.png": png("blue")}, access=catalogue.only("hr"))
    retired = sources.source("retired", {"old.png": png("green")})
    datasources.retire([retired], user=SYSTEM)
    ids = {part.text: part.pk for part in Part.objects.all()}
    client = dial()

    content = client.read(figure_uri(shown.pk, ids["red box"]))
    assert (base64.b64decode(content["blob"]), content["mimeType"]) == (png("red"), "image/png")
    assert content["_meta"]["figure"]["caption"] == "red box"

    unknown = refusal(client, figure_uri(shown.pk, 10**9))
    for source, figure in [
        (shown.pk, ids["pay"]),  # of another source
        (shown.pk, ids["Hello"]),  # a passage
        (hidden.pk, ids["pay"]),
        (retired.pk, ids["old"]),
        (10**9, ids["red box"]),
        (shown.pk, f"0{ids['red box']}"),
        (shown.pk, "9" * 40),
        ("shown", "x"),
    ]:
        assert refusal(client, figure_uri(source, figure)) == unknown
    member = dial(catalogue.token("clerk", groups=["hr"]))
    assert member.finds(figure_uri(hidden.pk, ids["pay"]))
    assert refusal(member, figure_uri(shown.pk, ids["pay"])) == unknown


def test_lists_show_the_templates_and_documents_and_never_a_figure(dial):
    shown = sources.source("shown", {"box.png": png(), "Q&A 2?.md": "Hello"})
    sources.source("hidden", {"pay.md": "Secret"}, access=catalogue.only("hr"))
    sources.source("draft", {"plan.md": "Soon"}, publish=False)
    client = dial()
    assert set(client.templates()) == {DOCUMENT_TEMPLATE, FIGURE_TEMPLATE}
    texts = {each["name"]: client.text(uri) for uri, each in client.resources().items()}
    assert texts == {"Q&A 2?.md": "Hello", "box.png": f"box: {sources.figure_uris(shown)['box']}"}
    assert client.complete(DOCUMENT_TEMPLATE, "dataSourceId") == [str(shown.pk)]
    assert client.complete(DOCUMENT_TEMPLATE, "path", "p") == []
    assert client.complete(DOCUMENT_TEMPLATE, "path", "q") == ["Q&A 2?.md"]
    assert client.complete(FIGURE_TEMPLATE, "figureId", dataSourceId=str(shown.pk)) == []


def test_an_entry_can_serve_one_source_and_reads_its_whole_text(dial):
    text = "".join(f"Line {number} of a long document.\n" for number in range(999)) + "x" * 5000
    sources.source("manuals", {"long.txt": text})
    sources.source("other", {"other.txt": "Other"})
    catalogue.publish("kb://{+path}", type="datasource", config={"source": "manuals"})
    client = dial()
    assert client.text("kb://long.txt") == text
    assert not client.finds("kb://other.txt")


@pytest.mark.parametrize(
    ("address", "type", "config", "cause"),
    [
        ("kb://{+path}", "datasource", {"source": "nope"}, 'no data source "nope"'),
        ("kb://{+path}", "datasource", {}, "choose a data source"),
        ("kb://{id}", "datasource-figure", {}, "use that one"),
    ],
)
def test_an_entry_that_could_serve_nothing_is_not_published(db, address, type, config, cause):
    with pytest.raises(ValidationError, match=cause):
        catalogue.publish(address, type=type, config=config)


@pytest.mark.parametrize(
    "withdraw",
    [
        lambda source: datasources.retire([source], user=SYSTEM),
        lambda source: sources.source("kb", access=catalogue.only("board")),
        lambda source: Group.objects.all().delete(),
        lambda source: documents.remove(source.documents.all(), user=SYSTEM),
    ],
    ids=["retired", "restricted", "group deleted", "removed"],
)
def test_what_is_withdrawn_leaves_caches_and_listings(dial, withdraw):
    catalogue.publish(DOCUMENT_TEMPLATE, type="datasource", cache=CACHED)
    catalogue.publish(FIGURE_TEMPLATE, type="datasource-figure", cache=CACHED)
    source = sources.source("kb", {"box.png": png()}, access=catalogue.only("hr"))
    uris = [document_uri(source.pk, "box.png"), sources.figure_uris(source)["box"]]
    client = dial(catalogue.token(groups=["hr"]))
    assert all(map(client.finds, uris))
    assert list(client.resources()) == uris[:1]
    withdraw(source)
    assert not any(map(client.finds, uris))
    assert client.resources() == {}


def test_a_subscriber_hears_of_its_document_and_of_no_other_source(dial):
    catalogue.publish(DOCUMENT_TEMPLATE, type="datasource", cache=CACHED)
    source = sources.source("kb", {"a.md": "One"})
    uri, client = document_uri(source.pk, "a.md"), dial()
    assert client.text(uri) == "One"
    client.subscribe(uri)
    sources.source("hidden", {"pay.md": "Secret"}, access=catalogue.only("hr"))
    with pytest.raises(queue.Empty):
        client.notification("resources/updated", 0.2)
    sources.source("kb", {"a.md": "Two"})
    assert client.notification("resources/updated")["uri"] == uri
    assert client.text(uri) == "Two"


def test_a_client_with_only_tools_gets_a_picture_from_its_captions_words(dial):
    page = [png("red"), "Figure 1: Boiler room", png("blue"), "Figure 2: Cooling tower"]
    source, client = sources.source("kb", {"plant.pdf": sources.pdf(page)}), dial()
    found = client.call("tools/call", name="search", arguments={"query": "cooling tower"})
    uri = found["structuredContent"]["results"][0]["id"]
    assert uri == sources.figure_uris(source)["Figure 2: Cooling tower"]
    blocks = client.call("tools/call", name="fetch", arguments={"id": uri})["content"]
    (data,) = (block["data"] for block in blocks if block["type"] == "image")
    assert Image.open(BytesIO(base64.b64decode(data))).getpixel((0, 0)) == (0, 0, 255)
