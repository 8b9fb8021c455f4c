"""Keep a data source's documents in step with the files of the entry that it follows."""

import logging
from datetime import timedelta
from typing import Any

import pydantic
from django.db.models import F, Q
from django.utils import timezone

from mcp_resources import changes, conf
from mcp_resources.batching import batches
from mcp_resources.exceptions import NotFound, ReadError, TooLarge
from mcp_resources.handlers.definition import Definition
from mcp_resources.indexing import storing
from mcp_resources.knowledge import formats
from mcp_resources.knowledge.values import Unreadable
from mcp_resources.models import DataSource, Document, Entry

logger = logging.getLogger(__name__)


class Followed:
    """The live version of a followed entry. Raises ``ReadError`` if it cannot be used."""

    def __init__(self, entry_id: int | None) -> None:
        from mcp_resources.handlers.files import FileHandler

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
        self._definition, self._handler = definition, handler
        self._folder = handler.folder(definition.config, handler.load(definition.config))

    def walk(self) -> dict[str, dict[str, Any]]:
        """The columns of each document that should be there, by name."""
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
            if formats.identify(file.path)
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
    """Selects the data sources whose sync is due, or whose entry has a new version."""
    overdue = Q(sync_due_at__lte=timezone.now())
    republished = ~Q(sync_version=F("follows__live"))
    return (Q(follows=None) & overdue) | (
        Q(follows__status=Entry.Status.PUBLISHED) & (overdue | republished)
    )


def sync(source: DataSource) -> None:
    """Queue new and changed files, and drop deleted ones. An unreachable folder changes nothing."""
    row = DataSource.objects.filter(pk=source.pk, follows=source.follows_id)
    if source.follows is None:  # The entry was deleted.
        with changes.recording():
            if row.update(sync_due_at=None):
                storing.delete_documents(source.documents.exclude(origin=""))
        return
    # Before the walk, so that a Sync now during it brings another.
    row.update(
        sync_due_at=timezone.now() + timedelta(minutes=source.sync_minutes),
        sync_version=source.follows.live_id,
    )
    try:
        files = Followed(source.follows_id).walk()
    except ReadError as error:
        logger.warning("The data source %s was not synced: %s", source.slug, error)
        row.update(sync_error=str(error) or "The folder was not found.")
        return
    refused = []
    for name in list(files):
        try:
            storing.check_name(name)
        except Unreadable as error:
            refused.append(f"{name[:100]!r}: {error}")
            del files[name]
    with changes.recording():
        if row.update(synced_at=timezone.now(), sync_error="\n".join(refused[:20])):
            _reconcile(source, files)


def _reconcile(source: DataSource, files: dict[str, dict[str, Any]]) -> None:
    known = {
        name: (pk, stamp)
        for name, pk, stamp in source.documents.values_list("name", "pk", "origin_stamp")
    }
    gone = [pk for name, (pk, _stamp) in known.items() if name not in files]
    for ids in batches(gone, storing.BATCH):
        storing.delete_documents(Document.objects.filter(pk__in=ids))
    Document.objects.bulk_create(
        (
            Document(source=source, name=name, **columns)
            for name, columns in files.items()
            if name not in known or known[name][1] != columns["origin_stamp"]
        ),
        storing.BATCH,
        update_conflicts=True,
        unique_fields=["source", "name"],
        update_fields=["origin", "origin_stamp", "size", "state", "error", "attempts"],
    )
