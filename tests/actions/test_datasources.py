import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from mcp_resources.actions import datasources
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import DataSource, Entry, Part, Upload
from mcp_resources.types.datasource.visibility import FIGURE_TEMPLATE
from tests.support import catalogue, sources

pytestmark = pytest.mark.django_db


def test_showing_more_of_a_published_source_needs_the_permission_to_publish():
    source = sources.source("kb", access=catalogue.only("hr"))
    editor = catalogue.user(permissions=["change_datasource"])
    with pytest.raises(PermissionDenied, match="publish_datasource"):
        datasources.save({"slug": "kb", "access": {}}, source, user=editor)
    with pytest.raises(PermissionDenied, match="publish_datasource"):
        sources.add(source, {"a.md": "One"}, editor)
    datasources.save(
        {"slug": "kb", "access": catalogue.only("hr", scopes=["a"])}, source, user=editor
    )
    assert source.access.scopes == {"a"}


def test_saving_a_stale_copy_does_not_undo_a_retirement():
    stale = sources.source("kb")
    datasources.retire(DataSource.objects.all(), user=SYSTEM)
    assert datasources.save({"slug": "kb", "title": "New"}, stale, user=SYSTEM).status == "retired"


def test_a_slug_is_unique_and_fixed_once_published():
    source = sources.source("kb")
    with pytest.raises(ValidationError, match="Another data source"):
        datasources.save({"slug": "kb"}, user=SYSTEM)
    with pytest.raises(ValidationError, match="fixed once published"):
        datasources.save({"slug": "other"}, source, user=SYSTEM)


def test_publishing_a_source_never_revives_a_retired_template():
    sources.source("one")
    catalogue.retire(FIGURE_TEMPLATE)
    sources.source("two")
    assert Entry.objects.get(address=FIGURE_TEMPLATE).status == "retired"


def test_only_a_source_that_is_not_published_is_deleted_and_its_files_go_too():
    source = sources.source("kb", {"a.md": "One"})
    with pytest.raises(ValidationError, match="Retire it"):
        datasources.delete([source], user=SYSTEM)
    datasources.retire([source], user=SYSTEM)
    datasources.delete([source], user=SYSTEM)
    assert [each.objects.count() for each in (DataSource, Part, Upload)] == [0, 0, 0]


def test_a_refused_file_stops_no_other(configure):
    configure(MAX_DOCUMENT_BYTES=5)
    files = {"big.md": "123456", "..": "1", "caf\u00e9.md": "1", "cafe\u0301.md": "2"}
    added = sources.add(sources.source("kb"), files)
    assert added.queued == ["café.md"]
    assert [name for name, _reason in added.refused] == ["big.md", "..", "café.md"]
