"""A site's own types and functions, and other servers' resources, join the index."""

import asyncio
import json
import random

import orjson
import pytest
from django.core.exceptions import ValidationError

from mcp_resources import (
    Child,
    ReadError,
    ResourceHandler,
    Searchable,
    notify_updated,
    resource,
)
from mcp_resources.actions import connections
from mcp_resources.actions.entries import function_sync
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.search import queries, texts
from mcp_resources.search.queue import enqueue_waiting
from tests.support.catalogue import publish
from tests.support.tools import caller, found, reindex, search
from tests.support.upstreams import upstream_server


@pytest.fixture
def wiki(types):
    @types("wiki")
    class Wiki(ResourceHandler):
        shared = True
        pages = {"a": "walrus", "b": "otter"}
        reads = []
        fault = None

        async def read(self, ctx):
            self.reads.append(ctx.params["page"])
            if self.fault:
                await self.fault()
            return self.pages.get(ctx.params["page"])

        def list(self, ctx):
            return [
                Child(ctx.expand(page=name), name, stamp=self.pages[name]) for name in self.pages
            ]

    return Wiki


def test_a_type_is_copied_only_if_its_entry_asks(wiki):
    publish("wiki://{page}", type="wiki")
    reindex()
    assert (found("walrus"), wiki.reads) == ([], [])
    publish("wiki://{page}", type="wiki", indexed=True)
    reindex()
    assert found("walrus") == ["wiki://a"]


def test_a_notification_has_one_child_read_again(wiki):
    publish("wiki://{page}", type="wiki", indexed=True)
    reindex()
    wiki.pages |= {"b": "seal", "c": "seal"}
    wiki.reads.clear()
    notify_updated("wiki://b", "wiki://unlisted", "other://b")
    enqueue_waiting()
    reindex()
    assert wiki.reads == ["b", "c"]
    assert sorted(found("seal")) == ["wiki://b", "wiki://c"]


async def _down():
    raise ReadError("The wiki is down.")


async def _slow():
    await asyncio.sleep(30)


@pytest.mark.parametrize(("fault", "shared"), [(_down, True), (_slow, True), (_slow, False)])
def test_a_back_end_that_cannot_confirm_its_hits_is_named(wiki, monkeypatch, fault, shared):
    wiki.shared = shared
    monkeypatch.setattr(queries, "CHECK_SECONDS", 0.3)
    publish("wiki://{page}", type="wiki", indexed=True)
    publish("a://memo", "A walrus, among many other words")
    reindex()
    wiki.fault = staticmethod(fault)
    result = caller().call_tool("search", query="walrus")["structuredContent"]
    assert [each["id"] for each in result["results"]] == ["a://memo"]
    assert "wiki://{page}" in result["incomplete"]


def test_a_type_can_give_texts_and_pages_in_bulk_and_exists_still_applies(types):
    @types("faq")
    class Faq(ResourceHandler):
        shared = indexed = True

        def read(self, ctx):
            return "walrus"

        def exists(self, ctx):
            return ctx.params["n"] == "1"

        def index(self, ctx, only):
            for n in "12":
                url = f"https://example.com/{n}"
                yield Searchable(ctx.expand(n=n), n, title="Seals", text="walrus", url=url)

    publish("faq://{n}", type="faq")
    reindex()
    assert [(r["id"], r["title"], r["url"]) for r in search("walrus")] == [
        ("faq://1", "Seals", "https://example.com/1")
    ]


def test_exists_applies_to_a_child_that_is_known_by_its_name_alone(wiki):
    wiki.exists = lambda self, ctx: ctx.params["page"] == "a"
    publish("wiki://{page}", type="wiki")
    assert (found("a"), found("b")) == (["wiki://a"], [])


def test_the_tool_describes_how_this_site_matches(configure):
    configure(SEARCH_LANGUAGES=["de", "fr"])
    description = caller().tools()["search"]["description"]
    assert "not by meaning" in description
    assert description.endswith("languages: de, fr.")


def test_a_function_that_answers_each_caller_shows_none_anothers_text(declarations):
    def names(ctx):
        return [Child("notes://a", "a", title="Narwhal" if ctx.indexing else "Mine")]

    @resource("notes://{name}", list=names, indexed=True)
    def note(name: str, ctx):
        return "walrus secret" if ctx.indexing or ctx.user.username == "boss" else "walrus"

    function_sync.sync()
    reindex()
    assert found("secret", caller("boss")) == ["notes://a"]
    assert found("secret") == found("narwhal") == []
    assert [(r["title"], r["text"]) for r in search("walrus")] == [("Mine", "walrus")]


def test_a_template_that_lists_nothing_cannot_be_indexed(types):
    @types("echo")
    class Echo(ResourceHandler):
        def read(self, ctx):
            return "text"

    with pytest.raises(ValidationError, match="cannot list"):
        publish("echo://{x}", type="echo", indexed=True)


def test_stored_text_can_be_kept_out_of_the_index():
    publish("a://doc", "walrus", title="Otter", indexed=False)
    assert (found("walrus"), found("otter")) == ([], ["a://doc"])


def test_front_matter_gives_a_stored_file_its_defaults():
    text = "---\ntitle: Leave\ndescription: Time off\n---\nwalrus"
    publish("a://one.md", text)
    publish("a://two.md", text, title="Mine")
    listed = caller().resources()
    assert [(each["title"], each["description"]) for each in listed.values()] == [
        ("Leave", "Time off"),
        ("Mine", "Time off"),
    ]


def test_another_servers_resources_are_searched(configure):
    configure(PRIVATE_HOSTS=["127.0.0.1"])
    with upstream_server() as upstream:
        server = {"name": "up", "scheme": "http", "host": "127.0.0.1", "port": upstream.port}
        connections.save(server | {"path": "/mcp"}, user=SYSTEM)
        publish("up://{+uri}", type="mcp", config={"connection": "up"}, indexed=True)
        reindex()
        uri = next(iter(caller().resources()))
        result = search(caller().read(uri))[0]
        assert (result["id"], result["length"]) == (uri, len(caller().read(uri)))


@pytest.mark.parametrize("seed", range(5))
def test_json_keeps_each_word_at_its_offset(seed):
    rng = random.Random(seed)
    pieces = ['"', "\\", "\n", "\0", "<p>", "<", " ", "{", ":", "\\u", "é", "😀"]
    values = ["".join(rng.choices(pieces, k=6)) + " walrus " for _ in range(50)]
    for text in (orjson.dumps(values).decode(), json.dumps(dict.fromkeys(values)), "".join(values)):
        plain = texts.searchable(text, "application/json").text
        assert len(plain) == len(text)
        assert plain.rfind("walrus") == text.rfind("walrus")
