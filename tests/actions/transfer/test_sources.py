"""Data sources in catalogue files."""

import json

import pytest
from django.core.exceptions import PermissionDenied

from mcp_resources.actions import datasources
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import importing, shared_plans
from mcp_resources.core.exceptions import Conflict
from mcp_resources.models import DataSource, Entry
from mcp_resources.testing import Client
from tests.actions.transfer.files import exported, refusal
from tests.actions.transfer.test_exporting import empty_the_site
from tests.actions.transfer.test_importing import FTP
from tests.support import sources as indexed
from tests.support.catalogue import only, publish, user

pytestmark = pytest.mark.django_db

SERVING = {"type": "datasource", "config": {"source": "hr"}}
ENTRY = {"uriTemplate": "hr://{+path}", "name": "hr", **SERVING}


def load(*data_sources, user=SYSTEM, beside=(), **options):
    document = {"dataSources": list(data_sources), **dict(beside)}
    return importing.import_document(document, user=user, **options)


@pytest.fixture
def catalogue(configure, tmp_path, monkeypatch):
    indexed.read_here(monkeypatch)
    (tmp_path / "pay.txt").write_text("bands")
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    publish("files://{+path}", type="directory", config={"path": str(tmp_path)})
    indexed.source(
        "hr", title="People", access=only("hr"), follows="files://{+path}", syncMinutes=5
    )
    indexed.source("idea", {"a.txt": "private words"}, publish=False)
    datasources.retire([indexed.source("old")], user=SYSTEM)
    publish("hr://{+path}", **SERVING)


def move_to_an_empty_site(data, **options):
    datasources.retire(DataSource.objects.all(), user=SYSTEM)
    datasources.delete(DataSource.objects.all(), user=SYSTEM)
    empty_the_site()
    return importing.import_file(data, user=SYSTEM, **options)


@pytest.mark.parametrize("format", ["json", "yaml"])
def test_a_site_with_data_sources_moves_to_an_empty_one(catalogue, format):
    first = exported(format)
    assert b"private words" not in first
    assert importing.import_file(first, user=SYSTEM).changes == []
    dry = move_to_an_empty_site(first, dry_run=True)
    assert not DataSource.objects.exists()
    assert importing.import_file(first, user=SYSTEM).changes == dry.changes
    assert exported(format) == first
    indexed.index(DataSource.objects.get(slug="hr"))
    assert Client(user("insider", groups=["hr"])).read("hr://pay.txt") == "bands"
    assert not Client(user()).finds("hr://pay.txt")


def test_a_template_that_the_site_had_deleted_stays_away(catalogue):
    Entry.objects.filter(address__startswith="knowledge:").delete()
    first = exported()
    move_to_an_empty_site(first)
    assert exported() == first


def test_an_export_of_format_1_imports_with_an_empty_draft_for_the_source_it_lacks(catalogue):
    old = json.loads(exported()) | {"format": 1}
    del old["dataSources"]
    report = move_to_an_empty_site(json.dumps(old).encode())
    assert Entry.objects.get(address="hr://{+path}").status == "published"
    assert list(DataSource.objects.values_list("slug", "status")) == [("hr", "draft")]
    assert 'lacks the data source "hr"' in report.notes[0]
    assert importing.import_document(old, user=SYSTEM).changes == []


def test_a_mistyped_source_is_an_error_for_the_publish_option():
    errors = refusal(load, {"slug": "rh"}, beside={"resourceTemplates": [ENTRY]}, publish=True)
    assert list(errors) == ["resourceTemplates.0.config.source"]


def test_a_source_follows_an_entry_that_waits_for_its_secret():
    entry = {
        "uriTemplate": "f://{+path}",
        "name": "f",
        "type": "ftp",
        "config": {"connection": "box"},
    }
    beside = {"connections": [FTP], "resourceTemplates": [entry]}
    load({"slug": "s", "follows": "f://{+path}"}, beside=beside, publish=True)
    assert DataSource.objects.get().follows.status == "draft"


def test_a_source_keeps_the_access_status_and_entry_that_a_file_omits(catalogue):
    load({"slug": "hr", "title": "Staff"}, {"slug": "old"}, publish=True)
    found = DataSource.objects.get(slug="hr")
    assert (found.title, found.visibility, found.documents.count()) == ("Staff", "groups", 1)
    assert DataSource.objects.get(slug="old").status == "retired"


def test_showing_more_of_a_source_needs_force(catalogue):
    indexed.source("empty")
    wider = {"slug": "hr", "access": {}}, {"slug": "empty", "follows": "files://{+path}"}
    assert set(refusal(load, *wider)) == {"dataSources.0.access", "dataSources.1.follows"}
    load(*wider, force=True)
    assert DataSource.objects.get(slug="hr").visibility == "authenticated"


def test_each_fault_of_a_source_is_named_by_a_dry_run(catalogue):
    listed = [
        {"slug": "Bad Slug"},
        {"slug": "a", "follows": "absent://{+path}"},
        {"slug": "a"},
        {"slug": "idea", "follows": "files://{+path}"},
        {"slug": ["b"], "documents": []},
    ]
    assert {key.removeprefix("dataSources.") for key in refusal(load, *listed, dry_run=True)} == {
        *("0.slug", "1.follows", "2.slug", "3.follows", "4.slug", "4.documents")
    }


@pytest.mark.parametrize("lacking", ["add", "change", "publish", "retire"])
def test_an_operator_needs_the_permission_for_each_step(lacking):
    indexed.source("old")
    needed = {f"{verb}_datasource" for verb in ("add", "change", "publish", "retire")}
    listed = {"slug": "new", "status": "published"}, {"slug": "old", "status": "retired"}
    with pytest.raises(PermissionDenied, match=f"{lacking}_datasource"):
        load(*listed, dry_run=True, user=user(permissions=needed - {f"{lacking}_datasource"}))
    load(*listed, user=user("operator", permissions=needed))
    assert list(DataSource.objects.values_list("status", flat=True)) == ["published", "retired"]


def test_a_source_that_is_restricted_during_an_import_stays_restricted(monkeypatch):
    load({"slug": "s"})
    plan = shared_plans.plan_data_sources

    def meanwhile(*args):
        writes = plan(*args)
        DataSource.objects.update(scopes=["hr"])
        return writes

    monkeypatch.setattr(shared_plans, "plan_data_sources", meanwhile)
    with pytest.raises(Conflict):
        load({"slug": "s", "title": "New", "access": {}})
    assert DataSource.objects.get().scopes == ["hr"]
