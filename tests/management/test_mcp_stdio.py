"""``manage.py mcp_stdio``, started as a host starts it."""

import json
import subprocess
import sys

from mcp_resources import ResourceHandler
from mcp_resources.actions import collections
from mcp_resources.actions.permissions import SYSTEM
from tests.support.catalogue import publish, user
from tests.support.clients import STATELESS, Client
from tests.support.servers import ROOT, site_environment


def start(folder, *arguments, **variables):
    environment = {key: site_environment()[key] for key in ("DATABASE_URL", "DATA_DIR")}
    return subprocess.Popen(
        [sys.executable, ROOT / "manage.py", "mcp_stdio", *arguments],
        cwd=folder,
        env=environment | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )


def line(method, **params):
    message = Client(STATELESS, None).message(method, **params) | {"id": method}
    return json.dumps(message, ensure_ascii=False).encode() + b"\n"


def test_standard_output_holds_only_the_protocol_in_utf_8(transactional_db, types, tmp_path):
    types("noisy")(type("Quiet", (ResourceHandler,), {"read": lambda self, ctx: ""}))
    user("ann")
    publish("docs://café", type="noisy", tags=["menu"], access={"scopes": ["food"]})
    publish("docs://elsewhere")
    collections.save({"slug": "menu", "tags": ["menu"]}, user=SYSTEM)
    arguments = ["--user=ann", "--scope=food", "--collection=menu"]
    process = start(
        tmp_path,
        *arguments,
        "--settings=tests.management.noisy.settings",
        LC_ALL="C",
        PYTHONUTF8="0",
    )
    requests = line("resources/read", uri="docs://café") + line("resources/list")
    output, errors = process.communicate(requests, timeout=60)
    assert process.returncode == 0, errors
    results = {reply["id"]: reply["result"] for reply in map(json.loads, output.splitlines())}
    assert results["resources/read"]["contents"][0]["text"] == "Grüße"
    assert len(results["resources/list"]["resources"]) == 1
    for noise in (b"on import", b"from print", b"from a C library", b"from a log"):
        assert noise in errors


def test_it_ends_with_the_reason_when_its_user_is_deactivated(transactional_db, tmp_path):
    account = user("ann")
    with start(tmp_path, "--user=ann") as process:
        process.stdin.write(line("resources/list"))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["result"]["resources"] == []
        account.is_active = False
        account.save()
        assert process.wait(60) == 1
        (error,) = process.stderr.read().splitlines()
        assert b"not active" in error


def test_a_database_without_tables_is_told_to_migrate(tmp_path):
    process = start(tmp_path, "--user=ann", DATABASE_URL="", DATA_DIR=str(tmp_path))
    output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (1, b"")
    assert b"manage.py migrate" in errors
