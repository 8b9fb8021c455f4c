"""``python -m tests.releases VERSION``: keep a small site as this release stores it."""

import base64
import lzma
import os
import shutil
import sys
import tempfile
from pathlib import Path

import django
from django.core.management import call_command
from django.db import connection
from django.test import override_settings

from tests import releases


def fill(folder):
    from mcp_resources.actions import collections, connections
    from mcp_resources.actions.entries import publishing
    from mcp_resources.actions.permissions import SYSTEM
    from tests.support.catalogue import draft, only, publish, retire, token

    def upload(data):
        return {"type": "upload", "config": {"blob": base64.b64encode(data).decode()}}

    first = publish("docs://leave", "25 days", version="1.0").live
    described = {
        "title": "Leave",
        "icons": [{"src": "https://example.com/leave.png"}],
        "annotations": {"priority": 0.8},
        "_meta": {"com.example/owner": "people"},
    }
    entry = publish("docs://leave", "30 days", version="2.0", tags=["hr"], **described)
    publishing.keep_available(entry, first, user=SYSTEM)
    draft("docs://leave", "35 days", **described)
    publish("docs://pay", "bands", access=only("finance", scopes=["pay:read"]))
    publish("docs://old")
    retire("docs://old")
    publish("offices://{city}", "In {{ city }}")
    publish("files://in-database.bin", **upload(releases.FILE))
    with override_settings(MCP_RESOURCES={"UPLOAD_STORAGE": "uploads"}):
        publish("files://in-storage.bin", **upload(releases.FILE[::-1]))
    collections.save({"slug": "people", "tags": ["hr"]}, user=SYSTEM)
    signed_in = {"auth": "password", "username": "catalogue", "secret": releases.PASSWORD}
    connections.save(
        {"name": "wiki", "scheme": "https", "host": "example.com", **signed_in}, user=SYSTEM
    )
    (folder / "notes.md").write_text("# Notes\n\nInvoices are due in thirty days.\n")
    call_command("mcp_index", "notes", str(folder / "notes.md"), verbosity=0)
    return token(groups=["finance"], scopes=["pay:read"])


with tempfile.TemporaryDirectory() as scratch:
    site, kept = Path(scratch), Path(__file__).parent / sys.argv[1]
    kept.mkdir()
    os.environ.update(releases.environment(site))
    django.setup()
    call_command("migrate", verbosity=0)
    (kept / "token.txt").write_text(fill(site))
    call_command("mcp_export", str(kept / "catalogue.json"))
    connection.cursor().execute("VACUUM INTO %s", [str(site / "whole")])
    (kept / "db.sqlite3.xz").write_bytes(lzma.compress((site / "whole").read_bytes()))
    shutil.copytree(site / "uploads", kept / "uploads")
    connection.close()
