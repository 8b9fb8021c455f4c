"""What a site says has changed, in the indexing queue. It never waits behind a sweep."""

from collections.abc import Iterator

from mcp_resources.models import ContentNote
from mcp_resources.search.contents import notes, scope, sweeps
from mcp_resources.search.contents.back_end import BackEnd


def due() -> list[int]:
    """The entries with a URI that ``notify_updated`` or a row's signal has named."""
    return list(ContentNote.objects.filter(urgent=True).values_list("index", flat=True).distinct())


def work(source_id: int) -> Iterator[str]:
    """Read one batch of those URIs, and yield each once it is stored."""
    if (entry := scope.copied_entry(source_id)) is None:
        ContentNote.objects.filter(index=source_id).delete()
        return
    with sweeps.failures_recorded(entry):
        back_end = BackEnd(entry)
        back_end.load()
        yield from notes.work_off(back_end, urgent=True)
