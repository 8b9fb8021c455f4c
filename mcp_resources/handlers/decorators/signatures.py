"""A site's function, called with arguments that its type hints have checked."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints

from asgiref.sync import iscoroutinefunction
from django.core.exceptions import ImproperlyConfigured
from pydantic import BaseModel, ConfigDict, Field, PydanticUserError, ValidationError, create_model

from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.handlers.context import Context
from mcp_resources.handlers.elicitation import explain
from mcp_resources.protocol.converters import spell

Completer = Iterable[str] | Callable[..., Any]
"""Values to choose from, or a function that gives them for what has been typed."""


def is_async(function: Callable[..., Any]) -> bool:
    """Whether a function is an ``async def``, or marked as one as by ``sync_to_async``."""
    return iscoroutinefunction(function) or inspect.isasyncgenfunction(function)


def wrap_if_async(function: Callable[..., Any], call: Callable[..., Any]) -> Callable[..., Any]:
    """Make ``call``, a wrapper around ``function``, a coroutine function if that is async."""
    if not is_async(function):
        return call

    async def call_async(*args: Any) -> Any:
        result = call(*args)
        return [each async for each in result] if inspect.isasyncgen(result) else await result

    return call_async


def misdeclared(function: Callable[..., Any], fault: str) -> ImproperlyConfigured:
    """The start-up error for a decorated function."""
    return ImproperlyConfigured(f"{path_of(function)}: {fault}")


def path_of(function: Callable[..., Any]) -> str:
    """A function's dotted path."""
    return f"{function.__module__}.{getattr(function, '__qualname__', function)}"


class Signature:
    """The parameters of a function. The one named ``ctx``, or typed as a context, gets that."""

    def __init__(self, function: Callable[..., Any], context_name: str = "ctx") -> None:
        self.function = function
        self.context_name: str | None = None
        self.takes_any = False
        """Whether it has ``**kwargs``."""
        self.hints: dict[str, Any] = {}
        try:
            hints = get_type_hints(function, include_extras=True)
        except NameError as error:
            raise misdeclared(function, f"its type hints cannot be read: {error}.") from None
        self.returns = hints.get("return", Any)
        fields: dict[str, Any] = {}
        for name, parameter in inspect.signature(function).parameters.items():
            hint = hints.get(name, Any)
            if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
                raise misdeclared(function, f"{name} cannot be passed by name.")
            if parameter.kind is parameter.VAR_KEYWORD:
                self.takes_any = True
            elif name == context_name or Context in getattr(hint, "__mro__", ()):
                self.context_name = name
            else:
                self.hints[name] = hint
                default = ... if parameter.default is parameter.empty else parameter.default
                # Under an alias, since pydantic keeps names such as "schema" for itself.
                fields[f"field_{name}"] = (Annotated[hint, Field(alias=name)], default)
        config = ConfigDict(extra="allow" if self.takes_any else "forbid", allow_inf_nan=False)
        try:
            self.model: type[BaseModel] = create_model("Arguments", __config__=config, **fields)
        except PydanticUserError as error:
            raise misdeclared(function, f"no client could send a parameter: {error}") from None
        self.fields = dict(zip(self.hints, self.model.model_fields.values(), strict=True))
        self.required = [name for name, field in self.fields.items() if field.is_required()]

    def accepted(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the values that the function has a parameter for."""
        return {k: v for k, v in given.items() if self.takes_any or k in self.fields}

    def convert(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The typed arguments. Raises ``InvalidParams``."""
        try:
            checked = self.model.model_validate(given)
        except ValidationError as error:
            raise InvalidParams(explain(error)) from None
        typed = {name: getattr(checked, f"field_{name}") for name in self.fields}
        return {**(checked.model_extra or {}), **typed}

    def from_text(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Like ``convert``, for values from a URI or a prompt, where even ``2`` is text."""
        values = dict(given)
        for name, value in given.items():
            if isinstance(value, str) and name in self.hints:
                values[name] = choices(self.hints[name]).get(value, value)
        return self.convert(values)

    def call(self, ctx: Any, arguments: Mapping[str, Any]) -> Any:
        """Call the function with typed arguments, and the context if it takes one."""
        context = {self.context_name: ctx} if self.context_name else {}
        return self.function(**{**arguments, **context})


def choices(hint: Any) -> dict[str, Any]:
    """The values that a ``Literal``, an ``Enum`` or ``bool`` allows, by their spelling."""
    if get_origin(hint) is Literal:
        return {spell(value): value for value in get_args(hint)}
    if hint is bool or (isinstance(hint, type) and issubclass(hint, Enum)):
        return {spell(value): value for value in ((True, False) if hint is bool else hint)}
    inner = get_args(hint)[:1] if get_origin(hint) is Annotated else get_args(hint)
    return {text: value for each in inner for text, value in choices(each).items()}
