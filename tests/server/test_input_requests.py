"""A handler that asks for input, and the state that it resumes with."""

import time

import pytest
from pydantic import BaseModel

from mcp_resources import ResourceHandler
from mcp_resources.core import crypto
from mcp_resources.testing import Client, McpError
from tests.support.catalogue import publish, token, user
from tests.support.clients import RpcFailure

FORMS = {"elicitation": {}}


class Word(BaseModel):
    word: str


def said(word):
    return {"action": "accept", "content": {"word": word}}


@pytest.fixture(autouse=True)
def _interview(types, db):
    @types("interview")
    class Interview(ResourceHandler):
        asks = True
        shared = True

        def read(self, ctx):
            answers = [ctx.ask(key, key, Word) for key in ("first", "second")]
            return " ".join(each.word if each else "declined" for each in answers)

    publish("talk://{topic}", type="interview", cache={"ttlMs": 9000, "serverTtlMs": 9000})


@pytest.fixture
def halfway(dial):
    """A client that has given the first answer, and the params that finish its read."""
    client = dial(capabilities=FORMS)
    state = client.call("resources/read", uri="talk://a")["requestState"]
    params = {"uri": "talk://a", "inputResponses": {"first": said("one")}, "requestState": state}
    state = client.call("resources/read", **params)["requestState"]
    return client, params | {"inputResponses": {"second": said("two")}, "requestState": state}


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-11-25", "2025-06-18"])
def test_the_same_code_asks_every_client_and_nothing_is_cached(dial, revision):
    client = dial(revision=revision, capabilities=FORMS)
    answers = iter([said("one"), {"action": "decline"}, said("three"), said("four")])
    client.answer = lambda question: next(answers)
    assert client.text("talk://a") == "one declined"
    result = client.call("resources/read", uri="talk://a")
    assert (result["contents"][0]["text"], result.get("ttlMs", 0)) == ("three four", 0)


def test_state_outlives_a_restart_and_a_change_of_key(halfway, dial, server, settings):
    _, params = halfway
    server.reset()
    settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "new" * 20
    client = dial(capabilities=FORMS)
    assert client.read(**params)["text"] == "one two"
    settings.SECRET_KEY_FALLBACKS = []
    with pytest.raises(RpcFailure, match="requestState"):
        client.read(**params)


def test_state_is_bound_to_its_caller_and_its_request(halfway, dial):
    client, params = halfway
    state = params["requestState"]
    changes = [
        {"requestState": each} for each in (state + "x", state[:-9], "é", "", "!!!!" + state)
    ]
    for change in (*changes, {"uri": "talk://b"}):
        with pytest.raises(RpcFailure, match=r"-32602.*requestState"):
            client.read(**params | change)
    with pytest.raises(RpcFailure, match="requestState"):
        dial(token("other"), capabilities=FORMS).read(**params)


def test_state_expires(halfway):
    client, params = halfway
    cipher = crypto.cipher("request-state")
    plain = cipher.decrypt(params["requestState"])

    def aged(seconds):
        sealed = cipher.encrypt_at_time(plain, int(time.time()) - seconds)
        return params | {"requestState": sealed.decode()}

    assert client.read(**aged(500))["text"] == "one two"
    with pytest.raises(RpcFailure, match="has expired"):
        client.read(**aged(602))


def test_a_client_that_cannot_answer_is_told_what_it_lacks():
    with pytest.raises(McpError, match="-32021") as refusal:
        Client(user()).read("talk://a")
    assert refusal.value.data == {"requiredCapabilities": FORMS}
    with pytest.raises(McpError, match="supports: elicitation"):
        Client(user(), revision="2025-11-25").read("talk://a")


@pytest.mark.parametrize("answer", [{}, {"action": "accept"}, said(7)])
def test_a_bad_answer_is_refused(answer):
    with pytest.raises(McpError, match=r'answer to "first".*-32602'):
        Client(user(), answer=lambda question: answer).read("talk://a")


def test_a_handler_must_declare_that_it_asks(types, caplog):
    @types("rude")
    class Rude(ResourceHandler):
        def read(self, ctx):
            return ctx.ask("a", "a", Word)

    publish("rude://{x}", type="rude")
    with pytest.raises(McpError, match="-32603"):
        Client(user()).read("rude://1")
    assert "asks = True" in caplog.text
