"""The page that confirms a deletion names what else it changes."""

import pytest

from mcp_resources.models import Entry
from tests.support import catalogue, sources

FOLDER = "files://{+path}"
UNCOVERED = "keeps the template files://{+path} from serving"


@pytest.fixture(params=["one entry", "a selection"])
def confirmation(request, admin_client):
    def confirmation(address):
        entry = Entry.objects.get(address=address)
        path = f"/admin/mcp_resources/{'resourcetemplate' if '{' in address else 'resource'}/"
        if request.param == "one entry":
            return admin_client.get(f"{path}{entry.pk}/delete/").text
        chosen = {"action": "delete_selected", "_selected_action": entry.pk}
        return admin_client.post(path, chosen).text

    return confirmation


@pytest.mark.parametrize("address", ["files://hr/pay.md", "files://hr/{+rest}"])
def test_it_names_the_template_that_would_serve_a_hidden_address(confirmation, address):
    catalogue.publish(FOLDER)
    catalogue.draft(address, access=catalogue.only("hr"))
    assert UNCOVERED not in confirmation(address)
    catalogue.publish(address)
    catalogue.retire(address)
    assert UNCOVERED in confirmation(address)
    catalogue.retire(FOLDER)
    assert UNCOVERED not in confirmation(address)


def test_it_names_the_data_sources_that_follow_the_entry(confirmation, configure, tmp_path):
    configure(DIRECTORY_ROOTS=[str(tmp_path)])
    catalogue.publish(FOLDER, type="directory", config={"path": str(tmp_path)})
    sources.source("kb", follows=FOLDER)
    catalogue.retire(FOLDER)
    assert "The data source kb follows" in confirmation(FOLDER)


def test_only_a_publisher_may_uncover_an_address(operator):
    catalogue.publish(FOLDER)
    entry = catalogue.publish("files://hr/pay.md", access=catalogue.only("hr"))
    catalogue.retire(entry.address)
    path = "/admin/mcp_resources/resource/"
    chosen = {"action": "delete_selected", "_selected_action": entry.pk, "_answered": "1"}
    editor = operator("view_entry", "delete_entry")
    assert "publish_entry" in editor.post(f"{path}{entry.pk}/delete/", {"post": "yes"}).text
    assert "publish_entry" in editor.post(path, chosen).text
    assert Entry.objects.filter(pk=entry.pk).exists()
    operator("publish_entry").post(path, chosen)
    assert not Entry.objects.filter(pk=entry.pk).exists()
