"""Reviewing a commit."""

from mcp_resources.actions.entries import editing, publishing, reviews
from mcp_resources.actions.permissions import SYSTEM
from tests.support import catalogue
from tests.support.admin_forms import url
from tests.support.git_servers import NAME
from tests.teams.operators import Operator
from tests.types.git.conftest import ADDRESS, entry, served, sync


def test_every_commit_waits_for_a_review_when_the_site_requires_one(repository, follow, configure):
    repository.commit({"a.md": "one"})
    configure(REQUIRE_REVIEW=True)
    follow(onNewCommit="publish")
    reviewer = Operator("bob")
    for text in ("nearly", "walrus"):
        repository.commit({"a.md": text})
        assert (sync(), served()) == ("drafted", {"a.md": "one"})
    assert list(reviews.waiting_for(reviewer.user)) == [entry()]
    assert "<ins>walrus" in reviewer.admin.get(url(entry(), "review")).text
    repository.commit({"a.md": "unseen"})
    reviews.approve(entry(), user=reviewer.user)
    assert served() == {"a.md": "walrus"}


def test_a_first_approval_publishes_the_commit_that_was_submitted(repository, web, db):
    repository.commit({"a.md": "submitted"})
    draft = catalogue.draft(ADDRESS, type="git", config={"url": f"{web.url}/{NAME}"})
    reviews.submit([draft], user=Operator("ann").user)
    repository.commit({"a.md": "unseen"})
    reviews.approve(entry(), user=Operator("bob").user)
    assert served() == {"a.md": "submitted"}


def test_edits_do_not_keep_a_waiting_commit_that_a_force_push_dropped(repository, follow):
    first = repository.commit({"a.md": "one"})
    follow(onNewCommit="draft")
    repository.commit({"password.md": "By mistake"})
    assert sync() == "drafted"
    editing.apply({"title": "Mine"}, entry(), user=SYSTEM)
    repository.git("update-ref", "refs/heads/main", first)
    assert sync() == "unchanged"
    publishing.publish([entry()], user=SYSTEM)
    assert (served(), entry().live.title) == ({"a.md": "one"}, "Mine")


def test_a_restricted_file_that_moves_in_two_commits_waits(repository, follow):
    repository.commit({"a.md": "one", "hr/pay.md": "Pay"})
    follow()
    catalogue.publish("book://hr/{+path}", access=catalogue.only("hr"))
    for files in ({"hr/pay.md": None}, {"hr/2027.md": "Pay"}, {"hr/2027.md": None, "b.md": "two"}):
        repository.commit(files)
        assert sync() == "published"
    repository.commit({"pay.md": "Pay"})
    assert (sync(), served()) == ("drafted", {"a.md": "one", "b.md": "two"})
