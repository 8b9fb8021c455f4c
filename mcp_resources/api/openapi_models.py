"""Models for the OpenAPI schema, derived from the ones that the actions validate with."""

from collections.abc import Collection
from typing import Annotated, Any

from pydantic import BaseModel, Field, create_model

from mcp_resources.protocol.fields import WireModel


def shape(
    name: str,
    /,
    *models: type[BaseModel],
    without: Collection[str] = (),
    partial: bool = False,
    example: Any = None,
    **extra: Any,
) -> type[BaseModel]:
    """Build a model from the fields of other models. With ``partial``, all are optional."""
    fields: dict[str, Any] = {}
    for model in models:
        for key, info in model.model_fields.items():
            annotation: Any = Annotated[info.annotation, *info.metadata, Field()]
            options: Any = {"alias": info.alias, "description": info.description}
            if not info.is_required():
                fields[key] = (annotation | None, Field(None, **options))
            else:
                fields[key] = (annotation, Field(None if partial else ..., **options))
    kept = {key: field for key, field in (fields | extra).items() if key not in without}
    config = {"json_schema_extra": {"examples": [example]}} if example else {}
    return create_model(name, __base__=WireModel, __cls_kwargs__=config, **kept)


def read_only(annotation: Any, description: str | None = None) -> Any:
    """A field that replies have, and that is ignored in a request."""
    return annotation, Field(description=description, json_schema_extra={"readOnly": True})
