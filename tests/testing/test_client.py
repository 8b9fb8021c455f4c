"""The in-process client, inside a test's transaction."""

import time

import pytest
from django.contrib.auth.models import Group
from pydantic import BaseModel

from mcp_resources import Child, ResourceHandler
from mcp_resources.testing import Client, McpError, publish
from tests.support.catalogue import user

pytestmark = pytest.mark.django_db


def test_sync_and_async_handlers_see_rows_that_are_not_committed(types, revision):
    @types("blocking")
    class Blocking(ResourceHandler):
        def read(self, ctx):
            return Group.objects.get(pk=ctx.params["pk"]).name

    @types("awaiting")
    class Awaiting(ResourceHandler):
        async def read(self, ctx):
            return (await Group.objects.aget(pk=ctx.params["pk"])).name

    client = Client(user(), revision=revision)
    group = Group.objects.create(name="staff")
    for name in ("blocking", "awaiting"):
        publish(name + "://{pk}", name)
        assert client.read(f"{name}://{group.pk}") == "staff"
        assert not client.finds(f"{name}://0")


def test_access_follows_the_user_as_the_test_changes_it():
    group, reader = Group.objects.create(name="hr"), user()
    access = {"visibility": "groups", "groups": ["hr"]}
    publish("docs://pay", "text", {"text": "x"}, access=access)
    client = Client(reader)
    assert client.resources() == {}
    reader.groups.add(group)
    assert list(client.resources()) == ["docs://pay"]
    with pytest.raises(McpError, match="Resource not found"):
        Client().read("docs://pay")


@pytest.fixture
def slow_listing(types):
    @types("slow")
    class Slow(ResourceHandler):
        def read(self, ctx):
            return ""

        def list(self, ctx):
            time.sleep(0.6)
            return [Child(ctx.expand(n=n), "n") for n in range(3)]

    publish("n://{n}", "slow")


def test_a_list_that_is_not_whole_says_so(slow_listing, configure):
    configure(LIST_TIMEOUT=0.05)
    client = Client(user())
    assert client.resources() == {}
    assert client.incomplete == ["n://{n}"]


def test_resources_waits_for_a_slow_listing_and_fetches_every_page(slow_listing, configure):
    configure(PAGE_SIZE=2)
    client = Client(user())
    assert list(client.resources()) == ["n://0", "n://1", "n://2"]
    assert client.incomplete == []


def test_questions_are_answered_and_notifications_are_kept(types, revision):
    class Name(BaseModel):
        name: str

    @types("greeting")
    class Greeting(ResourceHandler):
        asks = True

        def read(self, ctx):
            name = ctx.ask("who", "Who are you?", Name).name
            ctx.progress(1, 2)
            ctx.log("debug", name)
            return f"Hello {name} at {ctx.host}"

    publish("hello://you", "greeting")
    answer = {"action": "accept", "content": {"name": "there"}}
    client = Client(user(), revision=revision, answer=lambda question: answer)
    assert client.read("hello://you") == "Hello there at testserver"
    assert [each["params"] for each in client.notifications] == [
        {"progressToken": 1, "progress": 1, "total": 2},
        {"level": "debug", "data": "there"},
    ]
