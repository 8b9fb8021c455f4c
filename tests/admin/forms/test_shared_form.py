"""Two people, or two tabs, on one form: no restriction is undone and no work is lost."""

import pytest
from django.contrib.auth.models import Group
from django.core.files.uploadedfile import SimpleUploadedFile
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_resources.actions import collections, connections, datasources
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.admin.collections import CollectionForm
from mcp_resources.admin.forms import three_way_merge
from mcp_resources.db import uploads
from mcp_resources.models import Collection, Connection, DataSource, Entry, Tag
from mcp_resources.oauth.models import GroupScopes
from mcp_resources.types.connections import Endpoint
from tests.support import catalogue
from tests.support.admin_forms import ROOT, errors, inputs, send, url

TEXT = "config-text-text"
BOX = {"name": "box", "scheme": "sftp", "host": "a.test", "auth": "password", "username": "me"}


@pytest.fixture
def overtaken(admin_client):
    """Open a form, let someone else save it, and send it. Returns the page that comes back."""

    def overtaken(page, theirs, mine):
        stale = inputs(admin_client.get(page))
        assert send(admin_client, page, theirs).status_code == 302
        told = admin_client.post(page, stale | mine)
        assert "Someone else" in errors(told)["__all__"][0]
        return told

    return overtaken


@pytest.fixture
def again(admin_client):
    """Send the form that came back."""
    return lambda told, **more: admin_client.post(told.wsgi_request.path, inputs(told) | more)


def change_page(row):
    return f"/admin/{row._meta.app_label}/{row._meta.model_name}/{row.pk}/change/"


def blob(data):
    return {"config-upload-blob": SimpleUploadedFile("a.txt", data)}


def test_a_second_tab_does_not_open_a_data_source_again(overtaken, again):
    page = change_page(datasources.save({"slug": "hr"}, user=SYSTEM))
    again(overtaken(page, {"visibility": "groups"}, {"description": "Mine"}))
    assert DataSource.objects.values_list("visibility", "description").get() == ("groups", "Mine")


def test_a_second_tab_does_not_undo_a_change_to_a_connection(overtaken, again):
    page = change_page(connections.save(BOX | {"secret": "old"}, user=SYSTEM))
    again(overtaken(page, {"host": "b.test", "secret": "new"}, {"name": "renamed"}))
    row = Connection.objects.get()
    assert (row.name, row.host, Endpoint.of(row).secret) == ("renamed", "b.test", "new")


def test_a_second_tab_does_not_give_a_group_back_a_scope(overtaken, again):
    row = GroupScopes.objects.create(group=Group.objects.create(name="hr"), scopes=["a", "b"])
    again(overtaken(change_page(row), {"scopes": "a"}, {"scopes": "a, b, c"}))
    assert GroupScopes.objects.get().scopes == ["a", "c"]


def test_the_second_to_rename_a_tag_is_shown_the_first_name(overtaken):
    told = overtaken(change_page(Tag.objects.create(name="a")), {"name": "b"}, {"name": "c"})
    assert errors(told)["name"] == ["They changed this too, to: b"]


def test_changes_to_different_lines_are_both_kept(overtaken, again):
    page = url(catalogue.draft("a://b", "one\r\ntwo\r\nthree"))
    told = overtaken(page, {TEXT: "ONE\ntwo\nthree"}, {TEXT: "one\nTWO\nthree\nfour"})
    assert list(errors(told)) == ["__all__"]
    again(told)
    assert Entry.objects.get().config["text"] == "ONE\r\nTWO\r\nthree\r\nfour"


def test_changes_to_one_line_show_both_texts_whole_and_their_differences(overtaken, again):
    long = "same\n" * 100
    page = url(catalogue.draft("a://b", f"one\n{long}end"))
    told = overtaken(page, {TEXT: f"ONE\n{long}<theirs>"}, {TEXT: f"one\n{long}mine"})
    assert "holds their changes and yours" not in told.text
    assert f">ONE\n{long}&lt;theirs&gt;<" in told.text
    assert f">one\n{long}mine<" in told.text
    assert "<del>&lt;theirs&gt;</del><ins>mine</ins>" in told.text
    again(told)
    assert Entry.objects.get().config["text"] == f"ONE\n{long}mine"


def test_tags_groups_and_rows_keep_what_each_added_and_removed(overtaken, again):
    catalogue.user(groups=["a", "b", "c"])
    entry = catalogue.draft("a://b", tags=["kept", "old"], access=catalogue.only("a", "b"))

    def change(tags, groups, row):
        return {"tags": tags, "groups": groups, "meta-0": row, "meta-1": "1", "meta-2": ""}

    theirs, mine = change("kept, x", ["a"], "x"), change("kept, old, y", ["a", "b", "c"], "y")
    again(overtaken(url(entry), theirs, mine))
    saved = Entry.objects.get()
    assert sorted(tag.name for tag in saved.tags.all()) == ["kept", "x", "y"]
    assert sorted(group.name for group in saved.groups.all()) == ["a", "c"]
    assert saved.meta == {"x": "1", "y": "1"}


def test_a_corrected_address_that_a_publish_has_fixed_is_named(overtaken):
    told = overtaken(url(catalogue.draft("a://tpyo")), {"_publish": "1"}, {"address": "a://typo"})
    assert "not kept: a://typo" in errors(told)["address"][0]


def test_a_change_of_type_does_not_hide_the_text_that_someone_else_wrote(overtaken, again):
    page = url(catalogue.draft("a://b", "one\n\ntwo"))
    told = overtaken(page, {"type": "upload", **blob(b"file")}, {TEXT: "one\n\ntwo\n\nthree"})
    assert "They changed this too" in errors(told)["type"][0]
    again(told)
    assert Entry.objects.get().config["text"] == "one\n\ntwo\n\nthree"


def test_the_second_to_replace_a_file_is_asked_for_it_until_they_choose_it(overtaken, again):
    page = url(catalogue.publish("a://b.txt", type="upload", config={"blob": b"old"}))
    told = again(overtaken(page, blob(b"theirs"), blob(b"mine")), _publish="1")
    assert "Choose the file again" in errors(told)["config-upload-blob"][0]
    again(told, _publish="1", **blob(b"mine"))
    assert uploads.load(Entry.objects.get().live.config["blob"]["sha256"]) == b"mine"


@pytest.mark.parametrize(
    ("answer", "secret"), [({"secret": "new"}, "new"), ({"secret-skip": "on"}, "old")]
)
def test_a_password_beside_an_invalid_field_is_asked_for_again(admin_client, again, answer, secret):
    page = change_page(connections.save(BOX | {"secret": "old"}, user=SYSTEM))
    told = again(send(admin_client, page, secret="new", name="no good!"), name="box")
    assert "Type this again" in errors(told)["secret"][0]
    assert again(told, **answer).status_code == 302
    assert Endpoint.of(Connection.objects.get()).secret == secret


def test_a_file_is_not_asked_for_again_once_another_type_is_chosen(admin_client, again):
    told = send(admin_client, ROOT + "resource/add/", blob(b"x"), address="a://b", type="upload")
    assert again(told, name="n", type="text").status_code == 302


def test_a_form_whose_baseline_cannot_be_read_saves_nothing(admin_client):
    page = url(catalogue.draft("a://b", access=catalogue.only("hr")))
    told = send(admin_client, page, shown="title=0123", visibility="authenticated")
    assert "Only these groups" in errors(told)["visibility"][0]


def test_a_save_between_the_check_and_the_write_is_not_undone(admin_client, monkeypatch):
    row, clean = collections.save({"slug": "a"}, user=SYSTEM), CollectionForm.clean

    def clean_and_restrict(form):
        Collection.objects.update(visibility="groups")
        return clean(form)

    monkeypatch.setattr(CollectionForm, "clean", clean_and_restrict)
    assert "Someone else" in str(errors(send(admin_client, change_page(row), title="Mine")))
    assert Collection.objects.get().visibility == "groups"


@pytest.mark.parametrize("adding", [False, True])
def test_a_form_that_is_sent_twice_acts_once_and_reports_that(admin_client, adding):
    page = ROOT + "resource/add/" if adding else url(catalogue.draft("a://b"))
    form = inputs(admin_client.get(page)) | {"address": "a://b", "name": "new", "_publish": "1"}
    admin_client.post(page, form)
    del admin_client.cookies["messages"]
    shown = admin_client.post(page, form, follow=True).context["messages"]
    assert list(map(str, shown)) == ["Saved a://b.", "Published 1 entry."]
    assert Entry.objects.get().versions.count() == 1


def test_the_same_action_from_a_new_page_is_not_taken_for_a_repeat(admin_client):
    page = url(catalogue.draft("a://b"))
    for button in ("_publish", "_retire", "_publish"):
        send(admin_client, page, {button: "1"})
    assert Entry.objects.get().status == "published"


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.booleans(), st.integers(0, 2)), max_size=12))
def test_edits_of_different_lines_always_merge(plan):
    def text(*editors):
        lines = []
        for number, (editor, count) in enumerate(plan):
            new = [f"new {number}.{each}" for each in range(count)]
            lines += new if editor in editors else [f"old {number}"]
        return lines

    base = [three_way_merge.fingerprint(line) for line in text()]
    assert three_way_merge.merge_lines(base, text(True), text(False)) == (text(True, False), False)


def test_a_change_of_type_shows_the_text_that_it_would_discard(overtaken):
    page = url(catalogue.publish("docs://a"))
    told = overtaken(page, {TEXT: "Their new text"}, {"type": "upload", **blob(b"mine")})
    assert "Their new text" in errors(told)["type"][0]


def test_a_list_does_not_publish_an_edit_that_came_after_it(admin_client):
    entry = catalogue.publish("docs://a")
    listed = {"listed_at": inputs(admin_client.get(ROOT + "resource/"))["listed_at"]}
    send(admin_client, url(entry), title="Unfinished")
    action = {"action": "publish", "_selected_action": entry.pk}
    admin_client.post(ROOT + "resource/", action | listed)
    assert Entry.objects.get().live.title == ""

    listed = {"listed_at": inputs(admin_client.get(ROOT + "resource/"))["listed_at"]}
    admin_client.post(ROOT + "resource/", action | listed)
    assert Entry.objects.get().live.title == "Unfinished"
