"""Store, index and delete the passages and pictures of documents."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db import transaction
from django.db.models import QuerySet

from mcp_resources.db import changes, full_text, uploads
from mcp_resources.db.batching import batches
from mcp_resources.extraction.values import Extraction, Picture, Section, Unreadable
from mcp_resources.models import Document, Entry, Part
from mcp_resources.protocol.templates import Template
from mcp_resources.search import analysis, audiences, index
from mcp_resources.types.datasource import visibility

BATCH = 500


def data_sources_changed() -> None:
    """Make every process clear its caches of data sources, and look for indexing work."""
    with changes.recording() as touched:
        touched[changes.Kind.BACK_END].update(visibility.TYPES)


def check_document_name(name: str) -> None:
    """Refuse a document's name if no address could hold it."""
    if len(name) > Document.NAME_LENGTH:
        raise Unreadable(f"The name is longer than {Document.NAME_LENGTH} characters.")
    if re.search("[\x00-\x1f\ud800-\udfff]", name) or {"", ".", ".."} & set(name.split("/")):
        raise Unreadable("The name holds a character or a segment that an address cannot.")


def write_parts(document: Document, found: Extraction) -> None:
    """Replace the parts of a locked document. A picture that is still there keeps its id."""
    with changes.recording() as touched:
        old = list(document.parts.filter(kind__in=Part.PICTURES).order_by("position"))
        images = [part.image_id for part in old]
        uploads.store(picture.data for picture in found.pictures)
        pictures = [_part(document, *each) for each in enumerate(found.pictures)]
        gone = _inherit_ids(old, pictures)
        document.parts.filter(kind=Part.Kind.PASSAGE).only("pk").delete()
        for ids in batches(gone, BATCH):
            Part.objects.filter(pk__in=ids).delete()
        kept = [part for part in pictures if part.pk]
        Part.objects.bulk_update(kept, ["page", "position", "image", "mime_type", "text"], 100)
        new = [part for part in pictures if not part.pk]
        Part.objects.bulk_create([*new, *_passages(document, found.sections)], BATCH)
        _index_parts(document)
        uploads.discard(set(images) - {part.image_id for part in pictures})
        figures = (visibility.figure_uri(document.source_id, part.pk) for part in old)
        touched[changes.Kind.URI].update(_addresses(document), figures)


def delete_documents(documents: QuerySet[Document]) -> int:
    """Delete documents, with their parts and their files. Returns how many there were."""
    with changes.recording():
        rows = list(documents.select_for_update().values_list("pk", "upload_id"))
        for batch in batches(rows, BATCH):
            ids, files = zip(*batch, strict=True)
            pictures = Part.objects.filter(document__in=ids, image__isnull=False)
            images = list(pictures.values_list("image_id", flat=True))
            Part.objects.filter(document__in=ids).only("pk").delete()
            Document.objects.filter(pk__in=ids).delete()
            uploads.discard([*files, *images])
        if rows:
            data_sources_changed()
    return len(rows)


def _index_parts(document: Document) -> None:
    encoded = []
    parts = document.parts.order_by("kind", "position")
    for pk, kind, position, text in parts.values_list("pk", "kind", "position", "text"):
        figure = kind in Part.PICTURES
        keys = [audiences.of_source(document.source_id, figure)]
        if figure:
            row = full_text.PassageRow(
                text, document.name, "", document_id=document.pk, figure_id=pk
            )
        else:
            row = full_text.PassageRow(document.name, "", text, position, document_id=document.pk)
        encoded.append((row, index.encode(row, keys, "" if figure else document.name)))
    full_text.replace("document_id", [document.pk], encoded)
    transaction.on_commit(full_text.flush_pending, robust=True)


def _addresses(document: Document) -> Iterator[str]:
    source = document.source
    templates = visibility.live_templates(lambda handler: handler.data_source_role == "documents")
    entries = templates.filter(status=Entry.Status.PUBLISHED)
    for address, config in entries.values_list("address", "live__config"):
        if config.get("source") in (None, "", source.slug):
            yield Template(address).expand({"dataSourceId": str(source.pk), "path": document.name})


def _part(document: Document, position: int, picture: Picture) -> Part:
    return Part(
        document=document,
        kind=Part.Kind.CHART if picture.drawn else Part.Kind.FIGURE,
        page=picture.page,
        position=position,
        image_id=uploads.digest(picture.data),
        mime_type=picture.mime_type,
        text=picture.caption,
    )


def _inherit_ids(old: list[Part], new: list[Part]) -> list[int]:
    """Give each new picture the id of the old one that it matches. Returns the unused ids."""
    left = {part.pk: part for part in old}
    for key in (
        lambda part: (part.kind, part.image_id, part.text),
        lambda part: (part.kind, part.image_id),
        # A chart that moves by a fraction of a pixel is rendered to other bytes.
        lambda part: part.kind == Part.Kind.CHART and part.text,
    ):
        candidates = defaultdict(list)
        for part in reversed(left.values()):
            candidates[key(part)].append(part.pk)
        for part in new:
            if part.pk is None and key(part) and (ids := candidates[key(part)]):
                part.pk = left.pop(ids.pop()).pk
    return list(left)


def _passages(document: Document, sections: Iterable[Section]) -> Iterator[Part]:
    offset = 0
    for text, page in sections:
        for start, passage in analysis.passages(text):
            yield Part(
                document=document,
                kind=Part.Kind.PASSAGE,
                page=page,
                position=offset + start,
                text=passage,
            )
        offset += len(text)
