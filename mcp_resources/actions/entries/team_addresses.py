"""Keep an operator's entries out of the addresses that another team serves."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions import permissions, teams
from mcp_resources.actions.validation import name_entries
from mcp_resources.models import DataSource, Entry
from mcp_resources.protocol import uris
from mcp_resources.protocol.overlap import overlap
from mcp_resources.protocol.templates import Template, normalise
from mcp_resources.types.datasource import visibility

_WHOLE_FOLDER = re.compile(r"[^{]*\{\+\w+\}")


class _Territory(NamedTuple):
    """Addresses of another team, and the template that serves them."""

    addresses: str
    template: str
    draft_id: int | None = None


class ForeignAddresses:
    """Checks any number of addresses against other teams' templates, in a few queries."""

    def __init__(self, user: Any) -> None:
        self._user = user

    def check(self, address: str, entry: Entry) -> None:
        """Refuse an address at which the entry would win URIs from another team."""
        if not self._territories:
            return
        text = normalise(address)
        # A back end takes other spellings for the same file, so an entry hides those too.
        spellings = {text, Template(text).folded().text if "{" in text else uris.fold(text)}
        for spelling in spellings:
            for territory in self._near(spelling):
                # Between two drafts, the older one has the addresses.
                is_later = entry.pk and territory.draft_id and territory.draft_id > entry.pk
                if is_later and entry.address == address:
                    continue
                if overlap(spelling, territory.addresses) and self._wins(text, spelling, territory):
                    raise taken(address)

    def check_first_versions(self, entries: Iterable[Entry]) -> None:
        """Check those entries that have never held their address. The error names each."""
        failures = []
        for entry in entries:
            try:
                if entry.live_id is None:
                    self.check(entry.address, entry)
            except ValidationError as error:
                failures.append((entry.address, error))
        if failures:
            raise name_entries(failures)

    def _wins(self, text: str, spelling: str, territory: _Territory) -> bool:
        rank = Template(territory.template).rank
        if "{" in text and Template(text).rank > rank:
            return False
        # Nothing changes hands where one of the operator's own templates wins already.
        return not any(
            own.rank < rank and own.text != text and _covers(own, spelling) for own in self._own
        )

    def _near(self, address: str) -> Iterator[_Territory]:
        """The territories whose literal start agrees with that of the address."""
        start, brace, _rest = address.partition("{")
        for length in range(len(start) + 1):
            yield from self._territories.get(start[:length], ())
        for prefix, territories in self._territories.items() if brace else ():
            if prefix.startswith(start) and prefix != start:
                yield from territories

    @cached_property
    def _territories(self) -> dict[str, list[_Territory]]:
        templates = teams.foreign(self._user, Entry).filter(kind=Entry.Kind.TEMPLATE)
        found = [
            _Territory(normalise(address), address, None if live else pk)
            for pk, address, live in templates.values_list("pk", "address", "live")
        ]
        found += [
            _Territory(template.replace("{dataSourceId}", str(pk)), template)
            for pk in teams.foreign(self._user, DataSource).values_list("pk", flat=True)
            for template in (visibility.DOCUMENT_TEMPLATE, visibility.FIGURE_TEMPLATE)
        ]
        by_prefix = defaultdict(list)
        for territory in found:
            by_prefix[territory.addresses.partition("{")[0]].append(territory)
        return dict(by_prefix)

    @cached_property
    def _own(self) -> list[Template]:
        live = Entry.objects.filter(kind=Entry.Kind.TEMPLATE, live__isnull=False)
        addresses = permissions.accessible(self._user, live).values_list("address", flat=True)
        return [Template(address) for address in addresses]


def taken(address: str) -> ValidationError:
    """The error for an address of another team. It names neither the team nor its entry."""
    field = "uriTemplate" if "{" in address else "uri"
    return ValidationError({field: _("This address belongs to another team. Choose another.")})


def _covers(template: Template, address: str) -> bool:
    if "{" not in address:
        return template.match(address) is not None
    return bool(_WHOLE_FOLDER.fullmatch(template.text)) and address.startswith(template.prefix)
