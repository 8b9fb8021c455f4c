"""Data sources in the indexing queue: a sync if it is due, and then each waiting document."""

from collections.abc import Iterator

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.utils import timezone

from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import changes, uploads
from mcp_resources.extraction import extractor, formats
from mcp_resources.extraction.extractor import extract
from mcp_resources.extraction.values import EXTRACTOR_VERSION, Extraction, Unreadable
from mcp_resources.models import DataSource, Document
from mcp_resources.search.datasources import document_parts, folder_sync

State = Document.State

ATTEMPTS = 3


def due() -> list[int]:
    """The data sources that have a sync due, or documents that wait or may be outdated."""
    waiting = Document.objects.filter(source=OuterRef("pk"), state__in=Document.WAITING)
    sources = DataSource.objects.filter(Exists(waiting) | folder_sync.due() | _is_outdated())
    return list(sources.values_list("pk", flat=True))


def work(source_id: int) -> Iterator[Document]:
    """Sync a data source if that is due, and yield each waiting document once it is indexed."""
    if source := DataSource.objects.filter(folder_sync.due(), pk=source_id).first():
        folder_sync.sync(source)
    _queue_outdated(source_id)
    waiting = Document.objects.filter(source=source_id, state__in=Document.WAITING)
    # Take a batch of ids at a time, since each ordered query reads all of the waiting rows.
    while ids := list(waiting.order_by("pk").values_list("pk", flat=True)[: document_parts.BATCH]):
        for pk in ids:
            if document := waiting.select_related("source").filter(pk=pk).first():
                _index(document)
                yield document


def _is_outdated() -> Q:
    has_documents = Exists(Document.objects.filter(source=OuterRef("pk")))
    return ~Q(extracted_with=extractor.stamp()) & Q(has_documents)


def _queue_outdated(source_id: int) -> None:
    """Queue what another release or another encoding has read. It is served meanwhile."""
    source = DataSource.objects.filter(_is_outdated(), pk=source_id)
    if source.exists():
        done = Document.objects.filter(source=source_id).exclude(state__in=Document.WAITING)
        outdated = done.exclude(extracted_with=str(EXTRACTOR_VERSION))
        with changes.writing():
            source.update(extracted_with=extractor.stamp())
            outdated.update(state=State.QUEUED, error="", attempts=0)


def _stamp(name: str, encoding: str) -> str:
    """All that the text of a file depends on, besides its bytes."""
    is_decoded = formats.identify(name) in (None, "text", "html", "doc", "xls", "rtf")
    return f"{extractor.stamp()} {encoding}" if is_decoded else str(EXTRACTOR_VERSION)


def _index(document: Document) -> None:
    # If the file is replaced meanwhile, its row waits again and this result is dropped.
    row = Document.objects.filter(
        pk=document.pk, upload=document.upload_id, origin_stamp=document.origin_stamp
    )
    if not row.update(state=State.INDEXING, attempts=F("attempts") + 1):
        return
    row = row.filter(state=State.INDEXING)
    encoding = document.source.encoding
    try:
        if document.attempts >= ATTEMPTS:
            raise Unreadable(f"Indexing broke off {ATTEMPTS} times. See the server's log.")
        if document.upload_id:
            data, version = uploads.load(document.upload_id), None
        else:
            entry = folder_sync.FollowedFolder(document.source.follows_id)
            data, version = entry.read(document.name), entry.version_id
            encoding = encoding or entry.encoding
        read = {"sha256": uploads.digest(data), "extracted_with": _stamp(document.name, encoding)}
        is_same = all(getattr(document, column) == read[column] for column in read)
        found = None if is_same else extract(data, document.name, encoding=encoding)
    except ReadError as error:
        _fail(document, row, error, _stamp(document.name, encoding))
    else:
        _succeed(document, row, read, version, found)


def _succeed(
    document: Document,
    row: QuerySet[Document],
    read: dict[str, str],
    version: int | None,
    found: Extraction | None,
) -> None:
    with changes.recording():
        if not row.update(state=State.INDEXED, error="", attempts=0, origin_version=version):
            return
        if found is not None:
            Document.objects.filter(pk=document.pk).update(
                **read,
                pages=found.pages,
                unread=found.unread,
                hidden=found.hidden,
                indexed_at=timezone.now(),
            )
            document_parts.write_parts(document, found)
        elif version != document.origin_version:
            document_parts.data_sources_changed()


def _fail(document: Document, row: QuerySet[Document], error: ReadError, stamp: str) -> None:
    # Only a sync drops a file: a read cannot tell one that is gone from a folder that is.
    message = str(error) or "The file was not found."
    same = Document.objects.filter(pk=document.pk)
    # A followed file that has become unreadable must not live on as its earlier text. Nor must
    # an outdated extraction, which may hold hidden content or a wrong guess at the encoding.
    is_stale = bool(document.origin) or document.extracted_with != stamp
    outdated = is_stale and isinstance(error, Unreadable)
    entry = document.source.follows
    current = not document.origin or (entry and entry.live_id == document.origin_version)
    if document.indexed_at and current and not outdated:
        message += " What was indexed before is still served."
    with changes.recording():
        if not row.update(state=State.FAILED, error=message):
            return
        if outdated:
            same.update(sha256="", pages=None, indexed_at=None, unread=[], hidden=[])
            document_parts.write_parts(document, Extraction())
        elif document.origin:
            same.update(origin_stamp="")  # The next sync tries it again.
