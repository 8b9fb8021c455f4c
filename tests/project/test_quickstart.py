"""A newcomer's first minutes: the quickstart, a browser and the SDK's clients."""

import json
import os
import re
import signal
import stat
import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.support import sdks
from tests.support.clients import PATIENCE, STATELESS, Client, WebsocketClient
from tests.support.servers import ROOT


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A running quickstart, and what it printed."""
    data = tmp_path_factory.mktemp("quickstart")
    command = [sys.executable, ROOT / "manage.py", "mcp_quickstart"]
    variables = {"DATA_DIR": str(data), "PORT": "0", "PATH": os.environ["PATH"]}
    with subprocess.Popen(
        command, cwd=data, env=variables, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            printed = ""
            while "Ctrl+C" not in printed:
                line = process.stdout.readline()
                assert line, process.stderr.read()
                printed += line
            url, port = re.search(r"(http://127\.0\.0\.1:(\d+))/admin/", printed).groups()
            secrets = dict(re.findall(r"(Username|Password|Token) +(\S+)", printed))
            yield SimpleNamespace(
                data=data,
                url=url,
                port=int(port),
                hosts=[json.loads(line) for line in printed.splitlines() if line.startswith("{")],
                **{name.lower(): value for name, value in secrets.items()},
            )
            process.send_signal(signal.SIGINT)
            assert (process.communicate(timeout=PATIENCE)[1], process.returncode) == ("", 0)
        finally:
            process.kill()


def test_what_is_published_in_a_browser_is_read_by_both_sdks_until_it_is_retired(site, browser):
    def read_with_both():
        readers = (sdks.read_over_websocket, sdks.read_over_http)
        return [read(site.url, site.token, "docs://leave") for read in readers]

    def press(button):
        with page.expect_navigation():
            page.get_by_role("button", name=button, exact=True).click()

    with browser.new_page() as page:
        failed = []
        page.on("response", lambda reply: reply.status >= 400 and failed.append(reply.url))
        page.goto(site.url)
        page.get_by_label("Username").fill(site.username)
        page.get_by_label("Password:").fill(site.password)
        press("Sign in")
        page.locator("a[href$='/resource/add/']").click()
        page.get_by_label("URI:").fill("docs://leave")
        page.locator("#id_name").fill("leave")
        page.locator("#id_config-text-text").fill("Thirty days, or 30 días.")
        press("Save and publish")
        assert read_with_both() == ["Thirty days, or 30 días."] * 2
        press("Retire")
        assert read_with_both() == [None, None]
        assert failed == []


def test_the_demo_shows_every_kind_of_metadata_and_hides_what_it_should(site):
    client = WebsocketClient(site, site.token, STATELESS)
    listed = client.resources()
    names = {"welcome", "holidays", "colour", "meeting-notes", "template.md"}
    assert {entry["name"] for entry in listed.values()} == names
    assert client.text("skill://meeting-notes/SKILL.md").startswith("---\nname: meeting-notes")
    rewrite = client.call("prompts/get", name="rewrite", arguments={"tone": "plain", "text": "Hi"})
    assert rewrite["messages"][0]["content"]["text"].endswith("every fact.\n\nHi\n")
    welcome = listed["demo://welcome"]
    assert welcome.keys() >= {"title", "description", "mimeType", "size", "icons", "annotations"}
    assert welcome["_meta"].keys() == {"catalogue", "com.example/owner"}
    assert all(client.finds(uri) for uri in listed)
    assert client.complete("demo://greetings/{name}", "name", "w") == ["world"]
    assert client.text("demo://greetings/world") == "Hello, world!"
    assert client.socket.protocol.extensions == []
    client.close()


def test_the_printed_configuration_for_claude_desktop_works(site, tmp_path):
    over_http, over_stdio = (host["mcpServers"]["catalogue"] for host in site.hosts)
    assert over_http["url"] == f"{site.url}/mcp"
    assert over_http["headers"] == {"Authorization": f"Bearer {site.token}"}
    request = Client(STATELESS, None).message("resources/read", uri="demo://welcome")
    reply = subprocess.check_output(
        [over_stdio["command"], *over_stdio["args"]],
        input=json.dumps(request).encode(),
        cwd=tmp_path,
        env=over_stdio["env"],
        timeout=60,
    )
    assert json.loads(reply)["result"]["contents"][0]["text"].startswith("# Welcome")


def test_no_other_account_can_read_the_sites_files(site):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in site.data.iterdir()}
    assert modes.keys() >= {"credentials", "secret_key", "db.sqlite3"}
    assert set(modes.values()) == {0o600}
