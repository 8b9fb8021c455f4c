"""What 0.1.0 extracted is extracted again after the upgrade, with nobody asking for it."""

import lzma
import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

from tests import releases
from tests.support.servers import ROOT, ProcessServer, eventually
from tests.support.sources import document_uri

UPGRADE = """
from django.core.management import call_command
from tests.support.catalogue import token

call_command("migrate", verbosity=0)
print(token())
"""
FIGURES = "SELECT id, text FROM mcp_resources_part WHERE kind != 'passage' ORDER BY id"


def query(database, sql):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(sql).fetchall()


def test_hidden_content_and_wrong_guesses_go_and_figures_keep_their_addresses(tmp_path, dial):
    database, environment = tmp_path / "db.sqlite3", releases.environment(tmp_path)
    kept = Path(__file__).with_name("documents.sqlite3.xz")
    database.write_bytes(lzma.decompress(kept.read_bytes()))
    figures = query(database, FIGURES)
    assert [caption for _id, caption in figures] == ["Figure 1: The harbour", "Figure 2: The pier"]
    for table in ("part", "passage"):
        stored = str(query(database, f"SELECT text FROM mcp_resources_{table}"))
        assert all(wrong in stored for wrong in ("Walrus", "Narwhal", "Tea,Ł5"))
    command = [sys.executable, "manage.py", "shell", "--verbosity=0", "--command", UPGRADE]
    token = subprocess.check_output(command, cwd=ROOT, env=os.environ | environment, text=True)

    with ProcessServer(**environment) as site:
        client = dial(token.strip(), to=site)

        def found(words):
            result = client.call("tools/call", name="search", arguments={"query": words})
            return {each["id"] for each in result["structuredContent"]["results"]}

        def both(name):
            return {f"files://{name}", document_uri(1, name)}

        assert found("lighthouse") == both("stock.xlsx")
        eventually(lambda: not found("walrus narwhal tea"), 60)
        waiting = "SELECT 1 FROM mcp_resources_document WHERE state IN ('queued', 'indexing')"
        eventually(lambda: not query(database, waiting), 60)
        assert found("lighthouse") == both("stock.xlsx")
        assert found("руководство") == both("leave.txt")
        assert "Walrus" not in client.text(document_uri(1, "plan.docx"))
        assert not client.finds(document_uri(1, "prices.csv"))
    assert query(database, FIGURES) == figures
