"""``@tool``: a site's function that models can call."""

from collections.abc import Callable, Mapping
from typing import Any, Unpack, cast, get_args, overload

from pydantic import PydanticUserError, TypeAdapter, ValidationError

from mcp_resources.core.exceptions import InvalidParams
from mcp_resources.handlers.content import Child, Content, ToolResult
from mcp_resources.handlers.decorators import json_schemas
from mcp_resources.handlers.decorators.declarations import Declaration, F, Options
from mcp_resources.handlers.decorators.signatures import misdeclared, wrap_if_async
from mcp_resources.handlers.elicitation import explain
from mcp_resources.protocol.fields import WireModel

Schema = Mapping[str, Any]

registered: dict[str, "Tool"] = {}


class ToolAnnotations(WireModel):
    """Hints about what calling a tool does."""

    title: str | None = None
    read_only_hint: bool | None = None
    destructive_hint: bool | None = None
    idempotent_hint: bool | None = None
    open_world_hint: bool | None = None


class Tool(Declaration):
    """A function with its schemas."""

    def __init__(
        self,
        function: Callable[..., Any],
        options: Options,
        annotations: ToolAnnotations | Mapping[str, Any] | None = None,
        input_schema: Schema | None = None,
        output_schema: Schema | type | None = None,
        context: str = "ctx",
    ) -> None:
        super().__init__(function, options, context)
        self.run = wrap_if_async(
            function, lambda ctx, given: self.signature.call(ctx, self.convert(given))
        )
        """Takes the context and the client's arguments."""
        self._input: json_schemas.GivenSchema | None = None
        self._output: json_schemas.GivenSchema | TypeAdapter[Any] | None = None
        self.gives_content = not output_schema and _holds_content(self.signature.returns)
        """Whether a list that it returns is content, even if it is empty."""
        part = "annotations"
        try:
            if annotations and (hints := ToolAnnotations.model_validate(annotations).to_json()):
                self.descriptor["annotations"] = hints
            part = "input schema"
            self.descriptor["inputSchema"] = self._take_input(input_schema)
            self.mirrors_headers = json_schemas.mirrors_headers(self.descriptor["inputSchema"])
            part = "output schema"
            if (schema := self._take_output(output_schema)) is not None:
                self.descriptor["outputSchema"] = schema
        except (TypeError, ValueError, PydanticUserError) as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            raise misdeclared(function, f"bad {part}: {cause}") from None

    def convert(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The function's arguments. Raises ``InvalidParams``."""
        if self._input is None:
            return self.signature.convert(given)
        if fault := self._input.fault(given):
            raise InvalidParams(fault)
        return self.signature.convert(self.signature.accepted(given))

    def conform(self, value: Any, plain: Callable[[Any], Any]) -> Any:
        """A structured result as JSON values. Raises if it does not fit the output schema."""
        if isinstance(self._output, TypeAdapter):
            checked = self._output.validate_python(value, by_name=True)
            return plain(
                self._output.dump_python(checked, mode="json", by_alias=True, fallback=plain)
            )
        value = plain(value)
        if self._output is not None and (fault := self._output.fault(value)):
            raise ValueError(f"The result of {self.name} does not fit its output schema: {fault}")
        return value

    def _take_input(self, given: Schema | None) -> dict[str, Any]:
        if given is None:
            return json_schemas.of_type(TypeAdapter(self.signature.model), "validation")
        self._input = json_schemas.GivenSchema(given)
        if given.get("type") != "object":
            raise ValueError('its "type" must be "object".')
        # Whatever the schema allows has to be something that the function can be called with.
        properties = given.get("properties", {})
        if unknown := properties.keys() - self.signature.accepted(properties).keys():
            raise ValueError(f"the function has no parameter {min(unknown)}.")
        if optional := set(self.signature.required) - set(given.get("required", ())):
            raise ValueError(f"it must require {min(optional)}, which has no default.")
        return self._input.schema

    def _take_output(self, given: Schema | type | None) -> dict[str, Any] | None:
        if isinstance(given, Mapping):
            self._output = json_schemas.GivenSchema(given)
            return self._output.schema
        hint = given or self.signature.returns
        if self.gives_content or hint in (Any, str, str | None, bytes, type(None), list):
            return None
        self._output = TypeAdapter(hint)
        return json_schemas.of_type(self._output, "serialization")


def _holds_content(hint: Any) -> bool:
    return hint in (Content, Child, ToolResult) or any(map(_holds_content, get_args(hint)))


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(
    *,
    annotations: ToolAnnotations | Mapping[str, Any] | None = None,
    input_schema: Schema | None = None,
    output_schema: Schema | type | None = None,
    **options: Unpack[Options],
) -> Callable[[F], F]: ...
def tool(function: Any = None, /, **options: Any) -> Any:
    """Serve a function as a tool. Its schemas come from its type hints, unless they are given."""
    own = [options.pop(key, None) for key in ("annotations", "input_schema", "output_schema")]

    def decorate(function: F) -> F:
        Tool(function, cast("Options", options), *own).add_to(registered)
        return function

    return decorate if function is None else decorate(function)
