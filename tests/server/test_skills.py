"""The skills extension, over bundles."""

import asyncio

import httpx2
import pytest
from django.core.exceptions import ValidationError
from mcp import Client as SdkClient
from mcp.client.streamable_http import streamable_http_client
from mcp.extensions.skills.client import SkillsClientExtension

from mcp_resources.actions.entries import publishing
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.server.skills import methods
from mcp_resources.testing import Client, McpError
from tests.support import bundles, catalogue
from tests.support.bundles import skill
from tests.support.catalogue import only, token, user

pytestmark = pytest.mark.django_db

FIELDS = "metadata: {a: yes, b: 2026-01-01, c: 010, d: 1e3, e: ~, f: '1', 1: [True, 0x1F, 1_0]}\n"
FILES = {
    "README.md": "Not in a skill.",
    "pdf/SKILL.md": "\ufeff" + skill("pdf", "Café forms", FIELDS).replace("\n", "\r\n"),
    "pdf/forms.md": "é".encode("cp1252"),
    "pdf/forms/Q&A #1?.txt": "wide".encode("utf-16"),
    "pdf/forms/empty": b"",
    "pdf/forms/sign/SKILL.md": skill("sign"),
    "team/pay/SKILL.md": skill("pay"),
    "team/pay/rates.csv": "a,b\r\n",
}
PDF, SIGN, PAY = (f"skill://{name}/SKILL.md" for name in ("pdf", "pdf/forms/sign", "team/pay"))


def publish(files=FILES, address="skill://{+path}", **config):
    return bundles.publish(files, address, skills=True, **config)


def pages(client, method, member, **params):
    found, cursor = [], None
    while not found or cursor:
        result = client.request(method, cursor=cursor, **params)
        found.append(result[member])
        cursor = result.get("nextCursor")
    return found


def listed(client):
    return [each["uri"] for page in pages(client, "skills/list", "skills") for each in page]


def names(client, uri):
    found = pages(client, "resources/directory/read", "resources", uri=uri)
    return [each["name"] for page in found for each in page]


def test_the_official_client_lists_gets_and_verifies_every_file(server):
    publish(FILES | {"pdf/.env": "left out"})
    headers = {"Authorization": f"Bearer {token()}"}

    async def read():
        async with (
            httpx2.AsyncClient(headers=headers, timeout=30) as http,
            SdkClient(
                streamable_http_client(f"{server.url}/mcp", http_client=http),
                extensions=[SkillsClientExtension()],
            ) as client,
        ):
            skills, found = client.extension(SkillsClientExtension), {}
            for each in (await skills.list_skills()).skills:
                assert (await skills.get_skill(each.uri)).skill == each
                files = [await skills.read_file(each, file.uri) for file in each.resources]
                found[each.uri] = [file.content for file in files]
            assert len((await skills.read_directory("skill://pdf/forms")).resources) == 3
            return found

    folders = {PDF: "pdf/", SIGN: "pdf/forms/sign/", PAY: "team/pay/"}
    assert asyncio.run(read()) == {
        uri: [bundles.as_bytes(FILES[path]) for path in FILES if path.startswith(folder)]
        for uri, folder in folders.items()
    }


def test_only_a_revision_with_extensions_has_the_methods():
    publish()
    declared = Client(user()).request("server/discover")["capabilities"]["extensions"]
    assert declared["io.modelcontextprotocol/skills"] == {"directoryRead": True}
    older = Client(user(), revision="2025-11-25")
    with pytest.raises(McpError, match="Method not found"):
        older.request("skills/list")
    assert older.resources()[PDF].items() >= {"name": "pdf", "description": "Café forms"}.items()


def test_a_bundle_without_the_tick_has_no_skills():
    bundles.publish(FILES, "skill://{+path}")
    assert listed(Client(user())) == []


def test_pages_merge_entries_and_never_split_a_skill(configure, monkeypatch):
    publish()
    publish({"SKILL.md": skill("quiz")}, "skill://quiz/{+path}")
    configure(PAGE_SIZE=3)
    monkeypatch.setattr(methods, "MAX_FILES_PER_PAGE", 4)
    client = Client(user())
    assert list(map(len, pages(client, "skills/list", "skills"))) == [1, 3]
    assert listed(client) == [PDF, SIGN, "skill://quiz/SKILL.md", PAY]


@pytest.mark.parametrize("size", [1, 1000])
def test_a_directory_has_each_direct_child_once(configure, size):
    configure(PAGE_SIZE=size)
    publish()
    publish({"SKILL.md": skill("quiz")}, "skill://team/quiz/{+path}")
    client = Client(user())
    assert names(client, "skill://pdf") == ["pdf", "forms.md", "forms"]
    assert names(client, "skill://pdf/forms") == ["Q&A #1?.txt", "empty", "sign"]
    assert names(client, "skill://team") == ["pay", "quiz"]


@pytest.mark.parametrize(
    "uri", ["skill://pdf/", "skill://pd", "skill://pdf/forms.md", "skill:/", ""]
)
@pytest.mark.parametrize("method", ["skills/get", "resources/directory/read"])
def test_what_is_no_skill_or_directory_is_an_invalid_parameter(method, uri):
    publish()
    with pytest.raises(McpError) as raised:
        Client(user()).request(method, uri=uri)
    assert raised.value.code == -32602


def test_a_skill_with_a_hidden_or_replaced_file_is_not_given():
    publish()
    member, other = Client(user("member", groups=["hr"])), Client(user())
    assert listed(other) == [PDF, SIGN, PAY]
    catalogue.publish("skill://team/pay/rates.csv", access=only("hr"))
    for client in (member, other):
        assert listed(client) == [PDF, SIGN]
        with pytest.raises(McpError, match="There is no skill"):
            client.request("skills/get", uri=PAY)
    assert names(member, "skill://team/pay") == ["pay", "rates.csv"]
    assert names(other, "skill://team/pay") == ["pay"]


def test_a_restricted_skill_and_its_folders_exist_only_for_its_group():
    publish()
    config = {"files": bundles.encoded({"SKILL.md": skill("pay")}), "skills": True}
    catalogue.publish("skill://team/pay/{+path}", type="bundle", config=config, access=only("hr"))
    member, other = Client(user("member", groups=["hr"])), Client(user())
    assert (listed(member), listed(other)) == ([PDF, SIGN, PAY], [PDF, SIGN])
    assert names(member, "skill://team") == ["pay"]
    with pytest.raises(McpError, match="There is no directory"):
        names(other, "skill://team")


def test_the_list_follows_a_publish_a_rollback_and_a_retirement():
    client, first = Client(user()), publish().live
    assert listed(client) == [PDF, SIGN, PAY]
    entry = publish(exclude=["pdf"])
    assert listed(client) == [PAY]
    publishing.roll_back(entry, first, user=SYSTEM)
    assert listed(client) == [PDF, SIGN, PAY]
    catalogue.retire(entry.address)
    assert listed(client) == []


FAULTS = {
    "Start the file with front matter": "# PDF",
    "in LF or CRLF": skill("pdf").replace("\n", "\r"),
    "as UTF-8": skill("pdf").encode("utf-16-le"),
    "in that encoding": skill("pdf", "Café").encode("cp1252"),
    "must have fields": "---\n---\n",
    'needs a "description"': "---\nname: pdf\n---\n",
    'needs a "name"': skill("12"),
    "has 1025 characters": skill("pdf", "x" * 1025),
    "lower-case letters": skill("PDF"),
    "folder of that name": skill("docx"),
    "Line 3 is not valid YAML": skill("pdf", "Use when: asked"),
    "Line 4 repeats a field": skill("pdf", more="name: pdf\n"),
    "alias or tag": skill("pdf", more="a: &a 1\nb: *a\n"),
    "cannot hold exactly": skill("pdf", more="a: .inf\n"),
    "nested more than": skill("pdf", more="a: " + "[" * 40 + "]" * 40 + "\n"),
    "U+2028": skill("pdf", "a\u2028b"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_publishing_names_the_file_and_the_fault(fault):
    with pytest.raises(ValidationError) as raised:
        publish({"pay/SKILL.md": skill("pay"), "pdf/SKILL.md": FAULTS[fault]})
    (message,) = raised.value.messages
    assert "pdf/SKILL.md: " in message
    assert fault in message


def test_a_misspelt_file_and_a_skill_past_the_limit_are_refused():
    many = {f"big/{number}": "x" for number in range(512)}
    with pytest.raises(ValidationError, match=r"big/SKILL.md: .* 513 files.*pdf/skill.md: .*case"):
        publish({"pdf/skill.md": skill("pdf"), "big/SKILL.md": skill("big"), **many})
