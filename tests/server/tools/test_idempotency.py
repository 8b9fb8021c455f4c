"""A tool call that repeats its idempotency key."""

import asyncio
import json
import threading

import pytest
from django.core.cache import cache
from django.utils import timezone
from pydantic import BaseModel

from mcp_resources import tool
from mcp_resources.db import pruning
from mcp_resources.models import CallRecord
from mcp_resources.testing import Client, McpError
from tests.support.catalogue import token, user
from tests.support.servers import eventually


def call(key="k", name="charge", **arguments):
    return {"name": name, "arguments": arguments, "_meta": {"catalogue": {"idempotencyKey": key}}}


def text(result):
    return result["content"][0]["text"]


@pytest.fixture
def runs(declarations):
    runs = []

    def charge(amount: int = 1, note: str = ""):
        runs.append(amount)
        return f"charge {len(runs)} of {1 // amount}"

    tool(charge)
    tool(name="refund")(charge)
    return runs


@pytest.fixture
def reader(db):
    return Client(user())


@pytest.mark.parametrize("store", [None, "django.core.cache.cache"])
def test_a_repeat_gets_the_recorded_result_in_any_revision(runs, reader, configure, store):
    if store:
        cache.clear()
        configure(IDEMPOTENCY_STORE=store)
    first = reader.request("tools/call", **call("\x00é", amount=1, note="a"))
    again = Client(user(), revision="2024-11-05").request(
        "tools/call", **call("\x00é", note="a", amount=1)
    )
    assert text(first) == text(again) == "charge 1 of 1"
    assert CallRecord.objects.count() == (0 if store else 1)


def test_a_record_belongs_to_one_caller_tool_and_key(runs, reader):
    reader.request("tools/call", **call())
    reader.request("tools/call", **call("other"))
    reader.request("tools/call", **call(name="refund"))
    Client(user("other")).request("tools/call", **call())
    reader.call_tool("charge")
    assert len(runs) == 5


def test_other_arguments_under_the_same_key_are_refused(runs, reader):
    reader.request("tools/call", **call(amount=1))
    with pytest.raises(McpError, match=r"other arguments.*-32602"):
        reader.request("tools/call", **call(amount=2))
    assert runs == [1]


@pytest.mark.parametrize("key", ["", 7])
def test_a_key_must_be_text(runs, reader, key):
    with pytest.raises(McpError, match=r"idempotencyKey.*-32602"):
        reader.request("tools/call", **call(key))
    assert runs == []


def test_a_crash_is_not_run_again(runs, reader):
    ids = set()
    for _ in range(2):
        with pytest.raises(McpError) as crash:
            reader.request("tools/call", **call(amount=0))
        ids.add(crash.value.data["errorId"])
    assert (len(ids), runs) == (1, [0])


def test_a_call_whose_process_died_is_not_run_again(runs, reader):
    reader.request("tools/call", **call())
    arguments = json.loads(CallRecord.objects.get().value)["arguments"]
    CallRecord.objects.update(value=json.dumps({"arguments": arguments, "due": 0}))
    with pytest.raises(McpError, match="may have taken effect"):
        reader.request("tools/call", **call())
    assert len(runs) == 1


def test_an_expired_record_is_forgotten_and_cleared(runs, reader):
    for key in "ab":
        reader.request("tools/call", **call(key))
    CallRecord.objects.update(expires_at=timezone.now())
    assert text(reader.request("tools/call", **call("a"))) == "charge 3 of 1"
    pruning.prune()
    assert CallRecord.objects.count() == 1


def test_a_question_is_not_the_outcome(declarations, db, revision):
    class Sure(BaseModel):
        sure: bool

    asked = []
    tool(name="charge")(lambda ctx: str(ctx.ask("sure", "Sure?", Sure)))
    yes = {"action": "accept", "content": {"sure": True}}
    client = Client(user(), revision=revision, answer=lambda each: asked.append(each) or yes)
    assert [text(client.request("tools/call", **call())) for _ in range(2)] == ["sure=True"] * 2
    assert len(asked) == 1


def test_a_call_goes_on_after_its_client_has_gone_and_the_retry_gets_it(declarations, dial):
    runs, gone = [], threading.Event()

    @tool
    async def charge():
        runs.append(1)
        await asyncio.to_thread(gone.wait, 20)
        return "charged"

    secret = token()
    client = dial(secret)
    id = client.start("tools/call", **call())
    eventually(lambda: runs)
    client.cancel(id)
    client.call("tools/list")
    gone.set()
    assert text(dial(secret).call("tools/call", **call())) == "charged"
    assert runs == [1]
