"""The OpenAPI schema, made from the routes and the pydantic models of their operations.

drf-spectacular is not used because its settings are global to the process: the site's settings
would change this schema, and overriding them would change the site's schema in other threads.
"""

import inspect
import re
from functools import cache
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from mcp_resources.api.routes import PREFIX, ROUTES, Route
from mcp_resources.api.viewsets import Json, Operation
from mcp_resources.core.access import MANAGE_SCOPE
from mcp_resources.schemas.reviews import ReviewStep

_SCHEMAS = "#/components/schemas/"
_PARAMETER = re.compile(r"<(\w+)>")
_ERRORS = {
    400: "The request is not valid. Messages are keyed by field.",
    401: "The credentials are missing or not valid.",
    403: "The token lacks the scope, the user a permission, or the cookie its CSRF token.",
    404: "There is nothing with this id.",
    409: "Someone else made a change at the same moment. Nothing was written.",
    411: "The body has no Content-Length.",
    412: "It has changed since the ETag in If-Match. Nothing was written.",
    413: "The body is too large.",
    415: "The body has another media type than this operation takes.",
    502: "The storage for uploads cannot be read.",
    503: "The database is out of reach, or a disk is full.",
}
_ERROR_SCHEMAS = {
    "Error": {
        "type": "object",
        "properties": {"detail": {"type": "string"}},
        "required": ["detail"],
    },
    "FieldErrors": {
        "type": "object",
        "additionalProperties": {
            "anyOf": [
                {"type": "array", "items": {"type": "string"}},
                {"$ref": _SCHEMAS + "FieldErrors"},
            ]
        },
        "examples": [{"config": {"text": ["Field required"]}}],
    },
}


class _Plain(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Any:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if value is not None}


@cache
def document() -> Json:
    """The schema, without the ``servers`` that depend on where the site is mounted."""
    models: dict[type[BaseModel], None] = {}
    paths: Json = {}
    tags = {}
    for route in ROUTES:
        view_set = route.load()
        tags[view_set.__name__] = inspect.getdoc(view_set)
        paths["/" + PREFIX + _PARAMETER.sub(r"{\1}", route.path)] = {
            method: _operation(route, method, view_set, models) for method in route.actions
        }
    _, definitions = models_json_schema(
        [(model, "validation") for model in models],
        ref_template=_SCHEMAS + "{model}",
        schema_generator=_Plain,
    )
    token = f"A token with the scope `{MANAGE_SCOPE}`. Any token can get a ticket."
    return {
        "openapi": "3.1.0",
        "info": {"title": "MCP catalogue API", "version": "1"},
        "tags": [{"name": name, "description": text} for name, text in tags.items()],
        "paths": paths,
        "security": [{"token": []}],
        "components": {
            "schemas": definitions["$defs"] | _ERROR_SCHEMAS,
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": token}
            },
        },
    }


def _operation(route: Route, method: str, view_set: Any, models: dict[Any, None]) -> Json:
    action = route.actions[method]
    function = getattr(view_set, action)
    operation: Operation = function.operation
    request, response, query = (
        getattr(view_set, shape) if isinstance(shape, str) else shape
        for shape in (operation.request, operation.response, operation.query)
    )
    models.update(dict.fromkeys(filter(None, (request, response))))
    summary, _, description = (inspect.getdoc(function) or "").partition("\n\n")
    names = _PARAMETER.findall(route.path)
    parameters = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "integer", "minimum": 1}}
        for name in names
    ]
    if names and method != "get":
        header = {"name": "If-Match", "in": "header", "schema": {"type": "string"}}
        parameters.append(header | {"description": "The ETag that you read. Optional."})
    success: Json = {"description": "Done."}
    if response:
        schema = _page(_ref(response.__name__)) if operation.paged else _ref(response.__name__)
        success["content"] = _content(schema, *(() if request else operation.media_types))
    if operation.response == "Shape":
        success["headers"] = {"ETag": {"required": True, "schema": {"type": "string"}}}
    errors = {400, 401, 403, 503}
    errors |= {404, 412} if names else set()
    errors |= {409} if method != "get" else set()
    errors |= {411, 413, 415} if request else set()
    errors |= {502} if method == "get" and response and not operation.paged else set()
    described = {
        "operationId": f"{view_set.__name__.lower()}_{action}",
        "tags": [view_set.__name__],
        "summary": summary,
        "description": description,
        "parameters": parameters + (_query(query) if query else []),
        "responses": {str(operation.status): success} | {str(s): _error(s) for s in sorted(errors)},
    }
    if request:
        content = _content(_ref(request.__name__), *operation.media_types)
        described["requestBody"] = {"required": request is not ReviewStep, "content": content}
    return described


def _query(model: type[BaseModel]) -> list[Json]:
    parameters = []
    for name, schema in model.model_json_schema(schema_generator=_Plain)["properties"].items():
        # A query has no null: the parameter is left out.
        schema |= schema.pop("anyOf", [{}])[0]
        description = schema.pop("description", "")
        parameters.append(
            {"name": name, "in": "query", "description": description, "schema": schema}
        )
    return parameters


def _page(item: Json) -> Json:
    link = {"type": ["string", "null"]}
    properties = {"next": link, "previous": link, "results": {"type": "array", "items": item}}
    return {"type": "object", "properties": properties, "required": list(properties)}


def _error(status: int) -> Json:
    schema = {"anyOf": [_ref("FieldErrors"), _ref("Error")]} if status == 400 else _ref("Error")
    return {"description": _ERRORS[status], "content": _content(schema)}


def _content(schema: Json, *media_types: str) -> Json:
    return {each: {"schema": schema} for each in media_types or ["application/json"]}


def _ref(name: str) -> Json:
    return {"$ref": _SCHEMAS + name}
