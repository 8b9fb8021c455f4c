"""A retired entry hides its address from wider templates, so deleting it can widen access."""

from collections.abc import Iterator, Sequence
from typing import Any

from django.utils.translation import gettext as _

from mcp_resources.actions import permissions
from mcp_resources.catalogue.loading import load_entries
from mcp_resources.catalogue.resolution import AddressIndex
from mcp_resources.models import Entry
from mcp_resources.protocol import uris
from mcp_resources.protocol.templates import Template


def require_permission(entries: Sequence[Entry], user: Any) -> None:
    """Refuse a deletion that would uncover an address, unless the user may publish."""
    if why := next(describe(entries), None):
        permissions.require(user, "publish", *entries, why=why)


def describe(entries: Sequence[Entry]) -> Iterator[str]:
    """Name each of these entries whose address a published template would serve without them."""
    templates = Entry.objects.filter(kind=Entry.Kind.TEMPLATE).values_list("pk", flat=True)
    remaining = AddressIndex()
    for template in load_entries(set(templates) - {entry.pk for entry in entries}).values():
        remaining.add(template)
    message = _(
        "%(address)s keeps the template %(template)s from serving its address. Once it is "
        "deleted, whoever may read that template can read what is there."
    )
    for entry in entries:
        # A draft has never held its address.
        match = remaining.match(_example_uri(entry)) if entry.live_id else None
        if match is not None and match.entry.handler is not None:
            yield message % {"address": entry.address, "template": match.entry.key}


def _example_uri(entry: Entry) -> str:
    if entry.kind != Entry.Kind.TEMPLATE:
        return uris.normalise(entry.address)
    template = Template(entry.address)
    return template.expand(dict.fromkeys(template.variables, "any"))
