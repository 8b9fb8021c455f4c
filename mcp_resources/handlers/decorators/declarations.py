"""What ``@resource``, ``@tool`` and ``@prompt`` have in common."""

import inspect
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, TypeVar

from pydantic import ValidationError

from mcp_resources.core.access import AUTHENTICATED, GROUPS, PUBLIC
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.decorators.signatures import (
    Completer,
    Signature,
    choices,
    misdeclared,
    path_of,
    wrap_if_async,
)
from mcp_resources.handlers.elicitation import explain
from mcp_resources.protocol.converters import spell
from mcp_resources.protocol.fields import Icon, Metadata

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

F = TypeVar("F", bound=Callable[..., Any])


class Options(TypedDict, total=False):
    """The keyword arguments that all three decorators take."""

    name: str
    title: "StrOrPromise"
    description: "StrOrPromise"
    icons: Sequence[Icon | Mapping[str, Any]]
    meta: Mapping[str, Any]
    tags: Sequence[str]
    access: Literal["authenticated", "public"] | Mapping[str, Any]
    scopes: Sequence[str]
    timeout: float


@dataclass(frozen=True, slots=True)
class Rule:
    """An access rule in code, which knows groups by name."""

    visibility: str
    groups: frozenset[str]
    scopes: frozenset[str]


class Declaration:
    """A decorated function, and what clients are told of it."""

    def __init__(self, function: Callable[..., Any], options: Options, context: str = "ctx"):
        if not callable(function):
            raise TypeError(f"Pass options by name, as in name={function!r}.")
        if unknown := options.keys() - Options.__annotations__.keys():
            raise misdeclared(function, f"there is no option {min(unknown)}.")
        self.function = function
        self.signature = Signature(function, context)
        self.name = options.get("name") or function.__name__
        self.tags = self._names(options.get("tags", ()), "tags")
        self.rule = self._rule(options.get("access", AUTHENTICATED), options.get("scopes", ()))
        self.timeout = options.get("timeout")
        if self.timeout is not None and not self.timeout > 0:
            raise misdeclared(function, "timeout must be above zero.")
        self.descriptor: dict[str, Any] = {"name": self.name}
        self.describe(
            title=str(options.get("title", "")),
            description=str(options.get("description", inspect.getdoc(function) or "")),
            icons=list(options.get("icons", ())),
            meta=dict(options.get("meta", {})),
        )

    def describe(self, **fields: Any) -> None:
        """Add fields of ``Metadata`` to the descriptor."""
        try:
            self.descriptor |= Metadata(**fields).to_json()
        except ValidationError as error:
            raise misdeclared(self.function, explain(error)) from None

    def add_to(self, registered: dict[str, Self]) -> None:
        """Register a tool or a prompt under its name."""
        if not re.fullmatch(r"[A-Za-z0-9_.\-]{1,128}", self.name):
            advice = 'use up to 128 letters, digits, "_", "-" or "."'
            raise misdeclared(self.function, f"{self.name!r} is not a valid name: {advice}.")
        if other := registered.get(self.name):
            fault = f'{path_of(other.function)} has the name "{self.name}" already.'
            raise misdeclared(self.function, fault)
        registered[self.name] = self

    def completers(
        self, given: Mapping[str, Completer] | None, variables: Sequence[str]
    ) -> dict[str, Callable[[Context, str], Any]]:
        """For each variable that can be completed, a function of the context and what is typed."""
        given = given or {}
        if not isinstance(given, Mapping) or given.keys() - set(variables):
            advice = f"complete must be a dict with keys among: {', '.join(variables)}."
            raise misdeclared(self.function, advice)
        unaided = {k: list(v) for k, hint in self.signature.hints.items() if (v := choices(hint))}
        return {name: _completer(each) for name, each in {**unaided, **given}.items()}

    def _rule(self, access: Any, scopes: Sequence[str]) -> Rule:
        rule = dict(access) if isinstance(access, Mapping) else {"visibility": access}
        implied = GROUPS if "groups" in rule else AUTHENTICATED
        groups = self._names(rule.pop("groups", ()), "groups")
        needed = self._names(rule.pop("scopes", ()), "scopes") | self._names(scopes, "scopes")
        visibility = rule.pop("visibility", implied)
        if rule or visibility not in ((GROUPS,) if groups else (AUTHENTICATED, PUBLIC, GROUPS)):
            advice = 'access must be "authenticated", "public" or {"groups": [names]}.'
            raise misdeclared(self.function, advice)
        return Rule(visibility, groups, needed)

    def _names(self, names: Any, what: str) -> frozenset[str]:
        # A string would be taken for its letters.
        if isinstance(names, str) or not all(isinstance(name, str) for name in names):
            raise misdeclared(self.function, f"{what} must be a list of names.")
        return frozenset(names)


def with_context(function: Callable[..., Any]) -> Callable[..., Any]:
    """Adapt a function with an optional ``ctx`` parameter to take the context first."""
    wants = "ctx" in inspect.signature(function).parameters
    return wrap_if_async(
        function, lambda ctx, *args: function(*args, **({"ctx": ctx} if wants else {}))
    )


def _completer(source: Completer) -> Callable[[Context, str], Any]:
    if callable(source) and not isinstance(source, Iterable):
        return with_context(source)
    # Not read until it is needed, and then afresh: it may be a queryset.
    values: Any = source

    def starting_with(ctx: Context, typed: str) -> Iterable[str]:
        spelled = map(spell, values.all() if hasattr(values, "all") else values)
        return (each for each in spelled if each.casefold().startswith(typed.casefold()))

    return starting_with
