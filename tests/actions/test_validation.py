"""Each field is validated as the specification defines it, with an error that says what to do."""

import pytest
from django.core.exceptions import ValidationError

from mcp_resources.actions.validation import validate_entry

VALID = {"uri": "docs://guide", "name": "guide", "type": "text", "config": {"text": "x"}}
TEMPLATE = {"uri": None}


@pytest.mark.parametrize(
    ("fields", "key", "cause"),
    [
        ({"uri": "my_docs://guide"}, "uri", '"my_docs" is not a valid URI scheme'),
        ({"uri": "users/me"}, "uri", "has no scheme"),
        ({"uri": "docs://a b"}, "uri", '"%20"'),
        ({"uri": "docs://100%"}, "uri", '"%25"'),
        ({"uri": "docs://{name}"}, "uri", "resource template"),
        ({"uri": "docs://" + "a" * 8192}, "uri", "8,192 bytes"),
        ({"uri": None}, "uri", "Give an address"),
        ({"uriTemplate": "docs://{a}"}, "uri", "either"),
        (TEMPLATE | {"uriTemplate": "docs://fixed"}, "uriTemplate", "needs a variable"),
        (TEMPLATE | {"uriTemplate": "docs://{a"}, "uriTemplate", "Unclosed"),
        (TEMPLATE | {"uriTemplate": "docs://{a}{b}"}, "uriTemplate", "adjacent"),
        (TEMPLATE | {"uriTemplate": "{scheme}://a"}, "uriTemplate", "scheme"),
        ({"name": "  "}, "name", "at least 1"),
        ({"title": "a\x00"}, "title", "U+0000"),
        ({"mimeType": "markdown"}, "mimeType", "text/markdown"),
        ({"mimeType": "text/plain\r\nX: y"}, "mimeType", "MIME type"),
        ({"size": -1}, "size", "greater than or equal to 0"),
        ({"icons": [{"src": "javascript:alert(1)"}]}, "icons.0.src", "https://"),
        ({"icons": [{"src": "https://a/b", "sizes": ["big"]}]}, "icons.0.sizes.0", "48x48"),
        ({"annotations": {"priority": 1.5}}, "annotations.priority", "less than or equal to 1"),
        ({"annotations": {"audience": ["all"]}}, "annotations.audience.0", "assistant"),
        ({"annotations": {"lastModified": "today"}}, "annotations.lastModified", "ISO 8601"),
        ({"_meta": {"bad key": 1}}, "_meta", "com.example/owner"),
        ({"_meta": {"catalogue": 1}}, "_meta", "reserved"),
        ({"_meta": {"io.modelcontextprotocol/x": 1}}, "_meta", "reserved"),
        ({"_meta": {"a": [2**64]}}, "_meta", "64 bits"),
        ({"_meta": {"a": float("nan")}}, "_meta", "finite"),
        ({"_meta": {"a": {"b": "\ud800"}}}, "_meta", "U+D800"),
        ({"type": "nope"}, "type", "Use one of: text, upload"),
        ({"config": {}}, "config.text", "required"),
        ({"config": {"text": "x", "txet": "y"}}, "config.txet", "no such field"),
        ({"config": {"text": "\x00"}}, "config", "U+0000"),
        ({"type": "upload", "config": {"blob": "%%%"}}, "config.blob", "base64"),
        ({"type": "upload", "config": {"blob": {"sha256": "a", "size": 1}}}, "config.blob", "64"),
        ({"version": 2.10}, "version", "quotes"),
        ({"timeout": 0}, "timeout", "greater than 0"),
        ({"cache": {"ttlMs": -1}}, "cache.ttlMs", "greater than or equal to 0"),
        ({"tags": ["a,b"]}, "tags.0", "comma"),
        ({"access": {"groups": ["hr"]}}, "access", 'visibility is "groups"'),
        ({"access": {"scopes": ["a b"]}}, "access.scopes.0", "scope"),
        ({"colour": "red"}, "colour", "no such field"),
    ],
)
def test_a_bad_field_is_named_with_its_cause(fields, key, cause):
    with pytest.raises(ValidationError) as caught:
        validate_entry(VALID | fields)
    assert list(caught.value.message_dict) == [key]
    assert cause in caught.value.message_dict[key][0]


def test_every_fault_is_reported_at_once():
    with pytest.raises(ValidationError) as caught:
        validate_entry(VALID | {"uri": "x", "config": {}, "tags": "hr"})
    assert set(caught.value.message_dict) == {"uri", "config.text", "tags"}
