"""``mcp_import``'s options for a folder."""

import json

import pytest
from django.core.management import CommandError

from mcp_resources.actions.entries import editing, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry
from mcp_resources.testing import Client
from tests.actions.transfer.test_folders import fill, run
from tests.support import bundles, catalogue
from tests.support.catalogue import only, user

pytestmark = pytest.mark.django_db


def publish(folder, *options, prefix="docs://"):
    return run(folder, "--uri-prefix", prefix, "--publish", *options)


def readable(*account, **options):
    listed = Client(user(*account, **options)).resources()
    return {uri.removeprefix("docs://") for uri in listed}


def page(title, text="Text"):
    return f"---\ntitle: {title}\ndescription: About {title}\n---\n{text}".encode()


@pytest.fixture
def folder(tmp_path):
    fill(tmp_path / "handbook", {"a.md": b"A", "hr/pay.md": b"Pay", ".env": b"secret"})
    return tmp_path / "handbook"


def test_a_bundle_follows_its_folder_and_keeps_what_operators_gave_it(folder):
    publish(folder, "--bundle", "--tag", "book")
    entry = editing.apply(
        {"title": "Book", "status": "published"}, Entry.objects.get(), user=SYSTEM
    )
    publishing.publish([entry], user=SYSTEM)
    assert publish(folder, "--bundle") == "1 unchanged.\n"
    (folder / "a.md").rename(folder / "b.md")
    publish(folder, "--bundle")
    entry = Entry.objects.get()
    assert (entry.address, entry.name, entry.live.title) == ("docs://{+path}", "handbook", "Book")
    assert (entry.tags.get().name, readable()) == ("book", {"b.md", "hr/pay.md"})


def test_skills_are_a_bundle_that_stays_one_of_skills(tmp_path):
    fill(tmp_path, {"pdf/SKILL.md": b"---\nname: pdf\ndescription: Reads PDFs.\n---\n"})
    publish(tmp_path, "--skills", prefix="skill://")
    assert publish(tmp_path, "--bundle", prefix="skill://") == "1 unchanged.\n"
    assert Entry.objects.get(address="skill://{+path}").live.config["skills"] is True


def test_a_bundle_import_loses_no_draft_and_no_entry_of_another_type(folder):
    publish(folder, "--bundle")
    bundles.draft({"a.md": "An operator's edit"}, "docs://{+path}")
    with pytest.raises(CommandError, match="overwrite an unpublished edit"):
        publish(folder, "--bundle")
    catalogue.publish("other://{+path}")
    with pytest.raises(CommandError, match='replace an entry of the type "text"'):
        publish(folder, "--bundle", prefix="other://")


@pytest.mark.parametrize("guard", ["docs://hr/pay.md", "docs://hr/{+path}"])
def test_a_bundle_waits_if_a_restricted_file_moves(folder, guard):
    publish(folder, "--bundle")
    catalogue.publish(guard, access=only("hr"))
    fill(folder, {"b.md": b"B"})
    assert "waits" not in publish(folder, "--bundle")
    (folder / "hr/pay.md").rename(folder / "pay.md")
    for _again in range(2):
        assert "pay.md: it has the content of docs://hr/pay.md" in publish(folder, "--bundle")
    assert readable() == {"a.md", "b.md"}


@pytest.mark.parametrize(("guard", "waits"), [("hr/pay.md", True), ("hr/{+path}", False)])
def test_a_bundle_waits_for_an_open_file_among_restricted_ones(folder, guard, waits):
    publish(folder, "--bundle")
    catalogue.publish(f"docs://{guard}", access=only("hr"))
    fill(folder, {"hr/bonus.md": b"Bonus"})
    assert ("waits as a draft" in publish(folder, "--bundle")) == waits
    assert readable() == {"a.md"}


@pytest.mark.parametrize("option", ["--prune", "--bundle"])
def test_an_empty_folder_takes_nothing_away(folder, tmp_path, option):
    publish(folder, option)
    fill(tmp_path / "empty", {".gitkeep": b""})
    with pytest.raises(CommandError, match="no files"):
        publish(tmp_path / "empty", option)
    assert readable() == {"a.md", "hr/pay.md"}


def test_a_gone_file_is_named_and_pruned_and_comes_back_with_its_file(folder):
    publish(folder)
    (folder / "a.md").unlink()
    assert "docs://a.md is gone. --prune retires it." in publish(folder)
    assert "resource docs://a.md: retired" in publish(folder, "--prune", "--dry-run")
    assert readable() == {"a.md", "hr/pay.md"}
    assert "1 retired" in publish(folder, "--prune")
    assert (readable(), publish(folder, "--prune")) == ({"hr/pay.md"}, "1 unchanged.\n")
    fill(folder, {"a.md": b"Back"})
    catalogue.retire("docs://hr/pay.md")
    publish(folder, "--prune")
    assert readable() == {"a.md"}


def test_pruning_spares_what_this_folder_did_not_make(folder, tmp_path):
    upload = {"type": "upload", "config": {"blob": "QQ=="}}
    catalogue.publish("docs://own.md", name="own.md", **upload)
    listed = {"resources": [{"uri": "docs://listed.md", "name": "listed.md", **upload}]}
    fill(tmp_path, {"file.json": json.dumps(listed).encode(), "inner/x.md": b"X"})
    run(tmp_path / "file.json", "--publish")
    publish(tmp_path / "inner", prefix="docs://inner/")
    assert "gone" not in publish(folder, "--prune")
    assert readable() == {"a.md", "hr/pay.md", "own.md", "listed.md", "inner/x.md"}


@pytest.mark.parametrize("mode", [[], ["--bundle"]])
def test_tags_are_added_and_groups_restrict(folder, mode):
    publish(folder, *mode, "--tag", "one")
    publish(folder, *mode, "--tag", "two", "--tag", "three", "--group", "hr", "--group", "staff")
    assert {tag.name for tag in Entry.objects.first().tags.all()} == {"one", "two", "three"}
    publish(folder, *mode)
    assert (readable(), readable("clerk", groups=["staff"])) == (set(), {"a.md", "hr/pay.md"})


def test_groups_never_open_a_restricted_file(folder):
    publish(folder, "--group", "staff")
    user("insider", groups=["hr"])
    tags_and_access.restrict(Entry.objects.filter(name="hr/pay.md"), only("hr"), user=SYSTEM)
    fill(folder, {"b.md": b"B", "copy.md": b"Pay"})
    for _again in range(2):
        assert "docs://hr/pay.md keeps its own access" in publish(folder, "--group", "staff")
    assert readable("clerk", groups=["staff"]) == {"a.md", "b.md"}


@pytest.mark.parametrize("later", [[], ["--group", "staff"]])
@pytest.mark.parametrize("was_a_draft", [False, True])
def test_a_folders_groups_do_not_pass_for_an_operators_check(folder, later, was_a_draft):
    groups = ["--group", "staff", "--group", "guests"]
    publish(folder, *groups)
    if was_a_draft:
        fill(folder, {"copy.md": b"Harmless"})
        run(folder, "--uri-prefix", "docs://", *groups)
    user("insider", groups=["hr"])
    tags_and_access.restrict(Entry.objects.filter(name="hr/pay.md"), only("hr"), user=SYSTEM)
    fill(folder, {"copy.md": b"Pay"})
    for options in (groups, later, []):
        assert "docs://copy.md waits as a draft" in publish(folder, *options)
    assert readable("clerk", groups=["staff"]) == {"a.md"}
    tags_and_access.restrict(Entry.objects.filter(name="copy.md"), only("hr"), user=SYSTEM)
    publish(folder)
    assert readable("insider") == {"copy.md", "hr/pay.md"}


def test_a_draft_of_a_restricted_folder_is_published_without_the_option(folder):
    publish(folder, "--group", "staff")
    fill(folder, {"copy.md": b"A"})
    run(folder, "--uri-prefix", "docs://", "--group", "staff")
    assert "waits" not in publish(folder)
    assert "copy.md" in readable("clerk", groups=["staff"])


@pytest.mark.parametrize("mode", [[], ["--bundle"]])
def test_excluded_files_are_left_out_even_through_a_link(folder, mode):
    fill(folder, {"keys/ID.KEY": b"key"})
    (folder / "link.md").symlink_to(folder / "hr/pay.md")
    publish(folder, *mode, "--exclude", "hr/", "--exclude", "*.key")
    assert readable() == {"a.md"}


def test_bad_options_are_refused_by_name(folder):
    with pytest.raises(CommandError, match="--exclude: A pattern cannot"):
        publish(folder, "--exclude", "!a.md")
    with pytest.raises(CommandError, match="--prune is for a folder"):
        run(folder / "a.md", "--prune")


def test_front_matter_names_an_entry_until_an_operator_does(folder):
    def described():
        live = Entry.objects.get(name="a.md").live
        return live.title, live.description

    fill(folder, {"a.md": page("One")})
    publish(folder)
    assert described() == ("One", "About One")
    for title in ("Draft", "Two"):
        fill(folder, {"a.md": page(title)})
        run(folder, "--uri-prefix", "docs://")
    publish(folder)
    assert described() == ("Two", "About Two")
    entry = editing.apply({"title": "Mine"}, Entry.objects.get(name="a.md"), user=SYSTEM)
    publishing.publish([entry], user=SYSTEM)
    fill(folder, {"a.md": page("Three")})
    publish(folder)
    assert described() == ("Mine", "About Three")
