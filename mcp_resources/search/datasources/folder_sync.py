"""Keep a data source's documents in step with the files of the entry that it follows."""

import logging
from datetime import timedelta
from typing import Any

import pydantic
from django.db.models import F, Q
from django.utils import timezone

from mcp_resources.catalogue import invocation
from mcp_resources.core import conf, media, threads
from mcp_resources.core.exceptions import NotFound, ReadError, TooLarge
from mcp_resources.db import changes
from mcp_resources.db.batching import batches
from mcp_resources.extraction import extractor
from mcp_resources.extraction.values import Unreadable
from mcp_resources.handlers.definition import Definition
from mcp_resources.models import DataSource, Document, Entry, SkippedFile
from mcp_resources.search.datasources import document_parts

logger = logging.getLogger(__name__)

# The longest wait after a sync that failed. Much sooner, and a wrong password locks its account.
RETRY = timedelta(minutes=5)


class FollowedFolder:
    """The live version of a followed entry. Raises ``ReadError`` if it cannot be used."""

    def __init__(self, entry_id: int | None) -> None:
        from mcp_resources.types.files import FileHandler

        published = Entry.objects.filter(status=Entry.Status.PUBLISHED).select_related("live")
        if entry_id is None or (entry := published.filter(pk=entry_id).first()) is None:
            raise ReadError("The entry is not published.")
        try:
            definition = Definition.of(entry, entry.live)
        except pydantic.ValidationError:
            raise ReadError("The entry's type is gone, or no longer accepts its config.") from None
        if not isinstance(handler := definition.handler, FileHandler):
            raise ReadError("The entry no longer serves files.")
        self.version_id = entry.live_id
        self.encoding = media.charset(definition.mime_type) or definition.config.encoding
        self._definition, self._handler = definition, handler
        self._folder = handler.folder(definition.config, handler.load(definition.config))

    def walk(self) -> dict[str, dict[str, Any]]:
        """The columns that each file would have as a document, by name."""
        template = self._definition.template
        assert template is not None
        return {
            file.path: {
                "origin": template.expand({"path": file.path}),
                # Another version may read another folder, so each is looked at again.
                "origin_stamp": f"{self.version_id} {file.size} {file.stamp}"[:255],
                "size": file.size,
            }
            for file in self._folder.walk(timeout=conf.current().INDEX_TIMEOUT)
        }

    def read(self, name: str) -> bytes:
        """A file's bytes."""
        if not self._handler.selects(self._definition.config, name):
            raise NotFound
        try:
            return self._folder.read(name, timeout=conf.current().INDEX_TIMEOUT)
        except TooLarge as error:
            raise Unreadable(str(error)) from None


def due() -> Q:
    """Selects the data sources whose sync is due, or whose entry has a new version or is gone."""
    overdue = Q(sync_due_at__lte=timezone.now())
    republished = ~Q(sync_version=F("follows__live"))
    return Q(follows=None, sync_due_at__isnull=False) | (
        Q(follows__status=Entry.Status.PUBLISHED) & (overdue | republished)
    )


def sync(source: DataSource) -> None:
    """Queue new and changed files, and drop deleted ones. An unreachable folder changes nothing.

    The sync stays due until its outcome is stored, so another worker repeats one that broke off.
    """
    row = DataSource.objects.filter(pk=source.pk, follows=source.follows_id)
    if source.follows is None:  # The entry was deleted.
        with changes.recording():
            if row.update(sync_due_at=None, sync_error=""):
                document_parts.delete_documents(source.documents.exclude(origin=""))
                source.skipped_files.all().delete()
        return
    wait = timedelta(minutes=source.sync_minutes)
    try:
        files, skipped, refused = _walk(source)
    except ReadError as error:
        logger.warning("The data source %s was not synced: %s", source.slug, error)
        files, wait = None, min(wait, RETRY)
        outcome: dict[str, Any] = {"sync_error": str(error) or "The folder was not found."}
    else:
        outcome = {"synced_at": timezone.now(), "sync_error": "\n".join(refused[:20])}
    with changes.recording():
        if row.update(sync_version=source.follows.live_id, **outcome) and files is not None:
            _record_skipped(source, skipped)
            _reconcile(source, files)
        # A Sync now during the walk has moved this time, and brings another sync.
        row.filter(sync_due_at=source.sync_due_at).update(sync_due_at=timezone.now() + wait)


def _walk(source: DataSource) -> tuple[dict[str, dict[str, Any]], dict[str, str], list[str]]:
    """The files that are documents, why each of the others is not, and the faults among those."""
    try:
        files = FollowedFolder(source.follows_id).walk()
    except (ReadError, *threads.DATABASE_ERRORS):
        raise
    except Exception as error:
        # Unless it is stored like any failure, the sync is due again at once, for ever.
        raise invocation.crash(error) from error
    skipped, refused = {}, []
    for name in list(files):
        reason = extractor.reason_to_skip(name)
        try:
            if reason is None:
                document_parts.check_document_name(name)
        except Unreadable as error:
            reason = str(error)
            refused.append(f"{name[:100]!r}: {reason}")
        if reason:
            skipped[name] = reason
            del files[name]
    return files, skipped, refused


def _record_skipped(source: DataSource, skipped: dict[str, str]) -> None:
    if skipped != dict(source.skipped_files.values_list("name", "reason")):
        source.skipped_files.all().delete()
        SkippedFile.objects.bulk_create(
            (SkippedFile(source=source, name=name, reason=skipped[name]) for name in skipped),
            document_parts.BATCH,
        )


def _reconcile(source: DataSource, files: dict[str, dict[str, Any]]) -> None:
    known = {
        name: (pk, stamp)
        for name, pk, stamp in source.documents.values_list("name", "pk", "origin_stamp")
    }
    gone = [pk for name, (pk, _stamp) in known.items() if name not in files]
    for ids in batches(gone, document_parts.BATCH):
        document_parts.delete_documents(Document.objects.filter(pk__in=ids))
    Document.objects.bulk_create(
        (
            Document(source=source, name=name, **columns)
            for name, columns in files.items()
            if name not in known or known[name][1] != columns["origin_stamp"]
        ),
        document_parts.BATCH,
        update_conflicts=True,
        unique_fields=["source", "name"],
        update_fields=["origin", "origin_stamp", "size", "state", "error", "attempts"],
    )
