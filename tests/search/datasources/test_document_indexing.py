from datetime import timedelta

import pytest
from django.utils import timezone

from mcp_resources import search
from mcp_resources.actions import documents
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.models import Document, IndexLease, Part, Upload
from mcp_resources.search import leases
from mcp_resources.search.datasources import document_indexing
from tests.support import sources
from tests.support.sources import PROSE, chart, pdf, png

pytestmark = pytest.mark.django_db


def states(source):
    return dict(source.documents.values_list("name", "state"))


def texts():
    return list(Part.objects.order_by("pk").values_list("text", flat=True))


def test_a_broken_document_is_reported_by_name_and_the_rest_go_on():
    source = sources.source("kb", {"a.md": "One", "b.bin": bytes(range(256)) * 9, "c.md": "Two"})
    assert states(source) == {"a.md": "indexed", "b.bin": "failed", "c.md": "indexed"}
    assert "not text" in source.documents.get(name="b.bin").error


def test_a_broken_replacement_loses_nothing():
    sources.source("kb", {"a.md": "One"})
    source = sources.source("kb", {"a.md": bytes(range(256)) * 9})
    assert "still served" in source.documents.get().error
    assert texts() == ["One"]


def test_an_unchanged_document_is_skipped():
    source = sources.source("kb", {"a.md": "One", "b.md": "Two"})
    assert sources.add(source, {"a.md": "One", "b.md": "2"}) == (["b.md"], ["a.md"], [])
    assert [each.name for each in search.work(search.DATA_SOURCE, source.pk)] == ["b.md"]


def test_an_unchanged_figure_keeps_its_address_and_a_replaced_one_loses_it():
    first = [png("red"), "Figure 1: Kept", chart(), "Figure 2: Bars", png("blue"), "Figure 3: Gone"]
    second = [png("green"), "Figure 3: Gone", png("red"), "Figure 4: Renumbered"]
    before = sources.figure_uris(sources.source("kb", {"a.pdf": pdf(first)}))
    edited = pdf([PROSE], second, [PROSE, chart(), "Figure 2: Bars"])
    after = sources.figure_uris(sources.source("kb", {"a.pdf": edited}))
    assert after["Figure 4: Renumbered"] == before["Figure 1: Kept"]
    assert after["Figure 2: Bars"] == before["Figure 2: Bars"]
    assert after["Figure 3: Gone"] not in before.values()
    assert Part.objects.get(kind="chart").page == 3
    assert Upload.objects.count() == 4
    documents.remove(Document.objects.all(), user=SYSTEM)
    assert not Upload.objects.exists()


def test_one_worker_at_a_time_has_a_source():
    source = sources.source("kb")
    sources.add(source, {"a.md": "One"})
    with leases.hold(search.DATA_SOURCE, source.pk):
        assert list(search.work(search.DATA_SOURCE, source.pk)) == []
    assert len(list(search.work(search.DATA_SOURCE, source.pk))) == 1


def test_a_document_that_a_dead_worker_left_is_taken_up_again():
    source = sources.source("kb")
    sources.add(source, {"a.md": "One"})
    Document.objects.update(state="indexing", attempts=1)
    expired = timezone.now() - timedelta(seconds=1)
    IndexLease.objects.create(kind="datasource", source_id=source.pk, holder="dead", until=expired)
    sources.index(source)
    assert texts() == ["One"]


def test_a_document_that_keeps_breaking_the_worker_is_given_up(monkeypatch):
    source, extract = sources.source("kb"), document_indexing.extract
    sources.add(source, {"poison.md": "One", "b.md": "Two"})
    monkeypatch.setattr(
        document_indexing,
        "extract",
        lambda data, name, **_: 1 / 0 if "poison" in name else extract(data, name),
    )
    for _attempt in range(document_indexing.ATTEMPTS):
        with pytest.raises(ZeroDivisionError):
            sources.index(source)
    sources.index(source)
    assert states(source) == {"poison.md": "failed", "b.md": "indexed"}


def test_a_file_that_is_replaced_while_it_is_indexed_ends_as_the_new_one(monkeypatch):
    source, extract = sources.source("kb"), document_indexing.extract

    def replace_meanwhile(data, name, **options):
        sources.add(source, {name: "New"})
        return extract(data, name)

    monkeypatch.setattr(document_indexing, "extract", replace_meanwhile)
    sources.source("kb", {"a.md": "Old"})
    assert texts() == ["New"]
