"""The principal, and the one rule for who sees what."""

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


ANONYMOUS: Final = Principal()


class Access(NamedTuple):
    """The access rule of an entry, a collection or a data source."""

    visibility: str = AUTHENTICATED
    groups: frozenset[int] = frozenset()
    scopes: frozenset[str] = frozenset()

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

    def widens(self, old: "Access") -> bool:
        """Whether this rule lets in anyone whom ``old`` keeps out."""
        if self.visibility == GROUPS and not self.groups:
            return False
        return (
            _BREADTH[self.visibility] > _BREADTH[old.visibility]
            or (self.visibility == old.visibility == GROUPS and not self.groups <= old.groups)
            or not self.scopes >= old.scopes
        )
