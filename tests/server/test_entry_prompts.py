"""Entries that are also prompts."""

import json
import logging
import queue
import threading

import pytest
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError

from mcp_resources import prompt
from mcp_resources.actions.entries import publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import exporting, importing
from mcp_resources.protocol.templates import Template
from mcp_resources.testing import Client, McpError
from tests.support import bundles
from tests.support.catalogue import draft, only, publish, retire, token, user

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("declarations")]

REVIEW = "ask://review/{language}{?code}"
CHANGED = "prompts/list_changed"


def review(text="Review this {{ language }}: {{ code }}", **fields):
    config = {"text": text, "choices": {"language": ["Python", "Go"]}}
    return publish(REVIEW, name="review", prompt=True, type="text", config=config, **fields)


def said(client, name, **arguments):
    (message,) = client.get_prompt(name, **arguments)
    assert message["role"] == "user"
    return message["content"]


def test_variables_are_arguments_with_their_completion():
    review(title="Review")
    publish("ask://plain", "Not a prompt")
    client = Client(user())
    arguments = [{"name": "language", "required": True}, {"name": "code", "required": False}]
    assert client.prompts() == {
        "review": {"name": "review", "title": "Review", "arguments": arguments}
    }
    assert "title" not in Client(user(), revision="2025-03-26").prompts()["review"]
    assert said(client, "review", language="Go", code="")["text"] == "Review this Go: "
    assert client.complete("review", "language", "p", code="x" * 20_000) == ["Python"]
    assert client.complete("review", "code", "x" * 20_000) == []


def test_a_long_text_arrives_whole_and_is_logged_as_a_read(caplog):
    entry, code = review(), "é = '%41/../?a=b&c#d' + {{ language }}\r\n" * 5000
    with caplog.at_level(logging.INFO, "mcp_resources.reads"):
        content = said(Client(user()), "review", language="a/b c", code=code)
    assert content == {"type": "text", "text": f"Review this a/b c: {code}"}
    (read,) = (record.read for record in caplog.records if hasattr(record, "read"))
    assert (read["method"], read["entry"], read["outcome"]) == ("prompts/get", entry.pk, "ok")
    assert len(read["uri"]) == 8192


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"a": "1", "b": ""}, "Give a value for: b"),
        ({"a": "1", "b": "2", "c": "3"}, "arguments are: a, b"),
        ({"a": "1-2", "b": "3-4"}, "cannot tell"),
        ({"a": "\0", "b": "2"}, "NUL"),
        ({"a": "é" * 2**17, "b": "2"}, "limit of 262,144 bytes"),
    ],
)
def test_bad_arguments_are_refused_with_the_cause(arguments, cause):
    publish("ask://{a}-{b}", name="pair", prompt=True)
    with pytest.raises(McpError, match=cause) as raised:
        Client(user()).get_prompt("pair", **arguments)
    assert raised.value.code == -32602


def test_a_more_specific_entry_and_the_path_rules_apply():
    files = {"a.md": "A", "pay.md": "old", ".env": "x", "a.png": b"\x89PNG", "a.pdf": b"%PDF-"}
    config = {"files": bundles.encoded(files)}
    publish("book://{+path}", name="book", prompt=True, type="bundle", config=config)
    publish("book://pay.md", "Pay", access=only("hr"))
    member, other = Client(user("member", groups=["hr"])), Client(user())
    assert said(member, "book", path="pay.md")["text"] == "Pay"
    assert said(other, "book", path="a.png")["type"] == "image"
    assert said(other, "book", path="a.pdf")["resource"]["uri"] == "book://a.pdf"
    assert "pay.md" not in other.complete("book", "path")
    for path in ("pay.md", "x/../pay.md", ".env"):
        with pytest.raises(McpError) as raised:
            other.get_prompt("book", path=path)
        assert raised.value.code == -32602


def test_a_long_argument_does_not_get_round_a_more_specific_entry():
    review()
    publish("ask://review/Go{?code}", "Ours", access=only("hr"))
    code = "語" * 5000
    member = Client(user("member", groups=["hr"]))
    assert said(member, "review", language="Go", code=code)["text"] == "Ours"
    with pytest.raises(McpError) as raised:
        Client(user()).get_prompt("review", language="Go", code=code)
    assert raised.value.code == -32602


@pytest.mark.django_db(transaction=True)
def test_a_long_argument_is_never_matched_on_the_event_loop(dial, monkeypatch):
    match, threads_by_length = Template.match, {True: set(), False: set()}

    def watched(template, uri):
        threads_by_length[len(uri) > 10_000].add(threading.get_ident())
        return match(template, uri)

    review()
    client = dial(token())
    monkeypatch.setattr(Template, "match", watched)
    for code in ("short", "語" * 5000):
        client.call("prompts/get", name="review", arguments={"language": "Go", "code": code})
    completed = client.call(
        "completion/complete",
        ref={"type": "ref/prompt", "name": "review"},
        argument={"name": "language", "value": ""},
        context={"arguments": {"code": "語" * 2500}},
    )
    assert completed["completion"]["values"] == ["Python", "Go"]
    (loop,), (other,) = threads_by_length[False], threads_by_length[True]
    assert loop != other


def test_a_hidden_prompt_is_as_unknown_as_a_missing_one():
    review(access=only("hr"))
    client = Client(user())
    assert client.prompts() == {}
    with pytest.raises(McpError, match="Unknown prompt"):
        client.get_prompt("review")
    with pytest.raises(McpError, match="Unknown prompt"):
        client.complete("review", "language")


def test_a_name_is_held_by_one_published_prompt():
    first = review()
    publish("ask://plain", name="review")
    with pytest.raises(ValidationError, match="Another prompt is named"):
        publish("ask://second", "Second", name="review", prompt=True)
    retire(REVIEW)
    publish("ask://second", "Second", name="review", prompt=True)
    first.refresh_from_db()
    with pytest.raises(ValidationError, match="Another prompt is named"):
        publishing.roll_back(first, first.live, user=SYSTEM)
    assert said(Client(user()), "review")["text"] == "Second"


def test_two_prompts_of_one_name_cannot_be_published_together():
    twins = [draft(f"ask://{number}", name="twin", prompt=True) for number in (1, 2)]
    with pytest.raises(ValidationError, match="Another prompt is named"):
        publishing.publish(twins, user=SYSTEM)
    assert Client(user()).resources() == {}


def test_the_sites_code_keeps_its_names():
    review()
    prompt(name="review")(lambda: "From code")
    client = Client(user())
    assert client.request("prompts/list")["prompts"] == [{"name": "review", "arguments": []}]
    assert said(client, "review")["text"] == "From code"
    with pytest.raises(ValidationError, match="code has a prompt"):
        review("Changed")


def test_an_export_holds_the_field():
    review()
    data = b"".join(exporting.export(user=SYSTEM))
    assert json.loads(data)["resourceTemplates"][0]["prompt"] is True
    assert importing.import_file(data, user=SYSTEM).changes == []


def test_an_import_can_move_a_name_and_cannot_repeat_one():
    def entry(uri, status):
        fields = {"name": "ask", "prompt": True, "type": "text", "config": {"text": uri}}
        return {"uri": uri, "status": status, **fields}

    def load(dry_run=False, **statuses):
        entries = [entry(f"ask://{name}", status) for name, status in statuses.items()]
        data = json.dumps({"format": 2, "resources": entries}).encode()
        importing.import_file(data, user=SYSTEM, publish=True, dry_run=dry_run)

    with pytest.raises(ValidationError, match="Another prompt is named"):
        load(dry_run=True, old="published", new="published")
    load(old="published")
    for dry_run in (True, False):
        load(dry_run, new="published", old="retired")
    for dry_run in (True, False):
        with pytest.raises(ValidationError, match="Another prompt is named"):
            load(dry_run, old="published")
    assert said(Client(user()), "ask")["text"] == "ask://new"


def listen(client):
    if not client.stateless:
        assert client.introduction["capabilities"]["prompts"] == {"listChanged": True}
        client.open_stream()
        return client
    client.start("subscriptions/listen", notifications={"promptsListChanged": True})
    agreed = client.notification("subscriptions/acknowledged")["notifications"]
    assert agreed == {"promptsListChanged": True}
    return client


@pytest.mark.django_db(transaction=True)
def test_a_client_hears_of_the_first_prompt_and_of_its_end(dial_each):
    client = listen(dial_each())
    review()
    client.notification(CHANGED)
    result = client.call("prompts/get", name="review", arguments={"language": "Go"})
    assert result["messages"][0]["content"]["text"] == "Review this Go: "
    assert [each["name"] for each in client.pages("prompts/list", "prompts")] == ["review"]
    retire(REVIEW)
    client.notification(CHANGED)


@pytest.mark.django_db(transaction=True)
def test_only_a_change_to_the_callers_own_list_is_announced(dial):
    prompt(name="audit", access=only("audit"))(lambda: "Audit")
    review()
    client = listen(dial(token()))
    review("New words, which no list shows.")
    publish("ask://pay", name="pay", prompt=True, access=only("hr"))
    user().groups.add(Group.objects.create(name="other"))
    with pytest.raises(queue.Empty):
        client.notification(CHANGED, 1)
    for group in ("hr", "audit"):
        user(groups=[group])
        client.notification(CHANGED)
