"""Saving, publishing and listing entries."""

import datetime
import enum
from typing import Annotated, Literal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, connections
from pydantic import BaseModel, Field

from mcp_resources import Choices, LongText, ReadError, ResourceHandler
from mcp_resources.admin.forms.fields import JsonField
from mcp_resources.handlers import registry
from mcp_resources.models import Entry
from tests.support import catalogue
from tests.support.admin_forms import ROOT, act, errors, inputs, messages, send, url

ADD = ROOT + "resource/add/"


class Colour(enum.Enum):
    RED = "red"
    BLUE = "blue"


class Proxy(BaseModel):
    host: str
    port: int = 80


@pytest.fixture
def rich(types):
    @types("rich", description="<b>All</b> kinds")
    class Rich(ResourceHandler):
        class Config(BaseModel):
            space: str = Field(description="<i>Which</i>")
            strict: bool
            cached: bool = True
            maybe: bool | None = None
            count: int = Field(5, ge=1)
            ratio: float | None = None
            level: Literal[1, 2] = 1
            colour: Colour = Colour.RED
            room: Annotated[str, Choices(lambda: [("a", "Room A")])] = ""
            note: LongText | None = None
            since: datetime.date | None = None
            paths: list[str] = ["*"]
            modes: list[Literal["r", "w"]] = []
            rooms: Annotated[list[str], Choices(lambda: [("a", "Room A")])] = []
            headers: dict[str, str] = {}
            options: dict[str, list[str]] = {}
            pairs: list[tuple[int, int]] = []
            page_size: int = Field(10, alias="pageSize")
            main: Proxy = Proxy(host="main", port=8)
            spare: Proxy | None = None

        def read(self, ctx):
            return "ok"

    return Rich


def config(**values):
    return {f"config-rich-{key.replace('_', '-')}": value for key, value in values.items()}


def test_each_kind_of_config_field_is_entered_without_json_and_emptied_again(admin_client, rich):
    entered = config(
        space=" hr ",
        cached=[],
        maybe="False",
        count="7",
        ratio="0.5",
        level="2",
        colour="blue",
        room="a",
        note="x\r\ny",
        since="2026-01-02",
        paths="a\r\n\r\nb",
        modes=["w"],
        headers_0=["A"],
        headers_1=["b"],
        options_0=["k"],
        options_1=["1\n2"],
        pairs="[[1, 2]]",
        pageSize="3",
        main_host="other",
        spare_host="spare",
    )
    response = send(admin_client, ADD, entered, address=" a://b ", name="n", type="rich")
    assert response.status_code == 302
    entry = Entry.objects.get(address="a://b")
    assert entry.config == {
        "space": " hr ",
        "strict": False,
        "cached": False,
        "maybe": False,
        "count": 7,
        "ratio": 0.5,
        "level": 2,
        "colour": "blue",
        "room": "a",
        "note": "x\ny",
        "since": "2026-01-02",
        "paths": ["a", "b"],
        "modes": ["w"],
        "rooms": [],
        "headers": {"A": "b"},
        "options": {"k": ["1", "2"]},
        "pairs": [[1, 2]],
        "pageSize": 3,
        "main": {"host": "other", "port": 8},
        "spare": {"host": "spare", "port": 80},
    }
    emptied = config(count="", ratio="", note="", paths="", room="", spare_host="", spare_port="")
    assert send(admin_client, url(entry), emptied).status_code == 302
    empty = {"count": 5, "ratio": None, "note": None, "paths": [], "room": "", "spare": None}
    assert Entry.objects.get().config == entry.config | empty


def test_a_choice_that_is_no_longer_offered_survives_a_save(admin_client, rich):
    values = {"space": "hr", "strict": True, "room": "closed", "rooms": ["closed", "a"]}
    entry = catalogue.draft("a://b", type="rich", config=values)
    send(admin_client, url(entry), title="New")
    saved = Entry.objects.get()
    assert (saved.title, saved.config) == ("New", entry.config)


def test_a_config_from_before_its_type_changed_can_be_opened_and_repaired(admin_client, rich):
    entry = catalogue.draft("a://b", type="rich", config={"space": "hr", "strict": True})
    old = {"headers": "A: b", "main": "host", "dropped": 1}
    Entry.objects.update(config=entry.config | old)
    send(admin_client, url(entry), config(headers='{"A": "b"}', main_host="new"))
    repaired = {"headers": {"A": "b"}, "main": {"host": "new", "port": 80}}
    assert Entry.objects.get().config == entry.config | repaired


def test_no_built_in_type_needs_json(admin_client):
    fields = admin_client.get(ADD).context["adminform"].form.fields
    assert "config-sftp-path" in fields
    assert [name for name, field in fields.items() if isinstance(field, JsonField)] == []


def test_each_fault_is_shown_beside_its_field(admin_client, rich):
    values = config(count="0", spare_port="1") | {"meta-0": "no good", "meta-1": "", "meta-2": ""}
    values |= {"icons-0": "javascript:x", "mime_type": "text", "scopes": 'a"b', "ttl_ms": "-1"}
    response = send(admin_client, ADD, values, address="my_docs://a", name="n", type="rich")
    assert set(errors(response)) == {
        *("address", "meta", "icons", "mime_type", "scopes", "ttl_ms"),
        *config(space="", count="", spare_host=""),
    }
    assert "<i>" not in response.text
    assert "<b>" not in response.text
    assert not Entry.objects.exists()


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([("a", "1", ""), ("a", "2", "")], "more than one row"),
        ([("", "1", "")], "needs a name"),
        ([("a", "many", "number")], "must be a number"),
        ([("a", "{", "json")], "not JSON"),
    ],
)
def test_metadata_that_would_be_lost_is_refused(admin_client, rows, message):
    cells = {f"meta-{index}": column for index, column in enumerate(zip(*rows, strict=True))}
    assert message in errors(send(admin_client, ADD, cells, address="a://b", name="n"))["meta"][0]


def test_empty_text_is_content_and_the_fields_of_other_types_are_ignored(admin_client, rich):
    send(admin_client, ADD, config(count="many"), address="a://b", name="n")
    assert Entry.objects.get().config["text"] == ""


def test_a_file_that_is_too_large_or_was_dropped_by_an_error_is_named(admin_client, configure):
    configure(MAX_CONTENT_BYTES=4)

    def upload(data, name):
        file = {"config-upload-blob": SimpleUploadedFile("a.bin", data)}
        response = send(admin_client, ADD, file, address="a://b", name=name, type="upload")
        return errors(response)["config-upload-blob"][0]

    assert "a.bin is larger than the limit" in upload(b"12345", "n")
    assert "Choose the file again" in upload(b"1234", "")


@pytest.mark.django_db(transaction=True)
def test_a_failed_publish_keeps_the_draft_and_reads_outside_any_transaction(
    admin_client, types, monkeypatch
):
    monkeypatch.setitem(connection.settings_dict, "ATOMIC_REQUESTS", True)
    viewers, atomic = connections["default"], []

    @types("down")
    class Down(ResourceHandler):
        def read(self, ctx):
            atomic.append(viewers.in_atomic_block)
            raise ReadError("The back end is down.")

    response = send(admin_client, ADD, address="a://b", name="n", type="down", _publish="1")
    assert "The back end is down." in messages(response)[-1]
    entry = Entry.objects.get(status="draft")
    act(admin_client, "resource", "publish", [entry])
    assert "The back end is down." in admin_client.get(url(entry, "preview")).text
    assert atomic == [False] * 3


def test_publishing_and_retiring_are_permissions_of_their_own(operator):
    entry = catalogue.draft("a://b")
    editor = operator("change_entry", name="editor")
    assert 'name="_publish"' not in editor.get(url(entry)).text
    assert "publish_entry" in messages(send(editor, url(entry), _publish="1"))[-1]
    act(editor, "resource", "publish", [entry])
    assert Entry.objects.get().status == "draft"

    publisher = operator("view_entry", "publish_entry", name="publisher")
    send(publisher, url(entry), name="mine", _publish="1")
    send(publisher, url(entry), _retire="1")
    assert Entry.objects.values_list("status", "name").get() == ("published", "entry")

    widened = send(editor, url(entry), visibility="public", tags="new")
    assert "more callers" in errors(widened)["__all__"][0]
    assert not entry.tags.exists()

    send(operator("view_entry", "retire_entry"), url(entry), _retire="1")
    assert Entry.objects.get().status == "retired"


def test_nobody_publishes_a_draft_that_changed_after_they_looked(operator):
    entry, publisher = catalogue.draft("a://b"), operator("view_entry", "publish_entry")
    form = inputs(publisher.get(url(entry)))
    catalogue.draft("a://b", "unreviewed")
    assert "Someone else" in str(errors(publisher.post(url(entry), form | {"_publish": "1"})))
    assert Entry.objects.get().status == "draft"


def test_an_entry_whose_type_is_gone_is_flagged_and_can_still_be_restricted(admin_client, rich):
    entry = catalogue.publish("a://b", type="rich", config={"space": "hr", "strict": True})
    catalogue.publish("a://fine")
    del registry._handlers["rich"]
    listed = admin_client.get(ROOT + "resource/?status=gone")
    assert list(listed.context["cl"].result_list) == [entry]
    assert "Type is gone" in listed.text
    assert "no longer serves" in admin_client.get(url(entry)).text
    send(admin_client, url(entry), visibility="groups")
    saved = Entry.objects.get(pk=entry.pk)
    assert (saved.visibility, saved.config) == ("groups", entry.config)


def test_the_code_owns_a_definition_and_operators_its_tags_and_access(admin_client, types):
    @types("coded")
    class Coded(ResourceHandler):
        code_owned = True

        def read(self, ctx):
            return "ok"

    entry = catalogue.publish("a://b", type="coded")
    assert 'value="coded"' not in admin_client.get(ADD).text
    send(admin_client, url(entry), name="mine", type="text", tags="sales", scopes="x", _retire="1")
    saved = Entry.objects.get()
    assert (saved.digest, saved.scopes, saved.status) == (entry.digest, ["x"], "retired")
    assert saved.tags.get().name == "sales"
    assert "migrate" in admin_client.post(url(entry, "delete"), {"post": "yes"}).text


def test_the_list_searches_and_filters(admin_client):
    catalogue.publish("a://live", title="Leave policy", tags=["hr"])
    catalogue.publish("a://edited")
    catalogue.draft("a://edited", "new")
    catalogue.draft("a://file", type="upload", config={"blob": ""})
    catalogue.draft("a://{template}", tags=["hr"])

    def found(**query):
        return [
            x.address for x in admin_client.get(ROOT + "resource/", query).context["cl"].result_list
        ]

    assert found() == ["a://file", "a://edited", "a://live"]
    assert found(q="LEAVE") == found(tag="hr") == ["a://live"]
    assert found(status="changed") == found(q="edit", status="published") == ["a://edited"]
    assert found(type="upload") == found(status="draft") == ["a://file"]
    assert found(q="absent") == []


def test_only_what_is_not_published_is_deleted(operator):
    client = operator("view_entry", "delete_entry")
    live, old = catalogue.publish("a://live"), catalogue.publish("a://old")
    catalogue.retire("a://old")
    assert "Retire it" in client.post(url(live, "delete"), {"post": "yes"}).text
    assert "Retire it" in act(client, "resource", "delete_selected", [live, old], sure=1).text
    client.post(url(old, "delete"), {"post": "yes"})
    act(client, "resource", "delete_selected", [catalogue.draft("a://draft")], sure=1)
    assert list(Entry.objects.all()) == [live]


def test_a_rollback_waits_if_the_entry_changed_after_its_page_was_opened(admin_client):
    catalogue.publish("a://b", "one")
    page = url(catalogue.publish("a://b", "two"), "roll-back/1")
    form = inputs(admin_client.get(page))
    catalogue.publish("a://b", "three")
    told = admin_client.post(page, form)
    assert "<del>three</del>" in told.text
    admin_client.post(page, inputs(told))
    assert Entry.objects.get().live.config["text"] == "one"


def test_a_diff_shows_the_changed_lines_of_a_long_uploaded_file(admin_client):
    lines = [f"line {n}\n" for n in range(10_000)]
    for middle in ("old\n", "<new>\n"):
        text = "".join([*lines[:5000], middle, *lines[5000:]])
        entry = catalogue.publish("a://b.txt", type="upload", config={"blob": text.encode()})
    shown = admin_client.get(url(entry, "diff"))
    assert "<del>old</del><ins>&lt;new&gt;</ins>" in shown.text
    assert len(shown.context["differences"]["config.blob, as text"]) < 20


def test_json_that_holds_half_an_emoji_is_shown(admin_client):
    entry = catalogue.publish("a://cut", r'{"post":"Hi \ud83d"}', mimeType="application/json")
    assert r"&quot;post&quot;: &quot;Hi \ud83d&quot;" in admin_client.get(url(entry)).text


def test_whoever_may_change_an_entry_may_preview_and_export_it(operator):
    entry, client = catalogue.publish("a://b", "The content"), operator("change_entry")
    assert "The content" in client.get(url(entry, "preview")).text
    assert "The content" in client.get(ROOT + "resource/export/").text
