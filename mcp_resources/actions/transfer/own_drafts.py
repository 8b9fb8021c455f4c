"""Recognise the drafts that an earlier import wrote, from the entries' history."""

from collections.abc import Iterable
from typing import Any

from django.db.models import Max

from mcp_resources.db.batching import batches
from mcp_resources.models import Entry, Event

IMPORTED = "import"
"""The detail of the history lines that an import writes."""

HELD = "import, waiting for its access to be checked"
"""The detail for a new file that stays a draft, because it might bypass a restriction."""


def own_drafts(entries: Iterable[Entry], user: Any) -> set[int]:
    """The entries whose unpublished draft an import wrote, and this user's import may replace."""
    unpublished = {e.pk: e for e in entries if e.live is None or e.has_unpublished_changes}
    found: set[int] = set()
    for batch in batches(unpublished):
        saves = Event.objects.filter(
            entry__in=batch, action__in=(Event.Action.CREATED, Event.Action.EDITED)
        )
        last = saves.values("entry").annotate(last=Max("pk")).values("last")
        imports = Event.objects.filter(pk__in=last, detail__in=(IMPORTED, HELD))
        found.update(
            pk
            for pk, author in imports.values_list("entry_id", "username")
            if author == user.get_username() or unpublished[pk].live is None
        )
    return found
