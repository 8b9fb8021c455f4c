"""Carry an upstream's requests for input to our client, and its answers back."""

from itertools import count
from typing import Any

from mcp_resources.core.exceptions import InputRequired
from mcp_resources.handlers.context import ReadContext
from mcp_resources.protocol.digests import json_digest
from mcp_resources.types.mcp.sessions import Answerer, Json, invalid_reply, member
from mcp_resources.types.redaction import redactor

_METHODS = ("elicitation/create", "sampling/createMessage", "roots/list")
_PARTS = {"elicitation": ("form", "url"), "sampling": ("context", "tools"), "roots": ()}


def capabilities(ctx: ReadContext) -> Json:
    """The caller's capabilities for input requests. Its others are not passed on."""
    return {
        name: {part: {} for part in parts if part in declared}
        for name, parts in _PARTS.items()
        if isinstance(declared := ctx.capabilities.get(name), dict)
    }


def retry_params(ctx: ReadContext) -> Json:
    """The answers to a stateless upstream's last round, with its own ``requestState``."""
    if not isinstance(last := ctx.call.state, dict):
        return {}
    answers = ctx.answers
    responses = {key: answers[key] for key in last["keys"] if key in answers}
    params = {"inputResponses": responses or None, "requestState": last["state"]}
    return {name: value for name, value in params.items() if value is not None}


def pass_on(ctx: ReadContext, result: Json) -> None:
    """Raise ``InputRequired`` if that is what a stateless upstream's result says."""
    if result.get("resultType") == "input_required":
        requests = redactor(ctx.loaded).json(member(result, "inputRequests", dict))
        asked = {key: _question(each) for key, each in requests.items()}
        ctx.asked = True
        raise InputRequired(asked, {"keys": list(asked), "state": result.get("requestState")})


def answerer(ctx: ReadContext) -> Answerer:
    """Answers a handshake upstream from what the caller has said, or stops the read to ask.

    The next round may reach another process, so it reads again and gives the same answers.
    """
    numbers = count(1)

    def answer(request: Json) -> Any:
        question = _question(redactor(ctx.loaded).json(request))
        # An answer holds for its own question only. The id of a URL question is new each time.
        lasting = [question["method"], question["params"] | {"elicitationId": None}]
        key = f"upstream-{next(numbers)}-{json_digest(lasting)[:16]}"
        return ctx.request({key: question})[key]

    return answer


def _question(request: Any) -> Json:
    if member(request, "method", str) not in _METHODS:
        raise invalid_reply()
    params = {
        key: value for key, value in member(request, "params", dict).items() if key != "_meta"
    }
    return {"method": request["method"], "params": params}
