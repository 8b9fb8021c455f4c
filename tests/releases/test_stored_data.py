"""Each release's database, uploads, secrets and export open whole in this one."""

import base64
import io
import json
import lzma
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from django.core.management import call_command

from tests import releases
from tests.support.servers import ROOT, ProcessServer

KEPT = sorted(path.parent for path in Path(__file__).parent.glob("*/db.sqlite3.xz"))
OPEN = """
from django.core.management import call_command
from mcp_resources.models import Connection
from mcp_resources.types import connections

call_command("migrate", verbosity=0)
print(connections.Endpoint.of(Connection.objects.get(name="wiki")).secret)
call_command("mcp_export")
"""


def assert_holds(exported, kept):
    """Each section of the release's export is the same. A later format may add others."""
    sections = json.loads((kept / "catalogue.json").read_bytes())
    del sections["format"]
    assert {key: json.loads(exported)[key] for key in sections} == sections


def test_the_first_release_is_kept():
    assert KEPT[0].name == "0.1.0"


@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_a_releases_site_migrates_and_serves_what_it_did(kept, tmp_path, dial):
    (tmp_path / "db.sqlite3").write_bytes(lzma.decompress((kept / "db.sqlite3.xz").read_bytes()))
    shutil.copytree(kept / "uploads", tmp_path / "uploads")
    environment = releases.environment(tmp_path)
    command = [sys.executable, "manage.py", "shell", "--verbosity=0", "--command", OPEN]
    printed = subprocess.check_output(command, cwd=ROOT, env=os.environ | environment, text=True)
    secret, _, exported = printed.partition("\n")
    assert secret == releases.PASSWORD
    assert_holds(exported, kept)
    assert [source["status"] for source in json.loads(exported)["dataSources"]] == ["published"]

    token = (kept / "token.txt").read_text()
    with ProcessServer(**environment) as site:
        client = dial(token, to=site)
        texts = [client.text(uri) for uri in ("docs://leave", "docs://pay", "offices://Oslo")]
        assert texts == ["30 days", "bands", "In Oslo"]
        pinned = client.read("docs://leave", _meta={"catalogue": {"version": "1.0"}})
        assert pinned["text"] == "25 days"
        assert not client.finds("docs://old")
        blobs = [
            client.read(f"files://in-{place}.bin")["blob"] for place in ("database", "storage")
        ]
        assert list(map(base64.b64decode, blobs)) == [releases.FILE, releases.FILE[::-1]]
        found = client.call("tools/call", name="search", arguments={"query": "invoice"})
        assert "thirty days" in client.text(found["structuredContent"]["results"][0]["id"])
        found = client.call("tools/call", name="search", arguments={"query": "bands"})
        assert [each["id"] for each in found["structuredContent"]["results"]] == ["docs://pay"]
        assert list(dial(token, to=site, path="/mcp/people").resources()) == ["docs://leave"]


@pytest.mark.django_db
@pytest.mark.parametrize("kept", KEPT, ids=lambda path: path.name)
def test_a_releases_export_imports_and_exports_the_same(kept, tmp_path):
    call_command(
        "mcp_import", str(kept / "catalogue.json"), stdout=io.StringIO(), stderr=io.StringIO()
    )
    call_command("mcp_export", str(tmp_path / "again.json"), stderr=io.StringIO())
    assert_holds((tmp_path / "again.json").read_bytes(), kept)
