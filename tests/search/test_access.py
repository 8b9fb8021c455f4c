"""A caller finds exactly what it may read."""

import base64
from itertools import product

from mcp_resources.actions import collections, datasources
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.testing import Client
from tests.support.catalogue import only, publish, retire
from tests.support.sources import figure_uris, pdf, png, source
from tests.support.tools import caller, found, publish_many


def test_search_agrees_with_the_list_for_every_kind_of_caller(configure):
    configure(ALLOW_ANONYMOUS=True)
    rules = [{"visibility": "public"}, {"visibility": "authenticated"}, only("a"), only("a", "b")]
    kinds = enumerate(product(rules, ([], ["x", "y"]), ([], ["red"])))
    publish_many(
        (f"a://{n}", "apple", {"access": rule | {"scopes": scopes}, "tags": tags})
        for n, (rule, scopes, tags) in kinds
    )
    collections.save({"slug": "red", "tags": ["red"], "access": rules[0]}, user=SYSTEM)
    collections.save({"slug": "empty", "access": rules[0]}, user=SYSTEM)
    sizes = set()
    for collection in (None, "red", "empty"):
        for client in (
            Client(collection=collection),
            caller("nobody", scopes=["x"], collection=collection),
            caller("in-b", groups=["b"], collection=collection),
            caller("in-a", groups=["a"], scopes=["x", "y", "z"], collection=collection),
        ):
            results = client.call_tool("search", query="apple", limit=50)["structuredContent"]
            assert sorted(each["id"] for each in results["results"]) == sorted(client.resources())
            sizes.add(len(client.resources()))
    assert {0, 2, 16} < sizes


def test_hidden_entries_take_no_place_in_the_results():
    publish("a://1", "apple and pear")
    publish("a://2", "apple and plum")
    asked = ("apple", "apple cherry", "pear plum")
    before = [sorted(found(query)) for query in asked]
    hidden = {"title": "Apple cherry pear", "access": only("board")}
    publish_many((f"a://hidden/{n}", "apple", hidden) for n in range(16))
    assert all(before)
    assert [sorted(found(query)) for query in asked] == before


def test_a_caption_finds_its_figure_and_a_passage_its_document():
    pages = ["Bees pollinate."], [png("red"), "Figure 1: Honey yield by hive"]
    bees = source("bees", {"report.pdf": pdf(*pages)})
    (figure,) = figure_uris(bees).values()
    document = f"knowledge://datasource/{bees.pk}/document/report.pdf"
    assert found("honey yield") == [figure, document]
    assert found("pollination") == found("report") == [document]
    assert figure in found("honey report")

    text, image = caller().call_tool("fetch", id=figure)["content"]
    assert "Honey yield by hive\\n\\nFrom report.pdf, page 2." in text["text"]
    assert (image["type"], base64.b64decode(image["data"])) == ("image", caller().read(figure))

    retire("knowledge://datasource/{dataSourceId}/figure/{figureId}")
    assert found("honey yield") == [document]


def test_a_hidden_draft_or_retired_source_is_not_searched():
    source("draft", {"a.md": "honey"}, publish=False)
    hidden = source("hidden", {"a.md": "honey"}, access=only("board"))
    member = caller("member", groups=["board"])
    assert found("honey") == []
    assert found("honey", member) == [f"knowledge://datasource/{hidden.pk}/document/a.md"]
    datasources.retire([hidden], user=SYSTEM)
    assert found("honey", member) == []


def test_a_changed_document_is_found_by_its_new_text_alone():
    source("bees", {"a.md": "honey"})
    source("bees", {"a.md": "wax"})
    assert (len(found("honey")), len(found("wax"))) == (0, 1)


def test_documents_that_other_entries_win_crowd_out_nothing():
    files = {f"private/{n}.md": "honey" for n in range(25)} | {"z.md": "honey"}
    root = f"knowledge://datasource/{source('bees', files).pk}/document/"
    publish(root + "private/{+path}", access=only("board"))
    publish(root + "{+path}", "", access=only("board"))
    assert found("honey") == []
    publish("bees://{+path}", type="datasource", config={"source": "bees"})
    publish("bees://private/{+path}", access=only("board"))
    assert found("honey") == ["bees://z.md"]


def test_a_collection_has_the_sources_whose_templates_it_has():
    source("bees", {"a b.md": "honey"})
    source("wasps", {"a.md": "honey"})
    publish("bees://{+path}", type="datasource", config={"source": "bees"}, tags=["bees"])
    collections.save({"slug": "bees", "tags": ["bees"]}, user=SYSTEM)
    assert found("honey", caller(collection="bees")) == ["bees://a%20b.md"]
