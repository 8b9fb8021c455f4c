"""A pydantic model as an elicitation form, and the client's answer as that model."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from mcp_resources.core.exceptions import InvalidParams

M = TypeVar("M", bound=BaseModel)


def form_request(message: str, form: type[BaseModel]) -> dict[str, Any]:
    """The ``elicitation/create`` request for a form of flat fields."""
    # The SDK knows the subset of JSON Schema that forms allow, and refuses the rest.
    from mcp.server.elicitation import render_elicitation_schema

    schema = render_elicitation_schema(form)
    return {
        "method": "elicitation/create",
        "params": {"message": message, "requestedSchema": schema},
    }


def read_form(key: str, answer: Mapping[str, Any], form: type[M]) -> M | None:
    """The filled-in form, or None if the user declined or cancelled."""
    if answer.get("action") in ("decline", "cancel"):
        return None
    if answer.get("action") != "accept":
        raise InvalidParams(f'The answer to "{key}" needs an action: accept, decline or cancel.')
    try:
        return form.model_validate(answer.get("content") or {})
    except ValidationError as error:
        raise InvalidParams(f'The answer to "{key}" is not valid: {explain(error)}') from None


def explain(error: ValidationError) -> str:
    """Each fault of a pydantic error on one line, as ``field: cause``."""
    return "; ".join(
        f"{'.'.join(map(str, each['loc']))}: {each['msg']}".removeprefix(": ")
        for each in error.errors()
    )
