"""A site's own tools."""

import threading
from dataclasses import dataclass
from datetime import date
from typing import Annotated

import pytest
from asgiref.sync import sync_to_async
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import gettext_lazy
from pydantic import BaseModel, Field

from mcp_resources import Content, Context, Link, ToolError, ToolResult, tool
from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.server.tools import methods
from mcp_resources.testing import Client, McpError
from tests.support.catalogue import user
from tests.support.clients import RpcFailure

pytestmark = pytest.mark.usefixtures("declarations")


@dataclass
class Refund:
    number: int
    day: date


@pytest.fixture(autouse=True)
def _only_the_sites_tools(monkeypatch):
    monkeypatch.setattr(methods, "_built_in", {})


@pytest.fixture
def reader(db):
    return Client(user())


def text(result):
    (block,) = result["content"]
    return block["text"]


def test_schemas_come_from_type_hints(reader):
    @tool
    def refund(number: Annotated[int, Field(description="The order")], schema="a") -> Refund:
        """Refund an order."""
        return Refund(number, date(2025, 1, 12))

    assert reader.tools()["refund"] == {
        "name": "refund",
        "description": "Refund an order.",
        "inputSchema": {
            "type": "object",
            "properties": {
                "number": {"type": "integer", "description": "The order"},
                "schema": {"default": "a"},
            },
            "required": ["number"],
            "additionalProperties": False,
        },
        "outputSchema": {
            "type": "object",
            "properties": {
                "number": {"type": "integer"},
                "day": {"type": "string", "format": "date"},
            },
            "required": ["number", "day"],
        },
    }
    result = reader.call_tool("refund", number=7)
    assert result["structuredContent"] == {"number": 7, "day": "2025-01-12"}
    assert text(result) == '{"number":7,"day":"2025-01-12"}'


def test_each_revision_gets_its_own_fields_and_kinds_of_content(dial, revision):
    @tool(
        title="All",
        icons=[{"src": "https://example.com/a.png"}],
        annotations={"readOnlyHint": True},
        meta={"com.example/a": 1},
        output_schema={"type": "object"},
    )
    async def everything():
        content = [
            Content("text", meta={"com.example/b": 2}),
            Content(b"\xfb\xff\xfe", mime_type="image/png"),
            Content(b"wave", mime_type="audio/wav"),
            Content({"a": 1}, uri="docs://a"),
            Link("docs://b", "b"),
        ]
        return ToolResult(content, structured={"a": 1})

    @tool
    def numbers() -> list[int]:
        return [1, 2]

    client = dial(revision=revision)
    listed = {each["name"]: each for each in client.pages("tools/list", "tools")}
    added = {"2025-03-26": "annotations", "2025-06-18": "title _meta outputSchema"}
    added |= {"2025-11-25": "icons", "": "name inputSchema"}
    fields = {name for since, names in added.items() if revision >= since for name in names.split()}
    assert listed["everything"].keys() == fields

    result = client.call("tools/call", name="everything")
    audio = "audio" if revision >= "2025-03-26" else "resource"
    link = "resource_link" if revision >= "2025-06-18" else "text"
    assert [each["type"] for each in result["content"]] == [
        "text",
        "image",
        audio,
        "resource",
        link,
    ]
    assert result["content"][1] == {"type": "image", "data": "+//+", "mimeType": "image/png"}
    assert "docs://b" in str(result["content"][4])
    assert (
        ("_meta" in result["content"][0]) == ("structuredContent" in result) == ("title" in fields)
    )

    result = client.call("tools/call", name="numbers")
    assert text(result) == "[1,2]"
    assert (
        ("structuredContent" in result) == ("outputSchema" in listed["numbers"]) == client.stateless
    )


@pytest.mark.parametrize(
    ("hint", "value", "kinds"),
    [
        (None, None, []),
        (str, "", ["text"]),
        (str | None, None, []),
        (bytes, b"\x00", ["resource"]),
        (list[Content | str], ["a", Content(b"", mime_type="image/gif")], ["text", "image"]),
        (list[Link], [], []),
        (str, gettext_lazy("Yes"), ["text"]),
        (ToolResult, ToolResult(b"ab"), ["resource"]),
        (ToolResult, ToolResult({"a": 1, "b": 2}), ["text"]),
        (ToolResult, ToolResult(Link("docs://a", "a")), ["resource_link"]),
    ],
)
def test_content_has_no_output_schema(reader, hint, value, kinds):
    @tool
    def give() -> hint:
        return value

    result = reader.call_tool("give")
    assert [block["type"] for block in result["content"]] == kinds
    assert "structuredContent" not in result
    assert "outputSchema" not in reader.tools()["give"]


def test_a_queryset_is_a_structured_result(reader):
    @tool
    def groups() -> list[str]:
        return Group.objects.values_list("name", flat=True)

    @tool
    def within() -> dict:
        return {"groups": groups(), "label": gettext_lazy("Yes")}

    Group.objects.create(name="hr")
    assert reader.call_tool("groups")["structuredContent"] == ["hr"]
    assert reader.call_tool("within")["structuredContent"] == {"groups": ["hr"], "label": "Yes"}


def test_a_function_under_sync_to_async_is_awaited(reader):
    @tool
    @sync_to_async
    def double(number: int) -> int:
        return 2 * number

    assert text(reader.call_tool("double", number=2)) == "4"


@pytest.mark.parametrize("arguments", [{}, {"number": "seven"}, {"number": 1, "ctx": "mine"}])
def test_bad_arguments_are_a_result_since_2025_11_25_and_an_error_before(db, arguments):
    @tool
    def refund(number: int, ctx): ...

    result = Client(user(), revision="2025-11-25").call_tool("refund", **arguments)
    assert result["isError"]
    assert text(result).startswith(("number: ", "ctx: "))
    with pytest.raises(McpError, match="-32602"):
        Client(user(), revision="2025-06-18").call_tool("refund", **arguments)


def test_a_given_schema_is_listed_unchanged_and_enforced(reader):
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {"day": {"$ref": "#/definitions/day"}, "$ref": {"type": "string"}},
        "definitions": {"day": {"type": "string", "pattern": "^2025"}},
        "required": ["day"],
    }

    @tool(input_schema=schema)
    def weekday(day: date, **rest):
        return f"{day:%a} {rest}"

    assert reader.tools()["weekday"]["inputSchema"] == schema
    assert text(reader.call_tool("weekday", day="2025-01-12", more=1)) == "Sun {'more': 1}"
    assert "does not match '^2025'" in text(reader.call_tool("weekday", day="1999-01-12"))


def test_a_failure_says_no_more_than_the_function_meant_to(reader, caplog):
    @tool
    def fail(how: str) -> Refund:
        if how == "missing":
            Group.objects.get(name="secret")
        if how == "expected":
            raise ToolError("The till is closed.")
        return {"number": "secret"}

    assert text(reader.call_tool("fail", how="expected")) == "The till is closed."
    assert text(reader.call_tool("fail", how="missing")) == "Not found."
    with pytest.raises(McpError, match="-32603") as crash:
        reader.call_tool("fail", how="against its schema")
    assert "secret" not in str(crash.value)
    assert crash.value.data["errorId"] in caplog.text


def test_a_result_is_held_to_the_limits(dial, configure):
    release = threading.Event()
    tool(name="large")(lambda: "x" * 11)
    tool(name="slow", timeout=0.05)(lambda: release.wait(20))
    configure(MAX_CONTENT_BYTES=10)
    client = dial()
    assert "limit of 10 bytes" in text(client.call("tools/call", name="large"))
    assert "limit of 0.05 seconds" in text(client.call("tools/call", name="slow"))
    release.set()


def test_what_is_listed_can_be_called_and_the_rest_is_unknown(db):
    rules = {
        "open": {"access": "public"},
        "default": {},
        "scoped": {"scopes": ["pay"], "tags": ["money"]},
        "staff": {"access": {"groups": ["staff", "no such group"]}},
    }
    for name, rule in rules.items():
        tool(name=name, **rule)(lambda: "done")
    collections.save({"slug": "money", "tags": ["money"]}, user=SYSTEM)
    for client, expected in (
        (Client(), ["open"]),
        (Client(user(is_superuser=True)), ["default", "open"]),
        (Client(user(), scopes=["pay"]), ["default", "open", "scoped"]),
        (Client(user("clerk", groups=["staff"])), ["default", "open", "staff"]),
        (Client(user(), scopes=["pay"], collection="money"), ["scoped"]),
    ):
        assert list(client.tools()) == expected
        for name in expected:
            assert text(client.call_tool(name)) == "done"
        for name in {*rules, "absent"} - set(expected):
            with pytest.raises(McpError, match=rf"^Unknown tool: {name} \(-32602\)$"):
                client.call_tool(name)


def test_a_long_list_comes_in_pages(reader, configure):
    configure(PAGE_SIZE=2)
    for name in "edcba":
        tool(name=name)(lambda: None)
    assert len(reader.request("tools/list")["tools"]) == 2
    assert list(reader.tools()) == list("abcde")


def test_a_sites_tool_takes_the_place_of_a_built_in_one(reader, configure):
    @methods.built_in()
    async def search(request):
        return "ours"

    assert text(reader.call_tool("search")) == "ours"
    tool(name="search")(lambda: "the site's")
    assert text(reader.call_tool("search")) == "the site's"
    assert text(Client().call_tool("search")) == "ours"
    configure(BUILT_IN_TOOLS=False)
    assert Client().tools() == {}


@pytest.mark.parametrize("revision", ["2026-07-28", "2025-06-18"])
def test_a_tool_reports_progress_and_asks(dial, transport, revision):
    class Sure(BaseModel):
        sure: bool

    @tool
    def wipe(call: Context):
        call.progress(1, 2, "Asking")
        return str(call.ask("sure", "Wipe it?", Sure))

    client = dial("new", transport, revision, capabilities={"elicitation": {}})
    client.answer = lambda question: {"action": "accept", "content": {"sure": True}}
    assert text(client.call("tools/call", name="wipe", _meta={"progressToken": "p"})) == "sure=True"
    assert client.notification("progress")["message"] == "Asking"


@pytest.mark.parametrize(
    ("transport", "headers", "served"),
    [
        ("http", {"Mcp-Param-Region": "eu"}, True),
        ("http", {"Mcp-Param-Region": "=?base64?ZXU=?="}, True),
        ("http", {"Mcp-Param-Region": "us"}, False),
        ("http", {}, False),
        ("websocket", {}, True),
    ],
)
def test_over_http_a_mirrored_argument_must_equal_its_header(dial, transport, headers, served):
    @tool
    def where(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
        return region

    client = dial(transport=transport, headers=headers)
    if served:
        assert text(client.call("tools/call", name="where", arguments={"region": "eu"})) == "eu"
    else:
        with pytest.raises(RpcFailure, match="-32020"):
            client.call("tools/call", name="where", arguments={"region": "eu"})
        assert client.status == 400


def having(**properties):
    return {"input_schema": {"type": "object", "properties": properties, "required": ["a"]}}


HEADER = {"type": "string", "x-mcp-header": "A"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"name": "two words"}, "not a valid name"),
        ({"name": "taken"}, 'has the name "taken" already'),
        ({"annotations": {"readonly": True}}, "bad annotations: readonly"),
        ({"icons": [{"src": "javascript:alert(1)"}]}, "icons.0.src"),
        ({"input_schema": {"type": "array"}}, 'must be "object"'),
        ({"input_schema": {"type": "object"}}, "must require a"),
        ({"input_schema": {"$schema": "urn:mine"}}, "not a known dialect"),
        ({"output_schema": {"type": "text"}}, r"bad output schema: \$.type"),
        ({"output_schema": threading.Event}, "bad output schema"),
        ({"output_schema": {"items": {"$ref": "other.json"}}}, "nothing is fetched"),
        (having(a={"$ref": "https://schemas.invalid/a.json"}), "nothing is fetched"),
        (having(a={"$ref": "#/$defs/absent"}), "is not in the schema"),
        (having(a={"pattern": "("}), "is not a 'regex'"),
        (having(c={}), "no parameter c"),
        (having(a=HEADER | {"x-mcp-header": "A B"}), "not a header name"),
        (having(a=HEADER | {"type": "number"}), "must be on a string"),
        (having(a={"items": HEADER}), '"properties" alone'),
        (having(a=HEADER, b=HEADER | {"x-mcp-header": "a"}), "twice"),
    ],
)
def test_a_mistake_fails_at_start_up(options, complaint):
    tool(name="taken")(lambda: None)
    with pytest.raises(ImproperlyConfigured, match=complaint):
        tool(**{"name": "mine", **options})(lambda a, b=1: None)


def test_a_parameter_that_no_client_could_send_fails_at_start_up():
    def by_model(group: Group): ...
    def by_position(*numbers: int): ...

    for function in (by_model, by_position):
        with pytest.raises(ImproperlyConfigured, match=function.__name__):
            tool(function)
