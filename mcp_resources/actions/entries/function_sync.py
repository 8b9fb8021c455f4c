"""Keep the database in step with the site's decorated functions."""

from collections.abc import Iterator

from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured, ValidationError

from mcp_resources.actions.entries import (
    bulk,
    drafts,
    function_matching,
    publish_checks,
    publishing,
    tags_and_access,
)
from mcp_resources.actions.entries.function_matching import FunctionMatch
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.validation import EntrySpec
from mcp_resources.auth import named_groups
from mcp_resources.core.access import PUBLIC, Access
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import changes
from mcp_resources.handlers.decorators import prompts, resources, tools
from mcp_resources.handlers.decorators.declarations import Rule
from mcp_resources.handlers.decorators.signatures import misdeclared, path_of
from mcp_resources.models import DeclaredAccess, Entry, Event
from mcp_resources.schemas.entries import COLUMNS, EntryState
from mcp_resources.schemas.validation import validate
from mcp_resources.types.function import FunctionHandler, definition_of

_UNRESTRICTED = Access(PUBLIC)


def sync() -> list[str]:
    """Publish new functions and follow changed ones. Returns a message for each change.

    The code sets tags and status once, and operators own them after that. It only narrows access.
    """
    lines: list[str] = []
    faults = []
    matches = function_matching.match_functions()
    # Read before any is changed, since two functions can swap addresses.
    former = tags_and_access.current_access(e for each in matches for e in each.predecessors)
    for match in matches:
        try:
            lines += _sync(match, [former[entry] for entry in match.predecessors])
        except Conflict as error:
            lines.append(f"{error} Run migrate again.")
        except ImproperlyConfigured as error:
            faults.append(error)
        except ValidationError as error:
            faults.append(misdeclared(match.declared.function, " ".join(error.messages)))
    declarations = (d for kind in (resources, tools, prompts) for d in kind.registered.values())
    lines += named_groups.declare(
        named_groups.DECORATORS, {n for d in declarations for n in d.rule.groups}
    )
    if faults:
        raise ImproperlyConfigured("\n".join(map(str, faults)))
    return lines


def _sync(match: FunctionMatch, inherited: list[Access]) -> Iterator[str]:
    declared, entry = match.declared, match.entry or Entry()
    # No trial read: the function may need tables or services that are not there yet.
    prepared = publish_checks.prepare(definition_of(declared), user=SYSTEM, trial=False)
    address, digest = declared.address, definition_of(declared).columns["digest"]
    if entry.pk and not (entry.type == FunctionHandler.type == (entry.live or entry).type):
        yield (
            f"{path_of(declared.function)} is not served: an entry of another type has the "
            f"address {entry.address}. Retire and delete that entry, then run migrate again."
        )
        return
    is_new, lines = entry.pk is None, []
    has_moved = not is_new and entry.address != address
    # A new address takes its status from wherever the function was before.
    origins = match.predecessors if is_new else [entry]
    is_retired = any(each.status == Entry.Status.RETIRED for each in origins)
    with changes.recording():
        before = _UNRESTRICTED if is_new else entry.access
        access = before.narrowed(_required_by_code(match), *inherited)
        if has_moved:
            lines.append(f"Moved {entry.address} to {address}.")
            _move(entry, prepared)
        state = _state(access, sorted(declared.tags) if is_new else None)
        drafts.write_drafts([(entry, EntrySpec(prepared.definition, state))], user=SYSTEM)
        if state.access and access != before and (inherited or not is_new):
            lines.append(f"Restricted {address} ({tags_and_access.summary(state.access)}).")
        is_outdated = entry.live is not None and entry.live.digest != digest
        if is_new or (has_moved and entry.live) or (is_outdated and not is_retired):
            # A version's descriptor holds the address, which its digest leaves out.
            publishing.write_versions(
                {entry: prepared}, user=SYSTEM, retired=is_retired, reuse=False
            )
            lines.append(f"{address} stays retired." if is_retired else f"Published {address}.")
        _store_declared_rule(entry, declared.rule)
        for left in match.predecessors:
            if left != entry and function_matching.is_orphan(left):
                DeclaredAccess.objects.filter(entry=left).delete()
                lines.append(f"{address} keeps the restrictions of {left.address}.")
                if not match.score:
                    lines.append(f"Retire and delete {left.address}, which may hide its URIs.")
    yield from lines


def _required_by_code(match: FunctionMatch) -> Access:
    """The code's rule if it is new or narrower than before. Otherwise the operators' rule stays."""
    rule = match.declared.rule
    last = DeclaredAccess.objects.filter(entry=match.entry).first()
    # With one trait in common the entry may be another function's, opened for other content.
    if last is None or match.score == 1:
        return _resolve(rule, create=True)
    old = Rule(last.visibility, frozenset(last.groups), frozenset(last.scopes))
    if old == rule:
        return _UNRESTRICTED
    new = _resolve(rule, create=True)
    return new if _resolve(old).widens(new) else _UNRESTRICTED


def _resolve(rule: Rule, *, create: bool = False) -> Access:
    ids = named_groups.resolve(named_groups.DECORATORS, rule.groups, create=create)
    return Access.by_name(rule, ids)


def _store_declared_rule(entry: Entry, rule: Rule) -> None:
    columns = {"groups": sorted(rule.groups), "scopes": sorted(rule.scopes)}
    DeclaredAccess.objects.update_or_create(
        entry=entry, defaults={"visibility": rule.visibility, **columns}
    )


def _move(entry: Entry, prepared: publish_checks.PreparedVersion) -> None:
    """Give an entry its function's new address, which operators cannot do once it is published."""
    with changes.recording() as touched:
        bulk.lock([entry])
        bulk.record(SYSTEM, [(entry, Event.Action.EDITED, f"moved from {entry.address}")])
        drafts.assign(entry, prepared.definition)
        bulk.update([entry], "kind", "address", "address_key", *COLUMNS)
        touched[changes.Kind.ENTRY].add(entry.pk)


def _state(access: Access, tags: list[str] | None) -> EntryState:
    names = Group.objects.filter(pk__in=access.groups).values_list("name", flat=True)
    rule = {"groups": sorted(names), "scopes": sorted(access.scopes)}
    return validate(EntryState, {"tags": tags, "access": {"visibility": access.visibility, **rule}})
