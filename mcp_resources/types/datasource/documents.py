"""The ``datasource`` and ``datasource-figure`` types: documents as text, and their figures."""

import re
from collections.abc import Container, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import islice
from typing import Annotated

from django.db.models import QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, Field

from mcp_resources.core.access import Access
from mcp_resources.core.exceptions import InvalidConfig, InvalidParams, NotFound
from mcp_resources.db import keysets, uploads
from mcp_resources.extraction import formats
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.config_fields import Choices
from mcp_resources.handlers.content import Child, Content
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.registry import register
from mcp_resources.models import DataSource, Document, Part
from mcp_resources.types.datasource import visibility

SUGGESTIONS = 1000
_BATCH = 1000
_KEY = ("source_id", "name")

_planned: ContextVar[Container[str]] = ContextVar("planned_sources", default=())


@contextmanager
def assuming_sources(slugs: Container[str]) -> Iterator[None]:
    """Let checks accept data sources that are not written yet."""
    token = _planned.set(slugs)
    try:
        yield
    finally:
        _planned.reset(token)


def _parse_id(text: object) -> int:
    """Parse an id in its canonical form only, so ``007`` cannot bypass an entry hiding ``7``."""
    if not (isinstance(text, str) and re.fullmatch(r"[1-9][0-9]{0,17}", text)):
        raise NotFound
    return int(text)


def _sources() -> Iterable[tuple[str, str]]:
    return [(source.slug, str(source)) for source in DataSource.objects.all()]


@register(
    visibility.DOCUMENT_TYPE,
    label=_("Data source"),
    description=_("The indexed documents of a data source, as text."),
)
class DataSourceHandler(ResourceHandler):
    derived = True
    data_source_role = "documents"
    references = {"source": (DataSource, "slug")}

    class Config(BaseModel):
        source: Annotated[str, Choices(_sources)] = Field(
            "",
            pattern=r"^[a-z0-9_\-]*$",
            title="Data source",
            description="Leave it empty if the template has {dataSourceId}.",
        )

    def load(self, config: Config) -> list[tuple[DataSource, list[Access]]]:
        """The sources that lists draw on. A change to any source or entry loads them again."""
        return visibility.published_sources(**({"slug": config.source} if config.source else {}))

    def read(self, ctx: ReadContext) -> Content:
        document = self._find(ctx)
        parts = document.parts.order_by("position")
        text = "".join(parts.filter(kind=Part.Kind.PASSAGE).values_list("text", flat=True))
        if not text.strip() and (pictures := parts.filter(kind__in=Part.PICTURES)):
            text = "\n".join(
                f"{part.text}: {visibility.figure_uri(document.source_id, part.pk)}"
                for part in pictures
            )
        return Content(text, mime_type=_mime_type(document))

    def exists(self, ctx: ReadContext) -> bool:
        return bool(self._find(ctx))

    def complete(self, ctx: ReadContext, variable: str, value: str) -> Iterable[str]:
        if variable == "dataSourceId":
            ids = (str(source.pk) for source in visibility.visible_sources(ctx.principal))
            return [each for each in ids if each.startswith(value)]
        documents = self._documents(ctx).filter(name__istartswith=value).order_by("name")
        return [
            each.name for each in visibility.shown(documents[:SUGGESTIONS], ctx.versions_serving)
        ]

    def list_after(
        self, ctx: ReadContext, key: str | None, limit: int
    ) -> Iterator[tuple[str, Child]]:
        found = _shown_after(ctx, _documents_of(_listed_sources(ctx)), _parse_key(key), limit)
        for document in islice(found, limit):
            uri = ctx.expand(dataSourceId=document.source_id, path=document.name)
            child = Child(
                uri, document.name, mime_type=_mime_type(document), copy_of=document.origin
            )
            yield f"{document.source_id}/{document.name}", child

    def list_fingerprint(self, ctx: ReadContext) -> Hashable:
        documents = _documents_of(_listed_sources(ctx))
        followed = _shown_after(ctx, documents.exclude(origin=""), None, _BATCH)
        names = hash(tuple(hash((each.source_id, each.name)) for each in followed))
        return keysets.digest(documents.filter(origin=""), _KEY), names

    def list_audience(self, ctx: ReadContext) -> Hashable:
        sources, principal = _listed_sources(ctx), ctx.principal
        ids = frozenset(source.pk for source in sources)
        if any(source.follows_id for source in sources):
            # Other entries can hide a followed file from some of those who see its source.
            return ids, principal.user_id is None, principal.groups, principal.scopes
        return ids

    def check(self, definition: Definition) -> None:
        slug, template = definition.config.source, definition.template
        wanted = {"path"} if slug else {"dataSourceId", "path"}
        if template is None or set(template.variables) != wanted or "{+path}" not in template.text:
            raise InvalidConfig(
                gettext(
                    "Use a template whose one variable is {+path}, and choose a data source. "
                    "To serve them all, add {dataSourceId} and choose none."
                ),
                "source",
            )
        if (
            slug
            and slug not in _planned.get()
            and not DataSource.objects.filter(slug=slug).exists()
        ):
            raise InvalidConfig(gettext('There is no data source "%s".') % slug, "source")

    def _documents(self, ctx: ReadContext) -> QuerySet[Document]:
        if ctx.config.source:
            sources = visibility.visible_sources(ctx.principal, slug=ctx.config.source)
        elif given := ctx.params.get("dataSourceId"):
            sources = visibility.visible_sources(ctx.principal, pk=_parse_id(given))
        else:
            sources = visibility.visible_sources(ctx.principal)
        return _documents_of(sources)

    def _find(self, ctx: ReadContext) -> Document:
        named = self._documents(ctx).filter(name=ctx.params["path"])
        if "%2F" not in ctx.uri and (found := visibility.shown(named, ctx.versions_serving)):
            return found[0]
        raise NotFound


def _listed_sources(ctx: ReadContext) -> list[DataSource]:
    """Not queried afresh, since a list is shared by the audience that these same rules gave."""
    return visibility.open_to(ctx.principal, ctx.loaded)


def _documents_of(sources: list[DataSource]) -> QuerySet[Document]:
    documents = Document.objects.filter(source__in=sources, indexed_at__isnull=False)
    return documents.only("source", "name", "origin", "origin_version")


def _parse_key(key: str | None) -> tuple[int, str] | None:
    """The source and name in a key of ``list_after``, which has been through a client's hands."""
    if key is None:
        return None
    if not (found := re.fullmatch(r"([0-9]{1,18})/([^\x00]+)", key)):
        raise InvalidParams("The cursor does not fit this template.")
    return int(found[1]), found[2]


def _shown_after(
    ctx: ReadContext, documents: QuerySet[Document], key: tuple[int, str] | None, size: int
) -> Iterator[Document]:
    """The documents that the caller may see after a source and name, fetched in batches."""
    while True:
        ctx.check()
        batch = _next_documents(documents, key, size)
        yield from visibility.shown(batch, ctx.versions_serving)
        if len(batch) < size:
            return
        key, size = (batch[-1].source_id, batch[-1].name), max(size, _BATCH)


def _next_documents(
    documents: QuerySet[Document], key: tuple[int, str] | None, size: int
) -> list[Document]:
    documents = documents.order_by(*_KEY)
    if key is None:
        return list(documents[:size])
    # Two queries, so that each starts from a place in the index of source and name.
    batch = list(documents.filter(source=key[0], name__gt=key[1])[:size])
    return batch + list(documents.filter(source__gt=key[0])[: size - len(batch)])


def _mime_type(document: Document) -> str:
    marked_up = document.name.lower().endswith((".md", ".markdown"))
    converted = formats.identify(document.name) in formats.MARKDOWN
    return "text/markdown" if marked_up or converted else "text/plain"


@register(
    visibility.FIGURE_TYPE,
    label=_("Data source figures"),
    description=_("The figures and charts that were found in data sources."),
)
class FigureHandler(ResourceHandler):
    """Ids can be guessed, so every refusal is the same, and nothing is listed or suggested."""

    derived = True
    data_source_role = "figures"

    def read(self, ctx: ReadContext) -> Content:
        part = self._find(ctx)
        assert part.image_id is not None
        about = {"caption": part.text, "document": part.document.name, "page": part.page}
        return Content(
            uploads.load(part.image_id),
            mime_type=part.mime_type,
            meta={"figure": {"kind": part.kind, **about}},
        )

    def exists(self, ctx: ReadContext) -> bool:
        return bool(self._find(ctx))

    def check(self, definition: Definition) -> None:
        if definition.template is None or definition.template.text != visibility.FIGURE_TEMPLATE:
            message = gettext("Search results point at the template %s, so use that one.")
            raise InvalidConfig(message % visibility.FIGURE_TEMPLATE)

    def _find(self, ctx: ReadContext) -> Part:
        source_id, figure_id = (_parse_id(ctx.params[key]) for key in ("dataSourceId", "figureId"))
        part = (
            Part.objects.select_related("document")
            .filter(
                pk=figure_id,
                document__source__in=visibility.visible_sources(ctx.principal, pk=source_id),
                kind__in=Part.PICTURES,
            )
            .first()
        )
        if part is None or not visibility.shown([part.document], ctx.versions_serving):
            raise NotFound
        return part
