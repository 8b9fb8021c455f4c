"""Seeded property tests: a damaged catalogue file is refused with a cause, never with a crash."""

import copy
from contextlib import suppress

import pytest
import yaml
from django.core.exceptions import ValidationError
from hypothesis import given, settings
from hypothesis import strategies as st

from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import formats, importing
from tests.support.properties import joined, seeded

CATALOGUE = {
    "format": 1,
    "connections": [
        {
            "name": "c",
            "scheme": "ftp",
            "host": "127.0.0.1",
            "port": 21,
            "path": "/",
        }
    ],
    "collections": [{"slug": "s", "title": "S", "tags": ["t"], "access": {"scopes": ["s"]}}],
    "resources": [
        {
            "uri": "d://a",
            "name": "a",
            "type": "text",
            "config": {"text": "a"},
            "tags": ["t"],
            "version": "1",
            "status": "published",
            "timeout": 1,
            "access": {"visibility": "groups", "groups": ["g"]},
            "annotations": {"priority": 1, "lastModified": "2025-01-12T15:00:58Z"},
            "draft": {"name": "b", "type": "upload", "config": {"blob": "aGk="}},
        }
    ],
    "resourceTemplates": [
        {
            "uriTemplate": "d://{x}",
            "name": "x",
            "type": "text",
            "mimeType": "text/plain",
            "cache": {"ttlMs": 1},
            "_meta": {"a": 1},
            "config": {"text": "{{ x }}", "choices": {"x": ["1"]}},
        }
    ],
}
ODD = [None, True, -1, 2**70, float("nan"), "", "\0", "\ud800", "{", "x" * 300]
ODD += [[], [[]], [None], {}, {"": {}}, {"\ud800": 1}]


def places(value, path=()):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield (*path, key)
            yield from places(value[key], (*path, key))


@pytest.mark.django_db
@seeded
@given(st.sampled_from(list(places(CATALOGUE))), st.sampled_from(ODD))
def test_any_value_in_any_place_is_imported_or_refused(path, value):
    document = parent = copy.deepcopy(CATALOGUE)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    try:
        assert importing.import_document(document, dry_run=True, user=SYSTEM).changes
    except ValidationError as error:
        assert "".join(error.messages).encode()  # noqa: PT017


@pytest.mark.django_db
def test_the_undamaged_catalogue_is_valid():
    assert len(importing.import_document(CATALOGUE, dry_run=True, user=SYSTEM).changes) == 5


@settings(seeded, max_examples=400)
@given(
    joined(
        *("a", "b: ", "- ", "\n", "\n  ", "[", "]", "{", "}", ", ", "? ", "'", '"', "|", ">", "#"),
        *("&x ", "*x ", "<<: ", "!!str ", "!", "%ff", "---", "...", "%YAML ", "\\ud800", "\t"),
    )
)
def test_any_text_is_refused_or_read_as_pyyaml_reads_it(text):
    def plain(value):
        if isinstance(value, dict):
            return {key or "": plain(member) for key, member in value.items()}
        return list(map(plain, value)) if isinstance(value, list) else value or ""

    with suppress(ValidationError):
        ours = formats.parse(text.encode(), "yaml")
        with suppress(yaml.YAMLError):
            assert plain(ours) == plain(yaml.load(text, yaml.CSafeLoader))
