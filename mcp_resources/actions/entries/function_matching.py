"""Find the entries that a ``@resource`` function had before its address changed."""

import re
from dataclasses import dataclass, field

from mcp_resources.handlers.decorators import resources
from mcp_resources.handlers.decorators.resources import Resource
from mcp_resources.handlers.decorators.signatures import path_of
from mcp_resources.models import DeclaredAccess, Entry
from mcp_resources.protocol import templates
from mcp_resources.types.function import FunctionHandler


@dataclass
class FunctionMatch:
    """A function, its entry, and the entries whose restrictions it has to keep."""

    declared: Resource
    entry: Entry | None
    """The entry at the function's address, or else the predecessor that is to move there."""
    predecessors: list[Entry] = field(default_factory=list)
    score: int = 0
    """How many of path, address, name and description the predecessors have in common with it."""


def match_functions() -> list[FunctionMatch]:
    """Match every registered function with its entry and its earlier entries."""
    stored = list(Entry.objects.filter(type=FunctionHandler.type).order_by("-pk"))
    vacated = [entry for entry in stored if _path_serving(entry) != entry.config.get("name")]
    matches = [_match(declared, vacated) for declared in resources.registered.values()]
    free = set(filter(is_orphan, vacated))
    for match in sorted(matches, key=lambda each: -each.score):
        if match.entry is None and (found := [e for e in match.predecessors if e in free]):
            match.entry = found[0]
            free.remove(found[0])
    return matches


def is_orphan(entry: Entry) -> bool:
    """Whether no function has this entry's address."""
    return _path_serving(entry) is None


def _match(declared: Resource, vacated: list[Entry]) -> FunctionMatch:
    entry = Entry.objects.filter(address_key=Entry.key_of(declared.address)).first()
    path = path_of(declared.function)
    own = [each for each in vacated if each.config.get("name") == path]
    if entry is None:
        candidates = [each for each in vacated if each in own or is_orphan(each)]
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
