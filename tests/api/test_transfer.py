"""Import and export in the REST API."""

from django.core.files.uploadedfile import SimpleUploadedFile

from mcp_resources.models import Entry
from mcp_resources.testing import Client
from tests.actions.transfer.files import exported
from tests.support.catalogue import user

YAML = b"resources:\n- {uri: 'a://1', name: no, version: 2.10, type: text, config: {text: hi}}\n"


def test_a_file_is_tried_imported_and_exported(api):
    change = {"kind": "resource", "name": "a://1", "steps": ["created", "published"]}
    tried = api("POST", "import/?publish=1&dryRun=true", YAML, content_type="application/yaml")
    assert (tried["dryRun"], tried["changes"], Entry.objects.count()) == (True, [change], 0)
    assert list(api("POST", "import/?dryrun=true", YAML, 400)) == ["dryrun"]

    form = {"file": SimpleUploadedFile("catalogue.yml", YAML)}
    assert api.client.post("/api/mcp/import/?publish=true", form).json()["changes"] == [change]
    assert Client(user()).resources()["a://1"]["_meta"]["catalogue"]["version"] == "2.10"
    assert api.send("GET", "export/?format=yaml").content == exported("yaml")
    assert api("POST", "import/", api("GET", "export/"))["changes"] == []


def test_an_imports_errors_name_the_entry_and_the_field(api):
    errors = api("POST", "import/", YAML.replace(b"name: no,", b""), 400)
    assert errors == {"resources": {"0": {"name": ["a://1: Field required"]}}}
