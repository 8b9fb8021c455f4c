"""Renaming, merging and deleting tags."""

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from mcp_resources.actions import collections, tags
from mcp_resources.actions.entries import tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.core.exceptions import Conflict
from mcp_resources.models import Tag
from tests.support import catalogue

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("name", ["people", " people ", "a,b", "", "\x00"])
def test_a_tag_cannot_take_a_used_or_invalid_name(name):
    catalogue.draft("a://b", tags=["hr", "people"])
    with pytest.raises(ValidationError) as refusal:
        tags.save(name, Tag.objects.get(name="hr"), user=SYSTEM)
    assert list(refusal.value.message_dict) == ["name"]
    assert [tag.name for tag in Tag.objects.all()] == ["hr", "people"]


def test_a_rename_counts_as_an_edit_of_each_entry():
    stale = catalogue.draft("a://b", tags=["hr"])
    tags.save("people", Tag.objects.get(), user=SYSTEM)
    with pytest.raises(Conflict):
        tags_and_access.tag([stale], add=["hr"], user=SYSTEM)


def test_a_merge_leaves_one_tag_on_whatever_had_any():
    entry = catalogue.publish("a://b", tags=["a", "b", "other"])
    collection = collections.save({"slug": "c", "tags": ["a", "b"]}, user=SYSTEM)
    tags.merge(Tag.objects.filter(name__in="ab"), tags.save("new", user=SYSTEM), user=SYSTEM)
    assert [tag.name for tag in entry.tags.all()] == ["new", "other"]
    assert [tag.name for tag in collection.tags.all()] == ["new"]
    assert Tag.objects.count() == 2


def test_a_merge_needs_the_permission_to_delete_tags():
    old, new = tags.save("old", user=SYSTEM), tags.save("new", user=SYSTEM)
    with pytest.raises(PermissionDenied, match="delete_tag"):
        tags.merge([old], new, user=catalogue.user(permissions=["change_tag"]))
