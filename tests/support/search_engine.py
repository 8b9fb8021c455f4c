"""Index items and search them, with no catalogue around the engine."""

import asyncio

from mcp_resources.search import engine


def put(**items):
    """Index each keyword's text, or its dict of an item's fields, under that key."""
    fields = {
        key: each if isinstance(each, dict) else {"text": each} for key, each in items.items()
    }
    engine.put(engine.Item(source="test", key=key, **each) for key, each in fields.items())


def matches(query, hidden=(), **options):
    """The matches for a caller who may see all but the hidden keys."""

    async def admit(offered):
        return [None if match.key in hidden else match for match in offered]

    return asyncio.run(engine.search(query, admit, **options))


def found(query, hidden=(), **options):
    return [match.key for match in matches(query, hidden, **options)]
