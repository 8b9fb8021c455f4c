"""What deleting entries does to the rest of the catalogue, for the page that confirms it."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from django.utils.translation import gettext as _

from mcp_resources.actions.entries import deletion_checks
from mcp_resources.db.batching import batches
from mcp_resources.models import DataSource, Entry

MOST_WARNINGS = 20


def warnings(entries: Iterable[Entry]) -> list[str]:
    """The addresses that a wider template would start to serve, and the sources left empty."""
    entries = list(entries)
    found = chain(deletion_checks.describe(entries), _orphaned(entries))
    shown = list(islice(found, MOST_WARNINGS))
    if more := sum(1 for _warning in found):
        shown.append(_("And %d more.") % more)
    return shown


def _orphaned(entries: list[Entry]) -> Iterator[str]:
    message = _("The data source %(source)s follows %(address)s, and loses its documents.")
    for ids in batches(entry.pk for entry in entries):
        following = DataSource.objects.filter(follows__in=ids)
        for slug, address in following.values_list("slug", "follows__address"):
            yield message % {"source": slug, "address": address}
