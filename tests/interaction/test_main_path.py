"""Publish, read, change and retire, over every transport and revision."""

from pydantic import BaseModel

from mcp_resources import ResourceHandler
from tests.support.catalogue import draft, publish, retire


def test_a_client_sees_an_entry_only_while_it_is_published(dial_each):
    client = dial_each()
    draft("docs://guide", "first")
    assert not client.finds("docs://guide")

    publish("docs://guide", "first")
    assert list(client.resources()) == ["docs://guide"]
    assert client.text("docs://guide") == "first"

    draft("docs://guide", "second")
    assert client.text("docs://guide") == "first"

    retire("docs://guide")
    assert client.resources() == {}
    assert not client.finds("docs://guide")


def test_a_template_is_listed_completed_and_read(dial_each):
    config = {"text": "In {{ city }}", "choices": {"city": ["Paris", "Parma", "Oslo"]}}
    publish("offices://{city}", config=config)
    client = dial_each()
    assert list(client.templates()) == ["offices://{city}"]
    assert client.complete("offices://{city}", "city", "pa") == ["Paris", "Parma"]
    assert client.text("offices://S%C3%A3o%20Paulo") == "In São Paulo"


def test_a_subscriber_hears_of_a_publish(dial_each):
    publish("docs://guide", "first")
    client = dial_each()
    assert client.subscribe("docs://guide", "docs://absent") == ["docs://guide"]
    publish("docs://guide", "second")
    assert client.notification("resources/updated")["uri"] == "docs://guide"
    client.notification("resources/list_changed")
    assert client.text("docs://guide") == "second"


def test_a_handler_asks_the_user_and_resumes(dial, transport, types):
    class Name(BaseModel):
        name: str

    @types("greeting")
    class Greeting(ResourceHandler):
        asks = True

        def read(self, ctx):
            return f"Hello {ctx.ask('who', 'Who are you?', Name).name}"

    publish("hello://you", type="greeting")
    for revision in ("2026-07-28", "2025-11-25"):
        client = dial("new", transport, revision, capabilities={"elicitation": {}})
        client.answer = lambda question: {"action": "accept", "content": {"name": "there"}}
        assert client.text("hello://you") == "Hello there"
