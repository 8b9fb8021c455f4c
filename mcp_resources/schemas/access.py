"""An access rule, and the token whose scopes can satisfy one."""

from collections.abc import Iterable
from typing import Annotated, Any, Literal, Self

from pydantic import StringConstraints, model_validator

from mcp_resources.models.access_control import AccessControlMixin
from mcp_resources.protocol.fields import Line, Storable, WireModel, pattern

Visibility = Literal["authenticated", "public", "groups"]
GroupName = Annotated[str, StringConstraints(min_length=1, max_length=150), Storable]
# RFC 6749, section 3.3, less the comma that separates scopes in a form.
Scope = Annotated[
    str, pattern(r"[!#-+\--\[\]-~]{1,200}", 'a scope: write a word such as "payroll:read"')
]


class AccessSpec(WireModel):
    """An access rule, with its groups by name."""

    visibility: Visibility = "authenticated"
    groups: list[GroupName] = []
    scopes: list[Scope] = []

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        if self.groups and self.visibility != "groups":
            raise ValueError('Groups restrict nothing unless the visibility is "groups".')
        return self

    @classmethod
    def of(cls, row: AccessControlMixin) -> "AccessSpec":
        """The rule that an entry, a collection or a data source has now."""
        return cls.model_construct(**access_json(row))


class TokenSpec(WireModel):
    """The name and scopes of a token."""

    name: Line
    scopes: list[Scope]


def access_json(row: AccessControlMixin, groups: Iterable[str] | None = None) -> dict[str, Any]:
    """A row's access rule. It includes even the default visibility, so that an import applies it.

    Pass the names of the row's ``groups`` if they are loaded already.
    """
    names = [group.name for group in row.groups.all()] if groups is None else groups
    lists = {"groups": sorted(names), "scopes": row.scopes}
    return {k: v for k, v in lists.items() if v} | {"visibility": str(row.visibility)}
