"""An entry's one list of fields, and what is derived from it."""

import json

from mcp_resources.actions.validation import validate_entry
from mcp_resources.models.entries import DefinitionFields
from mcp_resources.schemas.entries import COLUMNS, FIELDS
from tests.actions.transfer.files import exported, load

PLAIN = {"uri": "a://2", "name": "n", "type": "text", "config": {"text": "x"}}


def test_a_definition_keeps_the_digest_that_is_stored_for_it():
    stored = "c90100ef6682afd4d60d63dc89b42fe05cc7ba510c66b16b6ccbff1ce891b28c"
    assert validate_entry(PLAIN).definition.columns["digest"] == stored


def test_every_column_of_a_definition_has_its_field():
    assert {field.attname for field in DefinitionFields._meta.fields} == {*COLUMNS} - {"config"}


def test_an_export_shows_every_field_in_a_fixed_order(db):
    entry = {
        "uri": "https://example.com/a",
        "name": "n",
        "title": "t",
        "description": "d",
        "mimeType": "text/plain",
        "size": 1,
        "icons": [{"src": "https://example.com/a.png"}],
        "annotations": {"audience": ["user"], "priority": 0.5},
        "_meta": {"com.example/a": 1},
        "tags": ["a"],
        "access": {"groups": ["hr"], "scopes": ["s"], "visibility": "groups"},
        "status": "draft",
        "version": "2",
        "cache": {"ttlMs": 1},
        "timeout": 2.5,
        "directFetch": True,
        "indexed": False,
        "prompt": True,
        "type": "text",
        "config": {"text": "x"},
    }
    assert {field.key for field in FIELDS} <= entry.keys()
    load(dict(reversed(entry.items())))
    (shown,) = json.loads(exported())["resources"]
    assert list(shown) == list(entry)
    assert json.dumps(shown | {"config": None}) == json.dumps(entry | {"config": None})
