"""Give entries an owner. It applies at once, with no publish."""

from collections.abc import Iterable, Sequence
from typing import Any

from mcp_resources.actions import owners, permissions, teams
from mcp_resources.actions.entries import bulk
from mcp_resources.actions.entries.team_addresses import ForeignAddresses
from mcp_resources.db import changes
from mcp_resources.db.batching import batches
from mcp_resources.models import DataSource, Entry, Event
from mcp_resources.schemas.entries import EntryState
from mcp_resources.schemas.validation import validate


def reassign(entries: Iterable[Entry], owner: str | None, *, user: Any) -> list[Entry]:
    """Give entries to the group of this name, or to none. Returns those that changed."""
    entries = list(entries)
    permissions.require(user, "change", Entry, *entries)
    name = validate(EntryState, {"owner": owner}).owner
    with changes.recording():
        bulk.lock(entries)
        return write_owners([(entry, name) for entry in entries], user=user)


def assign_new(wanted: Sequence[tuple[Entry, str | None]], *, user: Any) -> None:
    """Give unsaved entries the owners that their ``owner`` fields ask for, in memory."""
    groups = {name: owners.named(name, user) for name in {name for _entry, name in wanted}}
    for entry, name in wanted:
        entry.owner = groups[name]


def write_owners(wanted: Sequence[tuple[Entry, str | None]], *, user: Any) -> list[Entry]:
    """Set the owners of locked entries, where None leaves one. Returns those that changed."""
    names = {name for _entry, name in wanted if name is not None}
    groups = {name: owners.named(name, user) for name in names}
    changed = {
        entry: group
        for entry, name in wanted
        if name is not None and getattr(group := groups[name], "pk", None) != entry.owner_id
    }
    claimed = [entry for entry in changed if entry.owner_id is None]
    check_claims(claimed, ForeignAddresses(user), user)
    for entry, group in changed.items():
        entry.owner = group
    bulk.update(list(changed), "owner")
    bulk.record(user, ((e, Event.Action.REASSIGNED, e.owner_name or "") for e in changed))
    return list(changed)


def check_claims(entries: Sequence[Entry], addresses: ForeignAddresses, user: Any) -> None:
    """Refuse to take for one team unowned entries that reach into another's, or that it follows."""
    if not entries or teams.manages_all(user):
        return
    for entry in entries:
        addresses.check(entry.address, entry)
    tags = bulk.related_values(Entry.tags, "tag__name", entries)
    owners.check_entry_tags((name for names in tags.values() for name in names), user, "owner")
    for batch in batches(entries):
        if teams.foreign(user, DataSource).filter(follows__in=batch).exists():
            raise owners.used_by_others()
