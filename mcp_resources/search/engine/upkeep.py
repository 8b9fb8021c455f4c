"""The index's own work in the queue: analysis after a change of settings, and then embedding."""

import time
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from django.db.models import Q, QuerySet

from mcp_resources.db import changes
from mcp_resources.models import SearchItem, SearchModelFailure, SearchPassage
from mcp_resources.search.engine import analysis, embeddings, replica, store
from mcp_resources.search.engine.passages import Passage

# A turn is short, so that what was just saved never waits long behind a rebuild.
TURN_SECONDS = 0.5
ITEMS, PASSAGES = 500, 100
CHARACTERS = 1_000_000


class Status(NamedTuple):
    """How far the index has come. ``outdated`` items were analysed under other settings."""

    items: int
    passages: int
    languages: tuple[str, ...]
    outdated: int
    model: str
    embedded: int
    """How many passages the model has embedded."""
    error: str
    """Why the model failed, or an empty string."""

    @property
    def waiting(self) -> int:
        """How many items are still to be analysed, and passages to be embedded."""
        return self.outdated + (self.passages - self.embedded if self.model else 0)


def status() -> Status:
    """The state of the index."""
    name = embeddings.configured()
    digest = embeddings.name_digest(name)
    failure = SearchModelFailure.objects.filter(model=digest).first()
    return Status(
        items=SearchItem.objects.count(),
        passages=SearchPassage.objects.count(),
        languages=analysis.languages(),
        outdated=_outdated().count(),
        model=name,
        embedded=SearchPassage.objects.filter(embedded_by__startswith=digest).count(),
        error=failure.cause if failure else "",
    )


def load_model() -> None:
    """Wait for the model to load, or try it again if it has failed. ``status`` says how it went."""
    embeddings.ready(patiently=True)


def warm() -> None:
    """Apply changes to this process's copy, if a search has loaded one, so that none has to."""
    if replica.is_loaded():
        model = embeddings.ready()
        replica.current(model.digest if model else "")


def due() -> list[int]:
    """The one source, if anything is to be analysed again or embedded."""
    if _outdated().exists():
        return [0]
    model = embeddings.ready()
    return [0] if model and _unembedded(model).exists() else []


def work(source_id: int) -> Iterator[object]:
    """Take one turn, and yield each item that was analysed or each passage that was embedded."""
    if analysed := _analyse_some():
        yield from analysed
    elif model := embeddings.ready(patiently=True):
        yield from _embed_some(model)


def _analyse_some() -> list[int]:
    """Analyse some outdated items again from their stored texts, and return their ids."""
    if not (rows := list(_outdated().values_list("pk", "size")[:ITEMS])):
        return []
    before = accumulate((size for _, size in rows), initial=0)
    ids = [pk for (pk, _), size in zip(rows, before, strict=False) if size < CHARACTERS]
    with changes.recording():
        # Locked, so that this cannot undo what a source puts meanwhile.
        store.put(
            store.load(_outdated().filter(pk__in=ids).order_by("identity").select_for_update())
        )
    return ids


def _embed_some(model: embeddings.Model) -> list[int]:
    columns = ("pk", "item_id", "item__title", "item__about", *Passage._fields)
    rows = list(_unembedded(model).values_list(*columns)[:PASSAGES])
    end, done = time.monotonic() + TURN_SECONDS, []
    for pk, item_id, title, about, *rest in rows:
        passage = Passage(*rest)
        earlier = SearchPassage.objects.filter(item=item_id, pk__lt=pk)
        # The description is of the whole, and would make every passage look alike.
        vectors = model.of_passage(title, "" if about and earlier.exists() else about, passage)
        if vectors is not None:
            done.append((pk, item_id, vectors))
        if vectors is None or time.monotonic() > end:
            break
    ids = {item_id for _, item_id, _ in done}
    with changes.recording() as touched:
        # Take the locks in the order that ``put`` does, so that the two cannot deadlock.
        items = SearchItem.objects.filter(pk__in=ids).order_by("identity").select_for_update()
        touched[changes.Kind.SEARCH].update(items.values_list("pk", flat=True))
        for pk, _, vectors in done:
            SearchPassage.objects.filter(pk=pk).update(vectors=vectors, embedded_by=model.digest)
    return [pk for pk, _, _ in done]


def _outdated() -> QuerySet[SearchItem]:
    return SearchItem.objects.filter(_other_than("analysis", analysis.current().name))


def _unembedded(model: embeddings.Model) -> QuerySet[SearchPassage]:
    return SearchPassage.objects.filter(_other_than("embedded_by", model.digest))


def _other_than(field: str, value: str) -> Q:
    """Unlike "not equal", this is answered from an index."""
    return Q((f"{field}__lt", value)) | Q((f"{field}__gt", value))
