"""The principal, and the one rule for who sees what."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Final, NamedTuple

PUBLIC: Final = "public"
AUTHENTICATED: Final = "authenticated"
GROUPS: Final = "groups"
_BREADTH = {GROUPS: 0, AUTHENTICATED: 1, PUBLIC: 2}

MANAGE_SCOPE: Final = "catalogue:manage"


@dataclass(frozen=True, slots=True)
class Principal:
    """A caller: who it is, and what its credential allows. ``user_id`` is None if anonymous."""

    user_id: str | None = None
    username: str = ""
    groups: frozenset[int] = frozenset()
    scopes: frozenset[str] = frozenset()
    user: Any = field(default=None, compare=False, repr=False)
    credential: str = field(default="", compare=False, repr=False)
    """For the audit trail: the first characters of its token, or its OAuth client's id."""
    client: str = field(default="", compare=False, repr=False)
    """The name of that token or client."""


ANONYMOUS: Final = Principal()


class Access(NamedTuple):
    """The access rule of an entry, a collection or a data source."""

    visibility: str = AUTHENTICATED
    groups: frozenset[int] = frozenset()
    scopes: frozenset[str] = frozenset()

    @classmethod
    def of(cls, rule: Any, group_ids: Iterable[int]) -> "Access":
        """The rule of a row, a schema or a declaration, given the primary keys of its groups."""
        groups = frozenset(group_ids if rule.visibility == GROUPS else ())
        return cls(str(rule.visibility), groups, frozenset(rule.scopes))

    @classmethod
    def by_name(cls, rule: Any, ids: Mapping[str, int]) -> "Access":
        """The same for a rule that names its groups. One not in ``ids`` matches no caller."""
        return cls.of(rule, (ids.get(name, -1) for name in rule.groups))

    def allows(self, principal: Principal) -> bool:
        """Whether the principal may see what this rule guards."""
        return self.obstacle(principal) is None

    def obstacle(self, principal: Principal) -> str | None:
        """What keeps the principal out: ``"anonymous"``, ``"groups"``, ``"scopes"`` or None."""
        visibility, groups, scopes = self
        if visibility != PUBLIC and principal.user_id is None:
            return "anonymous"
        if visibility == GROUPS and groups.isdisjoint(principal.groups):
            return "groups"
        return None if scopes <= principal.scopes else "scopes"

    @property
    def is_closed(self) -> bool:
        """Whether the rule lets nobody in, whatever groups and scopes a caller has."""
        return self.visibility == GROUPS and not self.groups

    def narrowed(self, *others: "Access") -> "Access":
        """A rule that lets in nobody whom this one or any of the others keeps out."""
        rules = (self, *others)
        groups = [rule.groups for rule in rules if rule.visibility == GROUPS]
        return Access(
            min((rule.visibility for rule in rules), key=_BREADTH.__getitem__),
            frozenset.intersection(*groups) if groups else frozenset(),
            self.scopes.union(*(rule.scopes for rule in others)),
        )

    def closes(self, old: "Access") -> bool:
        """Whether this rule lets nobody in, where ``old`` let someone."""
        return self.is_closed and not old.is_closed

    def widens(self, old: "Access") -> bool:
        """Whether this rule lets in anyone whom ``old`` keeps out."""
        if self.is_closed:
            return False
        return (
            _BREADTH[self.visibility] > _BREADTH[old.visibility]
            or (self.visibility == old.visibility == GROUPS and not self.groups <= old.groups)
            or not self.scopes >= old.scopes
        )
