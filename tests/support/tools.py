"""Short ways to call the built-in tools."""

import base64

from django.core.management import call_command

from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.testing import Client
from tests.support import catalogue


def caller(username="reader", *, groups=(), **options):
    return Client(catalogue.user(username, groups=groups), **options)


def search(query, client=None, **arguments):
    result = (client or caller()).call_tool("search", query=query, **arguments)
    assert not result.get("isError"), result
    return result["structuredContent"]["results"]


def found(query, client=None, **arguments):
    return [result["id"] for result in search(query, client, **arguments)]


def fetch_section(result):
    """What fetch gives for a search result's section."""
    place = {key: result[key] for key in ("id", "offset", "length")}
    return caller().call_tool("fetch", **place)["structuredContent"]


def reindex():
    call_command("mcp_reindex", verbosity=0)


def upload(address, data, **fields):
    config = {"blob": base64.b64encode(data).decode()}
    return catalogue.publish(address, type="upload", config=config, **fields)


def publish_many(entries):
    """Publish ``text`` entries, given as address, text and other fields, in one change."""
    from mcp_resources.actions.entries import publishing

    drafts = [catalogue.draft(address, text, **fields) for address, text, fields in entries]
    publishing.publish(drafts, user=SYSTEM)
