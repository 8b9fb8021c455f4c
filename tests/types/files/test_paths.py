"""No path reaches a file that the entry, the settings or another entry keeps out."""

import os
from dataclasses import dataclass
from urllib.parse import quote

import pytest
from django.core.exceptions import ValidationError

from mcp_resources import NotFound, ReadError
from mcp_resources.testing import McpError
from mcp_resources.types.files import directory
from mcp_resources.types.files.directory import Disk
from tests.actions.transfer.files import load
from tests.support.catalogue import only, publish
from tests.types.files.conftest import ON_DISK, on


def test_an_unsafe_path_is_not_found(place, client):
    place.put({"in/hr/a.md": "inside", "out.md": "outside"})
    place.publish(config=place.at("in"))
    assert client.read("docs://hr/a.md") == "inside"
    for path in (
        *("../out.md", "..%2Fout.md", "%2E%2E/out.md", "hr/../../out.md", "..%5Cout.md"),
        *(f"{place.path}/out.md", "/hr/a.md", "hr//a.md", "hr/./a.md", "hr%2Fa.md", "hr%2fa.md"),
        *("hr/a.md%00", "hr/a.md/", "hr/a.md%0D%0ANOOP", "hr/a.md%0A", "hr/a.md%20", "%FF"),
        *("x" * 256, "%E6%BC%A2" * 200),
    ):
        assert not client.finds(f"docs://{path}"), path
    for typed in ("../", "/", "hr/../../", "hr//", "hr%0D%0A/"):
        assert client.complete("docs://{+path}", "path", typed) == []


def test_patterns_and_dotfiles_govern_reads_lists_and_completion(place, client):
    shown = ["B.MD", "a.md", "sub/c.md"]
    hidden = ["a.txt", ".env.md", ".git/d.md", "Drafts/e.md", "sub/drafts/f.md", "sub/PAY.md"]
    place.put(dict.fromkeys(shown + hidden, "x"))
    place.publish(config={"include": ["*.md"], "exclude": ["drafts/", "./sub/pay.*"]})
    assert list(client.resources()) == [f"docs://{name}" for name in shown]
    assert [name for name in shown + hidden if client.finds(f"docs://{name}")] == shown
    assert client.complete("docs://{+path}", "path", "") == ["B.MD", "a.md", "sub/"]
    assert client.complete("docs://{+path}", "path", "sub/") == ["sub/c.md"]
    assert client.complete("docs://{+path}", "path", ".git/") == []
    place.publish(config={"dotfiles": True})
    assert client.finds("docs://.git/d.md")
    assert "docs://.env.md" in client.resources()


DOUBTFUL = (
    *(
        f"drafts/{between}*.md"
        for between in (", ", ",", "; ", " ", "\n", " | ", "\uff0c", " and ")
    ),
    *("*.md drafts", "drafts *.md", "drafts/** *.md", "b.md c.txt", "(b|c).(md|txt)"),
    *('["drafts/", "*.md"]', "*.{md,rst}, drafts/, !b.md, [", "*.md, drafts\\c.txt"),
)


def import_folder(place, **config):
    """Publish lines as an export of release 0.1.0 has them."""
    fields = {"name": "n", "type": "directory", "config": {"path": str(place.path), **config}}
    load({"uriTemplate": "docs://{+path}", "status": "published", **fields})


@on("directory")
@pytest.mark.parametrize("field", ["include", "exclude"])
def test_a_line_that_looks_like_several_patterns_is_refused(place, field):
    for line in (*DOUBTFUL, '"drafts/"', "drafts\\old"):
        with pytest.raises(ValidationError, match="one pattern a line"):
            place.publish(config={field: [line]})


@on("directory")
def test_each_pattern_on_a_stored_line_excludes(place, client):
    files = ["a.txt", "b.md", "drafts/c.txt"]
    place.put(dict.fromkeys(files, "x"))
    for line in DOUBTFUL:
        import_folder(place, exclude=[line, "Copy *"])
        assert [name for name in files if client.finds(f"docs://{name}")] == ["a.txt"], line
    assert list(client.resources()) == ["docs://a.txt"]


@on("directory")
def test_a_stored_include_and_an_escaped_name_are_one_pattern(place, client):
    files = ["Smith, John/a.txt", "v1.0, b.md", "Copy of b.md", "John/a.txt", "b.md"]
    place.put(dict.fromkeys(files, "x"))
    import_folder(place, include=["Smith, John/", "v1.0, b.md"])
    assert [name for name in files if client.finds(f"docs://{quote(name)}")] == files[:2]
    place.publish(config={"exclude": [r"Smith\,\ John/", r"v1.0\,\ b.md", r"Copy\ of\ *.md"]})
    assert [name for name in files if client.finds(f"docs://{quote(name)}")] == files[3:]


@on(*ON_DISK)
def test_links_and_pipes_are_not_files(place, client):
    place.put({"in/a.md": "a", "in/hr/pay.md": "pay", "in/.env": "env", "out/b.md": "out"})
    links = {"up.md": "../out/b.md", "up": "../out", "env.md": ".env", "pay.md": "hr/pay.md"}
    links |= {"staff": "hr", "loop": ".", "null": os.devnull}
    for name, target in links.items():
        (place.path / "in" / name).symlink_to(target)
    os.mkfifo(place.path / "in/pipe")
    publish("docs://hr/pay.md", access=only("hr"))
    place.publish(config=place.at("in"))
    assert list(client.resources()) == ["docs://a.md"]
    for path in (*links, "up/b.md", "staff/pay.md", "loop/a.md", "pipe"):
        assert not client.finds(f"docs://{path}"), path
    assert client.complete("docs://{+path}", "path", "") == ["a.md", "hr/"]
    assert client.complete("docs://{+path}", "path", "up/") == []
    with pytest.raises(ValidationError, match="Links are not followed"):
        place.publish("fixed://a", place.at("in/up.md"))


@on("directory", "storage", "sftp")
def test_the_folder_itself_cannot_be_a_link_out_of_the_root(place, client, tmp_path):
    (tmp_path / "a.md").write_text("outside")
    place.put({"in/a.md": "inside"})
    place.publish(config=place.at("in"))
    (place.path / "in").rename(place.path / "old")
    (place.path / "in").symlink_to(tmp_path)
    with pytest.raises(McpError):
        client.read("docs://a.md")
    assert client.resources() == {}


@on("directory")
def test_a_folder_that_became_a_link_after_its_stat_leads_nowhere(place, monkeypatch, tmp_path):
    (tmp_path / "1").write_text("outside")
    (place.path / "sub").symlink_to(tmp_path)
    monkeypatch.setattr(
        "mcp_resources.types.files.canonical_paths.confirm_file", lambda *args: None
    )
    monkeypatch.setattr(Disk, "stat", lambda *args: (7, ""))
    with pytest.raises(NotFound):
        place.folder().read("sub/1")


@dataclass(frozen=True)
class Careless(Disk):
    """A disk that ignores letter case and closing dots, as Windows does."""

    def stat(self, ctx, path):
        return super().stat(ctx, path.lower().rstrip("."))

    def list(self, ctx, path):
        return super().list(ctx, path.lower())

    def read(self, ctx, path, most):
        return super().read(ctx, path.lower().rstrip("."), most)


@on("directory")
def test_another_spelling_does_not_get_round_an_entry_that_hides_a_file(place, client, monkeypatch):
    monkeypatch.setattr(directory, "Disk", Careless)
    place.put({"pay.md": "pay", "hr/1": "hr", "é": "accent", "7": "seven", "sub/open.md": "open"})
    for address in ("docs://pay.md", "docs://hr/{+path}", "docs://é", "docs://7"):
        publish(address, access=only("hr"))
    place.publish()
    assert client.read("docs://sub/open.md") == "open"
    for path in ("PAY.md", "Pay.MD", "pay.md.", "HR/1", "%C3%89", "7."):
        assert not client.finds(f"docs://{path}"), path
    assert client.complete("docs://{+path}", "path", "HR/") == []


def test_an_allow_list_holds_for_entries_that_are_published(place, client, configure):
    place.put({"a.md": "a"})
    place.publish()
    assert client.read("docs://a.md") == "a"
    key = {"directory": "DIRECTORY_ROOTS", "storage": "STORAGES"}.get(place.type, "PRIVATE_HOSTS")
    configure(**{key: []})
    with pytest.raises(McpError, match=key):
        client.read("docs://a.md")
    assert client.resources() == {}
    with pytest.raises(ValidationError, match=key):
        place.publish("other://{+path}")


@on("directory")
def test_a_path_is_within_a_root_by_whole_names(place, client, configure):
    place.put({"docs/a.md": "a", "docs-private/a.md": "private"})
    configure(DIRECTORY_ROOTS=[str(place.path / "docs")])
    for path in (str(place.path / "docs-private"), "../docs-private", "../absent"):
        with pytest.raises(ValidationError, match="DIRECTORY_ROOTS"):
            place.publish(config={"path": path})
    place.publish("fixed://a", {"path": "a.md"})
    assert client.read("fixed://a") == "a"


@on("directory")
@pytest.mark.parametrize(
    "address", ["a://{path}", "a://{+name}", "a://{x}/{+path}", "a://{+path}.md"]
)
def test_a_template_has_the_one_variable(place, address):
    with pytest.raises(ValidationError, match="one variable"):
        place.publish(address)


def test_a_walk_gives_stamps_that_change_with_the_file(place):
    place.put({"a.md": "one", "sub/b.md": "two", ".env": "", "c.txt": ""})
    folder = place.folder(include=["*.md"])
    first, second = folder.walk()
    assert [first[:2], second[:2]] == [("a.md", 3), ("sub/b.md", 3)]
    place.put({"a.md": "three"})
    assert [each in (first, second) for each in folder.walk()] == [False, True]
    assert folder.read("a.md") == b"three"


@on(*ON_DISK)
def test_a_missing_folder_is_an_error_and_never_an_empty_list(place):
    folder = place.folder()
    assert folder.walk() == []
    place.path.rmdir()
    with pytest.raises(ReadError, match="does not exist"):
        folder.walk()
    with pytest.raises(ValidationError, match="does not exist"):
        place.publish()
