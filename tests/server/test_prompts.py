"""A site's own prompts."""

from typing import Annotated, Literal

import pytest
from pydantic import Field

from mcp_resources import Content, Link, Message, prompt
from mcp_resources.testing import Client, McpError
from tests.support.catalogue import user

pytestmark = pytest.mark.usefixtures("declarations")


@pytest.fixture
def review(declarations, db):
    def numbers(typed, ctx):
        return [f"{typed}{len(ctx.params['tone'])}"]

    @prompt(title="Review", complete={"number": numbers})
    def review(
        number: Annotated[int, Field(title="Order", description="Its number")],
        tone: Literal["kind", "blunt"] = "kind",
    ):
        """Review an order."""
        return f"A {tone} review of {number + 0}"

    return Client(user())


def test_arguments_are_described_and_converted(review):
    assert review.prompts()["review"] == {
        "name": "review",
        "title": "Review",
        "description": "Review an order.",
        "arguments": [
            {"name": "number", "required": True, "title": "Order", "description": "Its number"},
            {"name": "tone", "required": False},
        ],
    }
    assert review.get_prompt("review", number="7", tone="") == [
        {"role": "user", "content": {"type": "text", "text": "A kind review of 7"}}
    ]
    assert "title" not in str(Client(user(), revision="2025-03-26").prompts())


@pytest.mark.parametrize(
    "arguments", [{}, {"number": "x"}, {"number": 7}, {"number": "7", "a": ""}]
)
def test_bad_arguments_are_refused(review, arguments):
    with pytest.raises(McpError, match="-32602"):
        review.get_prompt("review", **arguments)


def test_arguments_are_completed(review):
    assert review.complete("review", "tone", "B") == ["blunt"]
    assert review.complete("review", "number", "7", tone="blunt") == ["75"]
    with pytest.raises(McpError, match="arguments are: number, tone"):
        review.complete("review", "other")


def test_a_hidden_prompt_is_unknown(review):
    stranger = Client()
    assert stranger.prompts() == {}
    with pytest.raises(McpError, match="Unknown prompt"):
        stranger.get_prompt("review", number="7")
    with pytest.raises(McpError, match="Unknown prompt"):
        stranger.complete("review", "tone")


def test_each_revision_gets_messages_that_it_knows(dial, revision):
    @prompt
    async def listen():
        yield Content(b"wave", mime_type="audio/wav")
        yield Message("assistant", Link("docs://a", "a"))

    client = dial(revision=revision)
    introduction = client.call("server/discover") if client.stateless else client.introduction
    assert {"prompts", "tools"} <= introduction["capabilities"].keys()
    assert [each["name"] for each in client.pages("prompts/list", "prompts")] == ["listen"]
    messages = client.call("prompts/get", name="listen")["messages"]
    assert [(each["role"], each["content"]["type"]) for each in messages] == [
        ("user", "audio" if revision >= "2025-03-26" else "resource"),
        ("assistant", "resource_link" if revision >= "2025-06-18" else "text"),
    ]
