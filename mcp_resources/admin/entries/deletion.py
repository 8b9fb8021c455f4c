"""The pages that confirm a deletion of entries, and say what else it changes."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from django.utils.html import format_html_join
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from mcp_resources.actions import teams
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
        lines = ((line,) for line in (warning, *warnings(self.instance, self.user)))
        return [(None, {"fields": [], "description": format_html_join("", "<p>{}</p>", lines)})]

    def save(self) -> str:
        entries = list(self.instance)
        drafts.delete(entries, user=self.user)
        return ngettext("Deleted %d entry.", "Deleted %d entries.", len(entries)) % len(entries)


def warnings(entries: Iterable[Entry], user: Any) -> list[str]:
    """The addresses that a wider template would start to serve, and the sources left empty."""
    entries = list(entries)
    return labels.at_most(
        MAX_WARNINGS, chain(drafts.deletion_warnings(entries, user), _orphaned(entries, user))
    )


def _orphaned(entries: list[Entry], user: Any) -> Iterator[str]:
    message = _("The data source %(source)s follows %(address)s, and loses its documents.")
    for ids in batches(entry.pk for entry in entries):
        for source in DataSource.objects.filter(follows__in=ids).select_related("follows"):
            slug = _("of another team") if teams.is_foreign(user, source) else source.slug
            yield message % {"source": slug, "address": source.follows}
