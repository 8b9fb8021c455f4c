"""The JSON Schemas of a tool, checked when the site starts."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaMode

from mcp_resources.protocol.fields import check_storable

_HEADER = "x-mcp-header"
_HEADER_NAME = re.compile(r"[!#$%&'*+\-.^_`|~0-9A-Za-z]+")
# Keywords that hold values, and those that hold schemas under names of the author's choice.
_DATA = ("const", "default", "enum", "examples")
_NAMED = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        # A title that repeats the name only costs a model tokens.
        return False


def of_type(adapter: TypeAdapter[Any], mode: JsonSchemaMode) -> dict[str, Any]:
    """The schema of a type hint. Raises ``TypeError`` if it has none."""
    schema = adapter.json_schema(mode=mode, schema_generator=_Untitled)
    # A recursive model is only a reference, and clients look for "type" at the root.
    if "$ref" in schema:
        schema |= schema["$defs"][schema.pop("$ref").rpartition("/")[2]]
    schema.pop("title", None)
    return schema


class GivenSchema:
    """A schema that the site wrote. Raises ``ValueError`` with the cause if it is malformed."""

    def __init__(self, schema: Mapping[str, Any]) -> None:
        # Imported here, so that only a site that writes schemas waits for it.
        from jsonschema import Draft202012Validator, SchemaError, validators
        from referencing import Registry
        from referencing.exceptions import Unresolvable
        from referencing.jsonschema import DRAFT202012

        self.schema: dict[str, Any] = check_storable(dict(schema))
        unknown: Any = None if "$schema" in schema else Draft202012Validator
        dialect = validators.validator_for(self.schema, default=unknown)
        if dialect is None:
            raise ValueError(f"{schema['$schema']} is not a known dialect of JSON Schema.")
        try:
            dialect.check_schema(self.schema)
        except SchemaError as error:
            raise ValueError(f"{error.json_path}: {error.message}.") from None
        # With no registry of our own, jsonschema would fetch what it cannot resolve.
        registry = Registry[Any]()
        self._validator = dialect(self.schema, registry=registry)
        resolver = registry.resolver_with_root(DRAFT202012.create_resource(self.schema))
        for _, each in _walk(self.schema, ()):
            for target in filter(None, (each.get("$ref"), each.get("$dynamicRef"))):
                try:
                    resolver.lookup(target)
                except Unresolvable:
                    raise ValueError(
                        f'"{target}" is not in the schema, and nothing is fetched. Put it in $defs.'
                    ) from None

    def fault(self, value: Any) -> str | None:
        """Why a value does not fit, or None."""
        from jsonschema.exceptions import best_match

        error = best_match(self._validator.iter_errors(value))
        if error is None:
            return None
        return f"{'.'.join(map(str, error.absolute_path))}: {error.message[:500]}".removeprefix(
            ": "
        )


def mirrors_headers(schema: Mapping[str, Any]) -> bool:
    """Whether clients repeat arguments in headers. Raises ``ValueError`` if they could not."""
    # The SDK has these rules too, but importing it would add a second to every command.
    seen = set()
    for path, each in _walk(schema, ()):
        if _HEADER not in each:
            continue
        name = each[_HEADER]
        if not path:
            fault = 'must be on a property that is reached through "properties" alone'
        elif not isinstance(name, str) or not _HEADER_NAME.fullmatch(name):
            fault = "is not a header name"
        elif each.get("type") not in ("string", "integer", "boolean"):
            fault = "must be on a string, an integer or a boolean"
        elif name.lower() in seen:
            fault = "is there twice"
        else:
            seen.add(name.lower())
            continue
        raise ValueError(f"{_HEADER} {name!r} {fault}.")
    return bool(seen)


def _walk(node: Any, path: tuple[str, ...] | None) -> Iterator[tuple[Any, Mapping[str, Any]]]:
    """Each schema within a schema, with its property names if only those lead to it."""
    if isinstance(node, list):
        for each in node:
            yield from _walk(each, None)
    elif isinstance(node, Mapping):
        yield path, node
        for keyword, value in node.items():
            if keyword in _NAMED and isinstance(value, Mapping):
                for name, each in value.items():
                    direct = keyword == "properties" and path is not None
                    yield from _walk(each, (*(path or ()), name) if direct else None)
            elif keyword not in _DATA:
                yield from _walk(value, None)
