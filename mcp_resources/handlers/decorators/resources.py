"""The ``function`` type, and ``@resource``, which registers its functions."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Unpack

from asgiref.sync import sync_to_async
from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mcp_resources.core.exceptions import InputRequired, InvalidConfig, InvalidParams, NotFound
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.content import Child
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.decorators.declarations import Declaration, F, Options, with_context
from mcp_resources.handlers.decorators.signatures import (
    Completer,
    is_async,
    misdeclared,
    path_of,
    wrap_if_async,
)
from mcp_resources.handlers.elicitation import explain
from mcp_resources.handlers.registry import register
from mcp_resources.protocol import templates
from mcp_resources.protocol.converters import SCALARS, spell
from mcp_resources.protocol.fields import Annotations, CachePolicy

if TYPE_CHECKING:
    from mcp_resources.handlers.definition import Definition

MAX_CANDIDATES = 1000

registered: dict[str, "Resource"] = {}
"""By the identity of the address."""


@register("function", label=_("Function"), description=_("A function in the site's code."))
class FunctionHandler(ResourceHandler):
    code_owned = True

    class Config(BaseModel):
        model_config = ConfigDict(defer_build=True)

        name: str = Field(description="The function that @resource registers for this address.")
        # So that renaming a variable, which changes nothing else, makes a new version.
        variables: list[str] = []

    def read(self, ctx: ReadContext) -> Any:
        # Each function has a handler of its own, so this one gets only those that are gone.
        raise NotFound

    def for_entry(self, address: str) -> ResourceHandler | None:
        found = registered.get(templates.identity(address))
        # Until migrate has run, an entry may still have a variable's old name.
        same = found and templates.normalise(found.address) == templates.normalise(address)
        return found.handler if found and same else None

    def check(self, definition: "Definition") -> None:
        declared = registered[templates.identity(definition.address)].definition
        if definition.columns["digest"] != declared.columns["digest"]:
            raise InvalidConfig(
                translate("The site's code defines this entry. Change it there, then migrate.")
            )


class Resource(Declaration):
    """A function with its address."""

    def __init__(
        self,
        function: Callable[..., Any],
        address: str,
        options: Options,
        complete: Mapping[str, Completer] | None,
        lister: Callable[..., Any] | None,
        shared: bool,
    ) -> None:
        super().__init__(function, options)
        self.address = address
        self.fields: dict[str, Any] = {}
        """The definition's fields that are not in the descriptor."""
        self.variables = variables = templates.variable_names(address)
        self._check_address(variables, lister)
        completers = self.completers(complete, variables)
        members: dict[str, Any] = {
            "read": staticmethod(wrap_if_async(function, self._read)),
            "asks": self.signature.context_name is not None,
            "shared": shared,
        }
        if self.signature.context_name is not None:
            members["exists"] = staticmethod(_probing(members["read"].__func__))
        if completers:
            members["complete"] = staticmethod(_dispatching(completers))
        if lister is not None:
            members["list"] = staticmethod(_listing(with_context(lister)))
        self.handler: ResourceHandler = type(function.__name__, (FunctionHandler,), members)()

    @cached_property
    def definition(self) -> "Definition":
        """The entry that the code asks for. Raises ``ImproperlyConfigured``."""
        from mcp_resources.handlers.definition import Definition

        own = {
            "uriTemplate" if "{" in self.address else "uri": self.address,
            "type": FunctionHandler.type,
            "config": {"name": path_of(self.function), "variables": self.variables},
            "timeout": self.timeout,
        }
        try:
            return Definition.model_validate(own | self.descriptor | self.fields)
        except ValidationError as error:
            raise misdeclared(self.function, explain(error)) from None

    def _check_address(self, variables: list[str], lister: Any) -> None:
        try:
            templates.check(self.address)
        except ValueError as error:
            raise misdeclared(self.function, str(error)) from None
        given = dict.fromkeys(variables)
        if unknown := given.keys() - self.signature.accepted(given).keys():
            fault = f"it has no parameter for the variable {min(unknown)}."
        elif unfilled := set(self.signature.required) - given.keys():
            fault = f"{self.address} has no variable for the parameter {min(unfilled)}."
        elif lister is not None and not (variables and callable(lister)):
            fault = "list must be a function, and is only for a template."
        elif other := registered.get(templates.identity(self.address)):
            fault = f"{path_of(other.function)} has the address {other.address} already."
        else:
            return
        raise misdeclared(self.function, fault)

    def _read(self, ctx: ReadContext) -> Any:
        arguments = self.signature.from_text(ctx.params)
        for name, given in ctx.params.items():
            _check_spelling(name, given, arguments[name])
        return self.signature.call(ctx, arguments)


def _check_spelling(name: str, given: Any, value: Any) -> None:
    """Give each value one URI. Else ``007`` would get round an entry that hides ``7``."""
    if isinstance(given, list) and isinstance(value, list | tuple):
        for each in zip(given, value, strict=False):
            _check_spelling(name, *each)
    elif isinstance(value, SCALARS) and spell(value) != given:
        raise InvalidParams(f'{name}: write "{spell(value)[:100]}", not "{given[:100]}".')


def _probing(read: Callable[..., Any]) -> Callable[..., Any]:
    """A function that knows its caller may hide a row, whose changes must then stay hidden too."""

    def exists(ctx: ReadContext) -> bool:
        with suppress(InputRequired):
            found = read(ctx)
            return (next(found, None) if isinstance(found, Iterator) else found) is not None
        return True

    async def exists_async(ctx: ReadContext) -> bool:
        with suppress(InputRequired):
            return await read(ctx) is not None
        return True

    return exists_async if is_async(read) else exists


def _dispatching(completers: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
    def complete(ctx: ReadContext, variable: str, value: str) -> Any:
        found = completers[variable](ctx, value) if variable in completers else None
        return [spell(each) for each in islice(found or (), MAX_CANDIDATES)]

    async def complete_async(ctx: ReadContext, variable: str, value: str) -> Any:
        if variable in completers and is_async(completers[variable]):
            return map(spell, await completers[variable](ctx, value) or ())
        return await sync_to_async(complete)(ctx, variable, value)

    return complete_async if any(map(is_async, completers.values())) else complete


def _listing(lister: Callable[..., Any]) -> Callable[..., Any]:
    def children(ctx: ReadContext, found: Iterable[Any]) -> Iterator[Child]:
        for each in found:
            if isinstance(each, Child):
                yield each
            else:
                uri = ctx.expand(**each)
                yield Child(uri, " ".join(map(spell, each.values())), mime_type=ctx.mime_type)

    async def list_async(ctx: ReadContext) -> Iterator[Child]:
        return children(ctx, await lister(ctx))

    return list_async if is_async(lister) else lambda ctx: children(ctx, lister(ctx))


def resource(
    address: str,
    /,
    *,
    mime_type: str | None = None,
    annotations: Annotations | Mapping[str, Any] | None = None,
    cache: Mapping[str, Any] | None = None,
    shared: bool = False,
    direct_fetch: bool = False,
    complete: Mapping[str, Completer] | None = None,
    list: Callable[..., Any] | None = None,
    **options: Unpack[Options],
) -> Callable[[F], F]:
    """Serve a function at a URI or a URI template. ``migrate`` publishes its entry."""
    if not isinstance(address, str):
        raise misdeclared(address, 'give it an address, as in @resource("shop://orders/{number}").')

    def decorate(function: F) -> F:
        declared = Resource(function, address, options, complete, list, shared)
        declared.describe(mime_type=mime_type, annotations=annotations)
        try:
            policy = None if cache is None else CachePolicy.model_validate(cache)
        except ValidationError as error:
            raise misdeclared(function, f"its cache is not valid. {explain(error)}") from None
        declared.fields = {"cache": policy, "directFetch": direct_fetch}
        registered[templates.identity(address)] = declared
        return function

    return decorate
