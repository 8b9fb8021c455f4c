"""Entries and versions send Django's ``post_save``, although they are written in bulk."""

import pytest
from django.db.models.signals import post_save

from mcp_resources.actions.entries import publishing, tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Entry, Version
from tests.support.catalogue import draft, publish


@pytest.fixture
def saves(db):
    seen = []

    def receive(sender, instance, created, update_fields, **_):
        assert sender.objects.filter(pk=instance.pk).exists()
        seen.append((sender, instance.pk, created, update_fields))

    for model in (Entry, Version):
        post_save.connect(receive, model)
    yield seen
    for model in (Entry, Version):
        post_save.disconnect(receive, model)


def test_a_new_draft_is_announced_as_created(saves):
    entry = draft("docs://a")
    assert saves == [(Entry, entry.pk, True, None)]


def test_a_bulk_publish_announces_each_version_and_entry(saves):
    entries = [draft("docs://a"), draft("docs://b")]
    saves.clear()
    publishing.publish(entries, user=SYSTEM)
    written = {"live", "status", "edits", "updated_at"}
    assert saves == [
        *((Version, entry.live_id, True, None) for entry in entries),
        *((Entry, entry.pk, False, written) for entry in entries),
    ]


def test_only_the_entries_whose_tags_change_are_announced(saves):
    untagged, tagged = draft("docs://a"), draft("docs://b", tags=["hr"])
    saves.clear()
    tags_and_access.tag([untagged, tagged], add=["hr"], user=SYSTEM)
    assert [save[:3] for save in saves] == [(Entry, untagged.pk, False)]


def test_keeping_a_version_available_is_announced(saves):
    entry = publish("docs://a")
    publishing.keep_available(entry, entry.live, user=SYSTEM)
    assert (Version, entry.live_id, False, {"available"}) in saves
