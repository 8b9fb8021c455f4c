"""Get a client's input for a handler: by round trips, or from a handshake client by asking it."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

import orjson
from cryptography.fernet import InvalidToken

from mcp_resources.core import crypto
from mcp_resources.core.exceptions import InputRequired, InvalidParams, ReadError
from mcp_resources.protocol.digests import json_digest
from mcp_resources.protocol.errors import INVALID_REQUEST, MISSING_CAPABILITY, RpcError
from mcp_resources.server import params
from mcp_resources.server.clients.base import Request, Result

MAX_ROUNDS = 32

_CAPABILITY = {
    "elicitation/create": "elicitation",
    "sampling/createMessage": "sampling",
    "roots/list": "roots",
}
# What changes from one round of a request to the next.
_PER_ROUND = ("_meta", "inputResponses", "requestState")


async def with_input(request: Request, run: Callable[[], Awaitable[Result]]) -> Result:
    """Run a method whose handler may raise ``InputRequired``, with the answers so far."""
    if request.revision.stateless:
        _resume(request)
    for _ in range(MAX_ROUNDS):
        try:
            return await run()
        except InputRequired as need:
            _check_capabilities(request, need.requests)
            request.state = need.state
            request.answers = {k: v for k, v in request.answers.items() if k not in need.requests}
            if request.revision.stateless:
                return _suspend(request, need)
            answers = {key: await _ask(request, each) for key, each in need.requests.items()}
        request.answers = {**request.answers, **answers}
        await request.client.refresh()
    raise ReadError(f"The handler asked for input more than {MAX_ROUNDS} times.")


def _suspend(request: Request, need: InputRequired) -> Result:
    state = orjson.dumps([_binding(request), request.answers, request.state])
    token = crypto.cipher("request-state").encrypt(state).decode()
    result: dict[str, Any] = {"resultType": "input_required", "requestState": token}
    return result | {"inputRequests": dict(need.requests)} if need.requests else result


def _resume(request: Request) -> None:
    answers = params.mapping(request.params, "inputResponses", dict)
    earlier = {}
    if (token := params.optional(request.params, "requestState", str)) is not None:
        cipher, lifetime = crypto.cipher("request-state"), request.runtime.settings.INPUT_TIMEOUT
        try:
            plain = cipher.decrypt(token.encode(), round(lifetime))
        except InvalidToken:
            plain = b"[null, null, null]"
        binding, earlier, request.state = orjson.loads(plain)
        # Base64 decoders skip what follows the padding, which would let altered state through.
        if binding != _binding(request) or "=" in token.rstrip("=") or len(token) % 4:
            raise InvalidParams(
                "The requestState has expired, was changed, or belongs to another request. "
                "Start the request again."
            )
    request.answers = answers | earlier


def _binding(request: Request) -> str:
    stable = {key: value for key, value in request.params.items() if key not in _PER_ROUND}
    caller = (
        request.principal.user_id,
        request.client.slug,
        params.catalogue_meta(request, "version"),
    )
    return json_digest([caller, request.method, stable])


def _check_capabilities(request: Request, questions: Mapping[str, Mapping[str, Any]]) -> None:
    missing: dict[str, dict[str, Any]] = {}
    for question in questions.values():
        name, asked = _CAPABILITY[question["method"]], question.get("params") or {}
        declared = request.capabilities.get(name)
        part = (
            asked.get("mode", "form") if name == "elicitation" else asked.get("tools") and "tools"
        )
        # A bare elicitation capability means forms.
        implied = not part or (part == "form" and not declared)
        if not isinstance(declared, dict) or not (implied or part in declared):
            missing.setdefault(name, {}).update({} if implied else {str(part): {}})
    if not missing:
        return
    message = f"This request needs a client that supports: {', '.join(missing)}."
    if request.revision.stateless:
        raise RpcError(MISSING_CAPABILITY, message, {"requiredCapabilities": missing}, status=400)
    raise RpcError(INVALID_REQUEST, message)


async def _ask(request: Request, question: Mapping[str, Any]) -> Any:
    asked, limit = dict(question.get("params") or {}), request.runtime.settings.INPUT_TIMEOUT
    if request.revision.name < "2025-11-25":
        asked.pop("mode", None)
    try:
        async with asyncio.timeout(limit):
            response = await request.client.ask(question["method"], asked)
    except TimeoutError:
        raise ReadError(f"The client did not answer within {limit:g} seconds.") from None
    if not isinstance(response.get("result"), dict):
        raise ReadError(f"The client answered {question['method']} with an error.")
    return response["result"]
