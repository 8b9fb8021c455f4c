"""Keep the database in step with the site's decorated functions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured, ValidationError

from mcp_resources.actions.entries import (
    bulk,
    drafts,
    publish_checks,
    publishing,
    tags_and_access,
)
from mcp_resources.actions.permissions import SYSTEM
from mcp_resources.actions.validation import EntrySpec
from mcp_resources.auth import named_groups
from mcp_resources.catalogue.loading import LiveEntry, load_entries
from mcp_resources.core.access import PUBLIC, Access
from mcp_resources.core.exceptions import Conflict
from mcp_resources.db import changes
from mcp_resources.handlers.decorators import prompts, resources, tools
from mcp_resources.handlers.decorators.declarations import Rule
from mcp_resources.handlers.decorators.resources import Resource
from mcp_resources.handlers.decorators.signatures import misdeclared, path_of
from mcp_resources.models import DeclaredAccess, Entry, Event
from mcp_resources.protocol import templates
from mcp_resources.schemas.entries import COLUMNS, EntryState
from mcp_resources.schemas.validation import validate
from mcp_resources.types.function import FunctionHandler, definition_of

_UNRESTRICTED = Access(PUBLIC)


@dataclass
class FunctionMatch:
    """A function, its entry, and the entries whose restrictions it has to keep."""

    declared: Resource
    entry: Entry | None
    """The entry at the function's address, or else the predecessor that is to move there."""
    predecessors: list[Entry] = field(default_factory=list)
    score: int = 0
    """How many of path, address, name and description the predecessors have in common with it."""


def sync() -> list[str]:
    """Publish new functions and follow changed ones. Returns a message for each change.

    The code sets tags and status once, and operators own them after that. It only narrows access.
    """
    lines: list[str] = []
    faults = []
    matches = _match_functions()
    # Read before any is changed, since two functions can swap addresses.
    former = tags_and_access.current_access(e for each in matches for e in each.predecessors)
    covers = [_covers(match) for match in matches]
    for match, covering in zip(matches, covers, strict=True):
        try:
            lines += _sync(match, [former[entry] for entry in match.predecessors], covering)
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


def _match_functions() -> list[FunctionMatch]:
    """Match every registered function with its entry and its earlier entries."""
    stored = list(Entry.objects.filter(type=FunctionHandler.type).order_by("-pk"))
    vacated = [entry for entry in stored if _path_serving(entry) != entry.config.get("name")]
    matches = [_match(declared, vacated) for declared in resources.registered.values()]
    free = set(filter(_is_orphan, vacated))
    for match in sorted(matches, key=lambda each: -each.score):
        if match.entry is None and (found := [e for e in match.predecessors if e in free]):
            match.entry = found[0]
            free.remove(found[0])
    for match in matches:
        if match.entry is None:
            match.predecessors += [e for e in stored if _serves(match.declared, e)]
    return matches


def _serves(declared: Resource, entry: Entry) -> bool:
    """Whether an entry is another address of the same function."""
    other = resources.registered.get(templates.identity(entry.address))
    is_same = other is not None and other.function is declared.function
    return is_same and entry.config.get("name") == path_of(declared.function)


def _covers(match: FunctionMatch) -> list[LiveEntry]:
    """The entries that take URIs from the function's earlier templates. They do not move."""
    earlier = [each for each in match.predecessors if each.kind == Entry.Kind.TEMPLATE]
    if not earlier:
        return []
    own = {each.pk for each in (*earlier, match.entry) if each}
    others = [each for each in load_entries().values() if each.id not in own]
    return [
        other
        for template in (templates.Template(each.address) for each in earlier)
        for other in others
        if (other.template is None or other.template.rank < template.rank)
        and template.match(_example_uri(other)) is not None
    ]


def _example_uri(entry: LiveEntry) -> str:
    if entry.template is None:
        return entry.key
    return entry.template.expand(dict.fromkeys(entry.template.variables, "any"))


def _is_orphan(entry: Entry) -> bool:
    """Whether no function has this entry's address."""
    return _path_serving(entry) is None


def _match(declared: Resource, vacated: list[Entry]) -> FunctionMatch:
    entry = Entry.objects.filter(address_key=Entry.key_of(declared.address)).first()
    path = path_of(declared.function)
    own = [each for each in vacated if each.config.get("name") == path]
    if entry is None:
        candidates = [each for each in vacated if each in own or _is_orphan(each)]
        score = {each: _score(declared, each) for each in candidates}
        best = max(score.values(), default=0)
        found = [each for each in candidates if score[each] == best > 0]
        return FunctionMatch(declared, None, found, best)
    if entry.config.get("name") == path:
        # Release 0.1.0 gave a changed address a second entry. Another address that the function
        # has merely lost is no predecessor: decorators can be stacked, and lambdas share a path.
        own = [each for each in own if _words(each.address) == _words(declared.address)]
    # An entry loses its declared rule once it has passed its restrictions on.
    unsettled = [each for each in own if DeclaredAccess.objects.filter(entry=each).exists()]
    return FunctionMatch(declared, entry, unsettled)


def _path_serving(entry: Entry) -> str | None:
    declared = resources.registered.get(templates.identity(entry.address))
    return path_of(declared.function) if declared else None


def _score(declared: Resource, entry: Entry) -> int:
    traits = (
        entry.config.get("name") == path_of(declared.function),
        _words(entry.address) == _words(declared.address),
        entry.name == declared.name,
        entry.description == declared.descriptor.get("description"),
    )
    return sum(traits)


def _words(address: str) -> list[str]:
    """What is left of an address without its variables and separators."""
    return re.findall(r"[^/?&#]+", re.sub(r"\{[^{}]*\}", "/", templates.normalise(address)))


def _sync(match: FunctionMatch, inherited: list[Access], covers: list[LiveEntry]) -> Iterator[str]:
    declared, entry = match.declared, match.entry or Entry()
    # No trial read: the function may need tables or services that are not there yet.
    prepared = publish_checks.prepare(definition_of(declared), user=SYSTEM, trial=False)
    address, digest = declared.address, prepared.definition.columns["digest"]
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
        if uncovered := [e.key for e in covers if e.handler is None or access.widens(e.access)]:
            is_retired = True
            lines.append(
                f"{address} would serve what these entries hide: {', '.join(sorted(uncovered))}. "
                "Hide the same at the new address, then publish it."
            )
        if has_moved:
            lines.append(f"Moved {entry.address} to {address}.")
            _move(entry, prepared)
        state = _state(access, sorted(declared.tags) if is_new else None)
        drafts.write_drafts([(entry, EntrySpec(prepared.definition, state))], user=SYSTEM)
        if state.access and access != before and (inherited or not is_new):
            lines.append(f"Restricted {address} ({tags_and_access.summary(state.access)}).")
        is_outdated = entry.live is not None and entry.live.digest != digest
        if is_new or uncovered or (has_moved and entry.live) or (is_outdated and not is_retired):
            # A version's descriptor holds the address, which its digest leaves out.
            publishing.write_versions(
                {entry: prepared}, user=SYSTEM, retired=is_retired, reuse=False, at_once=True
            )
            lines.append(f"{address} stays retired." if is_retired else f"Published {address}.")
        rule = declared.rule
        lists = {"groups": sorted(rule.groups), "scopes": sorted(rule.scopes)}
        DeclaredAccess.objects.update_or_create(
            entry=entry, defaults={"visibility": rule.visibility, **lists}
        )
        for left in match.predecessors:
            if left != entry and _is_orphan(left):
                DeclaredAccess.objects.filter(entry=left).delete()
                lines.append(f"{address} keeps the restrictions of {left.address}.")
                if not match.score:
                    lines.append(f"Retire and delete {left.address}, which may hide its URIs.")
    yield from lines


def _required_by_code(match: FunctionMatch) -> Access:
    """The code's rule if it is new or narrower than before. Otherwise the operators' rule stays."""
    rule = match.declared.rule
    last = DeclaredAccess.objects.filter(entry=match.entry).first()
    # An entry that moves may have been another function's, opened for other content.
    if last is None or match.score:
        return _resolve(rule, create=True)
    old = Rule(last.visibility, frozenset(last.groups), frozenset(last.scopes))
    if old == rule:
        return _UNRESTRICTED
    new = _resolve(rule, create=True)
    return new if _resolve(old).widens(new) else _UNRESTRICTED


def _resolve(rule: Rule, *, create: bool = False) -> Access:
    ids = named_groups.resolve(named_groups.DECORATORS, rule.groups, create=create)
    return Access.by_name(rule, ids)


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
