"""Keep the index in step with entries.

A change only notes its entries, in its own transaction. The same process indexes them after the
commit, so no lock is held while a PDF is read. What a crash leaves undone is still noted, and the
queue takes it up. All entries together are one source of the queue, with the id 0.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import orjson
from django.db import connection, transaction
from django.db.models import QuerySet
from django.utils import timezone

from mcp_resources.catalogue import text_rendering
from mcp_resources.catalogue.loading import LiveEntry, load_entries
from mcp_resources.core import front_matter
from mcp_resources.core.exceptions import ReadError
from mcp_resources.db import bulk_writes, changes, uploads
from mcp_resources.db.batching import batches, batches_by_size
from mcp_resources.extraction import extractor
from mcp_resources.extraction.values import Unreadable
from mcp_resources.handlers.content import Content
from mcp_resources.models import Entry, Unindexed, Version
from mcp_resources.search import audiences, engine, large_texts, texts

logger = logging.getLogger(__name__)

BATCH = 500
# The text that is held in memory, and written in one transaction, before the next is read.
BATCH_CHARACTERS = 4_000_000
# After this long, the process that noted an entry is assumed to have died.
ABANDONED = timedelta(minutes=2)

SOURCE = "entry"

Descriptor = dict[str, Any]


def entries_changed(ids: Iterable[int]) -> None:
    """Have these entries indexed once the transaction that changes them has committed."""
    ids = sorted(ids)
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    bulk_writes.insert(Unindexed, ("entry_id", "since"), ((pk, now) for pk in ids))
    transaction.on_commit(lambda: catch_up(ids), robust=True)


def due() -> list[int]:
    """The one source, if a process noted an entry long ago and never indexed it."""
    return [0] if _abandoned().exists() else []


def work(source_id: int) -> Iterator[int]:
    """Index the abandoned entries, and yield the id of each."""
    for batch in batches(sorted(set(_abandoned().values_list("entry_id", flat=True))), BATCH):
        # If this attempt fails too, the next one waits as long again.
        Unindexed.objects.filter(entry_id__in=batch).update(since=timezone.now())
        catch_up(batch)
        yield from batch


def _abandoned() -> QuerySet[Unindexed]:
    return Unindexed.objects.filter(since__lt=timezone.now() - ABANDONED)


def catch_up(ids: Iterable[int], *, reuse_texts: bool = True) -> None:
    """Index those of these entries that are still noted."""
    for batch in batches(ids, BATCH):
        # Read the notes before the entries, so that a later change is left to its own process.
        notes = defaultdict(set)
        for entry_id, pk in _notes(batch):
            notes[entry_id].add(pk)
        encoded = _encode(list(notes), reuse_texts)
        for ready in batches_by_size(encoded, _characters, BATCH_CHARACTERS):
            _write(dict(ready), notes)


def _characters(encoded: tuple[int, list[engine.Prepared]]) -> int:
    return sum(len(each.item.text) for each in encoded[1])


def _notes(ids: Iterable[int], lock: bool = False) -> list[tuple[int, int]]:
    rows = Unindexed.objects.filter(entry_id__in=ids).order_by("pk")
    return list((rows.select_for_update() if lock else rows).values_list("entry_id", "pk"))


def _write(ready: dict[int, list[engine.Prepared]], seen: dict[int, set[int]]) -> None:
    with changes.recording():
        # An entry whose notes have gone was indexed by someone else, no earlier than we read it.
        ours = {pk: entry for entry, pk in _notes(ready, lock=True) if pk in seen[entry]}
        if ids := set(ours.values()):
            Unindexed.objects.filter(pk__in=ours).delete()
            engine.remove(SOURCE, [str(pk) for pk in ids if not ready[pk]])
            items = [each for pk in ids for each in ready[pk]]
            apart = {each.item.key for each in items if each.item.data.get(large_texts.APART)}
            engine.remove(large_texts.SOURCE, {str(pk) for pk in ids} - apart)
            engine.put(items)


def _encode(ids: list[int], reuse_texts: bool) -> Iterator[tuple[int, list[engine.Prepared]]]:
    """Each of these entries with its items of the index, or with none if it is not published."""
    rest, entries = set(ids), load_entries(ids)
    # A retired entry has no handler.
    large = [str(pk) for pk, each in entries.items() if each.handler and large_texts.is_large(each)]
    for head in engine.stored(SOURCE, large if reuse_texts else []).values():
        entry = entries[int(head.key)]
        if head.data.get(large_texts.APART) and head.stamp == str(entry.version_id):
            del entries[entry.id]
            rest.remove(entry.id)
            yield entry.id, engine.prepare([_labelled(head, entry, "")])
    for entry, descriptor, text, data in _texts(entries.values(), reuse_texts):
        rest.remove(entry.id)
        # A version that an earlier release published has no defaults from its front matter.
        own = front_matter.of_content(text.text, descriptor.get("mimeType"))
        description = descriptor.get("description") or own.description or ""
        item = engine.Item(
            source=SOURCE,
            key=str(entry.id),
            stamp=str(entry.version_id),
            title=descriptor.get("title") or own.title or descriptor["name"],
            name=descriptor["name"],
            data=data,
            **text._asdict(),
        )
        if item.text and large_texts.is_large(entry):
            head, body = large_texts.split(item, description)
            yield entry.id, engine.prepare([_labelled(head, entry, ""), body])
        else:
            yield entry.id, engine.prepare([_labelled(item, entry, description)])
    yield from ((pk, []) for pk in rest)


def _labelled(item: engine.Item, entry: LiveEntry, description: str) -> engine.Item:
    """An item with what can change without a new version: the entry's tags and access."""
    about = "\n".join(filter(None, (description, *sorted(entry.tags))))
    return replace(item, about=about, labels=audiences.of_entry(entry.access, entry.tags))


def _texts(
    entries: Iterable[LiveEntry], reuse: bool
) -> Iterator[tuple[LiveEntry, Descriptor, texts.Text, Mapping[str, str]]]:
    """Each published entry with its stored content, at the offsets that ``fetch`` has it at."""
    described = ((entry, orjson.loads(entry.descriptor)) for entry in entries)
    for batch in batches_by_size(described, lambda pair: pair[1].get("size", 0), BATCH_CHARACTERS):
        group = {entry.version_id: (entry, descriptor) for entry, descriptor in batch}
        versions = Version.objects.filter(pk__in=group, entry__status=Entry.Status.PUBLISHED)
        columns = versions.order_by("entry_id").values_list("pk", "upload_id", "config", "indexed")
        rows: list[tuple[int, str | None, Any]] = [
            (pk, None, {}) if indexed is False else (pk, sha256, config)
            for pk, sha256, config, indexed in columns
        ]
        files = {
            pk: sha256
            for pk, sha256, _ in rows
            if _content_field(group[pk][0])
            and sha256
            and not texts.has_no_text(_mime_type(group[pk][1]))
        }
        known = _indexed_texts([group[pk][0].id for pk in files]) if reuse else {}
        held = uploads.in_database([files[pk] for pk in files if pk not in known])
        for pk, _, config in rows:
            entry, descriptor = group[pk]
            mime_type, data = _mime_type(descriptor), {}
            if item := known.get(pk):
                text = texts.Text(item.text, item.markup)
                data["extracted_with"] = item.data.get("extracted_with", "")
            elif sha256 := files.get(pk):
                text = _text(entry, mime_type, partial(_file, sha256, held.get(sha256), mime_type))
                data["extracted_with"] = extractor.stamp()
            else:
                stored = config.get(_content_field(entry))
                typed = stored if isinstance(stored, str) else ""
                text = _text(entry, mime_type, partial(Content, typed, mime_type=mime_type))
            yield entry, descriptor, text, data


def _content_field(entry: LiveEntry) -> str | None:
    return entry.handler.content_field if entry.handler else None


def _mime_type(descriptor: Descriptor) -> str:
    return str(descriptor.get("mimeType", "")).lower()


def _indexed_texts(ids: list[int]) -> dict[int, engine.Item]:
    """The indexed texts by version, so that a change of tags or access reads no file again."""
    items = engine.stored(SOURCE, map(str, ids)).values()
    return {int(item.stamp): item for item in items if item.text}


def _file(sha256: str, data: bytes | None, mime_type: str) -> Content:
    return Content.from_file(data or uploads.load(sha256), mime_type)


def _text(entry: LiveEntry, mime_type: str, load: Callable[[], Content]) -> texts.Text:
    try:
        if not (content := load()).data:
            return texts.Text()
        text = text_rendering.of(content, entry.key) or ""
        return texts.searchable(text, text_rendering.text_type(entry.key, mime_type))
    except ReadError as error:
        logger.warning("%s can be found by its description alone: %s", entry.key, error)
        if not isinstance(error, Unreadable):
            # The storage failed and not the file, so a new note has the queue try again.
            Unindexed.objects.create(entry_id=entry.id)
        return texts.Text()
