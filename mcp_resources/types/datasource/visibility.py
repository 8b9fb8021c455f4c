"""Who sees a data source's documents and figures, and at which addresses."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, TypeVar

from django.db.models import Q, QuerySet

from mcp_resources.core.access import Access, Principal
from mcp_resources.handlers import registry
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.models import DataSource, Document, Entry

D = TypeVar("D", bound=Document)

DOCUMENT_TYPE: Final = "datasource"
FIGURE_TYPE: Final = "datasource-figure"
TYPES: Final = (DOCUMENT_TYPE, FIGURE_TYPE)

DOCUMENT_TEMPLATE: Final = "knowledge://datasource/{dataSourceId}/document/{+path}"
FIGURE_TEMPLATE: Final = "knowledge://datasource/{dataSourceId}/figure/{figureId}"


def figure_uri(source_id: int, figure_id: int) -> str:
    """The address of a figure or chart."""
    return FIGURE_TEMPLATE.format(dataSourceId=source_id, figureId=figure_id)


def live_templates(test: Callable[[ResourceHandler], object]) -> QuerySet[Entry]:
    """The templates, published or retired, whose live version's handler passes a test."""
    templates = Entry.objects.filter(kind=Entry.Kind.TEMPLATE, live__isnull=False)
    # Only the types in use are asked, so that no other type's libraries are imported.
    in_use = templates.order_by().values_list("live__type", flat=True).distinct()
    types = [type for type in in_use if (handler := registry.find(type)) and test(handler)]
    return templates.filter(live__type__in=types)


def published_sources(**filters: Any) -> list[tuple[DataSource, list[Access]]]:
    """The data sources that are served, each with the rules that a caller must pass."""
    sources = DataSource.objects.filter(
        Q(follows=None) | Q(follows__status=Entry.Status.PUBLISHED),
        status=DataSource.Status.PUBLISHED,
        **filters,
    )
    return [
        (source, [each.access for each in (source, source.follows) if each is not None])
        for source in sources.select_related("follows").prefetch_related(
            "groups", "follows__groups"
        )
    ]


def open_to(
    principal: Principal, sources: Iterable[tuple[DataSource, list[Access]]]
) -> list[DataSource]:
    """Those of ``published_sources`` that exist for a caller."""
    return [
        source
        for source, rules in sources
        if all(rule.allows(principal) for rule in rules)
        and not (source.follows and source.follows.has_expired)
    ]


def visible_sources(principal: Principal, **filters: Any) -> list[DataSource]:
    """The data sources that exist for a caller. It queries, so it is never out of date."""
    return open_to(principal, published_sources(**filters))


def shown(
    documents: Iterable[D], versions_serving: Callable[[Sequence[str]], Sequence[int | None]]
) -> list[D]:
    """Those documents of visible sources that the caller may see.

    A followed file counts only while the caller's own read of it would reach the version that it
    was indexed from. Another entry may have hidden it since, or a new version excluded it.
    """
    documents = list(documents)
    origins = [document.origin for document in documents if document.origin]
    serving = dict(zip(origins, versions_serving(origins), strict=True)) if origins else {}
    return [
        document
        for document in documents
        if not document.origin
        or (document.origin_version and serving[document.origin] == document.origin_version)
    ]
