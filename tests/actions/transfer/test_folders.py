"""``mcp_import`` on files and folders."""

import io
import json
from unittest import mock

import chardet
import pytest
from django.core.management import CommandError, call_command

from mcp_resources.actions.entries import editing, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import importing
from mcp_resources.db import uploads
from mcp_resources.models import Entry, Upload
from mcp_resources.testing import Client
from tests.actions.transfer.files import refusal
from tests.support.catalogue import only, retire, user

pytestmark = pytest.mark.django_db


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "outside.txt").write_text("outside")
    (tmp_path / "docs").mkdir()
    return tmp_path / "docs"


def fill(folder, files):
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def run(*arguments):
    output = io.StringIO()
    call_command("mcp_import", *map(str, arguments), stdout=output)
    return output.getvalue()


def publish_folder(folder):
    return run(folder, "--uri-prefix", "docs://", "--publish")


def test_each_listed_uri_reads_its_own_file(folder, dial):
    names = ["Q&A 2?.txt", "a%20b.txt", "a b.txt", "{x}#1.txt", "São Paulo/é.md"]
    fill(folder, {name: name.encode() for name in names})
    fill(folder, {"empty.txt": b"", "raw.bin": b"\xfb\xff\xfe"})
    assert "7 created, 7 published" in run(folder, "--uri-prefix", "docs://book", "--publish")
    client = dial()
    uris = {each["name"]: uri for uri, each in client.resources().items()}
    assert [client.text(uris[name]) for name in names] == names
    assert uris["Q&A 2?.txt"] == "docs://book/Q%26A%202%3F.txt"
    assert client.text(uris["empty.txt"]) == ""
    assert client.read(uris["raw.bin"])["blob"] == "+//+"


def test_dotfiles_and_links_that_leave_the_folder_are_skipped(folder):
    fill(folder, {"sub/a.txt": b"a", ".env": b"secret", ".git/config": b"secret"})
    links = {"out": "../outside.txt", "up": "..", "env": ".env", "sub/loop": "..", "dead": "none"}
    for name, target in (links | {"in.txt": "sub/a.txt", "also": "sub"}).items():
        (folder / name).symlink_to(target)
    output = publish_folder(folder)
    names = set(Entry.objects.values_list("name", flat=True))
    assert names == {"sub/a.txt", "in.txt", "also/a.txt"}
    assert all(f"Skipped {name}: " in output for name in links)


def test_a_folder_imported_again_keeps_what_operators_did(folder):
    fill(folder, {"hidden.md": b"1", "retired.md": b"1", "titled.md": b"1"})
    publish_folder(folder)
    tags_and_access.restrict(Entry.objects.filter(name="hidden.md"), only(), user=SYSTEM)
    retire("docs://retired.md")
    titled = editing.apply(
        {"title": "Mine", "version": "2.0"}, Entry.objects.get(name="titled.md"), user=SYSTEM
    )
    publishing.publish([titled], user=SYSTEM)
    assert publish_folder(folder) == "3 unchanged.\n"

    fill(folder, {"hidden.md": b"22", "retired.md": b"22", "titled.md": b"22"})
    publish_folder(folder)
    client = Client(user())
    assert [(r["title"], r["size"]) for r in client.resources().values()] == [("Mine", 2)]
    assert client.read("docs://titled.md") == "22"
    assert publish_folder(folder) == "3 unchanged.\n"


def test_a_replaced_file_that_no_version_holds_is_deleted(folder):
    for content in (b"first", b"second"):
        fill(folder, {"a.md": content, "copy.md": content})
        run(folder, "--uri-prefix", "docs://")
    assert uploads.load(Upload.objects.get().pk) == b"second"


def test_a_file_over_the_limit_is_named_and_nothing_is_imported(folder, configure):
    configure(MAX_CONTENT_BYTES=4)
    fill(folder, {"small.txt": b"1234", "large.txt": b"12345"})
    with pytest.raises(CommandError, match=r"docs://large\.txt: .* limit of 4 bytes"):
        publish_folder(folder)
    assert not Entry.objects.exists()


def test_a_file_that_changes_during_the_import_stops_it(folder):
    fill(folder, {"a.txt": b"first"})

    def meddle(stage, name):
        if name == "Writing":
            fill(folder, {"a.txt": b"second"})
        return stage

    errors = refusal(importing.import_path, folder, uri_prefix="docs://", progress=meddle)
    assert "changed during the import" in errors["__all__"]
    assert not Entry.objects.exists()


def catalogue_with(folder, path):
    entry = {"uri": "a://1.txt", "name": "n", "type": "upload", "config": {"path": path}}
    fill(folder, {"catalogue.json": json.dumps({"resources": [entry]}).encode()})
    return folder / "catalogue.json"


def test_an_upload_can_name_a_file_beside_the_catalogue_file(folder):
    fill(folder, {"files/a.txt": b"beside"})
    run(catalogue_with(folder, "files/a.txt"), "--publish")
    assert Client(user()).read("a://1.txt") == "beside"


@pytest.mark.parametrize("path", ["../outside.txt", "{}/outside.txt", "link", "absent", ".", "\0"])
def test_an_upload_cannot_name_any_other_path(folder, path):
    (folder / "link").symlink_to("../outside.txt")
    with pytest.raises(CommandError, match=r"resources\.0\.config\.path: a://1\.txt: "):
        run(catalogue_with(folder, path.format(folder.parent)))


def test_a_dry_run_prints_each_change(folder):
    fill(folder, {"a.md": b"a"})
    assert run(folder, "--uri-prefix", "docs://", "--dry-run").splitlines() == [
        "resource docs://a.md: created",
        "Dry run, nothing was written: 1 created, 0 unchanged.",
    ]


def test_the_command_says_how_to_call_it(folder):
    for arguments, advice in [
        ([folder], "needs --uri-prefix"),
        ([folder / "absent"], "no file or folder"),
        ([folder, "--uri-prefix", "my_docs://"], "not a valid URI scheme"),
        ([folder.parent / "outside.txt", "--uri-prefix", "a://"], "is for a folder"),
    ]:
        with pytest.raises(CommandError, match=advice):
            run(*arguments)


def test_a_files_encoding_is_guessed_once(folder):
    fill(folder, {"a.txt": f"café in {folder}".encode("utf-16")})
    with mock.patch("chardet.detect_all", wraps=chardet.detect_all) as detect:
        run(folder, "--uri-prefix", "docs://", "--publish")
        assert Client(user()).read("docs://a.txt") == f"café in {folder}"
    assert detect.call_count == 1
