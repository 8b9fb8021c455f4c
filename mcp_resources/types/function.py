"""The ``function`` type: the functions that a site decorates with ``@resource``."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from typing import Any, cast

from asgiref.sync import sync_to_async
from django.utils.translation import gettext as translate
from django.utils.translation import gettext_lazy as _
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mcp_resources.core.exceptions import InputRequired, InvalidConfig, InvalidParams, NotFound
from mcp_resources.handlers.base import ResourceHandler
from mcp_resources.handlers.content import Child
from mcp_resources.handlers.context import ReadContext
from mcp_resources.handlers.decorators import resources
from mcp_resources.handlers.decorators.signatures import (
    Signature,
    is_async,
    misdeclared,
    path_of,
    wrap_if_async,
)
from mcp_resources.handlers.definition import Definition
from mcp_resources.handlers.elicitation import explain
from mcp_resources.handlers.registry import register
from mcp_resources.protocol import templates
from mcp_resources.protocol.converters import SCALARS, spell

MAX_CANDIDATES = 1000


@register("function", label=_("Function"), description=_("A function in the site's code."))
class FunctionHandler(ResourceHandler):
    """Each function is served by a subclass of its own, which ``handler_for`` builds."""

    code_owned = True

    class Config(BaseModel):
        model_config = ConfigDict(defer_build=True)

        name: str = Field(description="The function that @resource registers for this address.")
        # So that renaming a variable, which changes nothing else, makes a new version.
        variables: list[str] = []

    def read(self, ctx: ReadContext) -> Any:
        # This base class is reached only for an entry whose function is gone.
        raise NotFound

    def for_entry(self, address: str) -> ResourceHandler | None:
        found = resources.registered.get(templates.identity(address))
        # Until migrate has run, an entry may still have a variable's old name.
        same = found and templates.normalise(found.address) == templates.normalise(address)
        return handler_for(found) if found and same else None

    def check(self, definition: Definition) -> None:
        declared = definition_of(resources.registered[templates.identity(definition.address)])
        if definition.columns["digest"] != declared.columns["digest"]:
            raise InvalidConfig(
                translate("The site's code defines this entry. Change it there, then migrate.")
            )


@cache
def definition_of(declared: resources.Resource) -> Definition:
    """The entry that a decorated function asks for. Raises ``ImproperlyConfigured``."""
    own = {
        "uriTemplate" if "{" in declared.address else "uri": declared.address,
        "type": FunctionHandler.type,
        "config": {"name": path_of(declared.function), "variables": declared.variables},
        "timeout": declared.timeout,
    }
    try:
        return Definition.model_validate(own | declared.descriptor | declared.fields)
    except ValidationError as error:
        raise misdeclared(declared.function, explain(error)) from None


@cache
def handler_for(declared: resources.Resource) -> ResourceHandler:
    """A handler that implements only the methods that this function's options call for."""
    read = wrap_if_async(declared.function, partial(_read, declared.signature))
    takes_context = declared.signature.context_name is not None
    members = {"read": staticmethod(read), "asks": takes_context, "shared": declared.shared}
    if takes_context:
        members["exists"] = staticmethod(_exists_method(read))
    if declared.completions:
        members["complete"] = staticmethod(_complete_method(declared.completions))
    if declared.lister is not None:
        members["list"] = staticmethod(_list_method(declared.lister))
    return cast("ResourceHandler", type(declared.function.__name__, (FunctionHandler,), members)())


def _read(signature: Signature, ctx: ReadContext) -> Any:
    arguments = signature.from_text(ctx.params)
    for name, given in ctx.params.items():
        _check_spelling(name, given, arguments[name])
    return signature.call(ctx, arguments)


def _check_spelling(name: str, given: Any, value: Any) -> None:
    """Accept only a value's canonical form, or ``007`` would bypass an entry that hides ``7``."""
    if isinstance(given, list) and isinstance(value, list | tuple):
        for each in zip(given, value, strict=False):
            _check_spelling(name, *each)
    elif isinstance(value, SCALARS) and spell(value) != given:
        raise InvalidParams(f'{name}: write "{spell(value)[:100]}", not "{given[:100]}".')


def _exists_method(read: Callable[..., Any]) -> Callable[..., Any]:
    """A function that gets ``ctx`` can hide a row from a caller, who must not hear of changes."""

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


def _complete_method(completers: Mapping[str, Callable[..., Any]]) -> Callable[..., Any]:
    def complete(ctx: ReadContext, variable: str, value: str) -> Any:
        found = completers[variable](ctx, value) if variable in completers else None
        return [spell(each) for each in islice(found or (), MAX_CANDIDATES)]

    async def complete_async(ctx: ReadContext, variable: str, value: str) -> Any:
        if variable in completers and is_async(completers[variable]):
            return map(spell, await completers[variable](ctx, value) or ())
        return await sync_to_async(complete)(ctx, variable, value)

    return complete_async if any(map(is_async, completers.values())) else complete


def _list_method(lister: Callable[..., Any]) -> Callable[..., Any]:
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
