"""The pages that confirm a deletion of entries, and say what else it changes."""

from collections.abc import Iterable, Iterator
from itertools import chain

from django.utils.html import format_html_join
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mcp_resources.actions.entries import drafts
from mcp_resources.admin import labels
from mcp_resources.admin.forms.base import ActionForm, Fieldset
from mcp_resources.db.batching import batches
from mcp_resources.models import DataSource, Entry

MAX_WARNINGS = 20


class DeleteForm(ActionForm):
    """The list action's form. ``instance`` is the selection."""

    def fieldsets(self) -> list[Fieldset]:
        warning = _("Their versions and history go too. This cannot be undone.")
        lines = ((line,) for line in (warning, *warnings(self.instance)))
        return [(None, {"fields": [], "description": format_html_join("", "<p>{}</p>", lines)})]

    def save(self) -> str:
        entries = list(self.instance)
        drafts.delete(entries, user=self.user)
        return ngettext("Deleted %d entry.", "Deleted %d entries.", len(entries)) % len(entries)


def warnings(entries: Iterable[Entry]) -> list[str]:
    """The addresses that a wider template would start to serve, and the sources left empty."""
    entries = list(entries)
    return labels.at_most(
        MAX_WARNINGS, chain(drafts.deletion_warnings(entries), _orphaned(entries))
    )


def _orphaned(entries: list[Entry]) -> Iterator[str]:
    message = _("The data source %(source)s follows %(address)s, and loses its documents.")
    for ids in batches(entry.pk for entry in entries):
        following = DataSource.objects.filter(follows__in=ids)
        for slug, address in following.values_list("slug", "follows__address"):
            yield message % {"source": slug, "address": address}
