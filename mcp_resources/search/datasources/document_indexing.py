"""Data sources in the indexing queue: a sync if it is due, and then each waiting document."""

from collections.abc import Iterator

from django.db.models import Exists, F, OuterRef, QuerySet
from django.utils import timezone

from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import changes, uploads
from mcp_resources.extraction.extractor import extract
from mcp_resources.extraction.values import Extraction, Unreadable
from mcp_resources.models import DataSource, Document
from mcp_resources.search.datasources import document_parts, folder_sync

State = Document.State

ATTEMPTS = 3


def due() -> list[int]:
    """The data sources that have a sync due or documents waiting."""
    waiting = Document.objects.filter(source=OuterRef("pk"), state__in=Document.WAITING)
    sources = DataSource.objects.filter(Exists(waiting) | folder_sync.due())
    return list(sources.values_list("pk", flat=True))


def work(source_id: int) -> Iterator[Document]:
    """Sync a data source if that is due, and yield each waiting document once it is indexed."""
    if source := DataSource.objects.filter(folder_sync.due(), pk=source_id).first():
        folder_sync.sync(source)
    waiting = Document.objects.filter(source=source_id, state__in=Document.WAITING)
    # Take a batch of ids at a time, since each ordered query reads all of the waiting rows.
    while ids := list(waiting.order_by("pk").values_list("pk", flat=True)[: document_parts.BATCH]):
        for pk in ids:
            if document := waiting.select_related("source").filter(pk=pk).first():
                _index(document)
                yield document


def _index(document: Document) -> None:
    # If the file is replaced meanwhile, its row waits again and this result is dropped.
    row = Document.objects.filter(
        pk=document.pk, upload=document.upload_id, origin_stamp=document.origin_stamp
    )
    if not row.update(state=State.INDEXING, attempts=F("attempts") + 1):
        return
    row = row.filter(state=State.INDEXING)
    try:
        if document.attempts >= ATTEMPTS:
            raise Unreadable(f"Indexing broke off {ATTEMPTS} times. See the server's log.")
        if document.upload_id:
            data, version = uploads.load(document.upload_id), None
        else:
            entry = folder_sync.FollowedFolder(document.source.follows_id)
            data, version = entry.read(document.name), entry.version_id
        sha256 = uploads.digest(data)
        found = None if sha256 == document.sha256 else extract(data, document.name)
    except ReadError as error:
        _fail(document, row, error)
    else:
        _succeed(document, row, sha256, version, found)


def _succeed(
    document: Document,
    row: QuerySet[Document],
    sha256: str,
    version: int | None,
    found: Extraction | None,
) -> None:
    with changes.recording():
        if not row.update(state=State.INDEXED, error="", attempts=0, origin_version=version):
            return
        if found is not None:
            done = {"sha256": sha256, "pages": found.pages, "indexed_at": timezone.now()}
            Document.objects.filter(pk=document.pk).update(**done)
            document_parts.write_parts(document, found)
        elif version != document.origin_version:
            document_parts.data_sources_changed()


def _fail(document: Document, row: QuerySet[Document], error: ReadError) -> None:
    # Only a sync drops a file: a read cannot tell one that is gone from a folder that is.
    message = str(error) or "The file was not found."
    same = Document.objects.filter(pk=document.pk)
    # A followed file that has become unreadable must not live on as its earlier text.
    outdated = bool(document.origin) and isinstance(error, Unreadable)
    entry = document.source.follows
    current = not document.origin or (entry and entry.live_id == document.origin_version)
    if document.indexed_at and current and not outdated:
        message += " What was indexed before is still served."
    with changes.recording():
        if not row.update(state=State.FAILED, error=message):
            return
        if outdated:
            same.update(sha256="", pages=None, indexed_at=None)
            document_parts.write_parts(document, Extraction())
        elif document.origin:
            same.update(origin_stamp="")  # The next sync tries it again.
