"""Add and remove the documents of a data source. They are indexed in the background."""

import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.core.files import File
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from mcp_resources import search
from mcp_resources.actions import permissions
from mcp_resources.db import changes, uploads
from mcp_resources.extraction import extractor
from mcp_resources.extraction.values import Unreadable
from mcp_resources.models import DataSource, Document


class Added(NamedTuple):
    """What became of some files, by name. ``refused`` holds each one's reason."""

    queued: list[str]
    unchanged: list[str]
    refused: list[tuple[str, str]]


def add(source: DataSource, files: Iterable["File[Any]"], *, user: Any) -> Added:
    """Queue files, replacing documents of the same name. A refused file does not stop the rest."""
    permissions.require(user, "change", source)
    if source.status == DataSource.Status.PUBLISHED:
        why = _("Clients would see these documents, since %s is published.") % source.slug
        permissions.require(user, "publish", source, why=why)
    if source.follows_id:
        message = _("%s follows an entry. Put the files in that entry's folder.") % source.slug
        raise ValidationError({"files": message})
    added, seen = Added([], [], []), set()
    for file in files:
        name = unicodedata.normalize("NFC", str(file.name))
        try:
            if name in seen:
                raise Unreadable(_("Another of these files has the same name."))
            seen.add(name)
            search.check_document_name(name)
            extractor.check_size(file.size)
            queued = _queue(source, name, b"".join(file.chunks()))
        except (Unreadable, OSError) as error:
            added.refused.append((name, str(error)))
        else:
            (added.queued if queued else added.unchanged).append(name)
    return added


def reindex(documents: QuerySet[Document], *, user: Any) -> int:
    """Have documents indexed again, changed or not. Returns how many."""
    _require_change(documents, user)
    with changes.recording():
        count = documents.update(state=Document.State.QUEUED, error="", attempts=0, sha256="")
        search.data_sources_changed()
    return count


def remove(documents: QuerySet[Document], *, user: Any) -> int:
    """Delete documents. A followed file comes back with the next sync. Returns how many."""
    _require_change(documents, user)
    return search.delete_documents(documents)


def _require_change(documents: QuerySet[Document], user: Any) -> None:
    sources = DataSource.objects.filter(pk__in=documents.values("source"))
    permissions.require(user, "change", DataSource, *sources)


def _queue(source: DataSource, name: str, data: bytes) -> bool:
    sha256 = uploads.digest(data)
    with changes.recording():
        # If the entry that the source followed was deleted, an upload ends the following.
        if not DataSource.objects.filter(pk=source.pk, follows=None).update(sync_version=None):
            # The next sync would drop the file.
            raise Unreadable(_("The data source now follows an entry, or has been deleted."))
        # A deleted entry may have left a document of this name, whose text must not be served.
        search.delete_documents(source.documents.filter(name=name).exclude(origin=""))
        document, _new = Document.objects.select_for_update().get_or_create(
            source=source, name=name
        )
        replaced = document.upload_id
        # An unchanged file is stored too, since that restores one that was lost.
        uploads.store([data])
        if replaced == sha256 and document.state != Document.State.FAILED:
            return False
        document.upload_id, document.size = sha256, len(data)
        document.state, document.error, document.attempts = Document.State.QUEUED, "", 0
        document.save()
        uploads.discard([replaced])
        search.data_sources_changed()
    return True
