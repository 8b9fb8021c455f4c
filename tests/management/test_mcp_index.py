import pytest
from django.core.management import CommandError, call_command

from mcp_resources.actions import datasources
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import DataSource, Entry, Part
from mcp_resources.types.datasource.visibility import FIGURE_TEMPLATE

pytestmark = pytest.mark.django_db


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "docs" / "hr").mkdir(parents=True)
    (tmp_path / "docs" / "hr" / "Leave.MD").write_text("Leave")
    (tmp_path / "docs" / ".secret.md").write_text("Hidden")
    return tmp_path / "docs"


def test_it_creates_publishes_and_indexes_and_skips_all_on_a_second_run(folder, capsys):
    call_command("mcp_index", "kb", folder)
    output = capsys.readouterr()
    assert (output.out, "1/1" in output.err) == ("1 indexed, 0 unchanged, 0 failed.\n", True)
    assert list(Part.objects.values_list("document__name", "text")) == [("hr/Leave.MD", "Leave")]
    assert DataSource.objects.get().status == "published"
    assert Entry.objects.get(address=FIGURE_TEMPLATE).status == "published"
    datasources.retire(DataSource.objects.all(), user=SYSTEM)
    call_command("mcp_index", "kb", folder)
    assert capsys.readouterr().out.startswith("0 indexed, 1 unchanged, 0 failed.\nClients see no")
    assert DataSource.objects.get().status == "retired"


def test_it_names_what_failed_and_indexes_the_rest(folder, capsys):
    (folder / "broken.txt").write_bytes(bytes(range(256)) * 9)
    (folder.parent / "outside.md").write_text("Outside")
    (folder / "link.md").symlink_to(folder.parent / "outside.md")
    with pytest.raises(CommandError, match="1 of 2 files"):
        call_command("mcp_index", "kb", folder)
    errors = capsys.readouterr().err
    assert "broken.txt: The file is not text" in errors
    assert "link.md: Skipped" in errors
    assert Part.objects.get().text == "Leave"


@pytest.mark.parametrize(
    ("slug", "name", "cause"), [("kb", "nowhere", "no file or folder"), ("My KB", "hr", "slug")]
)
def test_a_bad_argument_creates_nothing(folder, slug, name, cause):
    with pytest.raises(CommandError, match=cause):
        call_command("mcp_index", slug, folder / name)
    assert not DataSource.objects.exists()
