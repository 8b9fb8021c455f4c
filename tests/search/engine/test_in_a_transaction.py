"""The manual's recipe: a test that commits nothing can search, and leaves nothing behind."""

import pytest
from django.contrib.auth.models import User
from django.db import transaction

from mcp_resources.testing import Client, publish


@pytest.fixture(autouse=True)
def _commits(db):
    """Unlike the other tests of search, these run inside one transaction."""


def test_each_transaction_finds_its_own_entries_alone(django_capture_on_commit_callbacks):
    client = Client(User.objects.create_user("reader"))
    for animal in ("walrus", "otter"):
        with transaction.atomic():
            with django_capture_on_commit_callbacks(execute=True):
                publish(f"a://{animal}", "text", {"text": animal})
            for query in ("walrus", "otter"):
                found = client.call_tool("search", query=query)["structuredContent"]["results"]
                assert [each["id"] for each in found] == [f"a://{animal}"] * (query == animal)
            transaction.set_rollback(True)
