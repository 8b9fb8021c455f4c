"""Taking every group away is as good as retiring, and a publisher can undo any narrowing."""

import pytest
from django.core.exceptions import PermissionDenied
from django.test import Client

from mcp_resources.actions import datasources
from mcp_resources.actions.entries import drafts, tags_and_access
from mcp_resources.actions.transfer import importing
from mcp_resources.handlers.definition import stored_json
from mcp_resources.models import DataSource, Entry
from tests.api.conftest import Api
from tests.support import sources
from tests.support.catalogue import draft, only, publish, token, user

pytestmark = pytest.mark.django_db


def operator(*actions):
    permissions = [f"{action}_{model}" for action in actions for model in ("entry", "datasource")]
    return user("-".join(actions), permissions=permissions, is_staff=True)


@pytest.fixture(params=["resource", "datasource"])
def guarded(request):
    if request.param == "resource":
        return publish("docs://pay", access=only("hr"))
    return sources.source("kb", access=only("hr"))


def through_the_api(account, guarded, groups):
    path = (
        f"resources/{guarded.pk}/" if isinstance(guarded, Entry) else f"datasources/{guarded.pk}/"
    )
    api = Api(token(account.username, scopes=["catalogue:manage"]))
    return api.send("PATCH", path, {"access": {"groups": groups}}).content.decode()


def through_the_list(account, guarded, groups):
    client = Client()
    client.force_login(account)
    model = "resource" if isinstance(guarded, Entry) else "datasource"
    form = {"action": "restrict", "_selected_action": guarded.pk, "_answered": "", **only(*groups)}
    return client.post(f"/admin/mcp_resources/{model}/", form, follow=True).text


def groups_of(guarded):
    return [group.name for group in type(guarded).objects.get(pk=guarded.pk).groups.all()]


@pytest.mark.parametrize("set_groups", [through_the_api, through_the_list])
def test_closing_needs_the_permission_to_retire_and_a_publisher_undoes_it(guarded, set_groups):
    assert "mcp_resources.retire_" in set_groups(operator("change"), guarded, [])
    assert "mcp_resources.change_" in set_groups(operator("view", "publish"), guarded, [])
    assert groups_of(guarded) == ["hr"]
    set_groups(operator("change", "retire"), guarded, [])
    for account in (operator("change"), operator("view", "retire")):
        set_groups(account, guarded, ["hr"])
        assert groups_of(guarded) == []
    set_groups(operator("view", "publish"), guarded, ["hr"])
    assert groups_of(guarded) == ["hr"]


def test_saving_a_whole_entry_or_source_cannot_close_it_either():
    entry, source, editor = publish("docs://pay"), sources.source("kb"), operator("change")
    with pytest.raises(PermissionDenied, match="retire_entry"):
        drafts.save(stored_json(entry) | {"title": "Pay", "access": only()}, entry, user=editor)
    with pytest.raises(PermissionDenied, match="retire_datasource"):
        datasources.save({"slug": "kb", "access": only()}, source, user=editor)
    assert not (Entry.objects.get(pk=entry.pk).access.is_closed)
    assert not (DataSource.objects.get().access.is_closed)


@pytest.mark.parametrize("dry_run", [False, True])
def test_an_import_cannot_close_an_entry_either(dry_run):
    item = stored_json(publish("docs://pay")) | {"access": only()}
    document = {"format": 1, "resources": [item]}
    with pytest.raises(PermissionDenied, match="retire_entry"):
        importing.import_document(document, user=operator("add", "change"), dry_run=dry_run)
    assert not Entry.objects.get().access.is_closed


def test_a_draft_is_the_editors_to_close_and_not_the_publishers_to_open():
    entry = draft("docs://pay")
    tags_and_access.restrict([entry], only(), user=operator("change"))
    with pytest.raises(PermissionDenied, match="change_entry"):
        tags_and_access.restrict([entry], {}, user=operator("view", "publish"))
    assert Entry.objects.get().access.is_closed
