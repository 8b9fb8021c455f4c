"""Translate an upstream's descriptors, contents and requests for input into ours."""

import base64
from itertools import count
from typing import Any

from pydantic import ValidationError

from mcp_resources.core.exceptions import InputRequired
from mcp_resources.handlers.content import CacheHint, Child, Content, Contents
from mcp_resources.handlers.context import ReadContext
from mcp_resources.protocol.digests import json_digest
from mcp_resources.protocol.fields import OUR_META_KEY, Metadata
from mcp_resources.types.mcp.sessions import Answerer, Json, invalid_reply, member
from mcp_resources.types.redaction import redactor

_FIELDS = ("title", "description", "mimeType", "size", "icons", "annotations")
_METHODS = ("elicitation/create", "sampling/createMessage", "roots/list")
_PARTS = {"elicitation": ("form", "url"), "sampling": ("context", "tools"), "roots": ()}


def child(descriptor: Json, uri: str) -> Child:
    """A resource or template under our URI. A field that is not valid is left out."""
    given = {name: descriptor[name] for name in _FIELDS if descriptor.get(name) is not None}
    try:
        fields = Metadata.model_validate(given, extra="ignore")
    except ValidationError as error:
        faulty = {each["loc"][0] for each in error.errors()}
        sound = {name: value for name, value in given.items() if name not in faulty}
        fields = Metadata.model_validate(sound, extra="ignore")
    return Child(
        uri,
        str(descriptor.get("name") or uri),
        title=fields.title or None,
        description=fields.description or None,
        mime_type=fields.mime_type,
        size=fields.size,
        icons=fields.icons,
        annotations=fields.annotations,
        meta=_meta(descriptor),
    )


def contents(ctx: ReadContext, result: Json, asked: str, prefix: str) -> Contents:
    """The result of reading the upstream URI ``asked``."""
    given = member(result, "contents", list)
    items = [redactor(ctx.loaded).content(_content(each, asked, prefix)) for each in given]
    ttl = result.get("ttlMs")
    if type(ttl) is not int:
        return Contents(items)
    public = result.get("cacheScope") == "public"
    return Contents(items, cache=CacheHint(max(ttl, 0), "public" if public else "private"))


def _content(item: Any, asked: str, prefix: str) -> Content:
    uri, data = member(item, "uri", str), item.get("text")
    if not isinstance(data, str):
        try:
            data = base64.b64decode(item["blob"])
        except (KeyError, TypeError, ValueError):
            raise invalid_reply() from None
    return Content(
        data,
        mime_type=member(item, "mimeType", str) or None,
        uri=None if uri in (asked, "") else prefix + uri,
        meta=_meta(item),
    )


def _meta(item: Json) -> Json:
    # An upstream that runs this app puts its own tags and versions under our key.
    meta = item["_meta"] if isinstance(item.get("_meta"), dict) else {}
    return {key: value for key, value in meta.items() if key != OUR_META_KEY}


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


def raise_if_input_required(ctx: ReadContext, result: Json) -> None:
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
