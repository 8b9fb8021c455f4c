"""A data source says why clients get nothing of it, wherever it is shown."""

import pytest
from django.contrib.auth.models import Group
from django.utils.html import escape

from mcp_resources.actions import datasources
from mcp_resources.actions.entries import drafts, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry
from mcp_resources.types.datasource.visibility import DOCUMENT_TEMPLATE, FIGURE_TEMPLATE
from tests.support import catalogue, sources, tools

ENTRY = "files://{+path}"
ADMIN = "/admin/mcp_resources/datasource/"


@pytest.fixture
def folder(tmp_path, configure, transactional_db):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    (folder := tmp_path / "docs").mkdir()
    (folder / "guide.md").write_text("walrus")
    catalogue.publish(ENTRY, type="directory", config={"path": str(folder)})
    return folder


@pytest.fixture
def problems(admin_client, admin_user, client):
    """The problems that the REST API gives. Each of the admin's pages has to show them too."""
    token = catalogue.token(admin_user.username, scopes=["catalogue:manage"])

    def problems(source):
        headers = {"Authorization": f"Bearer {token}"}
        [row] = client.get(f"/api/mcp/datasources/?slug={source.slug}", headers=headers).json()[
            "results"
        ]
        assert client.get(f"/api/mcp/datasources/{source.pk}/", headers=headers).json() == row
        for path in ("", f"{source.pk}/change/", f"{source.pk}/documents/"):
            page = admin_client.get(ADMIN + path).text
            assert all(escape(problem) in page for problem in row["problems"])
        return row["problems"]

    return problems


def delete(address):
    catalogue.retire(address)
    drafts.delete(Entry.objects.filter(address=address), user=SYSTEM)


def close(address):
    Group.objects.create(name="hr")
    tags_and_access.restrict(
        Entry.objects.filter(address=address), catalogue.only("hr"), user=SYSTEM
    )
    Group.objects.filter(name="hr").delete()


def close_source(source, folder):
    sources.source("kb", follows=ENTRY, access=catalogue.only("hr"))
    Group.objects.filter(name="hr").delete()


def republish(source, folder):
    catalogue.publish(ENTRY, type="directory", config={"path": str(folder)}, title="New")


def lose_folder(source, folder):
    republish(source, folder)
    folder.rename(folder.with_name("away"))
    sources.index(source)


def delete_and_tidy(source, folder):
    delete(ENTRY)
    sources.index(source)
    assert not source.documents.exists()


CAUSES = {
    "entry that it followed was deleted": lambda *_: delete(ENTRY),
    "Follow another entry": delete_and_tidy,
    "entry that it follows is retired": lambda *_: catalogue.retire(ENTRY),
    "Nobody may read the entry": lambda *_: close(ENTRY),
    "names no group": close_source,
    "{+path} is retired": lambda *_: catalogue.retire(DOCUMENT_TEMPLATE),
    "{+path} was deleted": lambda *_: delete(DOCUMENT_TEMPLATE),
    "nobody may read the template": lambda *_: close(DOCUMENT_TEMPLATE),
    "takes their addresses": lambda source, _: catalogue.publish(
        f"knowledge://datasource/{source.pk}/document/{{+rest}}"
    ),
    "until it has been synced": republish,
    "the last sync failed": lose_folder,
    "indexing failed": lambda source, folder: (
        (folder / "guide.md").write_bytes(bytes(range(256)) * 9),
        sources.sync(source),
    ),
    "holds none": lambda source, folder: ((folder / "guide.md").unlink(), sources.sync(source)),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_a_published_source_names_the_cause(folder, problems, cause, monkeypatch):
    monkeypatch.setattr("mcp_resources.search.queue.waiting", lambda kinds: [])
    source = sources.source("kb", follows=ENTRY)
    uri = sources.document_uri(source.pk, "guide.md")
    assert (problems(source), uri in tools.found("walrus")) == ([], True)
    CAUSES[cause](source, folder)
    [problem] = problems(source)
    assert cause in problem
    assert uri not in tools.found("walrus")


def test_a_template_of_its_own_is_enough(folder, problems):
    source = sources.source("kb", follows=ENTRY)
    catalogue.retire(DOCUMENT_TEMPLATE)
    catalogue.publish("kb://{+path}", type="datasource", config={"source": "kb"})
    assert problems(source) == []


def test_the_template_of_figures_matters_only_to_a_source_that_has_some(db, problems, monkeypatch):
    sources.read_here(monkeypatch)
    plain = sources.source("plain", {"a.md": "One"})
    pictured = sources.source("pictured", {"box.png": sources.png()})
    catalogue.retire(FIGURE_TEMPLATE)
    assert problems(plain) == []
    assert problems(pictured) == [
        f"Clients get no figures: the template {FIGURE_TEMPLATE} is retired."
    ]


def test_an_entry_that_is_deleted_before_any_sync_is_named_until_an_upload(folder, problems):
    source = datasources.save({"slug": "kb", "follows": ENTRY}, user=SYSTEM)
    datasources.publish([source], user=SYSTEM)
    delete(ENTRY)
    sources.index(source)
    assert "was deleted" in problems(source)[0]
    sources.add(source, {"a.md": "One"})
    assert problems(source) == ["Clients get no documents until one has been indexed."]
    sources.index(source)
    assert problems(source) == []


def test_publishing_another_source_does_not_bring_back_a_deleted_template(transactional_db):
    sources.source("kb", {"a.md": "walrus"})
    delete(DOCUMENT_TEMPLATE)
    sources.source("other")
    assert tools.found("walrus") == []


def test_a_source_that_follows_a_draft_says_so(folder, problems):
    catalogue.draft("new://{+path}", type="directory", config={"path": str(folder)})
    data = {"slug": "kb", "follows": "new://{+path}"}
    [source] = datasources.publish(
        [datasources.save(data, user=SYSTEM, follow_draft=True)], user=SYSTEM
    )
    assert "until the entry that it follows is published" in problems(source)[0]
