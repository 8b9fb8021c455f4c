"""``@resource``: a site's function that is served at a URI or a URI template."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack

from pydantic import ValidationError

from mcp_resources.handlers.decorators.declarations import Declaration, F, Options, with_context
from mcp_resources.handlers.decorators.signatures import (
    Completer,
    misdeclared,
    path_of,
)
from mcp_resources.handlers.elicitation import explain
from mcp_resources.protocol import templates
from mcp_resources.protocol.fields import Annotations, CachePolicy

registered: dict[str, "Resource"] = {}
"""The decorated functions, keyed by their address without its variables' names."""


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
        self.completions = self.completers(complete, variables)
        self.lister = None if lister is None else with_context(lister)
        self.shared = shared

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


def resource(
    address: str,
    /,
    *,
    mime_type: str | None = None,
    annotations: Annotations | Mapping[str, Any] | None = None,
    cache: Mapping[str, Any] | None = None,
    shared: bool = False,
    direct_fetch: bool = False,
    indexed: bool = False,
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
        declared.fields = {"cache": policy, "directFetch": direct_fetch, "indexed": indexed or None}
        if indexed and declared.variables and list is None:
            raise misdeclared(function, "an indexed template needs list, which finds its URIs.")
        registered[templates.identity(address)] = declared
        return function

    return decorate
