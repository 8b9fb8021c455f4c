"""An operator is told when the database or a disk fails, wherever they work."""

import errno

import pytest
from django.core.files.storage import InMemoryStorage
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection

from mcp_resources.models import Entry
from tests.actions.transfer.files import text
from tests.api.conftest import api  # noqa: F401
from tests.support import catalogue
from tests.support.admin_forms import ROOT, act, errors, inputs, messages, send

pytestmark = pytest.mark.django_db

FULL = "The server cannot use its database: disk is full"


def failing(start):
    def run(execute, sql, *args):
        if sql.startswith(start):
            raise OperationalError("disk is full\nHINT: check it")
        return execute(sql, *args)

    return connection.execute_wrapper(run)


class FullStorage(InMemoryStorage):
    def _save(self, name, content):
        raise OSError(errno.ENOSPC, "No space left on device", name)


def test_the_api_names_the_cause_only_to_an_operator(api):  # noqa: F811
    with failing('INSERT INTO "mcp_resources_entry"'):
        assert api("POST", "resources/", text("a://b"), 503) == {"detail": FULL}
    with failing("SELECT"):
        response = api.send("GET", "resources/")
    assert (response.status_code, response["Retry-After"]) == (503, "1")
    assert response.json() == {"detail": "The server cannot use its database. Try again."}


def test_the_api_names_a_full_upload_storage(api, settings):  # noqa: F811
    settings.STORAGES = settings.STORAGES | {"full": {"BACKEND": f"{__name__}.FullStorage"}}
    settings.MCP_RESOURCES = {"UPLOAD_STORAGE": "full"}
    upload = text("a://b") | {"type": "upload", "config": {"blob": "aGk="}}
    assert api("POST", "resources/", upload, 503) == {
        "detail": "The server cannot use its storage: No space left on device"
    }
    assert not Entry.objects.exists()


def test_the_admin_names_the_cause_and_keeps_what_was_typed(admin_client):
    entry = catalogue.draft("a://draft")
    typed = {"address": "a://b", "name": "b", "config-text-text": "An hour's work"}
    with failing(('INSERT INTO "mcp_resources_entry"', 'INSERT INTO "mcp_resources_version"')):
        response = send(admin_client, ROOT + "resource/add/", typed)
        assert messages(act(admin_client, "resource", "publish", [entry])) == [FULL]
    assert errors(response) == {"__all__": [FULL]}
    assert inputs(response)["config-text-text"] == ["An hour's work"]


def test_the_commands_name_the_cause(tmp_path):
    (tmp_path / "catalogue.json").write_text("{}")
    for command in ("mcp_import", "mcp_export"):
        with failing("SELECT"), pytest.raises(CommandError, match="disk is full"):
            call_command(command, tmp_path / "catalogue.json")
    assert (tmp_path / "catalogue.json").read_text() == "{}"
