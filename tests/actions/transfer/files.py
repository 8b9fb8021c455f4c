"""Short ways to write and import catalogue files."""

import pytest
from django.core.exceptions import ValidationError

from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.transfer import exporting, importing


def text(address, content="hello", **fields):
    key = "uriTemplate" if "{" in address else "uri"
    return {key: address, "name": "entry", "type": "text", "config": {"text": content}, **fields}


def load(*entries, user=SYSTEM, collections=(), connections=(), **options):
    document = {
        "resources": [entry for entry in entries if "uriTemplate" not in entry],
        "resourceTemplates": [entry for entry in entries if "uriTemplate" in entry],
        "collections": list(collections),
        "connections": list(connections),
    }
    return importing.import_document(document, user=user, **options)


def refusal(function, *args, **options):
    """The messages of the ``ValidationError`` that a call raises, joined under each key."""
    with pytest.raises(ValidationError) as caught:
        function(*args, **options)
    return {key: " ".join(messages) for key, messages in caught.value.message_dict.items()}


def exported(format="json", user=SYSTEM):
    return b"".join(exporting.export(format, user=user))
