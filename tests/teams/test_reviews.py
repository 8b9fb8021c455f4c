"""Submitting, approving and rejecting, and what ``REQUIRE_REVIEW`` refuses."""

import pytest
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.mail.backends.locmem import EmailBackend

from mcp_resources.actions.entries import reviews
from mcp_resources.models import Entry
from tests.support import admin_forms, catalogue
from tests.support.admin_forms import ROOT, url
from tests.teams.operators import Operator, text_entry


def operator(name, *groups):
    person = Operator(name, *groups)
    person.user.email = f"{name}@example.com"
    person.user.save()
    return person


@pytest.fixture
def ann(db, configure):
    configure(REQUIRE_REVIEW=True)
    return operator("ann", "ruby")


@pytest.fixture
def bob(db):
    return operator("bob", "ruby")


@pytest.fixture
def path(ann):
    """The API's path of a published entry whose draft Ann has changed."""
    path = f"resources/{catalogue.publish('docs://a', 'old', owner='ruby').pk}/"
    ann.api("PATCH", path, {"config": {"text": "new"}})
    return path


@pytest.fixture
def committing(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def live(address="docs://a"):
    version = Entry.objects.get(address=address).live
    return version and version.config.get("text", version.config)


def history():
    return list(
        Entry.objects.get().events.order_by("pk").values_list("action", "username", "detail")
    )


def test_an_approval_publishes_and_each_step_is_mailed_and_recorded(ann, bob, path, committing):
    operator("outsider", "jade")
    with committing():
        assert ann.api("POST", path + "submit/", {"comment": "Look"})["submitted"]
        assert bob.api("POST", path + "reject/", {"comment": "No"})["review"]["comment"] == "No"
        assert live() == "old"
        ann.api("POST", path + "submit/")
        assert "submitted" not in bob.api("POST", path + "approve/", {"comment": "Yes"})
    assert live() == "new"
    assert history()[-5:] == [
        ("submitted", "ann", "Look"),
        ("rejected", "bob", "No"),
        ("submitted", "ann", ""),
        ("approved", "bob", "Yes"),
        ("published", "bob", "2"),
    ]
    assert [(each.to, each.subject) for each in mail.outbox] == [
        (["bob@example.com"], "To review: docs://a"),
        (["ann@example.com"], "Rejected: docs://a"),
        (["bob@example.com"], "To review: docs://a"),
        (["ann@example.com"], "Approved: docs://a"),
    ]
    assert "Look" in mail.outbox[0].body
    assert "http://testserver" + url(Entry.objects.get(), "review") in mail.outbox[0].body


class DownBackend(EmailBackend):
    def send_messages(self, messages):
        raise ConnectionRefusedError


def test_a_mail_failure_loses_nothing(ann, bob, path, committing, settings):
    settings.EMAIL_BACKEND = f"{__name__}.DownBackend"
    with committing():
        ann.api("POST", path + "submit/")
    assert history()[-1] == ("unsent", "ann", "ConnectionRefusedError")
    assert reviews.waiting_for(bob.user).count() == 1


@pytest.mark.parametrize("change", [{"title": "Later"}, {"publishAt": "2999-01-01T00:00:00Z"}])
def test_a_later_change_withdraws_the_submission(ann, bob, path, change):
    ann.api("POST", path + "submit/")
    ann.api("PATCH", path, change)
    bob.api("POST", path + "approve/", status=400)
    assert (live(), history()[-1][0]) == ("old", "unsubmitted")


def test_a_submission_waits_for_the_teams_other_publishers(ann, bob, path):
    ann.api("POST", path + "submit/")
    people = (bob, ann, operator("outsider", "jade"))
    found = [each.api("GET", "resources/?waitsForMe=true")["results"] for each in people]
    assert list(map(len, found)) == [1, 0, 0]
    pages = [each.admin.get(f"{ROOT}resource/reviews/").text for each in people]
    assert ["docs://a" in page for page in pages] == [True, False, False]


def test_submitting_needs_change_and_deciding_needs_publish(db):
    path = f"resources/{catalogue.draft('docs://a').pk}/"
    editor, publisher = Operator("editor"), Operator("publisher")
    for person, lacking in ((editor, "publish_entry"), (publisher, "change_entry")):
        person.user.user_permissions.remove(person.user.user_permissions.get(codename=lacking))
    publisher.api("POST", path + "submit/", status=403)
    editor.api("POST", path + "submit/")
    for verb in ("approve/", "reject/"):
        editor.api("POST", path + verb, status=403)
    assert publisher.api("POST", path + "approve/")["status"] == "published"


def test_nobody_publishes_their_own_change_by_any_way_in(ann, path):
    entry = Entry.objects.get()
    ann.api("POST", path + "submit/")
    for verb in ("approve/", "publish/"):
        ann.api("POST", path + verb, status=403)
    ann.api("POST", "resources/", text_entry("docs://b", status="published"), status=403)
    admin_forms.act(ann.admin, "resource", "publish", [entry])
    admin_forms.send(ann.admin, url(entry), _publish="1")
    admin_forms.send(ann.admin, url(entry, "review"), _approve="1")
    file = SimpleUploadedFile("c.txt", b"c")
    admin_forms.send(ann.admin, f"{ROOT}resource/upload/", uploads=file, _publish="1")
    files = {"files": {"a.txt": "YQ=="}}
    ann.api("POST", "templates/", text_entry("b://{+path}", type="bundle", config=files), 201)
    admin_forms.send(ann.admin, url(Entry.objects.get(kind="template"), "files"), _publish="1")
    listed = [
        text_entry("docs://a", config={"text": "new"}),
        text_entry("docs://d", status="published"),
        text_entry("docs://e", status="retired"),
    ]
    report = ann.api("POST", "import/?publish=true&force=true", {"resources": listed})
    assert len(report["notes"]) == 3
    assert Entry.objects.count() == 5
    assert [live(each.address) for each in Entry.objects.exclude(live=None)] == ["old"]


def test_a_reviewer_who_edits_becomes_an_author_until_that_is_live(ann, bob, path):
    bob.api("PATCH", path, {"title": "Better"})
    bob.api("POST", path + "publish/", status=403)
    operator("cy", "ruby").api("POST", path + "publish/")
    ann.api("PATCH", path, {"title": "Best"})
    bob.api("POST", path + "publish/")


def test_publishing_an_old_version_does_not_clear_the_drafts_authors(ann, path):
    ann.api("POST", path + "rollback/", {"version": "1"})
    ann.api("POST", path + "retire/")
    file = ann.api("GET", "export/")
    file["resources"][0]["status"] = "published"
    assert ann.api("POST", "import/", file)["changes"]
    ann.api("POST", path + "publish/", status=403)
    assert (live(), Entry.objects.get().status) == ("old", "published")


def test_an_imported_edit_that_was_kept_aside_is_still_its_importers(ann, bob):
    draft = {"name": "entry", "type": "text", "config": {"text": "later"}}
    listed = [text_entry("docs://a", status="published", draft=draft)]
    ann.api("POST", "import/", {"resources": listed})
    path = f"resources/{Entry.objects.get().pk}/publish/"
    bob.api("POST", path)
    ann.api("POST", path, status=403)
    assert live() == "hi"
    bob.api("POST", path)
    assert live() == "later"
