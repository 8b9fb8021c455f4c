"""A large text is found like any other, and a change of tags or access leaves it in the index."""

import pytest

from mcp_resources.actions.entries import tags_and_access
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import SearchPassage
from mcp_resources.search import large_texts
from tests.support import catalogue
from tests.support.catalogue import only, publish, retire
from tests.support.tools import found, search


@pytest.fixture
def entry(monkeypatch):
    monkeypatch.setattr(large_texts, "LARGE_BYTES", 100)
    return publish("docs://large", "The walrus sleeps. " * 20, title="Arctic notes")


def passages():
    return list(SearchPassage.objects.exclude(text="").values_list("pk", flat=True))


def test_a_new_tag_is_found_and_filters_without_the_text_being_indexed_again(entry):
    before = passages()
    assert not found("walrus", tag="polar")
    tags_and_access.tag([entry], add=["polar"], user=SYSTEM)
    assert passages() == before != []
    assert found("walrus", tag="polar") == found("polar") == found("arctic") == ["docs://large"]
    assert "walrus" in search("walrus")[0]["text"]


def test_the_text_follows_the_entrys_access(entry):
    catalogue.user("member", groups=["keepers"])
    tags_and_access.restrict([entry], only("keepers"), user=SYSTEM)
    assert not found("walrus")
    tags_and_access.restrict([entry], {"visibility": "authenticated"}, user=SYSTEM)
    assert found("walrus") == ["docs://large"]


@pytest.mark.parametrize("text", ["A narwhal.", "A narwhal. " * 20])
def test_a_new_version_replaces_the_text_and_retiring_removes_it(entry, text):
    publish("docs://large", text)
    assert (found("walrus"), found("narwhal"), len(passages())) == ([], ["docs://large"], 1)
    retire("docs://large")
    assert not SearchPassage.objects.exists()
