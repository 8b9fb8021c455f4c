"""``@prompt``: a site's function that gives messages for a user to start from."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack, cast, overload

from mcp_resources.handlers.decorators.declarations import Declaration, F, Options
from mcp_resources.handlers.decorators.signatures import Completer, wrap_if_async

registered: dict[str, "Prompt"] = {}


class Prompt(Declaration):
    """A function with its arguments, which clients send as text."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: Options,
        complete: Mapping[str, Completer] | None,
    ) -> None:
        super().__init__(function, options)
        signature = self.signature
        self.run = wrap_if_async(
            function, lambda ctx, given: signature.call(ctx, signature.from_text(given))
        )
        """Takes the context and the client's arguments."""
        self.complete = self.completers(complete, list(signature.fields))
        self.descriptor["arguments"] = [
            {"name": name, "required": field.is_required()}
            | {key: text for key in ("title", "description") if (text := getattr(field, key))}
            for name, field in signature.fields.items()
        ]


@overload
def prompt(function: F, /) -> F: ...
@overload
def prompt(
    *, complete: Mapping[str, Completer] | None = None, **options: Unpack[Options]
) -> Callable[[F], F]: ...
def prompt(function: Any = None, /, **options: Any) -> Any:
    """Serve a function as a prompt. It returns text, contents or ``Message`` values."""
    complete = options.pop("complete", None)

    def decorate(function: F) -> F:
        Prompt(function, cast("Options", options), complete).add_to(registered)
        return function

    return decorate if function is None else decorate(function)
