"""An import of a folder never gets round the restrictions on its files."""

import pytest

from mcp_resources.actions.entries import drafts, editing, publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry
from mcp_resources.testing import Client
from tests.actions.transfer.test_folders import fill, publish_folder, run
from tests.support.catalogue import only, retire, user

pytestmark = pytest.mark.django_db

FILES = ("open.md", "hr/pay.md", "hr/2026/bonus.md", "team/plan.md", "team/reviews.md")
RESTRICTED = ("hr/pay.md", "hr/2026/bonus.md", "team/reviews.md")
OPEN = {"open.md", "team/plan.md"}


def entry(name):
    return Entry.objects.get(name=name)


def restrict(*names, access=None):
    user("insider", groups=["hr"])
    tags_and_access.restrict(map(entry, names), access or only("hr"), user=SYSTEM)


def readable(*account, **options):
    return {each["name"] for each in Client(user(*account, **options)).resources().values()}


@pytest.fixture
def folder(tmp_path):
    fill(tmp_path, {name: name.encode() for name in FILES})
    publish_folder(tmp_path)
    restrict(*RESTRICTED)
    return tmp_path


@pytest.mark.parametrize("name", ["hr/new.md", "hr/2026/new.md", "hr/2027/q1/new.md", "hr/é 1.md"])
def test_a_file_added_among_restricted_files_waits_and_each_import_says_so(folder, name):
    fill(folder, {name: b"new", "team/new.md": b"a", "news/new.md": b"b"})
    for options in (["--dry-run"], [], [], ["--force"]):
        output = run(folder, "--uri-prefix", "docs://", "--publish", *options)
        assert output.count("waits as a draft") == 1
    assert f"{entry(name).address} waits as a draft: the files around it" in output
    assert entry(name).status == "draft"
    assert readable() == OPEN | {"team/new.md", "news/new.md"}


def test_an_open_subfolder_does_not_open_a_new_one_beside_it(folder):
    fill(folder, {"hr/public/p.md": b"p"})
    publish_folder(folder)
    publishing.publish([entry("hr/public/p.md")], user=SYSTEM)
    fill(folder, {"hr/2027/pay.md": b"pay", "hr/public/2027/q.md": b"q"})
    assert "docs://hr/2027/pay.md waits as a draft" in publish_folder(folder)
    assert readable() == OPEN | {"hr/public/p.md", "hr/public/2027/q.md"}


def test_an_empty_file_is_no_copy_of_a_restricted_empty_file(folder):
    fill(folder, {"hr/pay.md": b""})
    publish_folder(folder)
    fill(folder, {"empty.md": b""})
    publish_folder(folder)
    assert readable() == OPEN | {"empty.md"}


def test_a_required_scope_is_a_restriction_too(folder):
    restrict(*RESTRICTED, access={"scopes": ["hr:read"]})
    fill(folder, {"hr/new.md": b"new"})
    publish_folder(folder)
    assert readable() == OPEN


def test_a_waiting_file_does_not_open_its_folder_to_the_next(folder):
    for name in ("hr/first.md", "hr/second.md"):
        fill(folder, {name: name.encode()})
        run(folder, "--uri-prefix", "docs://")
    fill(folder, {"hr/first.md": b"edited"})
    assert publish_folder(folder).count("waits as a draft") == 2
    assert readable() == OPEN


def test_a_draft_waits_if_the_files_around_it_are_restricted_later(folder):
    fill(folder, {"team/new.md": b"new"})
    run(folder, "--uri-prefix", "docs://")
    restrict("team/plan.md")
    publish_folder(folder)
    assert readable() == {"open.md"}


def test_a_draft_that_was_left_open_beside_a_restricted_one_is_published(tmp_path):
    fill(tmp_path, {"a.md": b"a", "b.md": b"b"})
    run(tmp_path, "--uri-prefix", "docs://")
    restrict("a.md")
    publish_folder(tmp_path)
    assert readable() == {"b.md"}


def test_an_operator_ends_the_wait_by_setting_access_or_by_publishing(folder):
    fill(folder, {"hr/private.md": b"a", "hr/menu.md": b"b"})
    publish_folder(folder)
    restrict("hr/private.md")
    publishing.publish([entry("hr/menu.md")], user=SYSTEM)
    assert publish_folder(folder) == "1 published, 6 unchanged.\n"
    assert readable() == OPEN | {"hr/menu.md"}
    assert "hr/private.md" in readable("insider")


@pytest.mark.parametrize(
    ("target", "content"),
    [
        ("team/renamed.md", None),
        ("elsewhere/renamed.md", None),
        ("team/renamed.md", b"edited"),
        ("elsewhere/reviews.md", b"edited"),
    ],
)
def test_a_restricted_file_that_moves_waits_even_once_its_old_entry_is_gone(
    folder, target, content
):
    fill(folder, {target: content or b"team/reviews.md"})
    (folder / "team/reviews.md").unlink()
    assert "docs://team/reviews.md, which is restricted" in publish_folder(folder)
    retire("docs://team/reviews.md")
    drafts.delete([entry("team/reviews.md")], user=SYSTEM)
    editing.apply({"title": "Seen"}, entry(target), user=SYSTEM)
    assert f"docs://{target} waits as a draft" in publish_folder(folder)
    assert readable() == OPEN


def test_a_restricted_file_that_replaces_an_open_one_waits(folder):
    (folder / "hr/pay.md").replace(folder / "open.md")
    for _ in range(2):
        assert "docs://open.md waits as a draft" in publish_folder(folder)
    assert Client(user()).read("docs://open.md") == "open.md"


def test_restricted_files_wait_under_another_prefix(folder):
    run(folder, "--uri-prefix", "copy://", "--publish")
    assert len(Client(user()).resources()) == 2 * len(OPEN)


def test_renaming_an_open_file_and_editing_a_restricted_one_wait_for_nobody(folder):
    (folder / "team/plan.md").rename(folder / "team/roadmap.md")
    fill(folder, {"hr/pay.md": b"more"})
    assert "waits" not in publish_folder(folder)
    assert "team/roadmap.md" in readable()
    assert Client(user("insider")).read("docs://hr/pay.md") == "more"
