"""Store, index and delete the passages and pictures of documents."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.db.models import QuerySet

from mcp_resources.core import front_matter
from mcp_resources.db import changes, uploads
from mcp_resources.db.batching import batches
from mcp_resources.extraction.values import Extraction, Picture, Section, Unreadable
from mcp_resources.models import Document, Entry, Part
from mcp_resources.protocol.templates import Template
from mcp_resources.search import audiences, engine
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
        engine.remove(index_source(document.source_id), map(_figure_key, gone))
        engine.put(_items(document))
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
            _unindex(ids)
            Part.objects.filter(document__in=ids).only("pk").delete()
            Document.objects.filter(pk__in=ids).delete()
            uploads.discard([*files, *images])
        if rows:
            data_sources_changed()
    return len(rows)


def index_missing() -> None:
    """Index the documents that an earlier release extracted, from their stored parts."""
    extracted = Document.objects.filter(indexed_at__isnull=False)
    for source_id in extracted.order_by().values_list("source", flat=True).distinct():
        known = engine.stamps(index_source(source_id))
        ids = extracted.filter(source=source_id).values_list("pk", flat=True)
        for batch in batches((pk for pk in ids if str(pk) not in known), 50):
            with changes.recording():
                engine.put(
                    item for document in extracted.filter(pk__in=batch) for item in _items(document)
                )


def index_source(source_id: int) -> str:
    """The name in the index of a data source."""
    return f"datasource {source_id}"


def _items(document: Document) -> Iterator[engine.Item]:
    source, parts = index_source(document.source_id), document.parts.order_by("position")
    text = "".join(parts.filter(kind=Part.Kind.PASSAGE).values_list("text", flat=True))
    summary = front_matter.summary(text)
    yield engine.Item(
        source=source,
        key=str(document.pk),
        title=summary.title or document.name,
        name=document.name,
        about=summary.description or "",
        text=text,
        labels=[audiences.of_source(document.source_id, figures=False)],
        data={"document": document.pk},
    )
    for pk, caption in parts.filter(kind__in=Part.PICTURES).values_list("pk", "text"):
        yield engine.Item(
            source=source,
            key=_figure_key(pk),
            title=caption,
            about=document.name,
            labels=[audiences.of_source(document.source_id, figures=True)],
            data={"document": document.pk, "figure": pk},
        )


def _figure_key(part_id: int) -> str:
    return f"figure {part_id}"


def _unindex(ids: Iterable[int]) -> None:
    keys = defaultdict(list)
    for source_id, pk in Document.objects.filter(pk__in=ids).values_list("source", "pk"):
        keys[source_id].append(str(pk))
    pictures = Part.objects.filter(document__in=ids, kind__in=Part.PICTURES)
    for source_id, pk in pictures.values_list("document__source", "pk"):
        keys[source_id].append(_figure_key(pk))
    for source_id, each in keys.items():
        engine.remove(index_source(source_id), each)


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
        for start, passage in engine.split(text):
            yield Part(
                document=document,
                kind=Part.Kind.PASSAGE,
                page=page,
                position=offset + start,
                text=passage,
            )
        offset += len(text)
