"""Tag and restrict entries. Both apply at once, with no publish."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from mcp_resources.actions import owners, permissions
from mcp_resources.actions.entries import bulk
from mcp_resources.core.access import GROUPS, Access
from mcp_resources.db import changes
from mcp_resources.db.batching import batches
from mcp_resources.models import Collection, DataSource, Entry, Event, Tag
from mcp_resources.schemas.access import AccessSpec
from mcp_resources.schemas.entries import EntryState
from mcp_resources.schemas.validation import validate


def tag(
    entries: Iterable[Entry], *, add: Sequence[str] = (), remove: Sequence[str] = (), user: Any
) -> list[Entry]:
    """Add and remove tags. Returns the entries that changed."""
    entries = list(entries)
    permissions.require(user, "change", Entry, *entries)
    added = set(validate(EntryState, {"tags": list(add)}).tags or ())
    with changes.recording():
        bulk.lock(entries)
        now = bulk.related_values(Entry.tags, "tag__name", entries)
        wanted = {entry: (now[entry] | added) - set(remove) for entry in entries}
        changed = write_tags(wanted, user=user)
        bulk.update(changed)
    return changed


def restrict(entries: Iterable[Entry], access: Mapping[str, Any], *, user: Any) -> list[Entry]:
    """Give entries an access rule, in the catalogue file's shape. Returns those that changed."""
    if not permissions.allows(user, "publish", Entry):
        permissions.require(user, "change", Entry)
    spec = validate(EntryState, {"access": access}).access or AccessSpec()
    entries = list(entries)
    with changes.recording():
        bulk.lock(entries)
        (new,), now = resolve_access([spec]), current_access(entries)
        permissions.require_to_set_access(user, now, new)
        changed = write_access(dict.fromkeys(entries, spec), user=user)
        bulk.update(changed, "visibility", "scopes")
    return changed


def resolve_access(specs: Iterable[AccessSpec]) -> list[Access]:
    """Each rule with its groups by primary key, so that renaming a group changes nothing."""
    specs = list(specs)
    names = {name for spec in specs for name in spec.groups}
    ids = dict(Group.objects.filter(name__in=names).values_list("name", "pk"))
    if missing := sorted(names - ids.keys()):
        raise ValidationError(
            {"access.groups": [_('There is no group "%s".') % n for n in missing]}
        )
    return [Access.by_name(spec, ids) for spec in specs]


def save_with_access(row: Collection | DataSource, rule: Access) -> None:
    """Save a collection or a data source with this access rule."""
    row.visibility, row.scopes = rule.visibility, sorted(rule.scopes)
    row.save()
    row.groups.set(rule.groups)


def current_access(entries: Iterable[Entry]) -> dict[Entry, Access]:
    """The rule that each entry has now, in few queries."""
    groups = bulk.related_values(Entry.groups, "group_id", entries)
    return {entry: Access.of(entry, ids) for entry, ids in groups.items()}


def tags_named(names: Iterable[str]) -> dict[str, int]:
    """The primary key of each tag, which is created if it is new."""
    ids: dict[str, int] = {}
    for batch in batches(sorted(set(names))):
        Tag.objects.bulk_create((Tag(name=name) for name in batch), ignore_conflicts=True)
        ids.update(Tag.objects.filter(name__in=batch).values_list("name", "pk"))
    return ids


def write_tags(wanted: Mapping[Entry, set[str]], *, user: Any) -> list[Entry]:
    """Set the tags of locked entries. Returns those that changed, for ``bulk.update``."""
    now = bulk.related_values(Entry.tags, "tag__name", wanted)
    changed = [entry for entry, names in wanted.items() if names != now[entry]]
    owners.check_entry_tags((name for e in changed for name in wanted[e] - now[e]), user)
    ids = tags_named(name for entry in changed for name in wanted[entry])
    bulk.set_related(
        Entry.tags, "tag_id", {e.pk: [ids[name] for name in wanted[e]] for e in changed}
    )
    record(Event.Action.TAGGED, {e: ", ".join(sorted(wanted[e])) for e in changed}, user)
    return changed


def write_access(wanted: Mapping[Entry, AccessSpec], *, user: Any, source: str = "") -> list[Entry]:
    """Set the access of locked entries. Returns those that changed, for ``bulk.update``.

    ``source`` ends the line in the history, in brackets.
    """
    now = current_access(wanted)
    rules = dict(zip(wanted, resolve_access(wanted.values()), strict=True))
    changed = [entry for entry in wanted if rules[entry] != now[entry]]
    for entry in changed:
        permissions.require_for_live_access(user, entry, now[entry], rules[entry])
    for entry in changed:
        entry.visibility, entry.scopes = rules[entry].visibility, sorted(rules[entry].scopes)
    bulk.set_related(Entry.groups, "group_id", {entry.pk: rules[entry].groups for entry in changed})
    end = f" ({source})" if source else ""
    record(Event.Action.RESTRICTED, {each: summary(wanted[each]) + end for each in changed}, user)
    return changed


def summary(spec: AccessSpec) -> str:
    """A rule in a few words, as the history shows it."""
    is_by_group = spec.visibility == GROUPS
    rule = f"groups: {', '.join(spec.groups) or 'none'}" if is_by_group else spec.visibility
    return f"{rule}; scopes: {', '.join(spec.scopes)}" if spec.scopes else rule


def record(action: Event.Action, details: Mapping[Entry, str], user: Any) -> None:
    """Add a change of tags or access to the history, and announce it to every process."""
    with changes.recording() as touched:
        bulk.record(user, ((entry, action, detail) for entry, detail in details.items()))
        touched[changes.Kind.ENTRY].update(entry.pk for entry in details if entry.live_id)
