"""Why clients get nothing of a data source, or none of its figures."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.db.models import Count, F, Q, QuerySet, prefetch_related_objects
from django.utils.translation import gettext as _

from mcp_resources.catalogue.loading import LiveEntry, load_entries
from mcp_resources.catalogue.resolution import AddressIndex
from mcp_resources.handlers import registry
from mcp_resources.models import DataSource, Document, Entry, Part
from mcp_resources.types.datasource import visibility

_DEFAULT_TEMPLATES = {
    "documents": {"address": visibility.DOCUMENT_TEMPLATE, "type": visibility.DOCUMENT_TYPE},
    "figures": {"address": visibility.FIGURE_TEMPLATE, "type": visibility.FIGURE_TYPE},
}


class _Documents(NamedTuple):
    total: int = 0
    waiting: int = 0
    served: int = 0


def data_source_problems(
    sources: Iterable[DataSource], unnamed: QuerySet[Entry] | None = None
) -> dict[int, list[str]]:
    """Every reason why clients get nothing of each source, by primary key.

    ``unnamed`` are other teams' entries, whose addresses the reasons leave out.
    """
    sources = list(sources)
    prefetch_related_objects(sources, "groups", "follows__groups")
    templates, documents = _Templates(unnamed), _count_documents(sources)
    pictures = Part.objects.filter(document__source__in=sources, kind__in=Part.PICTURES)
    return {
        source.pk: [
            *_of_source(source),
            *_of_followed(source),
            *(
                _("Clients get no documents: %s") % cause
                for cause in templates.causes(source, "documents")
            ),
            *_of_documents(source, documents[source.pk]),
            # Few sites have such a cause, so few pay for the query.
            *(
                _("Clients get no figures: %s") % cause
                for cause in templates.causes(source, "figures")
                if pictures.filter(document__source=source).exists()
            ),
        ]
        for source in sources
    }


def _of_source(source: DataSource) -> Iterator[str]:
    if source.status != DataSource.Status.PUBLISHED:
        yield _("Clients see nothing of this data source until it is published.")
    if source.access.is_closed:
        yield _("Its access names no group, so clients see nothing of it.")


def _of_followed(source: DataSource) -> Iterator[str]:
    if source.has_lost_its_entry:
        yield _(
            "The entry that it followed was deleted, so clients see nothing of it. "
            "Follow another entry, or upload documents."
        )
    elif (entry := source.follows) is not None:
        if entry.status == Entry.Status.DRAFT:
            yield _("Clients see nothing of it until the entry that it follows is published.")
        elif entry.status == Entry.Status.RETIRED:
            yield _(
                "The entry that it follows is retired, so clients see nothing of it "
                "and it is not synced."
            )
        if entry.access.is_closed:
            yield _("Nobody may read the entry that it follows, so clients see nothing of it.")


def _of_documents(source: DataSource, documents: _Documents) -> Iterator[str]:
    if documents.served or source.has_lost_its_entry:
        return
    if source.follows and source.sync_error:
        yield _("Clients get no documents, and the last sync failed: %s") % source.sync_error
    elif source.follows and source.sync_version != source.follows.live_id:
        yield _("Clients get no documents until it has been synced.")
    elif documents.waiting:
        yield _("Clients get no documents until one has been indexed.")
    elif documents.total:
        yield _("Clients get no documents, because indexing failed for all of them.")
    else:
        yield _("Clients get no documents, because it holds none.")


def _count_documents(sources: list[DataSource]) -> defaultdict[int, _Documents]:
    # As in visibility.shown(), a followed file counts only for the version that it came from.
    current = Q(origin="") | Q(origin_version=F("source__follows__live"))
    rows = Document.objects.filter(source__in=sources).values_list("source")
    counts = rows.annotate(
        total=Count("pk"),
        waiting=Count("pk", filter=Q(state__in=Document.WAITING)),
        served=Count("pk", filter=current & Q(indexed_at__isnull=False)),
    )
    return defaultdict(_Documents, {pk: _Documents(*rest) for pk, *rest in counts})


class _Templates:
    """The templates that serve data sources, and those that could take their addresses."""

    def __init__(self, unnamed: QuerySet[Entry] | None) -> None:
        self._unnamed = Entry.objects.none() if unnamed is None else unnamed
        templates = Entry.objects.filter(kind=Entry.Kind.TEMPLATE, live__isnull=False)
        rows = visibility.live_templates(lambda handler: bool(handler.data_source_role)).order_by(
            "pk"
        )
        ours = list(rows.values_list("pk", "address", "live__type", "live__config"))
        rivals = Q(pk__in=[pk for pk, *_rest in ours])
        for scheme in {address.partition(":")[0] for _pk, address, *_rest in ours}:
            rivals |= Q(address__istartswith=f"{scheme}:")
        entries = load_entries(list(templates.filter(rivals).values_list("pk", flat=True)))
        self._addresses = AddressIndex()
        for entry in entries.values():
            self._addresses.add(entry)
        self._serving: defaultdict[tuple[str | None, str], list[LiveEntry]] = defaultdict(list)
        for pk, _address, type, config in ours:
            if pk in entries and (handler := registry.find(type)):
                self._serving[handler.data_source_role, config.get("source") or ""].append(
                    entries[pk]
                )

    def causes(self, source: DataSource, role: str) -> list[str]:
        """Why no template with this role serves the source. It is empty if one does."""
        entries = [*self._serving[role, source.slug], *self._serving[role, ""]]
        # A source that is not published yet may bring the templates with it.
        if not entries and source.status == DataSource.Status.PUBLISHED:
            message = _(
                "the template %(address)s was deleted, or is not published. "
                'Publish it with the type "%(type)s".'
            )
            return [message % _DEFAULT_TEMPLATES[role]]
        causes = [self._cause(source, entry) for entry in entries]
        return causes if all(causes) else []

    def _name(self, entry: LiveEntry) -> str:
        return _("of another team") if self._unnamed.filter(pk=entry.id).exists() else entry.key

    def _cause(self, source: DataSource, entry: LiveEntry) -> str:
        if entry.handler is None:
            return _("the template %s is retired.") % self._name(entry)
        if entry.access.is_closed:
            return _("nobody may read the template %s.") % self._name(entry)
        assert entry.template is not None
        # Only a template that takes all of the source's addresses would win such an arbitrary one.
        values = {"dataSourceId": str(source.pk), "path": "any/file", "figureId": "0"}
        winner = self._addresses.match(entry.template.expand(values))
        if winner is not None and winner.entry.id != entry.id:
            return _("the template %s takes their addresses.") % self._name(winner.entry)
        return ""
